"""Claude Code: a JSONL file for each session or sub-agent, whose rows form a tree."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from palace.core.errors import Warn
from palace.core.paths import overridden
from palace_wrappers.parsing.conversation import Conversation, Draft
from palace_wrappers.parsing.jsonl import Log, side_file
from palace_wrappers.parsing.listing import existing, stamp, transcripts
from palace_wrappers.parsing.shapes import DAMAGE, Row, blocks, identifier, inside, parse, string, text_of, without
from palace_wrappers.parsing.tree import Tree
from palace_wrappers.spec import Entry, Session

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle"}  # the better one first
_HOUSEKEEPING = frozenset({
    "system", "progress", "queue-operation", "last-prompt", "file-history-snapshot", "permission-mode",
    "tools-used", "api-request-route", "api-request-shape",
    "api-request-blob", "atis-latch", "agent-name", "cost-state", "mode",
})  # fmt: skip
_INJECTED = ("system-reminder", "ide_opened_file", "ide_selection", "user-prompt-submit-hook")
_NOT_TYPED = ("<command-", "<local-command-", "<bash-", "<task-notification>", "[Request interrupted by user")
# The prompt history, and sub-agents that the client runs for its own ends.
_NOT_SESSIONS = re.compile(r"/(history|journal|agent-a(compact|prompt_suggestion)-[^/]*)\.jsonl$")
_SUMMARY_FRAME = re.compile(
    r"\AThis session is being continued.*\n+(Summary:\n)?"
    r"|^(If you need specific details from before|(Please c|C)ontinue the conversation from where).*",
    re.MULTILINE,
)
_SPILLED = re.compile(r"<persisted-output>\n.*[/\\]([\w.-]+)\n")


def stores() -> list[Path]:
    return existing(overridden("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "projects")


def entries(store: Path, warn: Warn) -> Iterator[Entry]:
    paths = transcripts(store, warn, agent="Claude Code", wanted=_wanted, folders=["projects"], defaults=stores())
    for path in paths:
        described = stamp(_meta(path)) if "/agent-" in path else ""
        yield Entry(path, f"{stamp(path)} {described}", partial(_read, path, warn))


def _wanted(path: str) -> bool:
    return path.endswith(".jsonl") and not _NOT_SESSIONS.search(path)


def _meta(path: str) -> str:
    return path.removesuffix(".jsonl") + ".meta.json"


def _read(path: str, warn: Warn) -> Session | None:
    rows = _Rows(Path(path))
    log = Log(path, rows.take).read()
    drafts, rows.undone = rows.tree.branch()
    rows.headless = rows.tree.headless
    # Only a fork's replies name their origin, so all that precedes the last of them is inherited.
    for index in reversed(range(len(drafts) - 1)):
        drafts[index].copied |= drafts[index + 1].copied
    summaries = [title for leaf, title in rows.summaries.items() if leaf in rows.tree.places]
    rows.title = next(filter(None, [*map(rows.titles.get, _TITLES), *reversed(summaries)]), "")
    if rows.parent:
        with suppress(*DAMAGE):
            rows.title = string(parse(side_file(Path(_meta(path))))["description"])
    return log.settle(rows.session(drafts), warn)


class _Rows(Conversation):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.tree = Tree()
        self.titles: dict[str, str] = {}
        self.summaries: dict[str, str] = {}  # by leaf, since a file may hold those of other sessions
        self._spills = (path.parents[1] if path.parent.name == "subagents" else path.with_suffix("")) / "tool-results"
        self._last: Draft | None = None
        self._reply_id: object = None

    def take(self, row: Row) -> bool:
        kind = row.get("type")
        if row.get("isSidechain") and self.id and not self.parent:
            return True  # early releases wrote sub-agents into their parent's file
        if row.get("uuid"):
            parent = string(row.get("parentUuid") or row.get("logicalParentUuid"))
            if row.get("subtype") == "compact_boundary":
                parent = parent or f"before {row['uuid']}"  # a gap to bridge, never a new root
            if not self.tree.link(identifier(row["uuid"]), parent):
                return True
        if kind in ("user", "assistant"):
            self._message(row, row["message"]["content"])
        elif kind == "attachment":
            if _typed_during_a_reply(row["attachment"]):
                self._message(row, row["attachment"]["prompt"])
        elif kind in _TITLES:
            self.titles[kind] = string(row[_TITLES[kind]])
        elif kind == "summary":
            self.summaries[string(row.get("leafUuid"))] = string(row["summary"])
        else:
            return kind in _HOUSEKEEPING
        return True

    def _message(self, row: Row, content: object) -> None:
        time, session, node = (
            self.clock(row["timestamp"]),
            identifier(row["sessionId"]),
            identifier(row["uuid"]),
        )
        if row.get("isSidechain") and row.get("agentId"):
            self.id, self.parent = f"agent-{identifier(row['agentId'])}", session
        elif session != self.id:
            if self._last:
                self._last.copied = True  # early releases began a fork with rows under the old id
            self.id = session
        self.cwd = self.cwd or string(row.get("cwd"))
        if row.get("isMeta") or row.get("isApiErrorMessage") or row.get("message", {}).get("model") == "<synthetic>":
            return
        if row["type"] == "assistant":
            reply_id = row["message"].get("id") or node
            draft = self._last if self._last and reply_id == self._reply_id else Draft("assistant", time)
            self._reply_id = reply_id
            draft.say(text_of(content))
        elif row.get("isCompactSummary"):
            draft = Draft("summary", time).say(_SUMMARY_FRAME.sub("", text_of(content)))
        else:
            draft = Draft("user", time).say(_typed(text_of(content)))
        for block in blocks(content):
            if block["type"] == "tool_use":
                self.call(draft, block["id"], block["name"], block.get("input"))
            elif block["type"] == "tool_result":
                output = self._output(text_of(block.get("content")))
                self.answer(block["tool_use_id"], output, failed=bool(block.get("is_error")))
        if draft.role == "assistant" or draft.text:
            draft.copied |= "forkedFrom" in row or row.get("requestSessionId", session) != session
            self.tree.hold(node, draft)
            self._last = draft
            if draft.role != "assistant":
                self._reply_id = None

    def _output(self, text: str) -> str:
        """Long output is moved to a file, and the row keeps a preview that seldom has the error."""
        if spilled := _SPILLED.match(text):
            preview = inside(text, "persisted-output").partition("):\n")[2]
            return side_file(self._spills / spilled[1]).decode(errors="replace") or preview
        return without(text, "system-reminder")


def _typed_during_a_reply(attachment: Row) -> bool:
    return (
        attachment.get("type") == "queued_command"
        and attachment.get("commandMode", "prompt") == "prompt"
        and (attachment.get("origin") or {}).get("kind", "human") == "human"
        and not attachment.get("isMeta")
    )


def _typed(text: str) -> str:
    text = without(text, *_INJECTED)
    # The client's own commands start with their name. After any other, the arguments are the prompt.
    if text.startswith("<command-message>") and (arguments := inside(text, "command-args").strip()):
        return f"{inside(text, 'command-name')} {arguments}"
    return "" if text.lstrip().startswith(_NOT_TYPED) else text
