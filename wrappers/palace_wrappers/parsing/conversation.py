"""A session while its records are being read. Text and tool output are trimmed as they arrive."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from palace.core.limits import MESSAGE_CHARS
from palace.core.records import Role, Tool, Turn
from palace.core.text import shorten
from palace_wrappers.parsing.shapes import identifier, iso_time
from palace_wrappers.parsing.tools import tool_call
from palace_wrappers.spec import Session


@dataclass(eq=False, slots=True)
class Draft:
    """A turn that later records can add to."""

    role: Role
    time: datetime
    text: str = ""
    tools: list[Tool] = field(default_factory=list)
    copied: bool = False

    def say(self, text: str) -> "Draft":
        if text := text.rstrip().lstrip("\r\n"):
            self.text = shorten(f"{self.text}\n\n{text}" if self.text else text, MESSAGE_CHARS)
        return self


class Conversation:
    def __init__(self) -> None:
        self.id = self.title = self.cwd = self.parent = ""
        self.updated = datetime.min.replace(tzinfo=UTC)
        self.undone = self.headless = False
        self._waiting: dict[object, tuple[Draft, int, str, object]] = {}

    def clock(self, text: str) -> datetime:
        """Parse a record's time, and remember the newest."""
        time = iso_time(text)
        self.updated = max(self.updated, time)
        return time

    def call(self, reply: Draft, call_id: object, name: object, arguments: object) -> None:
        tool = identifier(name)
        self._waiting[call_id] = (reply, len(reply.tools), tool, arguments)
        reply.tools.append(tool_call(tool, arguments))

    def answer(self, call_id: object, output: str, *, failed: bool) -> None:
        if call_id in self._waiting:
            reply, index, name, arguments = self._waiting.pop(call_id)
            reply.tools[index] = tool_call(name, arguments, output, failed=failed)

    def session(self, drafts: Iterable[Draft]) -> Session | None:
        turns = tuple(Turn(d.role, d.time, d.text, tuple(d.tools), d.copied) for d in drafts if d.text or d.tools)
        if not turns:
            return None
        updated = max(self.updated, *(turn.time for turn in turns))
        return Session(
            self.id, updated, turns, self.title, self.cwd, self.parent, undone=self.undone, damaged=self.headless
        )
