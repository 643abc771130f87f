"""Qwen Code."""

from palace_wrappers.agents.qwen import reader
from palace_wrappers.spec import Agent
from palace_wrappers.wiring import Server, Wiring, launch, shared_skills


def _wiring(command: list[str]) -> Wiring:
    folder = reader.home()
    server = Server((folder / "settings.json",), ("mcpServers",), launch(command))
    return Wiring(programs=("qwen",), folders=(folder,), servers=(server,), skills=shared_skills())


AGENT = Agent(
    "qwen",
    version=1,
    entries=reader.entries,
    stores=reader.stores,
    resume=lambda session: ["qwen", "--resume", session],
    wiring=_wiring,
)
