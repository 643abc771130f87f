"""Take text that has to go out of every file that palace keeps.

`blocks.demand_purge` leaves a flag in the catalog, so the next run finishes the work if this one is killed.
"""

import shutil

from palace.core.errors import CatalogDamaged, IndexUnavailable, PalaceError
from palace.core.requests import Filters
from palace.ingest import stage
from palace.store import filing, sources, upkeep, usage, vectors
from palace.store.catalog import Catalog
from palace.store.marks import Blocklist
from palace.workspace.runs import clear_runs
from palace.workspace.workspace import Workspace


def is_demanded(catalog: Catalog) -> bool:
    return bool(catalog.meta("purge"))


def finish(space: Workspace, catalog: Catalog) -> None:
    """The caller holds mine.lock."""
    try:
        with space.explained():
            _erase(space, catalog)
    except PalaceError as error:
        if isinstance(error, CatalogDamaged):
            raise
        raise PalaceError(
            f"The erasing is not finished: {str(error.__cause__ or error).rstrip('.')}. The text is blocked and may "
            "have left search, but it can still be in the catalog and its snapshots. Remove the cause, such as a "
            "full disk, and run `palace update` to finish."
        ) from error
    if not space.config.chroma:
        space.tend_index(catalog)
        return
    space.pack_shelves(catalog)
    try:
        space.index.rebuild(catalog, space.progress)
    except IndexUnavailable as error:
        space.warn(f"{error} The old vectors, but no text, stay there until `palace repair` reaches it.")


def _erase(space: Workspace, catalog: Catalog) -> None:
    # A staged file may be older or newer than the catalog's copy, so none is trusted to be clean.
    stage.clear(space.home)
    clear_runs(space.home)  # a failure may quote a title
    blocklist = Blocklist(catalog)
    gone, changed = [], []
    for row in sources.every(catalog):
        source = sources.record(catalog, row)
        if (left := blocklist.apply(source)) is None:
            gone.append(row)
        elif left != source:
            miner = space.miner(catalog, insist=False)
            # It is not a new version: every machine takes the same lines out.
            changed.append(miner.save(miner.chunk(left), row.version, keep_ids=False))
    if changed:
        space.miner(catalog, insist=False).embed_waiting(only=changed)
    space.progress("Erasing", 0, None)
    with catalog.transaction():
        blocklist = Blocklist(catalog)  # writing a note again lifts its block, and waits for no purge
        for row in gone:
            if blocklist.apply(sources.record(catalog, row)) is None:
                filing.delete(catalog, row.key)
        for spender in usage.spenders(catalog, Filters()):
            cutoff = blocklist.usage_cutoff(spender)
            if cutoff > spender.started:
                usage.erase(catalog, spender, before=cutoff)
        vectors.drop_unused(catalog, every_model=True)
        upkeep.rebuild_keywords(catalog)  # FTS5 only marks its deletions
    space.index.discard()
    upkeep.vacuum(catalog)
    upkeep.empty_wal(catalog, space.warn)
    shutil.rmtree(space.home / "damaged", ignore_errors=True)
    if any(space.home.glob("snapshots/*")):
        upkeep.take_snapshot(catalog, only=True)
    catalog.set_meta("purge", None)
