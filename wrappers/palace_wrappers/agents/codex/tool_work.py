"""Codex's tool calls: made one by one or, in code mode, by a script that the model writes."""

import json
import re
from contextlib import suppress

from palace.core.records import Tool
from palace_wrappers.parsing.conversation import Draft
from palace_wrappers.parsing.shapes import DAMAGE, Row, identifier, parse_text, string, text_of
from palace_wrappers.parsing.speech import answered, shown
from palace_wrappers.parsing.tools import tool_call

_OUTPUT_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process|Exit code|Original|Total|Script)\b.*\n){1,8}Output:(?:\n|\Z)"
)
_FAILED = re.compile(r"(?:exited with code|Exit code:) -?[1-9]|^Script (?:failed|terminated)")
_STRING = r"""("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
_TOOL_USE = re.compile(r"\btools\.(\w+)\(")
_COMMAND = re.compile(rf"""(?:\b(?:cmd|command)"?\s*:\s*|\A\s*){_STRING}""")
_QUESTION = re.compile(rf"""\b(id|question)"?\s*:\s*{_STRING}""")
_ASK = "request_user_input"


def name_and_arguments(call: Row) -> tuple[str, object]:
    name = string(call.get("name")) or call["type"].removesuffix("_call")
    if (server := string(call.get("namespace"))).startswith("mcp"):
        name = f"{server.rstrip('_')}__{name}"
    arguments = call.get("arguments") or call.get("input") or call.get("action")
    with suppress(*DAMAGE):
        arguments = parse_text(string(arguments))
    return name, arguments


def outcome(output: str) -> tuple[str, bool]:
    """The output, and whether the call failed. The exit code is in a header, or in JSON around the output."""
    if header := _OUTPUT_HEADER.match(output):
        return output[header.end() :], bool(_FAILED.search(header[0]))
    with suppress(*DAMAGE):
        wrapped = parse_text(output)
        return string(wrapped["output"]), bool(wrapped["metadata"]["exit_code"])
    return output, output.startswith("apply_patch verification failed")


def from_item(item: Row) -> Tool:
    """A `CommandExecution`, a `FileChange` or an `McpToolCall`."""
    failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code"))
    if item["type"] == "CommandExecution":
        output = string(item.get("aggregated_output"))
        return tool_call("exec_command", {"command": item["command"]}, output, failed=failed)
    if item["type"] == "FileChange":
        moved = [change.get("move_path") for change in item["changes"].values()]
        paths = [*item["changes"], *moved]
        return tool_call("apply_patch", {"paths": paths}, string(item.get("stderr")), failed=failed)
    result, error = item.get("result") or {}, item.get("error") or {}
    name = f"mcp__{identifier(item['server'])}__{identifier(item['tool'])}"
    output = string(error.get("message")) or text_of(result.get("content"))
    return tool_call(name, item.get("arguments"), output, failed=failed or bool(result.get("isError")))


class Script:
    """JavaScript that calls tools. What it prints repeats their output, dumps and palace's own results included."""

    def __init__(self, reply: Draft, code: str) -> None:
        self.reply, self._code = reply, code
        self._accounted_for = False
        names_and_arguments = _TOOL_USE.split(code)[1:]
        self._uses = list(zip(names_and_arguments[::2], names_and_arguments[1::2], strict=True))
        self._questions: list[Row] = []
        for name, arguments in self._uses:
            if name.endswith(_ASK):
                self._questions += _questions(arguments)

    def questions_shown(self) -> str:
        return shown(_ASK, {"questions": self._questions})

    def ran(self, tool: Tool) -> None:
        self.reply.tools.append(tool)
        self._accounted_for = True

    def finish(self, output: str, *, failed: bool) -> str:
        """Returns the person's answers, if it asked for any."""
        printed, _, error = output.partition("Script error:")
        answers = answered(_ASK, {"questions": self._questions}, printed.strip())
        if not (self._accounted_for or answers):
            self.reply.tools += self._from_the_code(printed)
        if failed:
            self.reply.tools.append(tool_call("exec", "", error, failed=True))
        return answers

    def _from_the_code(self, printed: str) -> list[Tool]:
        """Where the client kept no account of the tools. The output stays only if each of them would keep it."""
        calls = [
            (name, _literal(found[1]) if (found := _COMMAND.search(arguments)) else "")
            for name, arguments in self._uses
        ] or [("exec", self._code)]
        kept = all(tool_call(name, command, "output").output for name, command in calls)
        outputs = [""] * (len(calls) - 1) + [printed if kept else ""]
        return [tool_call(name, command, output) for (name, command), output in zip(calls, outputs, strict=True)]


def _questions(arguments: str) -> list[Row]:
    questions: list[Row] = []
    for key, literal in _QUESTION.findall(arguments):
        if not questions or key in questions[-1]:
            questions.append({})
        questions[-1][key] = _literal(literal)
    return questions


def _literal(literal: str) -> str:
    with suppress(ValueError):
        return string(json.loads(literal))
    return literal[1:-1].replace("\\n", "\n")
