"""OpenClaw's events are pi's entries, with its own frames around what is said and a few kinds of its own."""

import re

from palace_wrappers.agents.pi.rows import Rows
from palace_wrappers.parsing.documents import embedded
from palace_wrappers.parsing.shapes import Row, blocks, string, text_of, without
from palace_wrappers.spec import Session

_WAKE_UP = re.compile(
    r"\[OpenClaw (heartbeat poll|exec completion|cron wake|session event)\]|Read HEARTBEAT\.md if it exists"
    r"|Pre-compaction memory flush\.|A new session was started via /new or /reset\."
)
_SILENCE = ("HEARTBEAT_OK", "NO_REPLY", "ANNOUNCE_SKIP", "REPLY_SKIP")
_INTERNAL = ("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>", "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>")
# A labelled block of facts about the channel or the sender: fenced JSON, or lines up to a blank one.
_CHANNEL_FACTS = re.compile(
    r"^.{1,200}(⟦openclaw:ctx⟧|\(untrusted[^)\n]{0,40}\):)\n(```json\n(.*\n){0,500}?```|(.+\n?)*)", re.MULTILINE
)
_TRAILING_CONTEXT = "\nContext: ⟦openclaw:ctx⟧"
_CLOCK = re.compile(r"\A\[[A-Za-z]{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]]{0,40}\] *")
_DIRECTIVE = re.compile(r"\[\[ ?(reply_to_current|reply_to:[^\]]{0,100}|audio_as_voice) ?\]\] *|</?final>")


class Events(Rows):
    def __init__(self, place: str, origin: str = "") -> None:
        """`origin` is the session that this one may have copied, since a rewind or a fork starts a new one."""
        super().__init__(place, None)
        self._origin = origin
        self._last_reply = ""

    def take(self, row: Row) -> bool:
        kind = row.get("type")
        if kind == "session" and self._origin:
            row = {"parentSession": self._origin} | row
        elif kind == "leaf":  # a rewind, or a switch to another branch
            super().take(row | {"type": "custom", "parentId": row["targetId"]})
            self.tree.depart(row["id"])
            return True
        elif kind == "reset":
            row = row | {"type": "custom"}
        elif kind == "message" and row["message"]["role"] in ("user", "assistant"):
            row = row | {"message": self._unframed(row["message"], row["timestamp"])}
        elif kind == "message" and row["message"]["role"] == "toolResult":
            row = row | {"message": _result(row["message"])}
        return super().take(row)

    def build(self) -> Session | None:
        drafts = self.tree.turns()
        self.damaged = self.tree.broken
        if self._origin and any(draft.copied for draft in drafts):
            self.forked_from = self._origin
        return self.session(drafts)

    def _unframed(self, message: Row, time: str) -> Row:
        text = text_of(message["content"])
        said = _prompt(message, text) if message["role"] == "user" else self._reply(message, text)
        if text and not said:
            self.noise.add(self.clock(time))
        others = [_direct(block) for block in blocks(message["content"]) if block["type"] != "text"]
        return message | {"content": [{"type": "text", "text": said}, *others]}

    def _reply(self, message: Row, text: str) -> str:
        text = _DIRECTIVE.sub("", text).strip()
        model = string(message.get("model"))
        # What is delivered to a channel is written down again. The gateway's own notices are no replies.
        if text in _SILENCE or model == "gateway-injected" or (model == "delivery-mirror" and text == self._last_reply):
            return ""
        self._last_reply = text or self._last_reply
        return text


def _result(message: Row) -> Row:
    """Without the warning around a server's output. A command that fails is no error to OpenClaw."""
    details = embedded(message.get("details"))
    content = embedded(details.get("result")).get("content") or message.get("content")
    return message | {"content": content, "isError": message.get("isError") or details.get("exitCode")}


def _direct(block: Row) -> Row:
    """Most tools, palace's among them, are reached through one named `tool_call`."""
    if block.get("name") == "tool_call" and (inner := embedded(block.get("arguments"))).get("id"):
        return block | {"name": string(inner["id"]).rpartition(":")[2], "arguments": inner.get("args")}
    return block


def _prompt(message: Row, text: str) -> str:
    if (message.get("provenance") or {}).get("kind") == "internal_system":
        return ""
    for mark, tag in zip(_INTERNAL, ("<internal-context>", "</internal-context>"), strict=True):
        text = text.replace(mark, tag)
    text = without(text, "internal-context", "active_memory_plugin").partition(_TRAILING_CONTEXT)[0]
    text = _CLOCK.sub("", _CHANNEL_FACTS.sub("", text).strip())
    return "" if _WAKE_UP.match(text) else text
