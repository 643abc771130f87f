"""Claude.ai's data export. Its messages are a list or, where they name their parents, a tree."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from palace.core.errors import Warn
from palace_wrappers.parsing.archive import conversations, messages
from palace_wrappers.parsing.conversation import Conversation, Draft
from palace_wrappers.parsing.shapes import Row, blocks, identifier, string, text_of
from palace_wrappers.parsing.tree import Tree
from palace_wrappers.spec import Agent, Entry, Session

_PLACEHOLDER = "```\nThis block is not supported on your current device yet.\n```"


def entries(store: Path, warn: Warn) -> Iterator[Entry]:
    return conversations(store, warn, "Claude.ai", _identify, _read)


def resume(session: str) -> str:
    return f"https://claude.ai/chat/{quote(session, safe='', errors='replace')}"


def _identify(row: Row) -> str:
    return identifier(row["uuid"] if "chat_messages" in row else None)


def _read(row: Row, place: str, warn: Warn) -> Session | None:
    chat = _Chat(row)
    log = messages(place, row["chat_messages"], chat.take)
    drafts, chat.undone = chat.tree.branch(string(row.get("current_leaf_message_uuid")))
    return log.settle(chat.session(drafts), warn)


class _Chat(Conversation):
    def __init__(self, row: Row) -> None:
        super().__init__()
        self.id, self.title = _identify(row), string(row.get("name"))
        self.tree = Tree()
        self._time = self.clock(row.get("created_at") or row["updated_at"])
        self._node = ""
        self.clock(row.get("updated_at") or row["created_at"])

    def take(self, message: Row) -> bool:
        node = string(message.get("uuid")) or f"message {len(self.tree.places)}"
        if not self.tree.link(node, string(message.get("parent_message_uuid")) or self._node):
            return True
        self._node = node
        if message["sender"] not in ("human", "assistant"):
            return False
        if message.get("created_at"):
            self._time = self.clock(message["created_at"])
        draft = Draft("user" if message["sender"] == "human" else "assistant", self._time)
        # `text` mixes in the reasoning, so it serves only where there are no blocks.
        content = message.get("content") or string(message["text"]).replace(_PLACEHOLDER, "")
        self.tree.hold(node, draft.say(text_of(content)))
        for block in blocks(content):
            if block["type"] == "tool_use":
                self.call(draft, block.get("id") or block["name"], block["name"], block.get("input"))
            elif block["type"] == "tool_result":
                call = block.get("tool_use_id") or block.get("name")
                self.answer(call, text_of(block.get("content")), failed=bool(block.get("is_error")))
        return True


AGENT = Agent("claude-ai", version=1, entries=entries, resume=resume)
