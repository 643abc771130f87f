"""Processor time of `palace-session` for one more exchange, in a session of 2,000 against one of 20.

Run it with the Python that palace is installed in. Each session has a scratch home, and the runs take turns.
"""

import os
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parents[1]))

from histories import ClaudeCode, Codex, Opencode, Pi

SIZES, RUNS = (20, 2_000), 7
MODEL_CACHE = os.environ.get("HF_HOME") or str(Path.home() / ".cache/huggingface")


def processor_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def mine(history):
    command = [Path(sysconfig.get_path("scripts"), "palace-session"), "--agent", history.agent, "--path", history.store]
    before = processor_time()
    subprocess.run(
        command, env={"HOME": history.folder.parent, "HF_HOME": MODEL_CACHE}, check=True, capture_output=True
    )
    return processor_time() - before


def measure(kind, folder):
    histories = {size: kind(folder / str(size) / "store", Random(0)) for size in SIZES}
    for size, history in histories.items():
        for _ in range(size):
            history.talk()
        mine(history)
    times = {size: [] for size in SIZES}
    for _ in range(RUNS):
        for size, history in histories.items():
            history.talk()
            times[size].append(mine(history))
    return [statistics.median(times[size]) for size in SIZES]


if __name__ == "__main__":
    for kind in (ClaudeCode, Codex, Pi, Opencode):
        with tempfile.TemporaryDirectory() as scratch:
            short, long = measure(kind, Path(scratch))
        print(f"{kind.agent:12} {short:.2f} s  {long:.2f} s  {long / short:.2f} times", flush=True)
