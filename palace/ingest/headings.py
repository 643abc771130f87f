"""The sections of a doc, in Markdown, reST, AsciiDoc or Org."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from palace.ingest.cutting import fences, inside

_MARKED = {
    ".org": r"^(?P<level>\*{1,6}) +(?P<title>\S.*)$",
    ".adoc": r"^(?P<level>={1,6}) +(?P<title>\S.*)$",
    ".asciidoc": r"^(?P<level>={1,6}) +(?P<title>\S.*)$",
}
_HASHES = r"^(?P<level>#{1,6})[ \t]+(?P<title>\S.*)$"
_UNDERLINED = r"^(?:([=\-~^*#])\1{2,}\n)?(?P<text>[ ]?[^\s=\-~].{0,200})\n(?P<rule>[=\-~^*#])(?P=rule){2,}[ \t]*$"
_PROSE = {"", ".md", ".markdown", ".mdx", ".rst", ".txt", ".text"}
_SCRIPTS = ("dockerfile", "containerfile", "makefile", "gnumakefile", "justfile", "procfile", "crontab")
_FRONT_MATTER = re.compile(r"---\n.{0,5000}?\n---\n", re.DOTALL)


def sections(name: str, text: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each section's start and end, with the headings above it. A bare heading joins what follows."""
    trail: list[tuple[int, str]] = []
    start = body = 0
    for found, level, title in _headings(name, text):
        if text[body : found.start()].strip():
            yield start, found.start(), [heading for _, heading in trail]
            start = found.start()
        trail = [*(above for above in trail if above[0] < level), (level, title)]
        body = found.end()
    yield start, len(text), [heading for _, heading in trail]


def _headings(name: str, text: str) -> Iterator[tuple[re.Match[str], int, str]]:
    path = PurePath(name.lower())
    # In a Makefile or YAML, # starts a comment.
    if path.suffix not in _MARKED and (path.suffix not in _PROSE or path.name in _SCRIPTS):
        return
    code = [] if path.suffix == ".rst" else fences(text)
    front_matter = _FRONT_MATTER.match(text)
    pattern = re.compile(_MARKED.get(path.suffix) or f"{_UNDERLINED}|{_HASHES}", re.MULTILINE)
    rules = [] if path.suffix == ".rst" else ["=", "-"]  # reST ranks its underlines as it meets them
    for found in pattern.finditer(text, front_matter.end() if front_matter else 0):
        if inside(code, found.start()) or inside(code, found.end() - 1):
            continue
        if found["level"]:
            yield found, len(found["level"]), found["title"].rstrip(" ")
        else:
            rules += [found["rule"]] * (found["rule"] not in rules)
            yield found, rules.index(found["rule"]) + 1, found["text"].strip().lstrip("# ")
