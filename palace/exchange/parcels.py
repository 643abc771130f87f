"""What a machine and its member's palace on a server send each other. Both directions use the same records.

A palace is a set of named items: its sources, its hours of usage, its blocks and its deleted docs. Each side
compares the other's with its own, and what differs travels whole, less the parts of a session that both have.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

import msgspec
from msgspec.structs import replace

from palace.core.errors import SourceError
from palace.core.records import PART_TURNS, Count, Source, Version, digest
from palace.core.requests import Filters, Request
from palace.exchange.archive import ExportLine, ForgottenLine, RemovedLine, UsageLine
from palace.exchange.decoding import FORMAT
from palace.exchange.merge import Merger
from palace.ingest import history
from palace.store import blocks, filing, parts, sources, usage
from palace.store.catalog import Catalog
from palace.store.marks import Blocklist
from palace.store.vectors import Packed, packed_of
from palace.workspace import purge

# How an item's name begins. They are sent in this order, so that nothing forgotten is ever filed.
BLOCK, REMOVAL, SOURCE, USAGE = "b:", "r:", "s:", "u:"
MOST_NAMES = 200  # in one request

Names = Annotated[list[str], msgspec.Meta(max_length=MOST_NAMES)]


class Item(msgspec.Struct, frozen=True, array_like=True):
    digest: str
    version: Version | None = None  # of a source


class SourceParcel(ExportLine, frozen=True, tag="source"):
    version: Version
    source: Source  # without the turns of the first `kept` parts, which the receiver has
    kept: Count = 0
    kept_digest: str = ""
    vectors: tuple[Packed, ...] = ()


Parcel = SourceParcel | ForgottenLine | RemovedLine | UsageLine


class Upload(Request, frozen=True):
    parcels: list[Parcel]
    thin: bool = False  # its sender may have lost turns that it sent before


class Wanted(Request, frozen=True):
    names: Names
    parts: dict[str, list[str]] = msgspec.field(default_factory=dict)  # by name: the digests of the asker's parts


class Download(msgspec.Struct, frozen=True):
    parcels: list[Parcel]
    answered: int  # how many of the wanted names it covers; the rest have to be asked for again


class Cursor(Request, frozen=True):
    journal: str = ""
    position: Count = 0


class Changes(msgspec.Struct, frozen=True):
    cursor: Cursor  # of another journal than was asked about, if these are all of the items
    changed: dict[str, Item | None]  # None for one that has gone
    model: str  # vectors of any other are of no use to the server


def items(catalog: Catalog) -> dict[str, Item]:
    found = {SOURCE + row.key: Item(row.digest, row.version) for row in sources.every(catalog)}
    found |= {REMOVAL + key: Item(str(revision)) for key, revision in filing.removals(catalog)}
    found |= {name: Item(f"{block.active} {block.lifted}") for name, block in _blocks(catalog).items()}
    for spender in usage.spenders(catalog, Filters()):
        for hour in usage.hours(catalog, spender):
            found[f"{USAGE}{spender.key}:{hour.start}"] = Item(digest(repr(hour))[:16])
    return found


def key_of(name: str) -> str:
    """The source that an item is, or is about."""
    return name.split(":")[1]


def part_digests(catalog: Catalog, names: Sequence[str]) -> dict[str, list[str]]:
    """Of the long sessions among these."""
    rows = {name: sources.by_key(catalog, name.removeprefix(SOURCE)) for name in names}
    long = {name: row for name, row in rows.items() if row and row.length >= PART_TURNS}
    return {name: sources.part_digests(catalog, row)[1 : 1 + row.length // PART_TURNS] for name, row in long.items()}


def packed(catalog: Catalog, wanted: Wanted, *, vectors: bool) -> Iterator[Parcel | None]:
    """One for each name, and None for what is no longer held."""
    held_blocks = _blocks(catalog) if any(name.startswith(BLOCK) for name in wanted.names) else {}
    any_usage = any(name.startswith(USAGE) for name in wanted.names)
    spenders = {spender.key: spender for spender in usage.spenders(catalog, Filters())} if any_usage else {}
    going = Blocklist(catalog) if purge.is_demanded(catalog) else None  # a forget is under way
    for name in wanted.names:
        key, _, hour = name[2:].partition(":")
        if name in held_blocks:
            yield ForgottenLine(FORMAT, held_blocks[name])
        elif name.startswith(REMOVAL) and (revision := filing.removed_at(catalog, key)):
            yield RemovedLine(FORMAT, key, revision)
        elif name.startswith(USAGE) and key in spenders and hour.isdecimal() and len(hour) < 15:
            spent = usage.record(catalog, spenders[key], int(hour), int(hour) + usage.HOUR)
            spent = going.apply_to_usage(spent) if going else spent
            yield UsageLine(FORMAT, spenders[key].author, spenders[key].machine, spent)
        elif name.startswith(SOURCE) and (row := sources.by_key(catalog, key)):
            whole = sources.record(catalog, row)
            source = going.apply(whole) if going else whole
            theirs = wanted.parts.get(name, []) if source == whole else []
            yield _source(catalog, row, source, theirs, vectors=vectors) if source else None
        else:
            yield None


def take(merger: Merger, parcels: Sequence[Parcel], *, adding: bool = False) -> None:
    """While `adding`, no filed turn, note or fact gives way to what comes."""
    merger.blocks([parcel.block for parcel in parcels if isinstance(parcel, ForgottenLine)])
    for parcel in parcels:
        try:
            if isinstance(parcel, RemovedLine):
                merger.removal(parcel.key, parcel.revision)
            elif isinstance(parcel, UsageLine):
                merger.usage(parcel.usage, parcel.author, parcel.machine)
            elif isinstance(parcel, SourceParcel):
                _take_source(merger, parcel, adding=adding)
        except SourceError as error:
            merger.report.fail(label(parcel), str(error))
    merger.flush()


def label(parcel: Parcel) -> str:
    if isinstance(parcel, UsageLine):
        return f"the usage of session {parcel.usage.id}"
    return f"{parcel.source.kind} {parcel.source.id}" if isinstance(parcel, SourceParcel) else "a tombstone"


def _blocks(catalog: Catalog) -> Mapping[str, blocks.Block]:
    return {f"{BLOCK}{block.mark}@{block.revision}": block for block in blocks.listed(catalog)}


def _source(catalog: Catalog, row: sources.Row, source: Source, theirs: list[str], *, vectors: bool) -> SourceParcel:
    mine = sources.part_digests(catalog, row)[1 : 1 + row.length // PART_TURNS] if theirs else []
    kept = 0
    while kept < min(len(mine), len(theirs)) and mine[kept] == theirs[kept]:
        kept += 1
    skipped = kept * PART_TURNS
    needed = tuple(one for _, one in packed_of(catalog, row.row, skipped + 1)) if vectors else ()
    rest = replace(source, turns=source.turns[skipped:])
    return SourceParcel(FORMAT, row.version, rest, kept, parts.whole_digest(mine[:kept]), needed)


def _take_source(merger: Merger, parcel: SourceParcel, *, adding: bool) -> None:
    catalog, source, version = merger.catalog, parcel.source, parcel.version
    stored = merger.stored(source.key)
    if parcel.kept:
        if (
            not stored
            or parts.whole_digest(sources.part_digests(catalog, stored)[1:][: parcel.kept]) != parcel.kept_digest
        ):
            raise SourceError("it changed while it was being sent. The next sync sends it again")
        source = replace(source, turns=(*sources.turns(catalog, stored, 1, parcel.kept * PART_TURNS), *source.turns))
    if adding and stored:
        source, version = _added_to(sources.record(catalog, stored), stored.version, source, version)
    merger.source(source, version, parcel.vectors)


def _added_to(held: Source, held_version: Version, source: Source, version: Version) -> tuple[Source, Version]:
    """The copy to merge, and its version. Docs are a mirror, so a doc is taken as it comes."""
    if source.kind == "session":
        turns = history.merged(held.turns, source.turns, history.Reading(damaged=True))
        if turns != source.turns:
            last = max(held_version, version)
            revision = filing.next_revision(last.revision)
            grown = replace(source, turns=turns, time=max(source.time, held.time))
            return grown, replace(version, reach=max(last.reach, len(turns)), latest=last.latest, revision=revision)
    elif source.kind != "doc" and _wording(source) != _wording(held):
        return held, held_version
    return source, version


def _wording(written: Source) -> object:
    """What stays the same when a note is pinned or replaced, or a fact is ended."""
    return (written.fact.subject, written.fact.predicate, written.fact.object) if written.fact else written.text
