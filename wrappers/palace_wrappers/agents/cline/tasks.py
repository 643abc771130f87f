"""The tasks of Cline up to release 2, of its fork Roo Code, and of Roo's fork Kilo.

A task's folder has what the person saw and what the model was sent. The first is read, since the second mixes
speech with injected text and can lack an answer.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from palace.core.errors import Warn
from palace.core.records import Call
from palace_wrappers.parsing.conversation import Conversation, Draft
from palace_wrappers.parsing.documents import embedded, side_document, side_rows, unrecognised
from palace_wrappers.parsing.json_array import records
from palace_wrappers.parsing.jsonl import Log, side_file, unreadable
from palace_wrappers.parsing.layout import laid_out
from palace_wrappers.parsing.listing import stamp
from palace_wrappers.parsing.shapes import DAMAGE, Row, count, dollars, parse, string
from palace_wrappers.parsing.speech import under_question, with_options
from palace_wrappers.parsing.tools import tool_call
from palace_wrappers.spec import Entry, Session, from_ms

LAYOUT = "tasks/*/ui_messages.json"

_NOISE = frozenset(
    """reasoning image task_progress user_edit_todos user_feedback_diff info error error_retry diff_error
    api_req_finished api_req_retried api_req_failed api_req_retry_delayed api_req_rate_limited api_req_rate_limit_wait
    resume_task resume_completed_task mistake_limit_reached auto_approval_max_req_reached report_bug
    checkpoint_created checkpoint_saved checkpoint_restore shell_integration_warning
    shell_integration_warning_with_suggestion clineignore_error rooignore_error command_permission_denied
    browser_action browser_action_result browser_session_status mcp_server_request_started mcp_notification
    load_mcp_documentation too_many_tools_warning generate_explanation hook hook_status hook_output hook_output_stream
    conditional_rules_applied subtask_result use_subagents condense_context_error sliding_window_truncation
    codebase_search_result payment_required_prompt invalid_model""".split()
)
_PROMPTS = ("task", "user_feedback")
_REPLIES = ("text", "completion_result", "act_mode_respond", "new_task")
_QUESTIONS = ("followup", "plan_mode_respond", "plan_mode_response")
_SUMMARIES = ("condense", "summarize_task", "condense_context")
_UNDO = ("deleted_api_reqs", "api_req_deleted")
# Both stand in what the model was sent, which is all that is left when the editor's own database held the index.
_FOLDER = re.compile(rb"# Current (?:Working|Workspace) Directory \((/[^\"\\]{0,4096}?)\) Files")
_MODEL = re.compile(rb"<model>([\w./:@-]{1,200})</model>")


def entries(store: Path, warn: Warn, *, agent: str, defaults: list[Path]) -> Iterator[Entry]:
    reader = Tasks(warn)
    for path in laid_out(store, warn, agent=agent, layout=[LAYOUT], defaults=defaults):
        yield reader.entry(Path(path))


class Tasks:
    """Reads Cline's index once, and only if a task has changed."""

    def __init__(self, warn: Warn) -> None:
        self._warn = warn
        self._index = cache(lambda path: {str(row.get("id")): row for row in side_rows(path)})

    def entry(self, path: Path) -> Entry:
        stamps = (stamp(str(file)) for file in (path, path.with_name("history_item.json")))
        return Entry(str(path), " ".join(stamps), partial(self._read, path))

    def _read(self, path: Path) -> Session | None:
        folder = path.parent
        index = folder.parent.parent / "state/taskHistory.json"
        described = side_document(folder / "history_item.json") or self._index(index).get(folder.name, {})
        try:
            task = _Task(folder, described)
        except DAMAGE:
            raise unrecognised(str(path)) from None
        log = Log(str(path), task.take, kind=_kind)
        try:
            with path.open("rb") as file:
                if file.peek().removeprefix(BOM_UTF8).lstrip()[:1] not in (b"[", b""):
                    raise unrecognised(str(path))
                for number, record in enumerate(records(file), 1):
                    try:
                        log.offer(parse(record), f"message {number}")
                    except DAMAGE as error:
                        log.skip(f"message {number}", error)
        except EOFError as error:
            log.skip("its unfinished end", error)
        except OSError as error:
            raise unreadable(path, error) from error
        task.end_command()
        return log.settle(task.session(task.drafts), self._warn)


def _kind(row: Row) -> object:
    return row.get("say") or row.get("ask")


class _Task(Conversation):
    def __init__(self, folder: Path, described: Row) -> None:
        super().__init__()
        self.drafts: list[Draft] = []
        self.id, self.title = folder.name, string(described.get("task"))
        self.parent = string(described.get("parentTaskId"))
        self.cwd = string(described.get("cwdOnTaskInitialization") or described.get("workspace"))
        self._model = string(described.get("modelId"))
        if not (self.cwd and self._model):
            sent = side_file(folder / "api_conversation_history.json")
            self.cwd, self._model = self.cwd or _first(_FOLDER, sent), self._model or _first(_MODEL, sent)
        self._begun = False
        self._output: list[str] = []  # of the last command or MCP call, which comes in pieces
        self._selected = ""

    def take(self, row: Row) -> bool:
        kind, text, time = _kind(row), string(row.get("text")), from_ms(row["ts"])
        opening, self._begun = not self._begun, True
        if kind in _PROMPTS or (kind == "text" and opening):  # Roo does not mark the first prompt
            if text != self._selected:
                self._add(Draft("user", time).say(text))
            self._selected = ""
        elif kind in _REPLIES:
            self._add(Draft("assistant", time).say(text.removesuffix("HAS_CHANGES")))
        elif kind in _QUESTIONS:
            self._question(text, time)
        elif kind in _SUMMARIES:
            self._add(Draft("summary", time).say(string(embedded(row.get("contextCondense")).get("summary")) or text))
        elif kind in ("api_req_started", "subagent_usage"):
            self._request(embedded(text), row, time)
        elif kind in _UNDO:
            self.undone = True  # it has the sum of the calls that went, which were counted if they were ever read
        else:
            return self._work(kind, text, time) or kind in _NOISE
        return True

    def _add(self, draft: Draft) -> Draft:
        self.drafts.append(draft)
        return draft

    def _question(self, text: str, time: datetime) -> None:
        """Older releases store the bare words."""
        asked = embedded(text) or {"question": text}
        question, options = asked.get("question") or asked.get("response"), asked.get("options") or asked.get("suggest")
        self._add(Draft("assistant", time).say(with_options(question, options)))
        self._selected = string(asked.get("selected"))  # a chosen option has no row of its own in Cline
        self._add(Draft("user", time).say(under_question(asked.get("question") or "Plan", self._selected)))

    def _work(self, kind: object, text: str, time: datetime) -> bool:
        if kind in ("command_output", "mcp_server_response"):
            self._output.append(text.rstrip("\n"))
        elif kind == "command":
            self._start_command(time, "execute_command", {"command": text.removesuffix("REQ_APP")})
        elif kind == "use_mcp_server":
            use = embedded(text)
            arguments = {"url": use.get("uri")} | embedded(use.get("arguments"))
            self._start_command(time, use.get("toolName") or use.get("type") or kind, arguments)
        elif kind == "browser_action_launch":
            self._add(Draft("assistant", time, tools=[tool_call("browser_action", {"url": text})]))
        elif kind == "tool":
            self._tool(embedded(text), time)
        elif kind == "subagent":
            self._sub_agents(embedded(text).get("items") or [], time)
        else:
            return False
        return True

    def _sub_agents(self, items: list[Row], time: datetime) -> None:
        """Cline keeps each one's prompt and report. Their tokens come later, in one sum."""
        reply = self._add(Draft("assistant", time))
        for number, item in enumerate(items, 1):
            prompt, report, error = (string(item.get(key)) for key in ("prompt", "result", "error"))
            reply.tools.append(tool_call("use_subagents", {"description": prompt}, error, failed=bool(error)))
            drafts = [Draft("user", time).say(prompt), Draft("assistant", time).say(report)]
            self.delegated(f"{round(time.timestamp() * 1000)}-{number}", "", drafts)

    def _tool(self, use: Row, time: datetime) -> None:
        name = string(use.get("tool"))
        if name == "summarizeTask":
            self._add(Draft("summary", time).say(string(use.get("content"))))
        elif name:
            batch = [*(use.get("batchFiles") or []), *(use.get("batchDiffs") or [])]
            arguments = {"paths": [file.get("path") for file in batch], "pattern": use.get("regex")} | use
            self._add(Draft("assistant", time, tools=[tool_call(name, arguments)]))

    def _start_command(self, time: datetime, name: object, arguments: Row) -> None:
        self.end_command()
        self.call(self._add(Draft("assistant", time)), "command", name, arguments)

    def end_command(self, *, failed: bool = False) -> None:
        self.answer("command", "\n".join(self._output), failed=failed)
        self._output = []

    def _request(self, request: Row, row: Row, time: datetime) -> None:
        # Only what the model is sent next says how a command ended.
        result = string(request.get("request")).partition("] Result:\n")[2]
        self.end_command(failed=result.startswith("Command failed with exit code"))
        model = embedded(row.get("modelInfo"))
        provider = string(model.get("providerId"))
        sent, read, written = (count(request.get(key)) for key in ("tokensIn", "cacheReads", "cacheWrites"))
        # Whether `tokensIn` includes the cache depends on the provider and the release. If it is smaller, it cannot.
        includes_cache = sent >= read + written and provider != "anthropic"
        call = Call(
            f"{self.id} {time.timestamp()}",
            time,
            string(model.get("modelId")) or self._model,
            input=sent - read - written if includes_cache else sent,
            output=count(request.get("tokensOut")),
            cache_read=read,
            cache_write=written,
            provider=provider,
            cost=dollars(request.get("cost")),
        )
        self.spend(call)


def _first(pattern: re.Pattern[bytes], data: bytes) -> str:
    match = pattern.search(data)
    return match[1].decode(errors="replace") if match else ""
