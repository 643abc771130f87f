"""The agents that can be wired, with what each needs for this installation."""

import os
from pathlib import Path

from palace.core.paths import executable, palace_home
from palace_wrappers.agents import LOCAL_AGENTS, spec
from palace_wrappers.wiring import Wiring


def all_wirings() -> dict[str, Wiring]:
    command = _command()
    return {name: wire(command) for name in LOCAL_AGENTS if (wire := spec(name).wiring)}


def _command() -> list[str]:
    """An agent started from a desktop has neither the shell's PATH nor its choice of palace."""
    home = palace_home()
    chosen = os.environ.get("PALACE_HOME") or home != Path.home() / ".local/share/palace"
    return [str(executable()), *(["--palace", str(home)] if chosen else [])]
