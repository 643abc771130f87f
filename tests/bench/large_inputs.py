"""Write large made-up inputs into a folder, and measure palace-session on them.

python tests/bench/large_inputs.py FOLDER              writes 1.6 GB
python tests/bench/large_inputs.py FOLDER --measure    prints time and peak memory (Linux)
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path

from palace.core.limits import MB
from products import Palace

WORDS = ["cache", "retry", "index", "queue", "lock", "schema", "timeout", "the", "a", "of", "to", "because"]
RANDOM = random.Random(0)
PROSE = "\n".join(" ".join(RANDOM.choices(WORDS, k=12)) for _ in range(20_000))
START = 1_770_000_000


def prose(length: int) -> str:
    start = RANDOM.randrange(len(PROSE) - length)
    return PROSE[start : start + length]


def claude_lines(session: str) -> Iterator[str]:
    """Each round is a prompt, a 20 KB file read, a command with 2 KB of output, and a reply."""
    rows = count()

    def line(kind: str, block: object, **more: object) -> str:
        number = next(rows)
        row = {
            "type": kind,
            "uuid": f"{number:036}",
            "parentUuid": f"{number - 1:036}" if number else None,
            "sessionId": session,
            "cwd": "/home/dev/src/shop",
            "timestamp": datetime.fromtimestamp(START + number, UTC).isoformat(),
            "message": {"id": f"msg_{number}", "role": kind, "content": [block]},
        }
        return json.dumps(row | more) + "\n"

    while True:
        yield line("user", {"type": "text", "text": prose(200)})
        for name, given, size in [
            ("Read", {"file_path": "shop/cart.py"}, 20_000),
            ("Bash", {"command": "make"}, 2000),
        ]:
            output = prose(size)
            yield line("assistant", {"type": "tool_use", "id": name, "name": name, "input": given})
            result = {"type": "tool_result", "tool_use_id": name, "content": output}
            yield line("user", result, toolUseResult={"stdout": output})
        yield line("assistant", {"type": "text", "text": prose(800)})


def chatgpt_pieces() -> Iterator[str]:
    for number in count():
        mapping = {
            f"n{turn}": {
                "parent": f"n{turn - 1}" if turn else None,
                "message": {
                    "author": {"role": "assistant" if turn % 2 else "user", "metadata": {}},
                    "create_time": START + turn,
                    "content": {"content_type": "text", "parts": [prose(3000 if turn % 2 else 300)]},
                    "metadata": {},
                },
            }
            for turn in range(40)
        }
        chat = {"id": f"c{number}", "title": prose(30), "update_time": START + 40, "current_node": "n39"}
        yield ("," if number else "[") + json.dumps(chat | {"mapping": mapping})


def fill(path: Path, pieces: Iterator[str], size: int, end: str = "") -> None:
    with path.open("w") as file:
        while size > 0:
            size -= file.write(next(pieces))
        file.write(end)


def write(folder: Path) -> None:
    for number in range(5000):
        path = folder / f"many/projects/project-{number % 50}/session-{number}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = islice(claude_lines(f"session-{number}"), 12)
        path.write_text("".join(line for line in lines if "tool_result" not in line))
    fill(folder / "large.jsonl", claude_lines("large"), 500 * MB)
    fill(folder / "conversations.json", chatgpt_pieces(), 1024 * MB, "]")


def measure(folder: Path) -> None:
    """The export gets a dry run, which reads and redacts it all: embedding a gigabyte would take hours."""
    steps = [
        ("5,000 transcripts", "claude-code", "many"),
        *[("the same, unchanged", "claude-code", "many")] * 3,
        ("500 MB transcript", "claude-code", "large.jsonl"),
        ("1 GB export", "chatgpt", "conversations.json", "--dry-run"),
    ]
    with tempfile.TemporaryDirectory() as home:
        palace = Palace(Path(sys.executable).parent, Path(home))
        for step, agent, name, *more in steps:
            cost = palace.run("palace-session", "--agent", agent, "--path", folder.absolute() / name, *more)
            print(f"{step}: {cost.seconds:.2f} s, {cost.peak_mb:.0f} MB. {cost.output.splitlines()[-1]}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--measure", action="store_true")
    options = parser.parse_args()
    if options.measure:
        measure(options.folder)
    else:
        write(options.folder)
