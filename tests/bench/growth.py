"""Measure large palaces: search under each plan, repair, memory, bytes, and HNSW's recall against the scan.

Each drawer is four random sentences of the given sets, and goes through the real miner. Its vector is the
sum of those sentences' real vectors, so the words and the geometry are realistic and nothing takes hours.
Run it with the Python that palace is installed in.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import corpus
from products import Palace
from speed import QUESTIONS

PER_DOC = 50


class Composed:
    """Stands in for the model while a palace is filled."""

    workers, batch, window = 1, 32, 254

    def __init__(self, real, sentences):
        self.name, self._real = real.name, real
        self._known = dict(zip(sentences, real.embed(sentences), strict=True))

    def spans(self, text):
        return [word.span() for word in re.finditer(r"\S+", text)]

    def embed(self, texts, *, query=False):
        return [self._compose(text) for text in texts]

    def _compose(self, text):
        import numpy as np

        from palace.embedding.vectors import Embedding

        parts = [(text.index(line), self._known[line]) for line in text.split("\n") if line in self._known]
        noise = np.random.default_rng(hash(text) % 2**32).normal(0, 0.01, 384).astype(np.float32)
        vector = sum(part.vector for _, part in parts) + noise
        spans = [(start + at, end + at) for at, part in parts for start, end in part.spans]
        return Embedding(vector / np.linalg.norm(vector), np.vstack([part.tokens for _, part in parts]), spans)


def fill(args) -> None:
    """In the scratch home. A third of the drawers repeat ten texts, exactly or nearly, when asked to."""
    import numpy as np

    from palace.core.config import DEFAULT_MODEL
    from palace.core.records import Source
    from palace.embedding.vectors import unpack
    from palace.ingest.miner import Miner
    from palace.store import vectors
    from palace.workspace.mining import mining
    from palace.workspace.workspace import Workspace

    corpora = [data for path in args.sets for data in corpus.load(path)]
    texts = [turn["text"] for data in corpora for session in data.get("sessions", []) for turn in session["turns"]]
    texts += [doc["text"] for data in corpora for doc in data.get("docs", [])]
    found = {" ".join(part.split()) for text in texts for part in re.findall(r"[A-Z][^.!?#`~]{40,200}[.!?]", text)}
    rng = random.Random(0)
    sentences = rng.sample(sorted(found), min(len(found), 5000))
    common = ["\n".join(rng.sample(sentences, 4)) for _ in range(10)]

    def section() -> str:
        if args.churn and rng.random() < 1 / 3:
            return rng.choice(common) + rng.choice(["", f"\nRun {rng.random()}"])
        return "\n".join(rng.sample(sentences, 4))

    with closing(Workspace(None, print)) as space, mining(space) as catalog:
        real = space.model(DEFAULT_MODEL)
        model, docs = Composed(real, sentences), range(args.fill // PER_DOC)
        for chosen in [docs, *(rng.sample(docs, len(docs) // 10) for _ in range(args.churn))]:
            miner = Miner(catalog, model, "bench")
            with catalog.transaction():
                for n in chosen:
                    text = "\n\n".join(f"# Part\n{section()}" for _ in range(PER_DOC))
                    doc = Source("doc", f"/docs/{n}.md", "wing_bench", "docs", datetime.now(UTC), text=text)
                    miner.save(miner.chunk(doc))
            miner.embed_waiting()
            vectors.drop_unused(catalog)
            space.tend_index(catalog, fully=True)
        hashes, blobs = zip(*catalog.rows("SELECT hash, vector FROM vectors"), strict=True)
        matrix, hits = unpack(blobs), []
        questions = [question["query"] for data in corpora for question in data["queries"]]
        for asked in real.embed(rng.sample(questions, min(300, len(questions))), query=True):
            served = set(space.index.nearest(catalog, asked.vector, 200))
            hits += [hashes[n] in served for n in np.argsort(-(matrix @ asked.vector))[:10]]
        print(statistics.mean(hits))


def measure(palace: Palace) -> dict:
    row = {}
    config = palace.home / ".config/palace/config.yaml"
    config.parent.mkdir(parents=True, exist_ok=True)
    for plan in ("auto", "exact", "hnsw"):
        config.write_text(f"vectors: {plan}")
        cold = [palace.search(question) for question in QUESTIONS]
        # Enough of them that `auto` has had the time to import Chroma, if it wants to.
        warm = palace.ask([f"{question} {n}" for n in range(60) for question in QUESTIONS], 5)[-100:]
        row[plan] = {
            "cold s": round(statistics.median(cost.seconds for cost in cold), 2),
            "cold MB": round(max(cost.peak_mb for cost in cold)),
            "warm ms": round(1000 * statistics.median(answer["seconds"] for answer in warm), 1),
        }
    repair, status = palace.repair(), json.loads(palace.run("palace", "status", "--json").output)
    row |= {"repair s": round(repair.seconds, 1), "repair MB": round(repair.peak_mb)}
    return {"drawers": status["drawers"], "bytes a drawer": status["bytes"] // status["drawers"]} | row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=lambda path: Path(path).absolute(), metavar="SET.json")
    parser.add_argument("--drawers", type=int, nargs="+", default=[100_000])
    parser.add_argument("--churn", type=int, default=0, help="repeat text, and rewrite a tenth this many times")
    parser.add_argument("--fill", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.fill:
        fill(args)
        return
    for drawers in args.drawers:
        with tempfile.TemporaryDirectory() as home:
            palace = Palace(Path(sys.executable).parent, Path(home))
            command = [sys.executable, __file__, *args.sets, f"--fill={drawers}", f"--churn={args.churn}"]
            recall = float(subprocess.check_output(command, env=palace.env | {"PYTHONHASHSEED": "0"}))
            row = {"drawers": drawers} if args.churn else measure(palace)
        print(json.dumps(row | {"hnsw recall@10": round(recall, 4)}), flush=True)


if __name__ == "__main__":
    main()
