"""One Codex rollout file. Speech comes from its events, since the model's view has injected context."""

import re
from contextlib import suppress
from datetime import datetime
from math import inf

from palace_wrappers.parsing.conversation import Conversation, Draft
from palace_wrappers.parsing.jsonl import Log
from palace_wrappers.parsing.shapes import DAMAGE, Row, identifier, parse, string, text_of

_OUTPUT_HEADER = re.compile(r"(?:(?:Chunk ID|Wall time|Process|Exit code|Original|Total)\b.*\n){1,8}Output:\n")
_FAILED = re.compile(r"(?:exited with code|Exit code:) -?[1-9]")
_SUMMARY_FRAME = re.compile(r"\AAnother language model started.*\n")


class Rollout(Conversation):
    """The records before the ordinal `end`. They follow those of the thread `base` before `base_end`."""

    def __init__(self, path: str, end: float = inf) -> None:
        super().__init__()
        self.path, self._end = path, end
        self.drafts: list[Draft] = []
        self.base, self.base_end = "", inf
        self.log = Log(path, self._take).read()

    def _take(self, row: Row) -> bool:
        kind = row.get("type")
        if kind not in ("session_meta", "event_msg", "response_item", "compacted"):
            return kind in ("turn_context", "world_state", "token_usage_record")
        if row.get("ordinal", 0) >= self._end:
            return True
        payload, time = row["payload"], self.clock(row["timestamp"])
        if kind == "event_msg":
            self._event(payload["item"] if payload["type"] == "item_completed" else payload, time)
        elif kind == "response_item":
            self._tool_work(payload, time)
            return bool(self.drafts or payload.get("role") != "assistant")  # a reply with no event means a new format
        elif kind == "compacted":
            self.drafts.append(Draft("summary", time).say(_SUMMARY_FRAME.sub("", string(payload.get("message")))))
        elif not self.id:
            self.id, self.cwd = identifier(payload["id"]), string(payload.get("cwd"))
            self.parent = string(payload.get("parent_thread_id"))
            with suppress(*DAMAGE):  # earlier releases name it only here
                self.parent = string(payload["source"]["subagent"]["thread_spawn"]["parent_thread_id"])
            if base := payload.get("history_base"):
                self.base, self.base_end = identifier(base["thread_id"]), float(base["end_ordinal_exclusive"])
        return True

    def _event(self, event: Row, time: datetime) -> None:
        kind = event["type"]
        if kind in ("user_message", "UserMessage"):
            text = text_of(event["message" if kind == "user_message" else "content"])
            if text.startswith("# Context from my IDE setup"):
                text = text.split("## My request for Codex:", 1)[-1]
            self.drafts.append(Draft("user", time).say(text))
        elif kind in ("agent_message", "AgentMessage"):
            text = text_of(event["message" if kind == "agent_message" else "content"])
            self.drafts.append(Draft("assistant", time).say(text))
        elif kind == "CommandExecution":  # this has the output before it was cut short for the model
            self.answer(event["id"], string(event.get("aggregated_output")), failed=bool(event.get("exit_code")))
        elif kind == "thread_rolled_back":  # how earlier releases undo
            prompts = event["num_turns"]
            while prompts > 0 and self.drafts:
                prompts -= self.drafts.pop().role == "user"
                self.undone = True

    def _tool_work(self, item: Row, time: datetime) -> None:
        kind = item["type"]
        if kind in ("function_call_output", "custom_tool_call_output"):
            output, failed = _outcome(text_of(item["output"]))
            self.answer(item["call_id"], output, failed=failed)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call", "web_search_call"):
            name = string(item.get("name")) or kind.removesuffix("_call")
            if (server := string(item.get("namespace"))).startswith("mcp"):
                name = f"{server.rstrip('_')}__{name}"
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            with suppress(*DAMAGE):
                arguments = _decoded(string(arguments))
            if not self.drafts or self.drafts[-1].role != "assistant":
                self.drafts.append(Draft("assistant", time))
            self.call(self.drafts[-1], item.get("call_id"), name, arguments)


def _decoded(text: str) -> Row:
    return parse(text.encode(errors="surrogatepass"))


def _outcome(output: str) -> tuple[str, bool]:
    """The exit code is in a header, or in JSON around the output."""
    if header := _OUTPUT_HEADER.match(output):
        return output[header.end() :], bool(_FAILED.search(header[0]))
    with suppress(*DAMAGE):
        wrapped = _decoded(output)
        return string(wrapped["output"]), bool(wrapped["metadata"]["exit_code"])
    return output, output.startswith("apply_patch verification failed")
