"""Facts: subject, predicate and object, true from one day until another."""

from datetime import date

from msgspec.structs import replace

from palace.core import dates
from palace.core.dates import When
from palace.core.errors import PalaceError, UsageError
from palace.core.records import Fact, Source, digest
from palace.core.results import FactInfo
from palace.ingest.scrub import scrub
from palace.memory import browse
from palace.memory.writing import checked, file, project_of
from palace.store import sources
from palace.store.catalog import Catalog
from palace.workspace.workspace import Workspace

Held = tuple[Source, Fact]


def fact_name(fact: Fact, project: str) -> str:
    return digest(*map(_plain, _parts(fact)), str(fact.valid_from), project)


def add(space: Workspace, fact: Fact, project: str | None, *, supersede: bool) -> FactInfo:
    """With `supersede`, the project's facts with this subject and predicate end as this one begins."""
    start = fact.valid_from or date.today()
    if fact.valid_to and fact.valid_to < start:
        if fact.valid_from:
            raise UsageError(f"The fact would end ({fact.valid_to}) before it begins ({start}). Swap the dates.")
    else:
        fact = replace(fact, valid_from=start)
    subject, predicate, value = (checked(part, "subject, predicate or object") for part in _parts(fact))
    with space.writing() as catalog:
        found = browse.resolve(catalog, fact.evidence) if fact.evidence else None
        fact = replace(
            fact,
            subject=subject,
            predicate=predicate,
            object=value,
            evidence=(found[1] or found[0]).id if found else "",
        )
        here = project_of(catalog, project)
        new = Source("fact", "", here.wing, "facts", dates.now(), project=here.name, root=here.root, fact=fact)
        new = scrub(new, space.config)
        fact = new.fact or fact
        rivals = [
            held for held in _stored(catalog) if held[0].project == here.name and _about(held[1], _parts(fact)[:2])
        ]
        holding = [held for held in rivals if _holds(held[1], start)]
        same = [held for held in holding if _about(held[1], _parts(fact))]
        if same:
            new, known = same[0]
            fact = replace(known, valid_to=fact.valid_to, evidence=fact.evidence or known.evidence)
        later = [held.valid_from for _, held in rivals if held.valid_from and held.valid_from > start]
        if supersede and later:  # it fills a gap in the history, up to the value that came next
            fact = replace(fact, valid_to=min([*later, fact.valid_to or date.max]))
        new = replace(new, name=new.name or fact_name(fact, here.name), fact=fact)
        ended = [_ended(held, start) for held in holding if supersede and held not in same]
        file(space, catalog, [new, *ended])
        return replace(_info((new, fact)), replaced=[source.fact.sentence for source in ended if source.fact])


def end(space: Workspace, words: tuple[str, ...], on: When | None) -> list[FactInfo]:
    """`words` are an id, or a subject and predicate with or without the object."""
    day = dates.day(on) if on else date.today()
    with space.writing() as catalog:
        if len(words) == 1:
            key = browse.resolve(catalog, words[0])[0].key
            named = [held for held in _stored(catalog) if held[0].key == key]
        else:
            named = [held for held in _stored(catalog) if _about(held[1], words)]
        current = [held for held in named if not _info(held).ended]
        if not current:
            why = f"has already ended, on {named[-1][1].valid_to}" if named else "was never added"
            raise PalaceError(f"The fact {' '.join(words)!r} {why}. List the facts to see which there are.")
        here = project_of(catalog).name
        current = [held for held in current if held[0].project == here] or current
        if len({source.project for source, _ in current}) > 1:
            ids = ", ".join(f"{source.id} ({source.project})" for source, _ in current)
            raise UsageError(f"Several projects have that fact: {ids}. End one by its id.")
        if late := [fact.valid_from for _, fact in current if fact.valid_from and fact.valid_from > day]:
            raise UsageError(f"The fact begins on {late[0]}, so it cannot end on {day}. Give a later date.")
        file(space, catalog, [_ended(held, day) for held in current])
        return [_info((source, replace(fact, valid_to=day))) for source, fact in current]


def listed(catalog: Catalog, entity: str | None, as_of: When | None, *, history: bool) -> list[FactInfo]:
    day = dates.day(as_of) if as_of else date.today()
    return [
        _info((source, fact))
        for source, fact in _stored(catalog)
        if (history or _holds(fact, day)) and (not entity or _plain(entity) in map(_plain, _parts(fact)[::2]))
    ]


def _stored(catalog: Catalog) -> list[Held]:
    records = (sources.record(catalog, row) for row in sources.select(catalog, "kind = 'fact'"))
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


def _info(held: Held) -> FactInfo:
    source, fact = held
    start, stop = (day.isoformat() if day else None for day in (fact.valid_from, fact.valid_to))
    ended = (fact.valid_to or date.max) <= date.today()
    return FactInfo(source.id, *_parts(fact), start, stop, ended, fact.evidence, source.project, fact.sentence)
