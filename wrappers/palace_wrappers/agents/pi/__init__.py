"""pi."""

from pathlib import Path

from palace.core.paths import overridden
from palace_wrappers.agents.pi import reader
from palace_wrappers.spec import Agent
from palace_wrappers.wiring import Server, Wiring, launch, plugin, shared_skills


def _wiring(command: list[str]) -> Wiring:
    folder = overridden("PI_CODING_AGENT_DIR", Path.home() / ".pi/agent")
    # By default pi does not declare a server's tools to the model.
    server = Server((folder / "mcp.json",), ("mcpServers",), launch(command), {"exposure": "direct"})
    feed = plugin(command, "pi", folder / "extensions")
    return Wiring(programs=("pi",), folders=(folder,), servers=(server,), feed=feed, skills=shared_skills())


AGENT = Agent(
    "pi",
    version=1,
    entries=reader.entries,
    stores=reader.stores,
    resume=lambda session: ["pi", "--session", session],
    wiring=_wiring,
)
