"""Stream the conversations of a web export from its ZIP, folder or JSON. Nothing is extracted."""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NoReturn
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from palace.core.errors import SourceError, Warn
from palace_wrappers.parsing.json_array import records
from palace_wrappers.parsing.jsonl import Log, check_expansion, unreadable
from palace_wrappers.parsing.listing import transcripts
from palace_wrappers.parsing.shapes import DAMAGE, Row, parse, why
from palace_wrappers.spec import Entry, Session

_PART = re.compile(r"(^|/)conversations(-\d+)?\.(json|zip)$")
_BROKEN = (OSError, EOFError, BadZipFile, zlib.error, RuntimeError, ValueError)
_PATIENCE = 100  # bad records in a row, before a file is given up

Read = Callable[[Row, str, Warn], Session | None]


def conversations(store: Path, warn: Warn, agent: str, identify: Callable[[Row], str], read: Read) -> Iterator[Entry]:
    """`identify` gives a conversation's id, and raises for a record that is not this agent's."""
    failures: dict[str, str] = {}  # held back until the export proves to be this agent's
    found = False
    for path in transcripts(store, warn, agent=agent, wanted=lambda path: bool(_PART.search(path))):
        try:
            for number, data in enumerate(_records(Path(path)), 1):
                try:
                    row = parse(data)
                    place = f"{path}#{identify(row)}"
                except DAMAGE as error:
                    failures[f"{path}#{number}"] = _damaged(f"{number} of {path}", error)
                    if len(failures) >= _PATIENCE:
                        failures[path] = f"The rest of {path} was skipped as damaged. Export it again."
                        break
                else:
                    found = True
                    yield from _failing(failures)
                    # The bytes include the update time, and a rename, which need not move it.
                    yield Entry(place, f"{len(data)}:{zlib.crc32(data)}", partial(_read, read, row, place, warn))
        except SourceError as error:
            failures[path] = str(error)
        except _BROKEN as error:
            failures[path] = str(unreadable(path, error))
    if not found:
        cause = next(iter(failures.values()), "Name the export's ZIP, its folder or its conversations.json.")
        raise SourceError(f"{store} holds no conversation from {agent}. {cause}")
    yield from _failing(failures)


def messages(place: str, rows: list[Row], take: Callable[[Row], bool]) -> Log:
    log = Log(place, take)
    for number, row in enumerate(rows, 1):
        log.offer(row, f"message {number}")
    return log


def _records(path: Path) -> Iterator[bytearray]:
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"PK":
            yield from records(file)
            return
        with ZipFile(file) as archive:
            parts = [part for part in archive.infolist() if _PART.search(part.filename)]
            check_expansion(path, path.stat().st_size, sum(part.file_size for part in parts))
            for part in sorted(parts, key=lambda part: part.filename):
                check_expansion(path, part.compress_size, part.file_size)
                # With other methods, zipfile unpacks a whole block before it checks the declared size.
                if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or part.filename.endswith(".zip"):
                    raise SourceError(f"{path} is packed in an unusual way. Unpack it and name the folder.")
                with archive.open(part) as stream:
                    yield from records(stream)


def _read(read: Read, row: Row, place: str, warn: Warn) -> Session | None:
    try:
        return read(row, place, warn)
    except DAMAGE as error:
        raise SourceError(_damaged(place, error)) from error


def _damaged(which: str, error: Exception) -> str:
    return f"Conversation {which} was skipped, because {why(error)}. Check the agent, or export again."


def _failing(failures: dict[str, str]) -> Iterator[Entry]:
    yield from (Entry(place, "unreadable", partial(_fail, cause)) for place, cause in failures.items())
    failures.clear()


def _fail(cause: str) -> NoReturn:
    raise SourceError(cause)
