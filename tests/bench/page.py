"""Measure `palace web` on a large palace: a search beside the Python API's, and a long session beside a short one.

The palace is filled as in growth.py, with sessions. Each request goes over loopback to the real command, and takes
turns with what it is compared to, so that both meet the same load. Processor time is read from /proc, on Linux.
Run it with the Python that palace is installed in.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2

import corpus
from growth import Composed
from products import Palace
from speed import QUESTIONS

EXCHANGES = 50  # in each ordinary session. An exchange is one drawer.
SHORT, LONG = 20, 2_000
HITS = 10  # what the page shows
WARM_UP = 12  # rounds of `QUESTIONS`


def fill(sets: list[Path], drawers: int) -> None:
    from palace.core.config import DEFAULT_MODEL
    from palace.core.records import Source, Turn
    from palace.ingest.miner import Miner
    from palace.workspace.mining import mining
    from palace.workspace.workspace import Workspace

    sessions = [session for path in sets for data in corpus.load(path) for session in data.get("sessions", [])]
    texts = (turn["text"] for session in sessions for turn in session["turns"])
    found = {" ".join(part.split()) for text in texts for part in re.findall(r"[A-Z][^.!?#`~]{40,200}[.!?]", text)}
    rng = random.Random(0)
    sentences = rng.sample(sorted(found), min(len(found), 2000))

    def session(name: str, exchanges: int) -> Source:
        start = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=300 * rng.random())
        turns = [
            Turn(role, start + timedelta(minutes=n), "\n".join(rng.sample(sentences, count)))
            for n in range(exchanges)
            for role, count in (("user", 1), ("assistant", 3))
        ]
        project = f"project-{rng.randrange(20)}"
        place = ("wing_conversations", project)
        return Source("session", name, *place, turns[-1].time, agent="opencode", project=project, turns=tuple(turns))

    ordinary = {f"session-{n}": EXCHANGES for n in range((drawers - SHORT - LONG) // EXCHANGES + 1)}
    with closing(Workspace(None, print)) as space, mining(space) as catalog:
        miner = Miner(catalog, Composed(space.model(DEFAULT_MODEL), sentences), space.machine)
        with catalog.transaction():
            for name, exchanges in ({"short": SHORT, "long": LONG} | ordinary).items():
                miner.save(miner.chunk(session(name, exchanges)))
        miner.embed_waiting()
        space.tend_index(catalog, fully=True)


def processor_seconds(pid: int) -> float:
    """Of the threads that the process has now."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def compared(jobs: dict, arguments) -> dict:
    """Each job is the process that does its work, and a call. The figures are medians, in milliseconds."""
    costs = {name: [] for name in jobs}
    for argument in arguments:
        for name, (pid, call) in jobs.items():
            used, start = processor_seconds(pid), time.perf_counter()
            call(argument)
            costs[name].append((time.perf_counter() - start, processor_seconds(pid) - used))
    return {
        name: {
            unit: round(1000 * statistics.median(values), 1)
            for unit, values in zip(("ms", "processor ms"), zip(*found, strict=True), strict=True)
        }
        for name, found in costs.items()
    }


def measure(sets: list[Path]) -> dict:
    import palace

    questions = [question["query"] for path in sets for data in corpus.load(path) for question in data["queries"]]
    command = [Path(sys.executable).with_name("palace"), "web", "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as page, palace.Palace(use_cwd=False) as api:
        try:
            link = page.stdout.readline().strip()
            client = httpx2.Client(base_url=link.partition("/?")[0], trust_env=False, timeout=300)
            client.get(link)

            def get(path: str, headers: dict | None = None, **fields) -> None:
                client.get(path, params=fields, headers=headers).raise_for_status()

            warm = {"warm search": (os.getpid(), lambda question: api.find(question, limit=HITS))}
            typed = {"page": (page.pid, lambda question: get("/", {"Palace-Part": "results"}, q=question))}
            whole = {"page": (page.pid, lambda question: get("/", q=question))}
            openings = {
                f"{SHORT} exchanges": (page.pid, lambda _: get("/show/short")),
                f"{LONG} exchanges": (page.pid, lambda _: get("/show/long")),
                f"{LONG} exchanges, at a hit": (page.pid, lambda turn: get("/show/long", at=turn)),
            }
            # Until both have loaded what they will. No question is measured twice, so no cache has its answer.
            compared(warm | typed, [f"{question} {n}" for n in range(WARM_UP) for question in QUESTIONS])
            return {
                "drawers": api.status()["drawers"],
                "as you type": compared(warm | typed, questions[::2]),
                "with the whole screen": compared(warm | whole, questions[1::2]),
                "opening a session": compared(openings, range(1, 2 * LONG, 80)),
            }
        finally:
            page.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=lambda path: Path(path).absolute(), metavar="SET.json")
    parser.add_argument("--drawers", type=int, default=100_000)
    parser.add_argument("--home", type=Path, help="a scratch home to keep, which is filled only once")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Palace(Path(sys.executable).parent, (args.home or Path(temporary)).absolute())
        os.environ.clear()
        os.environ.update(scratch.env | {"OPENBLAS_NUM_THREADS": "1"})  # as the commands set it
        if not (scratch.home / ".local/share/palace").exists():
            fill(args.sets, args.drawers)
        print(json.dumps(measure(args.sets), indent=1))


if __name__ == "__main__":
    main()
