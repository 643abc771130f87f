"""What an agent needs in its settings to search the palace and feed it. `palace setup` does the writing."""

import json
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from palace.core.paths import shipped


@dataclass(frozen=True)
class Server:
    files: tuple[Path, ...]  # the agent reads all of these; the last is made when none exists
    section: str
    launch: dict[str, Any]  # says whose entry it is, and follows the installation when that moves
    options: dict[str, Any]  # written once, and the user's to change afterwards
    subsection: str = ""  # a second place where the agent looks for servers


@dataclass(frozen=True)
class Hooks:
    file: Path
    commands: dict[str, str]  # by event
    timeout: int


@dataclass(frozen=True)
class Plugin:
    file: Path
    text: str


@dataclass(frozen=True)
class Wiring:
    program: str
    folder: Path
    server: Server
    feed: Hooks | Plugin
    skills: Path
    advice: str = ""

    @property
    def found(self) -> bool:
        return self.folder.is_dir() or shutil.which(self.program) is not None


def launch(command: list[str]) -> dict[str, Any]:
    """The usual form of a server's entry."""
    return {"command": command[0], "args": [*command[1:], "mcp"]}


def hook_commands(command: list[str], *save_on: str) -> dict[str, str]:
    start, save = (shlex.join([*command, "hook", event]) for event in ("start", "save"))
    return {"SessionStart": start} | dict.fromkeys(save_on, save)


def plugin(command: list[str], agent: str, folder: Path) -> Plugin:
    text = (shipped("contrib") / agent / "palace.js").read_text(encoding="utf-8")
    return Plugin(folder / "palace.js", text.replace('["palace"]', json.dumps(command), 1))


def shared_skills() -> Path:
    return Path.home() / ".agents/skills"
