"""Gemini CLI: a log of messages and of operations on them or, from earlier releases, one JSON document."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from palace.core.errors import SourceError, Warn
from palace.core.limits import RECORD_BYTES
from palace.core.paths import overridden
from palace_wrappers.agents.gemini.chat import Chat
from palace_wrappers.parsing.json_array import records
from palace_wrappers.parsing.jsonl import Log, side_file, unreadable
from palace_wrappers.parsing.listing import existing, stamp, transcripts
from palace_wrappers.parsing.shapes import DAMAGE, Row, as_utf8, parse, why
from palace_wrappers.spec import Entry, Session

_CHAT = re.compile(r"(/chats/([^/]+/)?|(?<!/logs)/session-)[^/]+\.jsonl?$")


def stores() -> list[Path]:
    home = overridden("GEMINI_CLI_HOME", Path.home())
    return existing(home / ".gemini/tmp", home / ".cache/.gemini/tmp")


def entries(store: Path, warn: Warn) -> Iterator[Entry]:
    folders = ["tmp", ".gemini/tmp"]
    paths = transcripts(store, warn, agent="Gemini CLI", wanted=_wanted, folders=folders, defaults=stores())
    listed, marker = set(paths), cache(_marker)
    for path in paths:
        if f"{path}l" not in listed:  # resuming a document copies it into a log, and leaves it behind
            root = marker(path.rpartition("/chats/")[0])
            yield Entry(path, f"{stamp(path)} {stamp(root)}", partial(_read, path, root, warn))


def _wanted(path: str) -> bool:
    return bool(_CHAT.search(path))


def _marker(project: str) -> str:
    """The file that names the project's folder, of which a chat has only the hash."""
    own = f"{project}/.project_root"
    return project and (own if stamp(own) else str(Path(project).parent.parent / "projects.json"))


def _read(path: str, marker: str, warn: Warn) -> Session | None:
    chat = Chat()
    log = Log(path, chat.take)
    if path.lower().endswith(".json"):
        for number, row in enumerate(_document(Path(path))):
            log.offer(row, f"message {number}" if number else "the header")
    else:
        log.read()
    with suppress(*DAMAGE):
        known = side_file(Path(marker))
        if marker.endswith(".json"):
            hashed = {hashlib.sha256(cwd.encode()).hexdigest(): cwd for cwd in parse(known)["projects"]}
            chat.cwd = hashed[chat.header["projectHash"]]
        else:
            chat.cwd = known.decode("utf-8-sig").strip()
    if chat.header.get("kind") == "subagent":
        chat.title = ""  # its summary is its answer
        chat.parent = Path(path).parent.name if Path(path).parent.parent.name == "chats" else ""
    return log.settle(chat.session(chat.turns()), warn)


def _document(path: Path) -> list[Row]:
    """The rows that a log would have. There are none while the client is still writing the file."""
    try:
        with path.open("rb") as file:
            data = as_utf8(file).read(min(2 * path.stat().st_size, RECORD_BYTES) + 1)
        if len(data) <= RECORD_BYTES:
            list(records(io.BytesIO(data)))  # only to learn whether its brackets close
        header = parse(data) if data.strip() else None
        return [header, *header.pop("messages")] if header is not None else []
    except EOFError:
        return []
    except OSError as error:
        raise unreadable(path, error) from error
    except DAMAGE as error:
        raise SourceError(f"{path} is no Gemini CLI chat, because {why(error)}. Check the file.") from error
