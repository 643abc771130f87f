"""Forgetting: work out what a request covers, block it, and purge it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from palace.core.errors import NotFound, PalaceError, UnknownName, UsageError
from palace.core.records import Source, Turn
from palace.core.requests import Filters, Forgetting, Ref
from palace.core.results import Erasure, Loss
from palace.core.text import counted, said_lines, storable
from palace.memory import browse
from palace.store import blocks, marks, sources, usage
from palace.store.catalog import Catalog
from palace.store.describe import describe
from palace.store.drawers import Drawer
from palace.store.sources import Row
from palace.workspace import purge
from palace.workspace.mining import mining
from palace.workspace.runs import recorded
from palace.workspace.workspace import Workspace


@dataclass
class _Cover:
    marks: set[str] = field(default_factory=set)
    whole: list[Row] = field(default_factory=list)
    in_part: dict[Row, str] = field(default_factory=dict)  # with the part that goes
    unfiled: int = 0


def preview(catalog: Catalog, request: Forgetting) -> Erasure:
    if bool(request.ref) == any((request.wing, request.project, request.before)):
        raise UsageError("Say what to forget: either an id, or any of --wing, --project and --before.")
    found = _cover(catalog, request)
    _imported_copies(catalog, found)
    whole = [Loss(**describe(row)) for row in found.whole]
    in_part = [Loss(**describe(row), part=part) for row, part in found.in_part.items()]
    return Erasure(request.label, sorted(found.marks), whole, in_part, found.unfiled)


def forget(space: Workspace, agreed: Erasure) -> None:
    with recorded(space.home, "forget"), mining(space) as catalog:
        with catalog.transaction():
            blocks.block(catalog, agreed.marks, agreed.label)
            blocks.demand_purge(catalog)
        purge.finish(space, catalog)


def undo(space: Workspace, label: str) -> None:
    with mining(space) as catalog, catalog.transaction():
        active = blocks.in_force(catalog)
        if not (named := [block for block in active if block.label == label]):
            labels = "; ".join(sorted({block.label for block in active}))
            known = f"Give --undo one of these: {labels}." if labels else "Nothing is blocked."
            raise PalaceError(f"Nothing was forgotten as {label!r}. {known}" if label else known)
        blocks.lift(catalog, named)


def _cover(catalog: Catalog, request: Forgetting) -> _Cover:
    found, ref = _Cover(), request.ref
    rows = sources.docs_under(catalog, ref.path) if ref and ref.path else []
    if ref and rows and "/" not in ref.text:
        _refuse_if_an_id(catalog, ref)
    by_id = bool(ref) and not rows
    if ref and by_id:
        try:
            row, drawer = browse.resolve(catalog, ref)
        except NotFound:
            # `palace usage` also lists sessions that are too short to file.
            if len(spenders := usage.named(catalog, storable(ref.text))) != 1:
                raise
            return _Cover({marks.key_mark(spenders[0].key)}, unfiled=1)
        if drawer:
            _passage(catalog, found, row, drawer)
            return found
        rows = sources.by_id(catalog, row.id)
    elif not rows:
        filters = Filters(wing=request.wing, project=request.project)
        _usage_alone(catalog, found, filters, request.before)
        try:
            rows = sources.matching(catalog, filters)
        except UnknownName:
            if not found.unfiled:
                raise
    met = set(rows)
    for row in rows:  # which grows
        belonging = {*sources.children(catalog, row), *sources.replaced_by(catalog, row)} - met
        rows += sorted(belonging)
        met |= belonging
    for row in rows:
        _source(found, row, sources.record(catalog, row), request.before)
    _twins(catalog, found, take=by_id)
    _forks(catalog, found)
    return found


def _usage_alone(catalog: Catalog, found: _Cover, filters: Filters, cutoff: datetime | None) -> None:
    """Of the sessions that were too short to file."""
    with suppress(UnknownName):
        for spender in usage.spenders(catalog, filters):
            if not sources.by_key(catalog, spender.key) and (not cutoff or spender.started < cutoff.timestamp()):
                found.marks.add(marks.before_mark(spender.key, cutoff) if cutoff else marks.key_mark(spender.key))
                found.unfiled += 1


def _refuse_if_an_id(catalog: Catalog, folder: Ref) -> None:
    try:
        row, drawer = browse.resolve(catalog, folder)
    except PalaceError:
        return
    raise UsageError(f"{folder.text} is both a folder of docs and an id. Give ./{folder.text} or {(drawer or row).id}.")


def _source(found: _Cover, row: Row, source: Source, cutoff: datetime | None) -> None:
    said = [turn for turn in source.turns if not turn.is_blank]
    going = [turn for turn in said if not cutoff or turn.time < cutoff]
    if cutoff and going:  # blocked by time, so that it is filed again from the turn where it is taken up
        found.marks.add(marks.before_mark(source.key, cutoff))
    elif not cutoff or (not said and source.time < cutoff):
        found.marks.update(marks.source_marks(source))
    else:
        return
    found.marks.update(marks.turn_mark(turn) for turn in going if not turn.copied)
    if going == said:
        found.whole.append(row)
    else:
        found.in_part[row] = f"its {counted(len(going), 'oldest turn')}"


def _twins(catalog: Catalog, found: _Cover, *, take: bool) -> None:
    """A doc with the same text goes with one that is named by its id, and stays if a filter leaves it out."""
    if not any(row.kind == "doc" for row in found.whole):
        return
    for row in sorted(set(sources.of_kind(catalog, "doc")) - set(found.whole)):
        own = marks.source_marks(sources.record(catalog, row))
        if not take:
            found.marks.difference_update(own)
        elif found.marks.intersection(own):
            found.marks.update(own)
            found.whole.append(row)


def _imported_copies(catalog: Catalog, found: _Cover) -> None:
    """Another tool's copy is hidden behind its original, and is cut differently, so all of it goes."""
    names = {row.name for row in (*found.whole, *found.in_part) if not row.copy_of}
    for row in sources.imported_copies(catalog):
        if row.copy_of in names and row not in found.whole:
            found.marks.add(marks.source_marks(sources.record(catalog, row))[0])
            found.whole.append(row)
            found.in_part.pop(row, None)


def _forks(catalog: Catalog, found: _Cover) -> None:
    """A fork that stays loses the turns that it copied from a session that goes."""
    forks = sources.with_copied_turns(catalog)
    for fork in sorted(set(forks) - set(found.whole)):
        turns = sources.record(catalog, fork).turns
        if lost := [turn for turn in turns if turn.copied and marks.turn_mark(turn) in found.marks]:
            found.in_part.setdefault(fork, f"the {counted(len(lost), 'turn')} that this fork copied")


def _passage(catalog: Catalog, found: _Cover, row: Row, drawer: Drawer) -> None:
    """Whole lines go, so a line that runs on into the next drawer goes from there too."""
    source = sources.record(catalog, row)
    going = list(_lines_of(source, drawer))
    lines = [line for _, line in going]
    # An earlier wording of the turn is hidden, so no search would show that it still has these lines.
    for turn in source.turns:
        if turn.undone:
            going += [(turn, line) for line in said_lines(f"{turn.text}\n{turn.work}") if line in lines]
    found.marks.update(marks.line_mark(owner, line) for owner, line in going)
    found.in_part[row] = "\n".join(dict.fromkeys(lines))
    if row.kind == "doc" and lines:
        found.marks.add(marks.passage_mark(source, lines))
        blocklist = marks.Blocklist(catalog, found.marks)
        for other in sources.of_kind(catalog, "doc"):
            if blocklist.apply(doc := sources.head(catalog, other)) != doc:
                found.in_part.setdefault(other, "its copy of that")
    for copy in sources.saying(catalog, drawer.text, drawer.time):
        found.in_part.setdefault(copy, "its copy of that")


def _lines_of(source: Source, drawer: Drawer) -> Iterator[tuple[Source | Turn, str]]:
    turns = source.turns[drawer.first - 1 : drawer.last]
    if source.kind != "session":
        lines = said_lines("\n".join(source.text.split("\n")[drawer.first - 1 : drawer.last]))
        yield from ((source, line) for line in lines if marks.says_something(line))
    elif not drawer.is_tool_work:
        said = [(turn, line) for turn in turns for line in said_lines(turn.text)]
        yield from said[_covered([line for _, line in said], drawer)]
    else:
        for tool in turns[0].tools:
            shown = said_lines(tool.text)
            shown = shown[_covered(shown, drawer)]
            # What is shown joins the tool's name, its command and its paths.
            call = said_lines("\n".join([tool.command, *tool.paths]))
            yield from ((turns[0], line) for line in call if any(line in joined for joined in shown))
            yield from ((turns[0], line) for line in said_lines(tool.output) if line in shown)


def _covered(lines: list[str], drawer: Drawer) -> slice:
    """The lines that the drawer holds, if only in part."""
    whole, part = "\n".join(lines), "\n".join(said_lines(drawer.text))
    if (start := whole.find(part)) < 0:
        return slice(0)
    return slice(whole.count("\n", 0, start), whole.count("\n", 0, start + len(part)) + 1)
