"""One session of Aider's history: `#### ` marks a prompt, `> ` one of Aider's notices, and the rest is the reply."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from palace.core.records import Call, Tool
from palace_wrappers.parsing.conversation import Conversation, Draft
from palace_wrappers.parsing.frames import without_reasoning
from palace_wrappers.parsing.shapes import without
from palace_wrappers.parsing.tools import tool_call
from palace_wrappers.spec import Session

Kind = Literal["prompt", "notice", "reply"]

# The notices that can come straight after a reply. Any other line with `> ` there is the model's own quotation.
_AFTER_REPLY = re.compile(r"> (Tokens: \d|\d+ prompt tokens|Applied edit to |\^C |litellm\.|Model \S+ has hit a token)")
_MODEL = re.compile(r"(?:Main model|Models?): (\S+) with ")
_TOKENS = re.compile(r"(\d+(?:\.\d+)?)(k?) (sent|cache write|cache hit|received)")
_COST = re.compile(r"Cost: \$(\d+\.\d+) (?:message|request)")
_SHELL = re.compile(r"(?:/run |/test |!|/(?=git ))(.+)", re.DOTALL)
_REASONING = "thinking-content-7bbeb8e1441453ad999a0bbba8a46d4b"  # the tag that Aider puts around it
_INJECTED = ("<blank>", "# Fix any errors below, if possible.")


class Typed(NamedTuple):
    time: datetime
    first_line: str


class Chat(Conversation):
    def __init__(self, name: str, started: datetime, typed: list[Typed]) -> None:
        super().__init__()
        self.id = name
        self._now, self._typed, self._last_typed = started, typed, ""
        self._drafts: list[Draft] = []
        self._model = ""

    def read(self, body: str) -> Session | None:
        for kind, lines in _passages(body):
            text = "\n".join(lines)
            if kind == "prompt":
                self._prompt(text)
            elif kind == "reply":
                self._drafts.append(Draft("assistant", self._now).say(without_reasoning(without(text, _REASONING))))
            else:
                self._notice(text)
        return self.session(self._drafts)

    def _prompt(self, text: str) -> None:
        self._set_clock(text.partition("\n")[0].strip())
        last = self._drafts[-1] if self._drafts else None
        # In architect mode, Aider hands the reply to a second model as if the person had typed it.
        relayed = last is not None and last.role == "assistant" and last.text.split() == text.split()
        if command := _SHELL.fullmatch(text):
            self._drafts.append(Draft("assistant", self._now, tools=[tool_call("run", command[1].strip())]))
        elif not relayed and not text.startswith(("/", *_INJECTED)):  # `/ask x` is followed by `x` alone
            self._drafts.append(Draft("user", self._now).say(text))

    def _set_clock(self, line: str) -> None:
        """Move to when this line was typed. The input history leaves out a line that repeats the one before."""
        if line == self._last_typed:
            return
        for place, typed in enumerate(self._typed):
            if typed.first_line == line:
                self._now, self._last_typed = max(self._now, typed.time), line
                del self._typed[: place + 1]
                return

    def _notice(self, text: str) -> None:
        if model := _MODEL.match(text):
            self._model = model[1]
        elif text.startswith("Tokens: "):
            self._spend(text)
        elif text.startswith("Applied edit to "):
            self._did(tool_call("edit", {"path": text.removeprefix("Applied edit to ")}))
        elif text.startswith("Running "):
            self._did(tool_call("run", text.removeprefix("Running ")))
        elif commit := re.match(r"Commit ([0-9a-f]{7,} .+)", text):
            self._did(tool_call("commit", commit[1]))

    def _did(self, tool: Tool) -> None:
        if not self._drafts or self._drafts[-1].role != "assistant":
            self._drafts.append(Draft("assistant", self._now))
        self._drafts[-1].tools.append(tool)

    def _spend(self, report: str) -> None:
        """Counts of a thousand or more are rounded."""
        tokens = {
            name: round(float(number[:12]) * (1000 if thousands else 1))
            for number, thousands, name in _TOKENS.findall(report)
        }
        read, written = tokens.get("cache hit", 0), tokens.get("cache write", 0)
        fresh, output = max(0, tokens.get("sent", 0) - read - written), tokens.get("received", 0)
        cost = float(found[1]) if (found := _COST.search(report)) else None
        call = f"{self.id}:{len(self.calls)}"
        self.spend(Call(call, self._now, self._model, fresh, output, read, written, cost=cost, partial=True))


def _passages(body: str) -> Iterator[tuple[Kind, list[str]]]:
    """A reply can hold both marks. Aider's own lines end in two spaces, and stand where only they can."""
    line_end = "  " if "  \n" in body else ""  # an editor may have trimmed them all
    kind: Kind = "notice"
    lines: list[str] = []
    blanks, prompted, unfinished = 0, False, False
    asked = False  # the last prompt was for the model, and no command
    for line in f"{body.rstrip()}{line_end}".split("\n"):
        own = line.endswith(line_end)
        prompt = line.startswith("#### ") and (own or not asked)
        opens: Kind | None = None
        if not line.strip():
            if kind == "reply":
                lines.append(line)
            blanks += 1
            continue
        if kind == "reply":
            if prompt and blanks >= 2:
                opens = "prompt"
            elif blanks and _AFTER_REPLY.match(line):
                opens = "notice"
        elif prompt or (kind == "prompt" and not blanks and line.rstrip() == "####"):
            opens = "prompt" if blanks or kind != "prompt" else None
        elif line.startswith(">") and (own or not blanks or not prompted):
            opens = "notice"
        elif blanks and prompted and not unfinished:
            opens = "reply"
        if opens:
            yield kind, lines
            kind, lines = opens, []
        if opens == "prompt":
            asked = not line.startswith(("#### /", "#### !"))
        if kind != "reply":
            line = line.removeprefix("####" if kind == "prompt" else ">").removeprefix(" ").rstrip()
        lines.append(line)
        # Of a notice with several lines, only the first has the mark and only the last has the spaces.
        blanks, prompted, unfinished = 0, prompted or kind == "prompt", kind == "notice" and not own
    yield kind, lines
