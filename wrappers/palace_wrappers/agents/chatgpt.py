"""ChatGPT's data export. A conversation is a tree, in which every edit and regeneration is a branch."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from palace.core.errors import Warn
from palace_wrappers.parsing.archive import conversations, messages
from palace_wrappers.parsing.conversation import Conversation, Draft
from palace_wrappers.parsing.shapes import Row, blocks, identifier, string
from palace_wrappers.parsing.tree import Tree
from palace_wrappers.spec import Agent, Entry, Session, from_ms

_NOT_SPEECH = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context")
# Private-use characters frame what the page draws as a widget. Only an entity's name is part of the sentence.
_WIDGET = re.compile('\ue200(?:entity\ue202\\["\\w*", ?"([^"\ue200\ue201]*)")?[^\ue200\ue201]*\ue201|[\ue200-\ue206]')


def entries(store: Path, warn: Warn) -> Iterator[Entry]:
    return conversations(store, warn, "ChatGPT", _identify, _read)


def resume(session: str) -> str:
    return f"https://chatgpt.com/c/{quote(session, safe='', errors='replace')}"


def _identify(row: Row) -> str:
    return identifier(row.get("conversation_id") or row["id"] if "mapping" in row else None)


def _read(row: Row, place: str, warn: Warn) -> Session | None:
    chat = _Chat(row)
    log = messages(place, [{"key": key, "content": node} for key, node in row["mapping"].items()], chat.take)
    drafts, chat.undone = chat.tree.branch(string(row.get("current_node")))
    return log.settle(chat.session(drafts), warn)


class _Chat(Conversation):
    def __init__(self, row: Row) -> None:
        super().__init__()
        self.id, self.title = _identify(row), string(row.get("title"))
        self.tree = Tree()
        self._started = row.get("create_time") or row["update_time"]
        self.updated = from_ms(float(row.get("update_time") or self._started) * 1000)

    def take(self, item: Row) -> bool:
        key, node = item["key"], item["content"]
        self.tree.link(key, string(node.get("parent")))
        if (message := node["message"]) is None:
            return True
        role, kind = message["author"]["role"], message["content"]["content_type"]
        hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        to_a_tool = (message.get("recipient") or "all") != "all"
        if role in ("system", "tool") or kind in _NOT_SPEECH or hidden or to_a_tool:
            return True
        if role not in ("user", "assistant") or kind not in ("text", "multimodal_text"):
            return False
        # Of the parts that are no strings, only a voice chat's transcriptions have text.
        text = "\n\n".join(filter(None, (part.get("text") for part in blocks(message["content"]["parts"]))))
        time = from_ms(float(message.get("create_time") or self._started) * 1000)
        self.tree.hold(key, Draft(role, time).say(_WIDGET.sub(r"\1", text)))
        return True


AGENT = Agent("chatgpt", version=1, entries=entries, resume=resume)
