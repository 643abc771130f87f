"""The part of a hit that best shows why it matched."""

import re
import unicodedata

from palace.core.words import UNSPACED
from palace.search.query import Query


def excerpt(text: str, query: Query, width: int) -> list[tuple[str, bool]]:
    """On one line, in pieces that say whether they match."""
    line = " ".join(text.split())
    found = list(_pattern(query).finditer(_folded(line))) if query.terms or query.literals else []

    def variety(first: re.Match[str]) -> int:
        reach = first.start() + width * 3 // 4
        return sum(map(len, {match[0].lower() for match in found if first.start() <= match.start() < reach}))

    anchor = max(found, key=variety).start() if found else 0
    start = max(0, min(anchor - width // 4, len(line) - width))
    start = line.find(" ", start, anchor) + 1 or start if start else 0
    end = len(line) if len(line) - start <= width else max(line.rfind(" ", start, start + width), start + width - 30)
    pieces, place = [("…" * bool(start), False)], start
    for match in found:
        if place <= match.start() < end:
            end = max(end, min(match.end(), end + width))
            pieces += [
                (line[place : match.start()], False),
                (line[match.start() : min(end, match.end())], True),
            ]
            place = min(end, match.end())
    return [*pieces, (line[place:end] + "…" * (end < len(line)), False)]


def _pattern(query: Query) -> re.Pattern[str]:
    exact = [literal.text for literal in query.literals if literal.text not in query.terms]
    choices = [re.escape(_folded(text)) for text in sorted(exact, key=len, reverse=True)]
    for term in map(_folded, query.terms):
        if UNSPACED.match(term):
            choices.append(term)
        else:
            stem = re.sub(r"(?<=\w{3})(ing|ed|ies|es|s|e|y)$", "", term)
            start = r"(?:(?<![^\W_])|(?-i:(?<=[a-z])(?=[A-Z])))"
            choices.append(start + re.escape(stem) + (r"(?-i:[a-z]{0,4}(?![a-z]))" if len(stem) > 2 else r"\b"))
    return re.compile("|".join(choices), re.IGNORECASE)


def _folded(text: str) -> str:
    """Without accents, and of the same length."""
    return "".join(unicodedata.normalize("NFD", char)[0] if "À" <= char < "ɐ" else char for char in text)
