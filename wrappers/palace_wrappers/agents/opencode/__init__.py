"""opencode."""

from palace.core.paths import overridden, xdg
from palace_wrappers.agents import variables as variables
from palace_wrappers.agents.opencode import reader
from palace_wrappers.spec import Agent
from palace_wrappers.wiring import Hooks as Hooks
from palace_wrappers.wiring import Server, Wiring, plugin, shared_skills
from palace_wrappers.wiring import hook_commands as hook_commands
from palace_wrappers.wiring import launch as launch


def _wiring(command: list[str]) -> Wiring:
    folder = overridden("OPENCODE_CONFIG_DIR", xdg("XDG_CONFIG_HOME", ".config") / "opencode")
    server = Server(
        (folder / "opencode.jsonc", folder / "opencode.json"),
        "mcp",
        {"command": [*command, "mcp"]},
        {"type": "local", "timeout": 60_000},
        subsection="servers",  # opencode 2's own form; it reads the older one too
    )
    return Wiring("opencode", folder, server, plugin(command, "opencode", folder / "plugins"), shared_skills())


AGENT = Agent(
    "opencode",
    version=1,
    entries=reader.entries,
    stores=reader.stores,
    resume=lambda session: ["opencode", "--session", session],
    wiring=_wiring,
)
