"""Factory's Droid."""

from palace_wrappers.agents.droid import reader
from palace_wrappers.spec import Agent
from palace_wrappers.wiring import Server, Wiring, launch


def _wiring(command: list[str]) -> Wiring:
    folder = reader.home()
    server = Server((folder / "mcp.json",), ("mcpServers",), launch(command), {"type": "stdio"})
    return Wiring(programs=("droid",), folders=(folder,), servers=(server,), skills=folder.parent / ".agents/skills")


AGENT = Agent(
    "droid",
    version=1,
    entries=reader.entries,
    stores=reader.stores,
    resume=lambda session: ["droid", "--resume", session],
    wiring=_wiring,
)
