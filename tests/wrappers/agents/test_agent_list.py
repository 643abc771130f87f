"""What holds for every agent in the list, and for the one that docs/agents.md adds to it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from palace_wrappers import agents
from palace_wrappers.agents import LOCAL_AGENTS, TRACES, spec, stores_of
from support import ROOT, write

MANUAL = (ROOT / "docs/agents.md").read_text()
XDG = {"$XDG_DATA_HOME": ".local/share", "$XDG_CONFIG_HOME": ".config", "$XDG_STATE_HOME": ".local/state"}


def traced_paths(name, home):
    bases = {"~": home} | {variable: home / default for variable, default in XDG.items()}
    parts = (trace.partition("/") for trace in TRACES[name])
    return [bases[base] / rest for base, _, rest in parts if base in bases]


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.parametrize("name", LOCAL_AGENTS)
def test_every_place_where_an_agent_looks_lies_under_its_traces(name, platform, home, monkeypatch):
    """Otherwise a store there would be missed without a word, since the module would not be imported."""
    agent, looked, asked = spec(name), [], set()

    def watch(function):
        return lambda path, *more, **options: looked.append(Path(path)) or function(path, *more, **options)

    class Environment(dict):
        def get(self, variable, default=None):
            asked.add(variable)
            return super().get(variable, default)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(os, "environ", Environment(os.environ))
        patch.setattr(os, "stat", watch(os.stat))
        patch.setattr(os, "scandir", watch(os.scandir))
        patch.setattr(os.path, "isdir", watch(os.path.isdir))
        patch.setattr(os.path, "isfile", watch(os.path.isfile))
        patch.setattr(os.path, "exists", watch(os.path.exists))
        assert agent.stores() == []
    assert looked or agent.project_store
    traces = traced_paths(name, home)
    assert [path for path in looked if not any(map(path.is_relative_to, traces))] == []
    assert {f"${variable}" for variable in asked} <= {trace.partition("/")[0] for trace in TRACES[name]}
    if agent.project_store:
        assert any(Path(agent.project_store).is_relative_to(trace) for trace in TRACES[name] if trace[0] == ".")


@pytest.mark.parametrize("name", TRACES)
def test_an_agent_has_its_name_and_its_rows_in_the_manual(name):
    assert spec(name).name == name
    stores, evidence = (section for section in MANUAL.split("\n## ") if section.startswith(("Where ", "What was seen")))
    assert f"`{name}`" in stores and f"`{name}`" in evidence


def test_only_the_agents_that_are_there_are_imported(home):
    code = """
import sys
from palace_wrappers.agents import LOCAL_AGENTS, stores_of
for name in LOCAL_AGENTS:
    stores_of(name, ["shop"])
print(*{module.split(".")[2] for module in sys.modules if module.startswith("palace_wrappers.agents.")})
"""

    def imported():
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert imported() == set()
    write(home / "shop/.aider.chat.history.md", "")
    (home / ".qwen").mkdir()
    assert imported() == {"aider", "qwen"}
    assert stores_of("aider", ["shop", "gone"]) == [Path("shop/.aider.chat.history.md")]


def test_the_agent_that_the_manual_adds_is_mined_resumed_and_wired(home, tmp_path):
    example = MANUAL.partition("## Adding an agent")[2]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", example, re.DOTALL))
    write(home / ".wren/chats/one.jsonl", blocks["json"])
    write(tmp_path / "added/wren.py", blocks["python"])
    line = re.search(r"Add `(.+?)` to `TRACES`", example)[1]
    listing = Path(agents.__file__).read_text().replace('    "claude-ai": (),', f'    {line},\n    "claude-ai": (),')
    code = f"""
from palace_wrappers import agents
exec({listing!r}, vars(agents))
agents.__path__.append({str(tmp_path / "added")!r})
import support
from palace.install.setup import set_up
support.configure()
support.mine_sessions(min_messages=2)
set_up(["wren"])
(hit,) = support.holding("SKIP LOCKED")
print(hit.agent, hit.project, *agents.spec("wren").resume("7f3a"))
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])}
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    assert printed == "wren shop wren --resume 7f3a\n"
    assert json.loads((home / ".wren/mcp.json").read_text())["mcpServers"]["palace"]["args"] == ["mcp"]
