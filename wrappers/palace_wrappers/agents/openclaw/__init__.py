"""OpenClaw."""

from palace.core.paths import overridden
from palace_wrappers.agents.openclaw import reader
from palace_wrappers.spec import Agent
from palace_wrappers.wiring import Server, Wiring, launch


def _resume(session: str) -> list[str]:
    """OpenClaw reopens a key, whose newest session goes on. Without one, it offers a list."""
    key = reader.session_key(session)
    return ["openclaw", "tui", "--session", key] if key else ["openclaw", "resume"]


def _wiring(command: list[str]) -> Wiring:
    folder = reader.home()
    server = Server(
        (overridden("OPENCLAW_CONFIG_PATH", folder / "openclaw.json"),), ("mcp", "servers"), launch(command)
    )
    # It reads the shared skills only while its own folder is in the usual place.
    return Wiring(programs=("openclaw",), folders=(folder,), servers=(server,), skills=folder / "skills")


AGENT = Agent("openclaw", version=1, entries=reader.entries, stores=reader.stores, resume=_resume, wiring=_wiring)
