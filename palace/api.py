"""The Python API. The CLI and the MCP server put its results into words."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from palace.core import dates, limits
from palace.core.dates import When
from palace.core.errors import UsageError, Warn
from palace.core.records import Fact
from palace.core.results import FactInfo, Hit, SessionInfo, Shown, WakeUp, Written
from palace.memory import browse, facts, notes, wake_up, writing
from palace.search.filters import Filters, UnknownName
from palace.search.query import parse
from palace.store.catalog import Catalog
from palace.workspace.workspace import Workspace

P = ParamSpec("P")
T = TypeVar("T")


class Palace:
    """One palace. It sees other processes' writes, holds no lock between calls, and may be shared by threads."""

    def __init__(self, path: str | Path | None = None, *, warn: Warn | None = None) -> None:
        self._space = Workspace(path, warn or logging.getLogger("palace").warning)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._space.close()

    @property
    def machine(self) -> str:
        """The name that hits from this machine carry."""
        return self._space.machine

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        wing: str | None = None,
        room: str | None = None,
        project: str | None = None,
        agent: str | None = None,
        kind: str | None = None,
        since: When | None = None,
        until: When | None = None,
        file: str | Path | None = None,
    ) -> list[Hit]:
        """Best first. With `file` the query may be empty, which gives the newest first."""
        parsed, space = parse(query), self._space
        filters = Filters(wing, room, project, agent, kind, since, until, file)
        if not parsed.text and not file:
            return []
        hits = self._listed(space.searcher.search, parsed, filters, _checked(limit), space.config.vectors)
        space.heal_forced_index()
        return hits

    def show(self, id: str, *, context: int | None = 1, turns: tuple[int, int | None] | None = None) -> Shown:
        """A source whole; a drawer with `context` neighbours each side, or with None, its whole source."""
        if context is not None and context < 0:
            raise UsageError("The context cannot be negative. Give 0 for the hit alone.")
        with self._space.reading() as catalog:
            return browse.show(catalog, id, context, turns)

    def sessions(
        self,
        *,
        limit: int = 20,
        wing: str | None = None,
        room: str | None = None,
        project: str | None = None,
        agent: str | None = None,
        since: When | None = None,
        until: When | None = None,
        file: str | Path | None = None,
    ) -> list[SessionInfo]:
        """Newest first."""
        filters = Filters(wing, room, project, agent, None, since, until, file)
        return self._listed(browse.sessions, filters, _checked(limit))

    def note(
        self,
        text: str,
        *,
        wing: str | None = None,
        room: str | None = None,
        project: str | None = None,
        pin: bool | None = None,
        replaces: str | None = None,
    ) -> Written:
        """Keep a text, by default in the working folder's project. The same text twice is one note."""
        return notes.note(self._space, text, wing, room, project, pin, replaces)

    def write_diary(self, text: str, *, agent: str = "user", project: str | None = None) -> Written:
        return notes.write_diary(self._space, text, agent, project)

    def read_diary(
        self,
        *,
        agent: str | None = None,
        project: str | None = None,
        since: When | None = None,
        limit: int = 10,
    ) -> list[Written]:
        """Whole entries, newest first."""
        return self._listed(notes.read_diary, Filters(agent=agent, project=project, since=since), _checked(limit))

    def add_fact(
        self,
        subject: str,
        predicate: str,
        object: str,
        *,
        valid_from: When | None = None,
        valid_to: When | None = None,
        source: str | None = None,
        project: str | None = None,
        replace: bool = False,
    ) -> FactInfo:
        """With `replace`, what the subject and predicate had until now ends in the same step."""
        start, end = (dates.day(when) if when else None for when in (valid_from, valid_to))
        fact = Fact(subject, predicate, object, start, end, source or "")
        return facts.add(self._space, fact, project, supersede=replace)

    def end_fact(
        self, subject: str, predicate: str | None = None, object: str | None = None, *, on: When | None = None
    ) -> list[FactInfo]:
        """Name it by its parts, or give its id alone."""
        return facts.end(self._space, tuple(word for word in (subject, predicate, object) if word is not None), on)

    def facts(self, entity: str | None = None, *, as_of: When | None = None, history: bool = False) -> list[FactInfo]:
        with self._space.reading() as catalog:
            return facts.listed(catalog, entity, as_of, history=history)

    def wake_up(self, project: str | None = None, *, budget: int = 800, cwd: Path | None = None) -> WakeUp:
        """What to know of a project as a session starts, in about `budget` tokens."""
        if budget < 50:
            raise UsageError("A wake-up needs a budget of at least 50 tokens.")
        with self._space.reading() as catalog:
            return wake_up.wake_up(catalog, writing.project_of(catalog, project, cwd), budget)

    def status(self) -> dict[str, Any]:
        """What `palace status --json` prints."""
        from palace.maintenance.status import status

        return status(self._space)

    def _listed(self, find: Callable[Concatenate[Catalog, P], list[T]], *args: P.args, **kwargs: P.kwargs) -> list[T]:
        """A filter that names nothing gives no results, and a warning with the names that there are."""
        with self._space.reading() as catalog:
            try:
                return find(catalog, *args, **kwargs)
            except UnknownName as error:
                self._space.warn(str(error))
                return []


def _checked(limit: int) -> int:
    if not 1 <= limit <= limits.HITS:
        raise UsageError(f"The limit must be between 1 and {limits.HITS:,}.")
    return limit
