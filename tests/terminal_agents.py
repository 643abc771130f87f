"""The stores that the terminal agents' real clients wrote, laid out in a scratch home."""

import json
import shutil
from pathlib import Path

from palace_wrappers.agents import stores_of
from reading import refuse, sessions

FIXTURES = Path(__file__).parent / "fixtures/terminal-agents"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())["stores"]
AGENT_OF = {name: name for name in EXPECTED} | {"qwen-code": "qwen", "kimi-code": "kimi", "kimi-cli": "kimi"}


def lay_out(name, home):
    """Copy a recorded home into this one, and return the projects in it."""
    shutil.copytree(FIXTURES / name, home, dirs_exist_ok=True)
    for listing in home.glob(".local/share/crush/projects.json"):
        listing.write_text(listing.read_text().replace("/home/dev", str(home)))
    return [str(project) for project in home.glob("src/*")]


def found(agent, projects=(), warn=refuse):
    """Every session that a run with no flags would read."""
    return [session for store in stores_of(agent, projects) for session in sessions(agent, store, warn) if session]


def speech(session):
    return [(turn.role, turn.text) for turn in session.turns if turn.text and not turn.undone]


def undone(session):
    return [turn.text for turn in session.turns if turn.text and turn.undone]


def tokens(session):
    """The input, with what came from the cache; that part; and the output."""
    calls = session.calls
    read = sum(call.cache_read for call in calls)
    return sum(call.input + call.cache_write for call in calls) + read, read, sum(call.output for call in calls)
