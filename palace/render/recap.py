"""A recap as plain text."""

from collections.abc import Sequence

from palace.core.dates import local
from palace.core.results import SessionRecap
from palace.core.text import counted, one_line, printable
from palace.render.wrapping import wrapped

MOST_FILES = 8
INDENT = 11  # of what follows a label


def recap_text(sessions: Sequence[SessionRecap], here: str, width: int | None = None) -> str:
    """By project, the latest first, and each project's sessions in the order in which they ended."""
    by_project: dict[str, list[SessionRecap]] = {}
    for session in sessions:
        by_project.setdefault(session.project or "no project", []).insert(0, session)
    blocks = []
    for project, own in by_project.items():
        blocks.append(f"{project} · {counted(len(own), 'session')}")
        blocks += [_session(session, here, width) for session in own]
    return "\n\n".join(blocks)


def _session(session: SessionRecap, here: str, width: int | None) -> str:
    more = len(session.files) - MOST_FILES
    parts = {
        "Asked": session.asked,
        "Ended": session.ending,
        "Open": "" if session.left_open in session.ending else session.left_open,
        "Files": ", ".join(session.files[:MOST_FILES]) + (f" and {more} more" if more > 0 else ""),
    }
    who = [session.member, session.agent, f"on {session.machine}" if session.machine != here else ""]
    title = "" if session.asked.startswith(session.title.rstrip("…")) else one_line(session.title, 70)
    lines = [f"  [{session.id}] {' · '.join(filter(None, [local(session.time), *who, title]))}"]
    lines += [f"    {label}:".ljust(INDENT) + text for label, text in parts.items() if text]
    rows = (row for line in lines for row in wrapped([(printable(line), "")], width, INDENT))
    return "\n".join("".join(text for text, _ in row) for row in rows)
