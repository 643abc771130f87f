"""Results as plain text, for the CLI and the MCP server."""

import re

from palace.core.dates import local
from palace.core.errors import UsageError
from palace.core.results import FactInfo, Hit, Result, Shown, Written
from palace.core.text import one_line

NOTHING_GOOD = "Nothing matches well. These are only the closest."


def origin(result: Result, here: str) -> str:
    """Where and when. The machine is named when it is not this one."""
    place = result.project or result.wing
    machine = f"on {result.machine}" if result.machine != here else ""
    kind = "sub-agent" if result.parent else result.kind if result.kind != "session" else ""
    return " · ".join(filter(None, [place, result.agent, kind, local(result.time), machine]))


def span(result: Hit | Shown) -> str:
    first, last = result.span
    unit = "turn" if result.kind == "session" else "line"
    return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"


def parse_range(text: str) -> tuple[int, int | None]:
    if not (found := re.fullmatch(r"(?=.)(\d{0,9})([:-]?)(\d{0,9})", text.strip())):
        raise UsageError(f"{text!r} is not a range of turns. Write 3:8, 3:, :8 or 3.")
    first = max(1, int(found[1] or 1))
    return first, int(found[3]) if found[3] else None if found[2] else first


def citation(hit: Hit, here: str) -> str:
    within = [span(hit)] * (hit.kind in ("session", "doc")) + ["tool work"] * hit.tool + ["undone"] * hit.undone
    return " · ".join([origin(hit, here), *within])


def shown(found: Shown, here: str, *, markdown: bool = False) -> str:
    facts = [origin(found, here), f"{span(found)} of {found.length}", f"source {found.source_id}"]
    header = [f"{'# ' * markdown}{found.title}", " · ".join(facts)]
    header += [found.source] * (found.kind in ("session", "doc"))
    header += [f"Started by the session {found.parent}"] * bool(found.parent)
    header += [f"Sub-agents: {', '.join(found.children)}"] * bool(found.children)
    header += [f"Replaced by {found.replaced_by}"] * bool(found.replaced_by)
    blocks = [("\n\n" if markdown else "\n").join(header), found.text]
    for turn in found.turns:
        work = [tool.text for tool in turn.tools if tool.text]
        if turn.text or work:
            label = (
                f"{turn.role.capitalize()} · turn {turn.turn} · {local(turn.time)}"
                + " · copied by a fork" * turn.copied
                + " · undone" * turn.undone
            )
            body = [turn.text, *map(_fenced if markdown else _indented, work)]
            blocks.append(
                ("\n\n" if markdown else "\n").join(filter(None, [f"## {label}" if markdown else f"── {label}", *body]))
            )
    return "\n\n".join(filter(None, blocks))


def written(entry: Written, here: str) -> str:
    return f"[{entry.id}] {origin(entry, here)}{' · pinned' if entry.pinned else ''}\n{entry.text}"


def fact(info: FactInfo) -> str:
    evidence = f" · from {info.source}" if info.source else ""
    line = f"[{info.id}] {one_line(info.text, 2000)}{f' · {info.project}' * bool(info.project)}{evidence}"
    return "\n".join([line, *(f"It replaces: {one_line(old, 2000)}" for old in info.replaced)])


def _fenced(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text + " ``"))) + 1)
    return f"{fence}\n{text}\n{fence}"


def _indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.split("\n"))
