"""Forgetting: work out what a request covers, block it, and purge it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from palace.core import dates
from palace.core.errors import PalaceError, UsageError
from palace.core.paths import typed_path
from palace.core.records import Source, Turn
from palace.core.text import counted, storable
from palace.memory import browse
from palace.search.filters import Filters
from palace.store import blocks, sources
from palace.store.catalog import Catalog
from palace.store.sources import Drawer, Row
from palace.workspace import purge
from palace.workspace.runs import recorded
from palace.workspace.workspace import Workspace

# Such lines recur all through a doc, and say nothing.
_MARKUP = re.compile(r"[-=*_`~|:>#{}()\[\];, ]+|(```|~~~)\w{1,12}")


class Request(NamedTuple):
    id: str | None = None
    wing: str | None = None
    project: str | None = None
    before: str | None = None

    @property
    def label(self) -> str:
        """As it was typed, which is how --undo names it."""
        flags = [f"--{name} {value}" for name, value in self._asdict().items() if value and name != "id"]
        return (self.id or " ".join(flags))[:300]


@dataclass
class Plan:
    label: str
    marks: set[str] = field(default_factory=set)
    whole: list[Row] = field(default_factory=list)
    in_part: dict[Row, str] = field(default_factory=dict)  # with the part that goes


def plan(catalog: Catalog, request: Request) -> Plan:
    if any(value is not None and not value.strip() for value in request):
        raise UsageError("An option is empty, which would widen what is forgotten. Give it a value, or drop it.")
    if bool(request.id) == any(request[1:]):
        raise UsageError("Say what to forget: either an id, or any of --wing, --project and --before.")
    found = Plan(request.label)
    named = storable(request.id or "")
    rows = sources.docs_under(catalog, typed_path(named).resolve()) if named else []
    if rows and "/" not in named:
        _refuse_if_an_id(catalog, named)
    by_id = bool(request.id) and not rows
    if by_id:
        row, drawer = browse.resolve(catalog, named)
        if drawer:
            _passage(catalog, found, row, drawer)
            _imported_copies(catalog, found)
            return found
        rows = sources.select(catalog, "id = ?", row.id)
        for parent in rows:  # which grows
            rows += [child for child in browse.children(catalog, parent) if child not in rows]
    elif not rows:
        condition, arguments = Filters(wing=request.wing, project=request.project).on_sources(catalog, replaced=True)
        rows = sources.select(catalog, condition, *arguments)
    cutoff = dates.period(request.before)[0] if request.before else None
    for row in rows:
        _source(found, row, sources.record(catalog, row), cutoff)
    _twins(catalog, found, take=by_id)
    _forks(catalog, found)
    _imported_copies(catalog, found)
    return found


def forget(space: Workspace, agreed: Plan) -> None:
    with recorded(space.home, "forget"), space.mining() as catalog:
        with catalog.transaction():
            blocks.set_marks(catalog, sorted(agreed.marks), agreed.label, active=True)
            purge.demand(catalog)
        purge.finish(space, catalog)


def undo(space: Workspace, request: Request) -> None:
    with space.mining() as catalog, catalog.transaction():
        active = [block for block in blocks.listed(catalog) if block.active]
        if not (marks := [block.mark for block in active if block.label == request.label]):
            labels = "; ".join(sorted({block.label for block in active}))
            known = f"Give --undo one of these: {labels}." if labels else "Nothing is blocked."
            raise PalaceError(f"Nothing was forgotten as {request.label!r}. " * bool(request.label) + known)
        blocks.set_marks(catalog, marks, request.label, active=False)


def _refuse_if_an_id(catalog: Catalog, folder: str) -> None:
    try:
        row, drawer = browse.resolve(catalog, folder)
    except PalaceError:
        return
    raise UsageError(f"{folder} is both a folder of docs and an id. Give ./{folder} or {(drawer or row).id}.")


def _source(found: Plan, row: Row, source: Source, cutoff: datetime | None) -> None:
    said = [turn for turn in source.turns if turn.text or turn.tools]
    going = [turn for turn in said if not cutoff or turn.time < cutoff]
    if cutoff and going:  # blocked by time, so that it is filed again from the turn where it is taken up
        found.marks.add(blocks.before_mark(source, cutoff))
    elif not cutoff or (not said and source.time < cutoff):
        found.marks.update(blocks.source_marks(source))
    else:
        return
    found.marks.update(blocks.turn_mark(turn) for turn in going if not turn.copied)
    if going == said:
        found.whole.append(row)
    else:
        found.in_part[row] = f"its {counted(len(going), 'oldest turn')}"


def _twins(catalog: Catalog, found: Plan, *, take: bool) -> None:
    """A doc with the same text goes with one that is named by its id, and stays if a filter leaves it out."""
    if not any(row.kind == "doc" for row in found.whole):
        return
    for row in sorted(set(sources.select(catalog, "kind = 'doc'")) - set(found.whole)):
        marks = blocks.source_marks(sources.record(catalog, row))
        if not take:
            found.marks.difference_update(marks)
        elif found.marks.intersection(marks):
            found.marks.update(marks)
            found.whole.append(row)


def _imported_copies(catalog: Catalog, found: Plan) -> None:
    """Another tool's copy is hidden behind its original, and is cut differently, so all of it goes."""
    names = {row.name for row in (*found.whole, *found.in_part) if not row.copy_of}
    for row in sources.select(catalog, "copy_of != ''"):
        if row.copy_of in names and row not in found.whole:
            found.marks.add(blocks.source_marks(sources.record(catalog, row))[0])
            found.whole.append(row)
            found.in_part.pop(row, None)


def _forks(catalog: Catalog, found: Plan) -> None:
    """A fork that stays loses the turns that it copied from a session that goes."""
    forks = sources.select(catalog, "row IN (SELECT source FROM drawers WHERE copied)")
    for fork in sorted(set(forks) - set(found.whole)):
        turns = sources.record(catalog, fork).turns
        if lost := sum(turn.copied and blocks.turn_mark(turn) in found.marks for turn in turns):
            found.in_part.setdefault(fork, f"the {counted(lost, 'turn')} that this fork copied")


def _passage(catalog: Catalog, found: Plan, row: Row, drawer: Drawer) -> None:
    """Whole lines go, so a line that runs on into the next drawer goes from there too."""
    going = list(_lines_of(sources.record(catalog, row), drawer))
    found.marks.update(blocks.line_mark(owner, line) for owner, line in going)
    found.in_part[row] = "\n".join(dict.fromkeys(line for _, line in going))
    copies = "row != ? AND row IN (SELECT source FROM drawers WHERE time = ? AND text = ? AND speakers != '')"
    for copy in sources.select(catalog, copies, row.row, drawer.time, drawer.text):
        found.in_part[copy] = "its copy of that"


def _lines_of(source: Source, drawer: Drawer) -> Iterator[tuple[Source | Turn, str]]:
    turns = source.turns[drawer.first - 1 : drawer.last]
    if source.kind != "session":
        lines = _lines("\n".join(source.text.split("\n")[drawer.first - 1 : drawer.last]))
        yield from ((source, line) for line in lines if not _MARKUP.fullmatch(line))
    elif drawer.speakers != sources.TOOL:
        said = [(turn, line) for turn in turns for line in _lines(turn.text)]
        yield from said[_covered([line for _, line in said], drawer)]
    else:
        for tool in turns[0].tools:
            shown = _lines(tool.text)
            shown = shown[_covered(shown, drawer)]
            # What is shown joins the tool's name, its command and its paths.
            call = _lines("\n".join([tool.command, *tool.paths]))
            yield from ((turns[0], line) for line in call if any(line in joined for joined in shown))
            yield from ((turns[0], line) for line in _lines(tool.output) if line in shown)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _covered(lines: list[str], drawer: Drawer) -> slice:
    """The lines that the drawer holds, if only in part."""
    whole, part = "\n".join(lines), "\n".join(_lines(drawer.text))
    if (start := whole.find(part)) < 0:
        return slice(0)
    return slice(whole.count("\n", 0, start), whole.count("\n", 0, start + len(part)) + 1)
