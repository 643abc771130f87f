"""Factory's Droid."""

from palace_wrappers.agents.droid import reader
from palace_wrappers.spec import Agent
from palace_wrappers.wiring import Hooks, Server, Wiring, hook_commands, launch


def _wiring(command: list[str]) -> Wiring:
    folder = reader.home()
    server = Server((folder / "mcp.json",), ("mcpServers",), launch(command), {"type": "stdio"})
    hooks = Hooks(folder / "settings.json", hook_commands(command, "Stop", "PreCompact", "SessionEnd"), 10)
    skills = folder.parent / ".agents/skills"
    return Wiring(programs=("droid",), folders=(folder,), servers=(server,), feed=hooks, skills=skills)


AGENT = Agent(
    "droid",
    version=1,
    entries=reader.entries,
    stores=reader.stores,
    resume=lambda session: ["droid", "--resume", session],
    wiring=_wiring,
)
