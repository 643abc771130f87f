"""pi: a JSONL file for each session, with a header and then entries that form a tree."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from palace.core.errors import Warn
from palace.core.paths import overridden, typed_path
from palace_wrappers.parsing.conversation import Conversation, Draft
from palace_wrappers.parsing.jsonl import Log, side_file
from palace_wrappers.parsing.listing import existing, stamp, transcripts
from palace_wrappers.parsing.shapes import DAMAGE, Row, blocks, identifier, parse, string, text_of
from palace_wrappers.parsing.tools import tool_call
from palace_wrappers.parsing.tree import Tree
from palace_wrappers.spec import Entry, Session

_HOUSEKEEPING = ("model_change", "thinking_level_change", "label", "custom", "custom_message")
_SUMMARY_FRAME = re.compile(r"\AThe user explored a different.*\nSummary of that exploration:")


def stores() -> list[Path]:
    """Sessions from before a move stay in the usual folder, so that is read as well."""
    home = overridden("PI_CODING_AGENT_DIR", Path.home() / ".pi/agent")
    moved = home / "sessions"
    with suppress(*DAMAGE):
        setting = typed_path(parse(side_file(home / "settings.json"))["sessionDir"])
        moved = setting if setting.is_absolute() else moved
    return existing(overridden("PI_CODING_AGENT_SESSION_DIR", moved), home / "sessions")


def entries(store: Path, warn: Warn) -> Iterator[Entry]:
    folders = ["sessions", "agent/sessions"]
    for path in transcripts(store, warn, agent="pi", wanted=_wanted, folders=folders, defaults=stores()):
        yield Entry(path, stamp(path), partial(_read, path, warn))


def _wanted(path: str) -> bool:
    return path.endswith(".jsonl")


def _read(path: str, warn: Warn) -> Session | None:
    rows = Rows()
    log = Log(path, rows.take).read()
    drafts, rows.undone = rows.tree.branch()
    rows.headless = rows.tree.headless
    return log.settle(rows.session(drafts), warn)


class Rows(Conversation):
    def __init__(self) -> None:
        super().__init__()
        self.tree = Tree()
        self._forked: datetime | None = None
        self._node = ""

    def take(self, row: Row) -> bool:
        kind = row.get("type")
        if kind == "session":
            self.id, self.cwd = identifier(row["id"]), string(row.get("cwd"))
            started = self.clock(row["timestamp"])
            self._forked = started if row.get("parentSession") else None
            return True
        said = kind in ("message", "compaction", "branch_summary")
        if "parentId" in row:
            node, parent = identifier(row["id"]), string(row["parentId"])
        else:  # version 1 is a plain list
            node, parent = f"entry {len(self.tree.places)}", self._node
        if not self.tree.link(node, parent):
            return True
        self._node = node
        if kind == "session_info":
            self.title = string(row.get("name"))
        elif not said:
            return kind in _HOUSEKEEPING
        time = self.clock(row["timestamp"])
        if kind == "message":
            return self._message(row["message"], time)
        if said:
            self._add(Draft("summary", time).say(_SUMMARY_FRAME.sub("", row["summary"])))
        if kind == "branch_summary":
            self.tree.depart(node)
        return True

    def _message(self, message: Row, time: datetime) -> bool:
        role, content = message["role"], message.get("content")
        if role in ("user", "assistant"):
            draft = self._add(Draft(role, time).say(text_of(message["content"])))
            for block in blocks(content):
                if block["type"] == "toolCall":
                    self.call(draft, block["id"], block["name"], block.get("arguments"))
        elif role == "toolResult":
            self.answer(message["toolCallId"], text_of(content), failed=bool(message.get("isError")))
        elif role == "bashExecution" and not message.get("excludeFromContext"):
            output, failed = string(message.get("output")), bool(message.get("exitCode"))
            self._add(Draft("assistant", time, tools=[tool_call("bash", message["command"], output, failed=failed)]))
        else:
            return role in ("system", "custom", "bashExecution")
        return True

    def _add(self, draft: Draft) -> Draft:
        draft.copied = self._forked is not None and draft.time < self._forked
        self.tree.hold(self._node, draft)
        return draft
