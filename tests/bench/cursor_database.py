"""Time and memory for a large Cursor database: `cursor_database.py FOLDER [GIGABYTES]`.

It makes the database once, then lists it as an unchanged run does and reads every chat, each in a process of its own.
Nothing is embedded or filed.
"""

import json
import random
import resource
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path

from palace_wrappers.agents import spec

MESSAGES = 200  # in a chat, but for one that has 25 times as many


def rows(chat, messages, chance):
    """Most of a real database is attached files, tool results and checkpoints."""
    names = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(messages)]
    code = "def claim(job):\n    return job.lock()\n"
    for number, name in enumerate(names):
        bubble = {"type": 2 if number % 10 else 1, "createdAt": 1772359200000 + number, "context": code * 150}
        if number % 2:
            arguments, result = json.dumps({"target_file": "queue.py"}), json.dumps({"contents": code * 300})
            bubble["toolFormerData"] = {"name": "read_file", "rawArgs": arguments, "result": result}
        else:
            bubble["text"] = f"Message {number} is about the queue. " * 20
        yield f"bubbleId:{chat}:{name}", json.dumps(bubble)
        if number % 10 == 0:
            yield f"checkpointId:{chat}:{name}", json.dumps({"files": code * 1500})
    listed = [{"bubbleId": name} for name in names]
    header = {"createdAt": 1772359200000, "fullConversationHeadersOnly": listed, "originalFileStates": code * 2500}
    yield f"composerData:{chat}", json.dumps(header)


def make(path, gigabytes):
    path.parent.mkdir(parents=True, exist_ok=True)
    chance, chats = random.Random(1), 0
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA synchronous = OFF; CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB)")
        while path.stat().st_size < gigabytes * 10**9:
            with db:
                messages = MESSAGES if chats else 25 * MESSAGES
                db.executemany("INSERT INTO cursorDiskKV VALUES (?, ?)", rows(f"chat-{chats}", messages, chance))
            chats += 1


def measure(path, step):
    started, chats, turns = time.process_time(), 0, 0
    for entry in spec("cursor").entries(path, print):
        chats += 1
        if step == "read":
            turns += len(entry.read().turns)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{step}: {chats:,} chats, {turns:,} turns, {time.process_time() - started:.2f} s of processor, {peak:.0f} MB"
    )


def main(folder, argument="2"):
    path = Path(folder, "state.vscdb")
    if argument in ("list", "read"):
        measure(path, argument)
        return
    if not path.exists():
        make(path, float(argument))
    print(f"{path.stat().st_size / 10**9:.2f} GB", flush=True)
    for step in ("list", "read"):
        subprocess.run([sys.executable, __file__, folder, step], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
