"""What each session was asked, how it ended, and the files that it changed."""

import posixpath
import re
from collections.abc import Sequence

from msgspec.structs import replace

from palace.core.records import Turn
from palace.core.requests import Listing
from palace.core.results import SessionRecap
from palace.core.text import one_line
from palace.store import drawers, sources
from palace.store.catalog import Catalog
from palace.store.describe import describe

ASKED_CHARS, ENDING_CHARS = 300, 500

_CHANGES_FILES = re.compile("edit|write|patch|replace|create|insert|change|diff|save", re.IGNORECASE)


def recap(catalog: Catalog, request: Listing) -> list[SessionRecap]:
    """Newest first, and only what each said in the period. A sub-agent's work is told by its parent's reply."""
    rows = sources.newest(catalog, replace(request.filters, kind="session"), request.limit, sub_agents=False)
    spans = ((row, drawers.span_in_period(catalog, row.row, *request.filters.times)) for row in rows)
    return [_of_session(catalog, row, span) for row, span in spans if span]


def ending(turns: Sequence[Turn]) -> str:
    """The last reply."""
    return next((turn.text for turn in reversed(_speech(turns)) if turn.role == "assistant"), "")


def left_open(turns: Sequence[Turn]) -> str:
    """A prompt that got no reply, or the question that the last reply ends on."""
    if not (speech := _speech(turns)):
        return ""
    if speech[-1].role == "user":
        return speech[-1].text
    last_sentence = re.split(r"(?<=[.!?])\s+|\n", speech[-1].text.rstrip()[-1000:])[-1]
    return last_sentence if last_sentence.rstrip("*_").endswith(("?", "？")) else ""


def _of_session(catalog: Catalog, row: sources.Row, span: tuple[int, int]) -> SessionRecap:
    turns = [turn for turn in sources.turns(catalog, row, *span) if not (turn.undone or turn.copied)]
    cwd = sources.head(catalog, row).cwd
    changes = (tool for turn in turns for tool in turn.tools if _CHANGES_FILES.search(tool.name) and not tool.failed)
    paths = (posixpath.normpath(posixpath.join(cwd, path)) for tool in changes for path in tool.paths)
    return SessionRecap(
        **describe(row),
        asked=one_line(next((turn.text for turn in _speech(turns) if turn.role == "user"), ""), ASKED_CHARS),
        ending=one_line(ending(turns), ENDING_CHARS),
        left_open=one_line(left_open(turns), ASKED_CHARS) if span[1] == row.length else "",
        files=list(dict.fromkeys(_from_project(path, row.root, cwd) for path in paths)),
        span=span,
    )


def _from_project(path: str, root: str, cwd: str) -> str:
    folder = next((f"{folder}/" for folder in (root, cwd) if folder and path.startswith(f"{folder}/")), "")
    return path.removeprefix(folder)


def _speech(turns: Sequence[Turn]) -> list[Turn]:
    return [turn for turn in turns if turn.text and turn.role != "summary" and not turn.undone]
