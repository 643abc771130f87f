"""Facts: subject, predicate and object, true from one day until another."""

from datetime import date

from msgspec.structs import replace

from palace.core.errors import PalaceError, UsageError
from palace.core.records import Fact, Source, digest
from palace.core.requests import FactEnding, FactQuery, NewFact, Ref
from palace.core.results import FactInfo
from palace.memory import browse
from palace.memory.writing import checked, draft, project_of, writing
from palace.store import sources
from palace.store.catalog import Catalog
from palace.workspace.workspace import Workspace

Held = tuple[Source, Fact]


def fact_name(fact: Fact, project: str) -> str:
    return digest(*map(_plain, _parts(fact)), str(fact.valid_from), project)


def add(space: Workspace, request: NewFact) -> FactInfo:
    """With `replace`, the project's facts with this subject and predicate end as this one begins."""
    start, stop = request.valid_from or request.today, request.valid_to
    if request.valid_from and stop and stop < start:
        raise UsageError(f"The fact would end ({stop}) before it begins ({start}). Swap the dates.")
    parts = (request.subject, request.predicate, request.object)
    subject, predicate, value = (checked(part, "subject, predicate or object") for part in parts)
    with writing(space) as writer:
        catalog = writer.catalog
        found = browse.resolve(catalog, Ref(request.evidence)) if request.evidence else None
        evidence = (found[1] or found[0]).id if found else ""
        # One that is known only to have ended has no first day.
        fact = Fact(subject, predicate, value, None if stop and stop < start else start, stop, evidence)
        project = project_of(catalog, request.project, request.here)
        new = writer.redacted(replace(draft("fact", project, "facts"), fact=fact))
        fact = new.fact or fact
        rivals = [held for held in _stored(catalog, project.name) if _about(held[1], _parts(fact)[:2])]
        holding = [held for held in rivals if _holds(held[1], start)]
        same = [held for held in holding if _about(held[1], _parts(fact))]
        if same:
            new, known = same[0]
            fact = replace(known, valid_to=fact.valid_to, evidence=fact.evidence or known.evidence)
        later = [held.valid_from for _, held in rivals if held.valid_from and held.valid_from > start]
        if request.replace and later:  # it fills a gap in the history, up to the value that came next
            fact = replace(fact, valid_to=min([*later, fact.valid_to or date.max]))
        new = replace(new, name=new.name or fact_name(fact, project.name), fact=fact)
        ended = [_ended(held, start) for held in holding if request.replace and held not in same]
        writer.file(new)
        for source in ended:
            writer.retire(source)
        replaced = [source.fact.sentence for source in ended if source.fact]
        return replace(_info((new, fact), request.today), replaced=replaced)


def end(space: Workspace, request: FactEnding) -> list[FactInfo]:
    words, day = request.words, request.on or request.today
    with writing(space) as writer:
        catalog, project = writer.catalog, project_of(writer.catalog, request.project, request.here).name
        stored = _stored(catalog, project if request.project else None)
        if len(words) == 1:
            key = browse.resolve(catalog, Ref(words[0]))[0].key
            named = [held for held in stored if held[0].key == key]
        else:
            named = [held for held in stored if words and _about(held[1], words)]
        current = [held for held in named if not _info(held, request.today).ended]
        if not current:
            where = f" in {project}" if request.project else ""
            why = f"has already ended, on {named[-1][1].valid_to}" if named else f"was never added{where}"
            raise PalaceError(f"The fact {' '.join(words)!r} {why}. List the facts to see which there are.")
        current = [held for held in current if held[0].project == project] or current
        if len({source.project for source, _ in current}) > 1:
            ids = ", ".join(f"{source.id} ({source.project})" for source, _ in current)
            raise UsageError(f"Several projects have that fact: {ids}. End one by its id.")
        if late := [fact.valid_from for _, fact in current if fact.valid_from and fact.valid_from > day]:
            raise UsageError(f"The fact begins on {late[0]}, so it cannot end on {day}. Give a later date.")
        for held in current:
            writer.retire(_ended(held, day))
        return [_info((source, replace(fact, valid_to=day)), request.today) for source, fact in current]


def listed(catalog: Catalog, request: FactQuery) -> list[FactInfo]:
    day, entity = request.as_of or request.today, _plain(request.entity)
    return [
        _info((source, fact), request.today)
        for source, fact in _stored(catalog)
        if (request.history or _holds(fact, day)) and entity in ("", _plain(fact.subject), _plain(fact.object))
    ]


def _stored(catalog: Catalog, project: str | None = None) -> list[Held]:
    records = (sources.head(catalog, row) for row in sources.of_kind(catalog, "fact", project))
    held = [(source, source.fact) for source in records if source.fact]
    return sorted(held, key=lambda pair: (pair[1].valid_from or date.min, pair[0].time))


def _ended(held: Held, day: date) -> Source:
    return replace(held[0], fact=replace(held[1], valid_to=day))


def _holds(fact: Fact, day: date) -> bool:
    return (fact.valid_from or date.min) <= day < (fact.valid_to or date.max)


def _about(fact: Fact, words: tuple[str, ...]) -> bool:
    return all(_plain(mine) == _plain(word) for mine, word in zip(_parts(fact), words, strict=False))


def _parts(fact: Fact) -> tuple[str, str, str]:
    return fact.subject, fact.predicate, fact.object


def _plain(part: str) -> str:
    return " ".join(part.replace("_", " ").casefold().split())


def _info(held: Held, today: date) -> FactInfo:
    source, fact = held
    start, stop = (day.isoformat() if day else None for day in (fact.valid_from, fact.valid_to))
    ended = (fact.valid_to or date.max) <= today
    return FactInfo(source.id, *_parts(fact), start, stop, ended, fact.evidence, source.project, fact.sentence)
