"""How much of a first mine passes before every session is found by keyword.

python tests/bench/first_mine.py DATA.json...
"""

import sqlite3
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import closing
from pathlib import Path

import corpus
from products import Palace


def filed(catalog: Path) -> int:
    """A source and its keyword index are committed together."""
    if not catalog.exists():
        return 0
    with closing(sqlite3.connect(f"{catalog.as_uri()}?mode=ro", uri=True)) as db:
        return db.execute("SELECT count(*) FROM sources").fetchone()[0]


def measure(sessions: list[dict], home: Path) -> None:
    palace = Palace(Path(sysconfig.get_path("scripts")), home)
    palace.put_sessions(sessions)
    catalog, start = home / ".local/share/palace/catalog.sqlite3", time.perf_counter()
    first_seen: dict[int, float] = {}
    with subprocess.Popen([palace.bin / "palace-session"], env=palace.env, stdout=subprocess.DEVNULL) as mine:
        while mine.poll() is None:
            first_seen.setdefault(filed(catalog), time.perf_counter() - start)
            time.sleep(0.02)
    whole, text = time.perf_counter() - start, first_seen[filed(catalog)]
    print(f"{filed(catalog):,} sessions by keyword after {text:.1f} s of {whole:.1f} s: {text / whole:.2f}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    for path in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            measure([session for one in corpus.load(path) for session in one["sessions"]], Path(folder))
