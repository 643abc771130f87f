"""Cut any agent's tool call down to what is worth finding: the command, the paths and the output's gist."""

import re
from collections.abc import Mapping

from palace.core.limits import TOOL_CHARS
from palace.core.records import Tool
from palace.core.text import shorten

# Names are compared in lower case and without separators, since agents spell them in every way.
_PATH_KEYS = ("filepath", "path", "absolutepath", "notebookpath", "paths")
_SUBJECT_KEYS = ("pattern", "query", "url")
_PATCH_KEYS = ("input", "patch", "patchtext")
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "fish"})
_PATHS, _PATH_CHARS, _NAME_CHARS = 500, 4096, 200
_FILE_TOOLS = frozenset({
    "read", "readfile", "readmanyfiles", "view", "viewimage", "notebookread", "write", "writefile",
    "edit", "multiedit", "replace", "notebookedit", "patch", "applypatch",
    "readfiles", "editor", "editfile", "createfile", "createnewfile", "editexistingfile", "readcurrentlyopenfile",
    "searchreplace", "strreplace", "replacestringinfile", "multireplacestringinfile", "inserteditintofile",
    "create", "strreplacefile", "readmediafile",
})  # fmt: skip
# Their output is a dump, injected context, or a sub-agent's answer, which is a source of its own.
_QUIET_TOOLS = _FILE_TOOLS | {
    "task", "agent", "subagent", "spawnagent", "wait", "waitagent", "invokeagent", "skill", "activateskill",
    "todowrite", "todoread", "writetodos", "updateplan", "webfetch", "taskoutput", "closeagent",
    "skills", "readskill", "managetodolist", "checklist", "fetchwebcontent", "fetchwebpage", "readwebpage",
    "loadskill", "delegate", "agentswarm", "readagent", "todos", "todolist", "settodolist", "fetch", "fetchurl",
    "toolsearch", "tooldescribe",
}  # fmt: skip

_OWN_TOOL = re.compile(r"(^|[_.:/-])palace_")
_OWN_COMMAND = re.compile(
    r"(^|[;&|(\n]|\b(run|env|time|exec|then|do|xargs|timeout \w+) )[ ]{0,40}(\w{1,40}=\S{0,200} ){0,9}"
    r"(\S{0,200}/)?palace(\s+--palace[ =]\S+)?\s+"
    r"(search|show|sessions|wake-up|export|forget|note|diary|fact)\b"
)
_DUMP = re.compile(r"(cd [^;&|]+&& *)?(cat|nl|bat|sed -n \S+)( +-\w+)* +(?P<files>[^;&|<>$`\s-][^;&|<>$`\n]*)")
_LOG = re.compile(r"\.(log|out|err)(\.\d+)?$|(^|/)logs?/|(log|output|errors?|stderr|stdout)(\.txt)?$")
_WORD = re.compile(r"""'([^']+)'|"([^"]+)"|(\S+)""")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_ERROR_LINE = re.compile(r"error|exception|fail|fatal|panic|traceback|denied|refused|not found|timed out")
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_BLOB = re.compile(r"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]{2000,}")


def tool_call(name: str, arguments: object, output: str = "", *, failed: bool = False) -> Tool:
    """`arguments` is the call's mapping, or its one string."""
    kind = plain_name(name)
    given = arguments if isinstance(arguments, Mapping) else {"command": arguments}
    fields = {plain_name(str(key)): value for key, value in given.items()}
    script = _script(fields.get("command") or fields.get("cmd"))
    subject = " ".join(filter(None, [script, *_named(fields, _SUBJECT_KEYS)]))
    command = subject or " ".join(_named(fields, ("description",)))
    paths = _named(fields, _PATH_KEYS)
    if patched := _PATCHED.findall("\n".join([script, *_named(fields, _PATCH_KEYS)])):
        command, paths = "", [path.strip() for path in patched]
    elif _OWN_COMMAND.search(script):
        return Tool("palace")
    if _OWN_TOOL.search(name):
        return Tool("palace")
    if kind in _QUIET_TOOLS and not failed:
        output = ""
    elif not failed and (dump := _DUMP.fullmatch(script.strip())):
        files = ["".join(word) for word in _WORD.findall(dump["files"])]
        paths += files
        if not any(_LOG.search(file) for file in files):
            output = ""
    kept = tuple(dict.fromkeys(path for path in paths if len(path) <= _PATH_CHARS))[:_PATHS]
    return Tool(name[:_NAME_CHARS], shorten(command, TOOL_CHARS), kept, trim_output(output), failed)


def trim_output(output: str) -> str:
    """The start, the end, and the error lines between them."""
    if output.count("\0") + output.count("\ufffd") > max(8, len(output) // 20):
        return "[binary output]"
    output = _BLOB.sub("[binary data]", _COLOUR.sub("", output)).strip()
    if len(output) <= TOOL_CHARS:
        return output
    ends = shorten(output, TOOL_CHARS * 2 // 3)
    # Of lines that differ only in their numbers one is enough, so a flood cannot push out a rare error.
    errors: dict[str, str] = {}
    for line in output.split("\n"):
        if found := _ERROR_LINE.search(line.lower()):
            part = line if len(line) <= 600 else line[max(0, found.start() - 200) :][:600].split(" ", 1)[-1]
            errors.setdefault(re.sub(r"\d+", "0", part), part)
    shown = set(ends.split("\n"))
    lost = "\n".join(line for line in errors.values() if line not in shown)
    return f"{ends}\n[error lines from the cut part]\n{shorten(lost, TOOL_CHARS // 3)}" if lost else ends


def _script(command: object) -> str:
    """Some agents give an argument list, most often a shell with the real command as its last word."""
    words = _strings(command)
    if len(words) == 3 and words[0].rpartition("/")[2] in _SHELLS and words[1] in ("-c", "-lc"):
        return words[2]
    return " ".join(words)


def _named(fields: Mapping[str, object], keys: tuple[str, ...]) -> list[str]:
    return [text for key in keys for text in _strings(fields.get(key))]


def plain_name(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str) and item]
