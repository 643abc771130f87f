"""Take text that has to go out of every file that palace keeps.

`demand` leaves a flag in the catalog, and whichever run comes next finishes the work if this one is killed.
"""

import shutil
import time

from palace.core import paths
from palace.core.errors import IndexUnavailable, PalaceError
from palace.ingest import stage
from palace.store import snapshots, sources
from palace.store.blocks import Blocklist
from palace.store.catalog import BUSY_SECONDS, Catalog
from palace.workspace.runs import clear_runs
from palace.workspace.workspace import Workspace


def demand(catalog: Catalog) -> None:
    catalog.set_meta("purge", 1)


def finish(space: Workspace, catalog: Catalog) -> None:
    """In a run that has its turn."""
    # A staged file may be older or newer than the catalog's copy, so none is trusted to be clean.
    stage.clear(paths.stage_dir())
    clear_runs(space.home)  # a failure may quote a title
    blocklist = Blocklist(catalog)
    gone = []
    for row in sources.select(catalog):
        source = sources.record(catalog, row)
        if (left := blocklist.apply(source)) is None:
            gone.append(row)
        elif left != source:
            with space.miner(catalog, insist=False) as miner:
                miner.add(left, row.version)  # not a new version: every machine takes the same lines out
    space.progress("Erasing", 0, None)
    with catalog.transaction():
        blocklist = Blocklist(catalog)  # writing a note again lifts its block, and waits for no purge
        for row in gone:
            if blocklist.apply(sources.record(catalog, row)) is None:
                sources.delete(catalog, row.key)
        sources.drop_unused_vectors(catalog, every_model=True)
        catalog.run("INSERT INTO words (words) VALUES ('rebuild')")  # FTS5 only marks its deletions
    space.index.discard()
    catalog.run("VACUUM")
    _empty_wal(catalog)
    shutil.rmtree(space.home / "damaged", ignore_errors=True)
    if any(space.home.glob("snapshots/*")):
        snapshots.take(catalog.db, space.home, only=True)
    catalog.run("DELETE FROM meta WHERE key = 'purge'")
    if not space.config.chroma:
        space.tend_index(catalog)
        return
    try:
        space.index.rebuild(catalog, space.progress)
    except IndexUnavailable as error:
        space.warn(f"{error} The old vectors, but no text, stay there until `palace repair` reaches it.")


def _empty_wal(catalog: Catalog) -> None:
    """SQLite waits for readers and writers, but gives up at once while another process checkpoints."""
    deadline = time.monotonic() + BUSY_SECONDS
    while catalog.value("PRAGMA wal_checkpoint(TRUNCATE)"):
        if time.monotonic() > deadline:
            raise PalaceError("Another process is still reading the old text. Stop it, then run `palace update`.")
        time.sleep(0.05)
