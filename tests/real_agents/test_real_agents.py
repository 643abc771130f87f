"""The real agents on PATH, against a scripted model. Linux only: `pytest -m agents`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = {"opencode": "opencode", "claude-code": "claude", "codex": "codex", "pi": "pi", "gemini": "gemini"}
OTHERS = {"copilot-cli": "copilot", "continue": "cn"} | {
    name: name for name in ("goose", "qwen", "crush", "kimi", "droid", "openclaw", "cline", "kilo")
}
# Only loopback can be reached, and every process ends with the trial.
NAMESPACES = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("agent", PROGRAMS)
def test_agent_wakes_up_searches_and_is_remembered(agent, home):
    assert passes(PROGRAMS[agent], home, "agent_trial.py", "wiring", agent)


@pytest.mark.parametrize("agent", PROGRAMS)
def test_agent_resumes_a_handoff_and_only_its_own_turns_are_filed(agent, home):
    assert passes(PROGRAMS[agent], home, "agent_trial.py", "handoff", agent)


@pytest.mark.parametrize("agent", OTHERS)
def test_agent_searches_and_its_store_is_understood(agent, home):
    assert passes(OTHERS[agent], home, "search_trial.py", agent)


def test_agent_searches_a_team_server_over_http(home):
    assert passes("claude", home, "agent_trial.py", "team", "claude-code")


def passes(program, home, script, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    for folder in ("project", "elsewhere", "tmp"):
        (home / folder).mkdir()
    environment = {
        **{name: os.environ[name] for name in ("HOME", "PATH", "HF_HOME")},
        "PALACE_HOME": str(home / "Ann's palace"),
        "TMPDIR": str(home / "tmp"),
        "LANG": "C.UTF-8",
    }
    trial = [sys.executable, Path(__file__).with_name(script), *arguments]
    return subprocess.run([*NAMESPACES, *trial], env=environment, timeout=900).returncode == 0
