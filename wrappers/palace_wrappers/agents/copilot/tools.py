"""The tool work of one request, which is stored twice: as the editor showed it, and as Copilot sent it."""

from typing import NamedTuple

from palace.core.records import Tool
from palace_wrappers.parsing.documents import embedded, uri_path
from palace_wrappers.parsing.shapes import Row, string
from palace_wrappers.parsing.tools import tool_call

_DELEGATING = "runSubagent"


class SubAgent(NamedTuple):
    call_id: str
    description: str
    prompt: str
    report: str
    tools: list[Tool]


def sub_agents_of(parts: list[Row], metadata: Row) -> list[SubAgent]:
    """The editor shows each one's steps. Where it has no record of them, Copilot's has the prompt and the report."""
    shown = {string(part.get("toolCallId")): part for part in parts if part.get("kind") == "toolInvocationSerialized"}
    tasks = {name: embedded(part.get("toolSpecificData")) for name, part in shown.items() if _delegates(part)}
    sent = [call for call in _calls(metadata) if call["name"] == _DELEGATING]
    results = embedded(metadata.get("toolCallResults"))
    for call in sent:
        task = embedded(call.get("arguments")) | {"result": _texts(results.get(string(call.get("id"))))}
        # The two records can give one call different ids.
        name = next((name for name in tasks if tasks[name].get("prompt") == task.get("prompt")), string(call.get("id")))
        tasks[name] = task | {key: value for key, value in tasks.get(name, {}).items() if value}
    return [
        SubAgent(
            name,
            string(task.get("description")),
            string(task.get("prompt")),
            string(task.get("result")),
            [tool for part in shown.values() if _step_of(part) == name and (tool := _shown(part)).text],
        )
        for name, task in tasks.items()
    ]


def _delegates(part: Row) -> bool:
    return embedded(part.get("toolSpecificData")).get("kind") == "subagent"


def _step_of(part: Row) -> object:
    """The call that started the sub-agent whose step this is, if it is one's."""
    owner = part.get("subAgentInvocationId")
    return None if owner == part.get("toolCallId") else owner


def _calls(metadata: Row) -> list[Row]:
    return [call for step in metadata.get("toolCallRounds") or [] for call in step.get("toolCalls") or []]


def tools_of(parts: list[Row], metadata: Row) -> list[Tool]:
    """Copilot's copy has the arguments and results, but a request that was stopped lacks it."""
    started = {part.get("toolCallId") for part in parts if _delegates(part)} - {None}
    own = (part for part in parts if _step_of(part) not in started)
    shown = [_shown(part) for part in own if part.get("kind") == "toolInvocationSerialized"]
    calls = _calls(metadata)
    if not calls:
        edited = [uri_path(part.get("uri")) for part in parts if part.get("kind") == "textEditGroup"]
        return [*(tool for tool in shown if tool.text), *([tool_call("edit", {"paths": edited})] if edited else [])]
    failed = {tool.command for tool in shown if tool.failed}  # only the editor knows an exit code
    results = embedded(metadata.get("toolCallResults"))
    tools = []
    for call in calls:
        arguments = embedded(call.get("arguments"))
        if call["name"].endswith(("askQuestions", "ask_questions", "reviewPlan")):
            continue  # kept as speech
        went_wrong = bool(arguments.get("command")) and str(arguments["command"]) in failed
        output = "" if call["name"] == _DELEGATING else _texts(results.get(string(call.get("id"))))
        tools.append(tool_call(call["name"], arguments, output, failed=went_wrong))
    return tools


def _shown(part: Row) -> Tool:
    details, name = embedded(part.get("toolSpecificData")), string(part.get("toolId")) or "tool"
    if details.get("kind") == "terminal":
        command = embedded(details.get("commandLine")).get("original") or details.get("command")
        output = string(embedded(details.get("terminalCommandOutput")).get("text"))
        failed = bool(embedded(details.get("terminalCommandState")).get("exitCode"))
        return tool_call(name, {"command": command}, output, failed=failed)
    uris = embedded(embedded(part.get("invocationMessage")).get("uris"))
    return tool_call(name, {"paths": [uri_path(uri) for uri in uris.values()]})


def _texts(result: object) -> str:
    """A result is a list of texts, or a tree of prompt elements with texts for leaves."""
    if isinstance(result, list):
        return "".join(map(_texts, result))
    if isinstance(result, dict):
        held = "".join(_texts(result.get(key)) for key in ("content", "value", "node", "children", "text"))
        return f"\n{held}" if result.get("lineBreakBefore") else held
    return result if isinstance(result, str) else ""
