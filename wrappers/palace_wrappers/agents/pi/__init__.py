"""pi."""

from pathlib import Path

from palace.core.paths import overridden
from palace.core.paths import xdg as xdg
from palace_wrappers.agents import variables as variables
from palace_wrappers.agents.pi import reader
from palace_wrappers.spec import Agent
from palace_wrappers.wiring import Hooks as Hooks
from palace_wrappers.wiring import Server, Wiring, launch, plugin, shared_skills
from palace_wrappers.wiring import hook_commands as hook_commands


def _wiring(command: list[str]) -> Wiring:
    folder = overridden("PI_CODING_AGENT_DIR", Path.home() / ".pi/agent")
    # By default pi does not declare a server's tools to the model.
    server = Server((folder / "mcp.json",), "mcpServers", launch(command), {"exposure": "direct"})
    return Wiring("pi", folder, server, plugin(command, "pi", folder / "extensions"), shared_skills())


AGENT = Agent(
    "pi",
    version=1,
    entries=reader.entries,
    stores=reader.stores,
    resume=lambda session: ["pi", "--session", session],
    wiring=_wiring,
)
