"""Replace credentials with a mark, and keep what says where they belonged.

Rules find them by a provider's shape (`shapes`), by their place in a URL or a command (`places`), by the name that
they are given (`names`, `phrases`), and by weighing how they look against the words around them (`weighing`, over
`candidates`, `looks` and `surroundings`). Each reads a view of the text that has the same length, and yields spans.
To stay linear, a pattern either consumes what it scans or has a bound on it. To stay quick, it starts with a literal.
"""

import re
from collections.abc import Sequence

from palace.ingest.redact import names, phrases, places, shapes, weighing
from palace.ingest.redact.view import Span, compiled, view_of

__all__ = ["MARK", "redact"]

MARK = "[REDACTED]"

_LINE = r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+"
_EXACT_PASSES = 4


def redact(text: str, extra: Sequence[re.Pattern[str]] = ()) -> str:
    """The text without its secrets or any match of `extra`. Lines stay, and a second call changes nothing."""
    passes = 0
    # A mark makes new word boundaries, so a rule may see something that it could not see before.
    while (hidden := _hide(text, _secrets(text, extra))) != text:
        passes += 1
        text = hidden if passes <= _EXACT_PASSES else _hide_changed_lines(text, hidden)
    return text


def _secrets(text: str, extra: Sequence[re.Pattern[str]]) -> list[Span]:
    view = view_of(text)
    lower = view.lower()
    spans = [*shapes.find(view), *places.find(view, lower), *names.find(view, lower)]
    spans += [*phrases.find(view, lower), *weighing.find(view)]
    for pattern in extra:
        spans += [match.span() for match in pattern.finditer(text) if match[0]]
    return spans


def _hide(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    # A span that touches an earlier mark takes all of it, so marks are never nested or cut.
    merged: list[list[int]] = []
    for start, end in sorted(spans + [mark.span() for mark in compiled(re.escape(MARK)).finditer(text)]):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    parts: list[str] = []
    done = 0
    for start, end in merged:
        parts += text[done:start], compiled(_LINE).sub(MARK, text[start:end])
        done = end
    return "".join(parts) + text[done:]


def _hide_changed_lines(before: str, after: str) -> str:
    """A line that gives up one secret per pass would cost quadratic time, so all of it goes."""
    lines = iter(compiled(_LINE).findall(after))
    return compiled(_LINE).sub(lambda line: line[0] if line[0] == next(lines) else MARK, before)
