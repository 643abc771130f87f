"""The stage: one JSON file for each source. The same source gives the same path, bytes and mtime."""

import os
from pathlib import Path

import msgspec

from palace.core import limits
from palace.core.errors import SourceError
from palace.core.files import files_under, write_atomically
from palace.core.records import Source, digest
from palace.core.text import file_name

FORMAT = 1


class Staged(msgspec.Struct, frozen=True):
    format: int
    source: Source


class _Header(msgspec.Struct):
    format: int


def name_for(source: Source) -> str:
    """The file's place under the stage."""
    label = Path(source.name).name if source.kind == "doc" else f"{source.agent}-{source.name}"
    return f"{file_name(source.wing)}/{file_name(label)}.{source.key[:16]}.json"


def write(stage: Path, source: Source) -> Path:
    path = stage / name_for(source)
    data = msgspec.json.format(msgspec.json.encode(Staged(FORMAT, source)), indent=1) + b"\n"
    if len(data) > limits.SOURCE_BYTES:
        raise SourceError(f"its text is over the limit of {limits.SOURCE_BYTES // limits.MB} MB")
    if not path.exists() or path.read_bytes() != data:
        write_atomically(path, data, durable=False)
    # The fraction of a second comes from the content, so that an edit of equal size moves the mtime too.
    mtime = max(0, int(source.time.timestamp())) * 10**9 + int(digest(data), 16) % 10**9
    os.utime(path, ns=(mtime, mtime))
    return path


def read(path: Path) -> Source:
    try:
        if path.stat().st_size > limits.SOURCE_BYTES:
            raise SourceError(f"it is over the limit of {limits.SOURCE_BYTES // limits.MB} MB")
        data = path.read_text(encoding="utf-8-sig")
        if (found := msgspec.json.decode(data, type=_Header).format) != FORMAT:
            raise SourceError(f"it has stage format {found}, and this palace reads {FORMAT}. Upgrade palace")
        return msgspec.json.decode(data, type=Staged).source
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise SourceError(
            f"it is not a staged file ({error}). Correct it, or run the wrapper that wrote it again"
        ) from None
    except OSError as error:
        raise SourceError(f"{error.strerror}. Stage it again") from None


def stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_mtime_ns}:{status.st_size}"


def clear(stage: Path) -> None:
    for path, _ in files_under(stage):
        path.unlink(missing_ok=True)
