"""Replay a Gemini CLI chat: its messages, and the operations that change them."""

import re

from palace.core.records import Tool
from palace_wrappers.parsing.conversation import Conversation, Draft
from palace_wrappers.parsing.shapes import Row, blocks, identifier, inside, string, without
from palace_wrappers.parsing.tools import tool_call

_SHELL_FRAME = re.compile(r"^(</?untrusted_context>$|Process Group PGID: .*|Output: )", re.MULTILINE)
_FAILED = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_CANNED = "Got it. Thanks for the additional context!"


class Chat(Conversation):
    def __init__(self) -> None:
        super().__init__()
        self.header: Row = {}
        self.drafts: dict[str, Draft] = {}
        # Compression repeats the recent messages under new ids, and then removes all the originals.
        self._compressed: dict[tuple[str, str], str] = {}
        self._originals: dict[str, str] = {}

    def take(self, row: Row) -> bool:
        if "type" in row:
            return self._message(row)
        if "$rewindTo" in row:
            self._rewind(row["$rewindTo"])
        elif "$patch" in row:
            self._patch(row["$patch"])
        elif "$set" in row or "projectHash" in row:
            self._set(row.get("$set", row))
        else:
            return False
        self._compressed = {}
        return True

    def _set(self, fields: Row) -> None:
        self.id = string(fields.get("sessionId")) or self.id
        self.title = string(fields.get("summary")) or self.title
        self.header |= {key: fields[key] for key in ("kind", "projectHash") if key in fields}
        if "lastUpdated" in fields:
            self.clock(fields["lastUpdated"])
        for message in fields.get("messages", []):
            if message["id"] not in self.drafts:  # the first form has the true time and the tool calls
                self._message(message)

    def _patch(self, patch: Row) -> None:
        for update in patch.get("updates", []):
            draft = self.drafts.get(update["id"])
            if draft and draft.role == "assistant" and (text := _text(update.get("content"))):
                draft.text = ""
                draft.say(text)
        # Removing old messages only makes room. Removing the newest takes them back.
        removed = set() if self._compressed else set(patch.get("removeIds", []))
        while self.drafts and next(reversed(self.drafts)) in removed:
            self.undone |= bool(self.drafts.popitem()[1].text)

    def _rewind(self, message: str) -> None:
        while self._originals.get(message, message) in self.drafts:
            self.drafts.popitem()
            self.undone = True

    def _message(self, row: Row) -> bool:
        if row["type"] not in ("user", "gemini"):
            return row["type"] in ("info", "warning", "error")
        key, time = identifier(row["id"]), self.clock(row["timestamp"])
        text = _text(row.get("displayContent") or row["content"])
        draft = Draft("user" if row["type"] == "user" else "assistant", time).say(text)
        if draft.role == "user" and without(text, "scratchpad").lstrip().startswith("<state_snapshot>"):
            self._compressed = {(old.role, old.text): name for name, old in self.drafts.items()}
            self._compressed["assistant", _CANNED] = ""
            draft = Draft("summary", time).say(inside(text, "state_snapshot"))
        elif (draft.role, draft.text) in self._compressed:
            self._originals[key] = self._compressed[draft.role, draft.text]
            return True
        draft.tools += map(_tool, row.get("toolCalls") or [])
        self.drafts[key] = draft
        return True


def _text(content: object) -> str:
    text = "".join(part.get("text", "") for part in blocks(content) if not part.get("thought"))
    return without(text, "session_context", "loaded_context", "hook_context").partition(
        "\n--- Content from referenced files"
    )[0]


def _tool(call: Row) -> Tool:
    name = identifier(call["name"])
    answers = [part.get("functionResponse", {}).get("response", {}) for part in blocks(call.get("result"))]
    values = (answer.get(key) for answer in answers for key in ("output", "error"))
    output = "\n".join(value for value in values if isinstance(value, str))
    failed = call.get("status") == "error" or (name == "run_shell_command" and bool(_FAILED.search(output)))
    return tool_call(name, call.get("args"), _SHELL_FRAME.sub("", output), failed=failed)
