"""Open what an id names, and list sessions, from the catalog alone."""

from datetime import UTC, datetime

from palace.core.dates import iso
from palace.core.errors import PalaceError, UsageError
from palace.core.paths import typed_path
from palace.core.records import WRITTEN
from palace.core.results import Said, SessionInfo, Shown
from palace.core.text import storable
from palace.search.filters import Filters
from palace.store import sources
from palace.store.catalog import Catalog
from palace.store.sources import Drawer, Row

SHORTEST_PREFIX = 4


def resolve(catalog: Catalog, given: str) -> tuple[Row, Drawer | None]:
    """A drawer's id, a source's id, a session's own id or a doc's path; or how one of the ids begins."""
    name = storable(given).strip().strip("[]")
    path = str(typed_path(name).resolve()) if name and "\ufffd" not in name and len(name) < 4096 else name
    exact = (f"id = ?1 OR (name IN (?2, ?3) AND {sources.CURRENT})", "id = ?1", (name.lower(), name, path))
    begins = "{0} >= {1} AND {0} < {1} || '~'"
    prefix = (
        f"{begins.format('id', '?1')} OR (kind = 'session' AND {begins.format('name', '?2')})",
        begins.format("id", "?1"),
        (name.lower(), name),
    )
    for on_sources, on_drawers, arguments in [exact, prefix][: 1 + (len(name) >= SHORTEST_PREFIX)]:
        found: list[tuple[Row, Drawer | None]] = [
            (row, None) for row in sources.select(catalog, on_sources, *arguments)
        ]
        for row, owner in catalog.rows(f"SELECT row, source FROM drawers WHERE {on_drawers} LIMIT 9", arguments[0]):
            [source] = sources.select(catalog, "row = ?", owner)
            found.append((source, None if source.kind in WRITTEN else sources.drawers_of(catalog, "row = ?", row)[0]))
        if len(ids := sorted({(drawer or row).id for row, drawer in found})) > 1:
            raise UsageError(f"{given} could be any of {', '.join(ids[:8])}. Give one of those.")
        if found:  # one doc on several machines has one id, and this machine's comes first
            return max(found, key=lambda pair: pair[0].author == catalog.meta("machine"))
    raise PalaceError(f"Nothing in the palace has the id {given!r}. Take one from a search or from the sessions.")


def show(catalog: Catalog, given: str, context: int | None, span: tuple[int, int | None] | None) -> Shown:
    """A drawer with `context` neighbours on each side, or with None its whole source."""
    row, drawer = resolve(catalog, given)
    source = sources.record(catalog, row)
    lines = source.text.removesuffix("\n").split("\n")
    length = len(source.turns) if source.kind == "session" else len(lines)
    first, last = 1, length
    if span:
        first, last = span[0], min(span[1] or length, length)
        if not 1 <= first <= last:
            raise UsageError(f"That range is outside {row.id}, which runs from 1 to {length}.")
    elif drawer and context is not None:
        spans = catalog.rows("SELECT DISTINCT first, last FROM drawers WHERE source = ? AND vector", row.row)
        before = sorted((start for start, _ in spans if start < drawer.first), reverse=True)[:context]
        after = sorted(end for _, end in spans if end > drawer.last)[:context]
        first, last = min([drawer.first, *before]), max([drawer.last, *after])
    own = {"id": drawer.id, "time": iso(datetime.fromtimestamp(drawer.time, UTC))} if drawer else {}
    return Shown(
        **sources.describe(row) | own,
        source_id=row.id,
        span=(first, last),
        length=length,
        turns=[
            Said(number, turn.role, iso(turn.time), turn.text, turn.tools, turn.copied)
            for number, turn in enumerate(source.turns[first - 1 : last], first)
        ],
        text="\n".join(lines[first - 1 : last]),
        children=[child.name for child in children(catalog, row)],
        replaced_by=row.replaced_by,
    )


def children(catalog: Catalog, row: Row) -> list[Row]:
    return sources.select(catalog, "parent = ? AND agent = ? AND row != ?", row.name, row.agent, row.row)


def sessions(catalog: Catalog, filters: Filters, limit: int) -> list[SessionInfo]:
    """Newest first."""
    condition, arguments = filters.on_sources(catalog)
    period, times = filters.on_period()
    condition, values = f"{condition} AND {period}", [*arguments, *times]
    if filters.file:
        touched, arguments = filters.on_touches()
        condition += f" AND row IN (SELECT source FROM touches WHERE {touched})"
        values += arguments
    rows = sources.select(catalog, f"kind = 'session' AND {condition} ORDER BY time DESC, id LIMIT ?", *values, limit)
    return [SessionInfo(**sources.describe(row), messages=row.messages) for row in rows]
