"""Turn opencode's messages into a session, whichever of its stores they came from."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from palace.core.errors import SourceError, Warn
from palace.core.records import Role, Tool, Turn
from palace_wrappers.parsing.tools import tool_call
from palace_wrappers.spec import Session, from_ms

_MALFORMED = (AttributeError, KeyError, TypeError, ValueError, OverflowError)
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "compaction": "summary"}
_QUIET_PARTS = ("text", "tool", "reasoning", "file", "step-start", "step-finish", "compaction", "subtask")
_LOST_ATTACHMENTS = re.compile(r"\A(\[Attachment unavailable after migration: .*\]\s*)+")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.DOTALL)
_UNTITLED = re.compile(r"(New|Child) session - \d{4}-\S+")


@dataclass
class Message:
    id: str
    time: Any
    role: Any
    data: dict[str, Any]
    texts: list[str] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    part_types: set[str] = field(default_factory=set)

    def add(self, part: Any, warn: Warn) -> None:
        """Keep only what a turn needs, since one part can hold megabytes."""
        try:
            self.part_types.add(part["type"])
            if part["type"] == "text" and not part.get("synthetic") and not part.get("ignored"):
                self.texts.append(part["text"].strip("\n"))
            elif part["type"] == "tool":
                self.tools.append(_tool(part))
        except _MALFORMED:
            warn(f"Left out a malformed part of opencode's message {self.id}.")


def build_session(header: dict[str, Any], messages: list[Message], warn: Warn) -> Session | None:
    """`header` has the columns of the session table."""
    revert = header.get("revert") or {}
    first_undone = (json.loads(revert) if isinstance(revert, str) else revert).get("messageID")
    turns = []
    for message in messages:
        if message.id == first_undone:
            break
        try:
            turn = _turn(message, header["time_created"], warn)
        except _MALFORMED:
            warn(f"Left out opencode's malformed message {message.id}.")
            continue
        if turn:
            turns.append(turn)
    if not turns and not first_undone:
        known = any(m.part_types.intersection(_QUIET_PARTS) or "text" in m.data for m in messages)
        if not known and any(m.part_types or m.role == "assistant" or m.role is None for m in messages):
            raise SourceError("none of its messages has a shape that palace knows. Upgrade palace")
        return None
    title = header.get("title") or ""
    return Session(
        id=header["id"],
        updated=max([from_ms(header["time_updated"]), *(turn.time for turn in turns)]),
        turns=tuple(turns),
        title="" if _UNTITLED.fullmatch(title) else title,
        cwd=header["directory"] or "",
        parent=header.get("parent_id") or "",
        undone=bool(first_undone),
    )


def _turn(message: Message, session_start: int, warn: Warn) -> Turn | None:
    data = message.data
    # On a prompt, `summary` is an object of diffs.
    role = "summary" if data.get("summary") is True else _ROLES.get(message.role)
    if role is None:
        return None
    if not message.part_types:
        inline = data.get("summary" if role == "summary" else "text")
        for part in [{"type": "text", "text": inline}] if isinstance(inline, str) else data.get("content", []):
            message.add(part, warn)
    text = "\n\n".join(_typed(text) if role == "user" else text for text in message.texts).strip()
    if not text and not message.tools:
        return None
    # A fork's copies keep their old times, and 1.x marks them in no other way.
    return Turn(role, from_ms(message.time), text, tuple(message.tools), copied=message.time < session_start)


def _typed(text: str) -> str:
    """What the person typed, without what opencode put around it."""
    text = _LOST_ATTACHMENTS.sub("", text).removeprefix("You are a subagent spawned by another session.\n")
    if text.endswith("</file>"):
        text = ("\n" + text).partition('\n<file name="')[0].strip()
    quoted = _QUOTED.fullmatch(text)  # `opencode run` quotes an argument that has spaces
    return quoted[1].replace('\\"', '"') if quoted and " " in text else text


def _tool(part: dict[str, Any]) -> Tool:
    state = part["state"]
    error = state.get("error") or ""
    output = state.get("output") or "\n".join(block.get("text", "") for block in state.get("content") or [])
    said = error.get("message", "") if isinstance(error, dict) else error
    failed = state.get("status") == "error" or bool((state.get("metadata") or {}).get("exit"))
    return tool_call(part.get("tool") or part["name"], state.get("input"), said or output, failed=failed)
