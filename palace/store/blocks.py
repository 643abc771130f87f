"""What the user had palace forget, kept as hashes so that later mines, imports and syncs leave it out."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from palace.core.files import write_atomically
from palace.core.records import BRANCH, Count, Source, Tool, Turn, Usage, digest
from palace.store import inputs
from palace.store.catalog import Catalog
from palace.store.filing import next_revision

MIRROR = "forgotten.json"


class Block(msgspec.Struct, frozen=True):
    mark: Annotated[str, msgspec.Meta(pattern=r"\A(?:(?:source|text|line):\w{32}|before:\w{32}:-?\d{1,12})\Z")]
    label: Annotated[str, msgspec.Meta(max_length=300)]  # how the user asked for it, which --undo names again
    active: bool
    revision: Count


def source_marks(source: Source) -> list[str]:
    """A doc is also known by its text, so that renaming it does not bring it back."""
    by_text = [f"text:{digest(source.text)}"] if source.kind == "doc" else []
    return [f"source:{source.key}", *by_text]


def before_mark(source: Source, moment: datetime) -> str:
    return f"before:{source.key}:{int(moment.timestamp())}"


def line_mark(owner: Source | Turn, line: str) -> str:
    """A turn is known by its time, so the mark also covers a fork's copy of it."""
    scope = owner.id if isinstance(owner, Source) else str(owner.time.timestamp())
    return f"line:{digest(scope, line.strip())}"


def turn_mark(turn: Turn) -> str:
    """It blocks a turn's copies in forks, those that are made later too."""
    return f"text:{digest(str(turn.time.timestamp()), turn.role, turn.text)}"


def mirrored(home: Path) -> list[Block]:
    try:
        return msgspec.json.decode((home / MIRROR).read_bytes(), type=list[Block])
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def listed(catalog: Catalog) -> list[Block]:
    rows = catalog.rows("SELECT * FROM blocks")
    return [Block(mark, label, bool(active), revision) for mark, label, active, revision in rows]


def by_mark(catalog: Catalog, mark: str) -> Block | None:
    rows = catalog.rows("SELECT label, active, revision FROM blocks WHERE mark = ?", mark)
    return next((Block(mark, label, bool(active), revision) for label, active, revision in rows), None)


def set_marks(catalog: Catalog, marks: Iterable[str], label: str, *, active: bool) -> None:
    revision = next_revision(catalog.value("SELECT max(revision) FROM blocks") or 0)
    merge(catalog, [Block(mark, label, active, revision) for mark in marks])


def merge(catalog: Catalog, blocks: Iterable[Block]) -> list[Block]:
    """Keep the later word on each mark, and return those that were news."""
    news = []
    for block in blocks:
        known = catalog.rows("SELECT revision, active, label FROM blocks WHERE mark = ?", block.mark)
        if not known or (block.revision, block.active, block.label) > known[0]:
            catalog.put("blocks", [msgspec.structs.astuple(block)])
            news.append(block)
    if news:
        inputs.read_all_again(catalog)
        # A copy outside the catalog keeps an older snapshot from bringing anything back.
        write_atomically(catalog.home / MIRROR, msgspec.json.encode(listed(catalog)))
    return news


class Blocklist:
    """It reads the marks when it is first applied, which a run with nothing to file never does."""

    def __init__(self, catalog: Catalog, more: Iterable[str] = ()) -> None:
        self._catalog, self._more = catalog, more

    @cached_property
    def _marks(self) -> set[str]:
        return {*self._catalog.column("SELECT mark FROM blocks WHERE active"), *self._more}

    @cached_property
    def _has_lines(self) -> bool:
        return any(mark.startswith("line:") for mark in self._marks)

    @cached_property
    def _before(self) -> dict[str, int]:
        """The latest cutoff of each source."""
        found = (mark.split(":") for mark in self._marks if mark.startswith("before:"))
        return dict(sorted((key, int(moment)) for _, key, moment in found))

    def apply(self, source: Source) -> Source | None:
        """What is left of a source. Turns and lines keep their numbers."""
        if not self._marks:
            return source
        trunk = replace(source, name=source.parent) if source.name.startswith(source.parent + BRANCH) else source
        if self._marks.intersection([*source_marks(source), f"source:{trunk.key}"]):
            return None
        cutoff = max(self._before.get(key, float("-inf")) for key in (source.key, trunk.key))
        turns = tuple(self._turn(turn, cutoff) for turn in source.turns)
        left = replace(source, turns=turns, text=self._lines(source, source.text))
        if left == source:
            return source
        if not left.text.strip() and not any(turn.text.strip() or turn.tools for turn in turns):
            return None
        # A title often quotes the first prompt or the first heading.
        lost_opening = (
            left.opening != source.opening or replace(left, title="").heading != replace(source, title="").heading
        )
        return replace(left, title="") if lost_opening else left

    def cutoff(self, key: str) -> float:
        """The moment before which a session is forgotten."""
        return float("inf") if f"source:{key}" in self._marks else self._before.get(key, float("-inf"))

    def apply_to_usage(self, usage: Usage) -> Usage:
        cutoff = self.cutoff(usage.key)
        return replace(usage, calls=tuple(call for call in usage.calls if call.time.timestamp() >= cutoff))

    def _turn(self, turn: Turn, cutoff: float) -> Turn:
        if turn.time.timestamp() < cutoff or (turn.copied and turn_mark(turn) in self._marks):
            return Turn(turn.role, turn.time, undone=turn.undone)
        tools = (
            Tool(
                tool.name,
                self._lines(turn, tool.command),
                tuple(path for path in tool.paths if self._lines(turn, path)),
                self._lines(turn, tool.output),
                tool.failed,
            )
            for tool in turn.tools
        )
        return replace(turn, text=self._lines(turn, turn.text), tools=tuple(tools))

    def _lines(self, owner: Source | Turn, text: str) -> str:
        if not self._has_lines:
            return text
        kept = "\n".join("" if line_mark(owner, line) in self._marks else line for line in text.split("\n"))
        return kept if kept.strip() else ""
