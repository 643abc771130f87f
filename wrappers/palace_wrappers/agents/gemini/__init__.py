"""Gemini CLI."""

from pathlib import Path

from palace.core.paths import overridden
from palace.core.paths import xdg as xdg
from palace_wrappers.agents import variables as variables
from palace_wrappers.agents.gemini import reader
from palace_wrappers.spec import Agent
from palace_wrappers.wiring import Hooks, Server, Wiring, hook_commands, launch
from palace_wrappers.wiring import plugin as plugin
from palace_wrappers.wiring import shared_skills as shared_skills


def _wiring(command: list[str]) -> Wiring:
    folder = overridden("GEMINI_CLI_HOME", Path.home()) / ".gemini"
    server = Server((folder / "settings.json",), "mcpServers", launch(command), {})
    hooks = Hooks(folder / "settings.json", hook_commands(command, "AfterAgent", "PreCompress", "SessionEnd"), 10_000)
    return Wiring("gemini", folder, server, hooks, folder.parent / ".agents/skills")


AGENT = Agent(
    "gemini",
    version=1,
    entries=reader.entries,
    stores=reader.stores,
    resume=lambda session: ["gemini", "--resume", session],
    wiring=_wiring,
)
