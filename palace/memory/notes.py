"""Notes and the diary."""

from msgspec.structs import replace

from palace.core import config, dates
from palace.core.errors import UsageError
from palace.core.records import Source, digest
from palace.core.results import Written
from palace.ingest.scrub import scrub
from palace.memory import browse
from palace.memory.writing import checked, file, project_of
from palace.search.filters import Filters
from palace.store import sources
from palace.store.catalog import Catalog
from palace.workspace.workspace import Workspace


def note_name(text: str, project: str) -> str:
    return digest(" ".join(text.split()), project)


def note(
    space: Workspace,
    text: str,
    wing: str | None,
    room: str | None,
    project: str | None,
    pin: bool | None,
    replaces: str | None,
) -> Written:
    with space.writing() as catalog:
        old = None
        if replaces:
            row, _ = browse.resolve(catalog, replaces)
            if row.kind != "note":
                raise UsageError(f"{replaces} is a {row.kind}, and a note can only replace a note.")
            old = sources.record(catalog, row)
        # A wing that came from MemPalace has no prefix.
        named_wing = wing and (
            catalog.value("SELECT wing FROM sources WHERE wing = ?", config.label(wing)) or config.wing_name(wing)
        )
        owner = catalog.value("SELECT project FROM sources WHERE ? IN (project, 'wing_' || project)", named_wing)
        here = project_of(catalog, project or owner)
        new = Source("note", "", here.wing, "notes", dates.now(), project=here.name, root=here.root)
        # A replacement, or the same text again, stays where it was unless told otherwise.
        new = replace(old, time=new.time) if old and not project else new
        new = scrub(replace(new, text=checked(text, "note")), space.config)
        new = _same_note(catalog, new) or replace(new, name=note_name(new.text, new.project))
        new = replace(
            new,
            wing=named_wing or new.wing,
            room=config.label(room) if room else new.room,
            pinned=new.pinned if pin is None else pin,
            replaced_by="",
        )
        superseded = [replace(old, replaced_by=new.id)] if old and old.key != new.key else []
        return _written(catalog, file(space, catalog, [new, *superseded])[0])


def _same_note(catalog: Catalog, new: Source) -> Source | None:
    """By its text and not its name, since redaction may have changed the text since."""
    rows = sources.select(catalog, "kind = 'note' AND project = ?", new.project)
    held = (sources.record(catalog, row) for row in rows)
    return next((note for note in held if note.text.split() == new.text.split()), None)


def write_diary(space: Workspace, text: str, agent: str, project: str | None) -> Written:
    with space.writing() as catalog:
        here, time, agent = project_of(catalog, project), dates.now(), config.label(agent).lower()
        entry = Source(
            "diary",
            "",
            config.wing_name(agent),
            "diary",
            time,
            agent=agent,
            project=here.name,
            root=here.root,
        )
        entry = scrub(replace(entry, text=checked(text, "diary entry")), space.config)
        entry = replace(entry, name=digest(time.isoformat(), entry.text))
        return _written(catalog, file(space, catalog, [entry])[0])


def read_diary(catalog: Catalog, filters: Filters, limit: int) -> list[Written]:
    condition, arguments = filters.on_sources(catalog)
    where = f"kind = 'diary' AND {condition} AND time >= ? AND time < ? ORDER BY time DESC LIMIT ?"
    return [_written(catalog, row) for row in sources.select(catalog, where, *arguments, *filters.times(), limit)]


def _written(catalog: Catalog, row: sources.Row) -> Written:
    return Written(**sources.describe(row), text=sources.record(catalog, row).text, pinned=bool(row.pinned))
