"""Copilot CLI: a folder for each session, with a log of events and a YAML file that has its title."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from palace.core.errors import Warn
from palace.core.paths import overridden
from palace.core.records import Call, Role
from palace_wrappers.parsing.conversation import Conversation, Draft
from palace_wrappers.parsing.documents import as_text, embedded
from palace_wrappers.parsing.frames import without_reasoning
from palace_wrappers.parsing.jsonl import Log, side_file
from palace_wrappers.parsing.layout import laid_out
from palace_wrappers.parsing.listing import existing, stamp
from palace_wrappers.parsing.shapes import DAMAGE, Row, count, identifier, string, without
from palace_wrappers.spec import Entry, Session

_LAYOUT = ("session-state/*/events.jsonl", "session-state/*-*.jsonl")  # early releases had no folders
# Whole families of events that are never speech, and then single ones.
_HOUSEKEEPING = re.compile(
    r"(hook|permission|mcp|mcp_app|model|system|subagent|skill|workflow|sampling|command|tool|tool_search)\..+"
    r"|assistant\.(turn_start|turn_end|reasoning|intent|usage|fusion_.+)"
    r"|(user_input|exit_plan_mode|elicitation|external_tool)\.(requested|completed)"  # copies of a tool call
    r"|session\.(resume|info|warning|error|truncation|compaction_start|context_cleared|handoff|task_complete"
    r"|model_change|mode_notice_delivered|usage_checkpoint|binary_asset|completion_receipt|schedule_.+|.+_changed)"
    r"|abort"
)
_FORKED_FROM = re.compile(r'Forked from (?:".*?" \()?([0-9a-f-]{36})', re.DOTALL)
_SHELL_FRAME = re.compile(r"\n?<(shellId: \S+ completed|exited) with exit code (\d+)>\s*\Z")


def home() -> Path:
    return overridden("COPILOT_HOME", Path.home() / ".copilot")


def stores() -> list[Path]:
    return existing(home() / "session-state")


def entries(store: Path, warn: Warn) -> Iterator[Entry]:
    for path in laid_out(store, warn, agent="copilot-cli", layout=_LAYOUT, defaults=stores()):
        workspace = f"{path.rpartition('/')[0]}/workspace.yaml"
        yield Entry(path, f"{stamp(path)} {stamp(workspace)}", partial(_read, path, Path(workspace), warn))


def _read(path: str, workspace: Path, warn: Warn) -> Session | None:
    import yaml  # late, so that a run with nothing to read does not wait for it

    events = _Log()
    log = Log(path, events.take).read()
    with suppress(*DAMAGE, RecursionError, yaml.YAMLError):
        about = yaml.load(side_file(workspace), yaml.BaseLoader)  # all values are text: a title can be "2024" or "no"
        events.id = events.id or string(about.get("id"))
        events.cwd = events.cwd or string(about.get("cwd"))
        events.title = string(about.get("name") or about.get("summary")) or events.title
    return log.settle(events.finish(), warn)


class _Events(Conversation):
    """Those of the session itself, or of one of its sub-agents."""

    def __init__(self) -> None:
        super().__init__()
        self.drafts: dict[str, Draft] = {}  # by the id of the event
        self._places: dict[str, int] = {}  # how many turns came before each event
        self._itemised = False  # the log has a record for each call, so its totals add nothing

    def take(self, row: Row) -> bool:
        kind = string(row.get("type"))
        if "data" not in row:
            return False
        data, event, time = row["data"], identifier(row["id"]), self.clock(row["timestamp"])
        if event in self._places:
            return True
        self._places[event] = len(self.drafts)
        match kind:
            case "session.start":
                self.id = identifier(data["sessionId"])
                self.cwd = string((data.get("context") or {}).get("cwd"))
                self.internal = bool(data.get("detachedFromSpawningParentSessionId"))
            case "session.title_changed":
                self.title = string(data.get("title"))
            case "user.message":
                self._prompt(event, time, data)
            case "assistant.message":
                text = without_reasoning(string(data.get("content")))
                self._requests(self._add(event, "assistant", time, text), data)
            case "tool.user_requested":
                reply = self._add(event, "assistant", time)
                self.call(reply, data["toolCallId"], data["toolName"], data.get("arguments"))
            case "tool.execution_complete":
                self._result(event, time, data)
            case "session.compaction_complete":
                self._add(event, "summary", time, string(data.get("summaryContent")))
            case "session.snapshot_rewind":
                self._rewind(data)
            case "session.usage_record":
                self._itemised = True
                self._spend(event, time, string(data["usage"].get("model")), data["usage"])
            case "session.shutdown":
                if not self._itemised:
                    for model, metrics in (data.get("modelMetrics") or {}).items():
                        self._spend(f"{self.id}:{model}", time, model, metrics["usage"])
            case _:
                return _HOUSEKEEPING.fullmatch(kind) is not None
        return True

    def _add(self, event: str, role: Role, time: datetime, text: str = "") -> Draft:
        self.drafts[event] = Draft(role, time).say(text)
        return self.drafts[event]

    def _prompt(self, event: str, time: datetime, data: Row) -> None:
        injected = string(data.get("source")).startswith(("skill", "agent", "system", "autopilot"))
        if injected or data.get("isAutopilotContinuation"):
            self.noise.add(time)
        else:
            self._add(event, "user", time, without(data["content"], "system_reminder", "system_notification"))

    def _requests(self, reply: Draft, data: Row) -> None:
        for request in data.get("toolRequests") or ():
            if request["name"] != "report_intent":  # the text beside the spinner
                self.invoke(reply, request["toolCallId"], request["name"], request.get("arguments"))

    def _result(self, event: str, time: datetime, data: Row) -> None:
        output = string((data.get("result") or {}).get("content") or (data.get("error") or {}).get("message"))
        # `success` only says that the tool ran.
        failed = not data.get("success") or bool((data.get("shellExecution") or {}).get("exitCode"))
        if frame := _SHELL_FRAME.search(output):
            output, failed = output[: frame.start()], failed or frame[2] != "0"
        if words := self.hear(data["toolCallId"], output, failed=failed):
            self._add(event, "user", time, words)

    def _rewind(self, data: Row) -> None:
        """The events that it names may have been cut from the file already."""
        self.undone = True
        first = self._places.get(data["upToEventId"], len(self.drafts))
        for event in data.get("eventIds") or list(self.drafts)[first:]:
            if event in self.drafts:
                self.drafts[event].undone = True

    def _spend(self, call: str, time: datetime, model: str, usage: Row) -> None:
        read, written = count(usage.get("cacheReadTokens")), count(usage.get("cacheWriteTokens"))
        fresh = max(0, count(usage.get("inputTokens")) - read - written)
        output = count(usage.get("outputTokens"))
        self.spend(Call(call, time, model, fresh, output, read, written, partial=not self._itemised))


class _SubAgent(_Events):
    def __init__(self, task: Row, time: datetime) -> None:
        """`task` has the arguments of the call that started it."""
        super().__init__()
        self.title = as_text(task.get("description"))
        self._task = self._add("task", "user", time, as_text(task.get("prompt")))

    def _prompt(self, event: str, time: datetime, data: Row) -> None:
        """All come from its parent. Only some releases write the first one down."""
        text = without(data["content"], "system_reminder", "system_notification")
        if text.strip() != self._task.text.strip() and not string(data.get("source")).startswith(("skill", "system")):
            self._add(event, "user", time, text)


class _Log(_Events):
    """A session's log has the events of its sub-agents too, and a fork's begins with all those of its origin."""

    def __init__(self) -> None:
        super().__init__()
        self._children: dict[str, _SubAgent] = {}
        self._tasks: dict[str, Row] = {}  # the arguments of each call that has a prompt

    def take(self, row: Row) -> bool:
        kind, data = string(row.get("type")), embedded(row.get("data"))
        for request in data.get("toolRequests") or ():
            if "prompt" in (arguments := embedded(request.get("arguments"))):
                self._tasks[request["toolCallId"]] = arguments
        if kind == "session.info" and (origin := _FORKED_FROM.match(string(data.get("message")))):
            self._inherit(origin[1])
        self._itemised |= kind == "session.usage_record"
        if not (name := string(row.get("agentId") or data.get("parentToolCallId"))):
            return super().take(row)
        if name not in self._children:
            task = self._tasks.get(string(data.get("parentToolCallId") or data.get("toolCallId")), {})
            self._children[name] = _SubAgent(task, self.clock(row["timestamp"]))
        return self._children[name].take(row)

    def _inherit(self, origin: str) -> None:
        self.forked_from, self.calls, self._children = origin, {}, {}
        for draft in self.drafts.values():
            draft.copied = True

    def finish(self) -> Session | None:
        for name, child in self._children.items():
            child.id, child.parent, child.cwd, child.internal = f"{self.id}:{name}", self.id, self.cwd, self.internal
            self.sub_agents += filter(None, [child.session(child.drafts.values())])
        return self.session(self.drafts.values())
