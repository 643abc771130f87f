"""Codex."""

from pathlib import Path

from palace.core.paths import overridden
from palace_wrappers.agents import variables
from palace_wrappers.agents.codex import reader, writer
from palace_wrappers.spec import Agent
from palace_wrappers.wiring import Hooks, Server, Wiring, hook_commands, launch, shared_skills


def _home() -> Path:
    return overridden("CODEX_HOME", Path.home() / ".codex")


def _wiring(command: list[str]) -> Wiring:
    folder = _home()
    # Codex starts a server with an almost empty environment, plus the variables that its entry names.
    forwarded = [
        *("PALACE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
        *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT"),
        *variables(),
    ]
    options = {"startup_timeout_sec": 30, "env_vars": forwarded}
    server = Server((folder / "config.toml",), ("mcp_servers",), launch(command), options)
    commands = hook_commands(command, "Stop", "PreCompact", "SessionEnd")
    hooks = Hooks(folder / "hooks.json", commands, timeout=3)  # the most that Codex allows at exit
    advice = "Codex skips new hooks until you trust them: open /hooks there."
    return Wiring(
        programs=("codex",), folders=(folder,), servers=(server,), feed=hooks, skills=shared_skills(), advice=advice
    )


AGENT = Agent(
    "codex",
    version=2,
    entries=reader.entries,
    stores=reader.stores,
    resume=lambda session: ["codex", "resume", session],
    wiring=_wiring,
    write=lambda handover: writer.write(_home(), handover),
)
