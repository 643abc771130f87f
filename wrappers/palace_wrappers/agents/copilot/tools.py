"""The tool work of one request, which is stored twice: as the editor showed it, and as Copilot sent it."""

from palace.core.records import Tool
from palace_wrappers.parsing.documents import embedded, uri_path
from palace_wrappers.parsing.shapes import Row, string
from palace_wrappers.parsing.tools import tool_call


def tools_of(parts: list[Row], metadata: Row) -> list[Tool]:
    """Copilot's copy has the arguments and results, but a request that was stopped lacks it."""
    shown = [_shown(part) for part in parts if part.get("kind") == "toolInvocationSerialized"]
    calls = [call for step in metadata.get("toolCallRounds") or [] for call in step.get("toolCalls") or []]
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
        tools.append(tool_call(call["name"], arguments, _texts(results.get(call.get("id"))), failed=went_wrong))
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
