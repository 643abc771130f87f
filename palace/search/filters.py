"""Which sources and times a search or a listing covers."""

import json
import posixpath
from pathlib import Path
from typing import NamedTuple, get_args

from palace.core import dates
from palace.core.dates import When
from palace.core.errors import UsageError
from palace.core.records import Kind
from palace.core.text import storable
from palace.store.catalog import Catalog
from palace.store.sources import CURRENT

_COLUMNS = ("wing", "room", "project", "agent", "kind")


class Filters(NamedTuple):
    wing: str | None = None
    room: str | None = None
    project: str | None = None
    agent: str | None = None
    kind: str | None = None
    since: When | None = None
    until: When | None = None
    file: str | Path | None = None

    def times(self) -> tuple[float, float]:
        """From the first, up to but not including the second. `until` takes in the whole of its day."""
        start = dates.period(self.since)[0].timestamp() if self.since else float("-inf")
        end = dates.period(self.until)[1].timestamp() if self.until else float("inf")
        if start >= end:
            raise UsageError(f"since ({self.since}) is not before until ({self.until}). Swap them.")
        return start, end

    def on_sources(self, catalog: Catalog, *, replaced: bool = False) -> tuple[str, list[str]]:
        """A condition on `sources`, and its arguments. A name that nothing has is a mistake, not no hits."""
        conditions, arguments = ["1" if replaced else CURRENT], []
        for column in _COLUMNS:
            if given := getattr(self, column):
                conditions.append(f"{column} IN (SELECT value FROM json_each(?))")
                arguments.append(json.dumps(_spellings(catalog, column, given)))
        return " AND ".join(conditions), arguments

    def on_period(self) -> tuple[str, tuple[float, ...]]:
        """A source is in a period if any of its drawers is."""
        if not (self.since or self.until):
            return "1", ()
        return (
            "EXISTS (SELECT 1 FROM drawers d WHERE source = sources.row AND d.time >= ? AND d.time < ?)",
            self.times(),
        )

    def on_touches(self) -> tuple[str, list[str]]:
        """A path names a file or a folder. A relative one also matches in other checkouts."""
        given = posixpath.normpath(storable(str(self.file)))
        whole = posixpath.abspath(posixpath.expanduser(given))
        tail = whole if given.startswith(("/", "~", "..")) or given == "." else f"/{given}"
        return "(instr(path || '/', ? || '/') = 1 OR instr('/' || path || '/', ? || '/'))", [whole, tail]


def _spellings(catalog: Catalog, column: str, given: str) -> list[str]:
    stored = catalog.column(f"SELECT DISTINCT {column} FROM sources WHERE {column} != '' ORDER BY 1")
    known = list(get_args(Kind)) if column == "kind" else stored
    wanted = {given.casefold(), f"{column}_{given}".casefold()}
    found = [given] if given in known else [name for name in known if name.casefold() in wanted]
    if not found and column == "kind":
        raise UsageError(f"There is no kind {given!r}. The kinds are {', '.join(known)}.")
    if not found and known:
        more = ", …" if len(known) > 30 else "."
        raise UnknownName(f"Nothing is filed under the {column} {given!r}. There are: {', '.join(known[:30])}{more}")
    return found


class UnknownName(UsageError):
    """A filter names a wing, room, project or agent that the palace does not have."""
