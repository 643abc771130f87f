"""Export and import: JSON Lines in which each line stands alone, so that jq or grep can pick some out."""

import codecs
from collections.abc import Iterator
from typing import Annotated, BinaryIO

import msgspec

from palace.core import limits
from palace.core.errors import SourceError
from palace.core.records import Count, Source, Version
from palace.core.report import Report
from palace.core.requests import Filters
from palace.exchange.decoding import FORMAT, decode
from palace.exchange.merge import merging
from palace.store import blocks, filing, sources
from palace.store.blocks import Block
from palace.store.catalog import Catalog
from palace.workspace.workspace import Workspace

_MOST_REPORTED = 1_000


class Line(msgspec.Struct, frozen=True, tag_field="type"):
    format: int


class SourceLine(Line, frozen=True, tag="source"):
    version: Version
    source: Source


class ForgottenLine(Line, frozen=True, tag="forgotten"):
    block: Block


class RemovedLine(Line, frozen=True, tag="removed"):
    key: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]
    revision: Count


AnyLine = SourceLine | ForgottenLine | RemovedLine


def tombstones(catalog: Catalog) -> list[ForgottenLine | RemovedLine]:
    forgotten: list[ForgottenLine | RemovedLine] = [ForgottenLine(FORMAT, block) for block in blocks.listed(catalog)]
    return forgotten + [RemovedLine(FORMAT, *row) for row in filing.removals(catalog)]


def export(space: Workspace, filters: Filters, out: BinaryIO) -> int:
    """One moment of the palace. Returns the number of sources."""
    with space.reading() as catalog:
        rows = sources.matching(catalog, filters)
        for line in tombstones(catalog):  # first, so that an import never files what it is about to forget
            out.write(msgspec.json.encode(line) + b"\n")
        blocklist = blocks.Blocklist(catalog)  # a forget may be under way
        for row in rows:
            if source := blocklist.apply(sources.record(catalog, row)):
                out.write(msgspec.json.encode(SourceLine(FORMAT, row.version, source)) + b"\n")
        out.flush()
        return len(rows)


def import_lines(space: Workspace, file: BinaryIO, name: str, report: Report, *, dry_run: bool) -> None:
    with merging(space, report, dry_run=dry_run) as merger:
        forgotten: list[Block] = []
        bad = 0
        for number, data in enumerate(_lines(file), 1):
            space.progress("Importing", number, None)
            try:
                if data is None:
                    raise SourceError(f"it is over the limit of {limits.SOURCE_BYTES // limits.MB} MB")
                line = decode(data, AnyLine) if data.strip() else None
                if isinstance(line, ForgottenLine):
                    forgotten.append(line.block)
                elif isinstance(line, RemovedLine):
                    merger.removal(line.key, line.revision)
                elif line:
                    merger.blocks(forgotten)
                    forgotten.clear()
                    merger.source(line.source, line.version)
            except SourceError as error:
                report.fail(f"line {number} of {name}", str(error))
                if (bad := bad + 1) >= _MOST_REPORTED:
                    report.fail(f"the rest of {name}", f"{bad:,} lines were bad. Is it from `palace export`?")
                    break
        merger.blocks(forgotten)


def _lines(file: BinaryIO) -> Iterator[bytes | None]:
    """None stands for a line that is too long to hold."""
    while data := file.readline(limits.SOURCE_BYTES):
        too_long = len(data) == limits.SOURCE_BYTES
        while too_long and data and not data.endswith(b"\n"):
            data = file.readline(limits.MB)
        yield None if too_long else data.removeprefix(codecs.BOM_UTF8)
