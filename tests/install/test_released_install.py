"""What release 0.1.0 installed keeps running after an upgrade, and a new `palace setup` brings it up to date.

The fixture has the files as that release wrote them, for a palace in /opt/palace and a home in /home/dev. It is a
record, so it is never made again.
"""

import asyncio
import json
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest

from mcp import Client, StdioServerParameters
from palace.core.files import locked
from palace.core.paths import palace_home
from palace.install import schedule
from palace.install.setup import set_up, wiring
from palace.workspace.runs import recent_runs
from plugin_driver import drive_plugin
from support import FIXTURES, configure, put_session, run, run_json, write

INSTALLED = json.loads((FIXTURES / "installed-0.1.0.json").read_text())
AGENTS = ["opencode", "claude-code", "codex", "pi", "gemini"]
HOOK_FILES = (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json")
PINNED = "Invoices round half to even."


@pytest.fixture
def installed(home):
    """The release's files, with its scripts in ~/bin running today's code."""
    for name, text in INSTALLED.items():
        here = text.replace("/opt/palace/bin/python", sys.executable).replace("/opt/palace", str(home))
        write(home / name, here.replace("/home/dev", str(home))).chmod(0o700)
    configure()
    put_session("cart", "Is the cart slow?", "Yes, because of the coupon query.", "Thanks.")


def filed():
    return [session["source"] for session in run_json("palace", "sessions")["sessions"]]


def wait_for_the_hook():
    deadline = time.monotonic() + 120
    while not [ran for ran in recent_runs(palace_home()) if ran.command == "hook"]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    with locked(palace_home() / "runs/hook-waiting.lock"), locked(palace_home() / "runs/hook-mining.lock"):
        assert [ran.error for ran in recent_runs(palace_home()) if ran.command == "hook"] == [""]


def test_its_scripts(installed, home):
    write(home / "shop/README.md", "# Shop\n\nCoupons are checked last.\n")
    for command in (["bin/palace-session"], ["bin/palace-docs", "shop"]):
        subprocess.run(command, check=True)
    found = subprocess.check_output(["bin/palace", "search", "coupon", "--json"])
    assert {hit["kind"] for hit in json.loads(found)["hits"]} == {"session", "doc"}


def test_its_hooks(installed, home):
    run("palace", "note", PINNED, "--pin")
    events = (groups for name in HOOK_FILES for groups in json.loads(Path(name).read_text())["hooks"].values())
    save, start = sorted({groups[0]["hooks"][0]["command"] for groups in events})
    event = json.dumps({"cwd": str(home)})
    answer = json.loads(subprocess.check_output(start, shell=True, input=event, text=True))
    assert PINNED in answer["hookSpecificOutput"]["additionalContext"]
    assert subprocess.check_output(save, shell=True, input=event, text=True) == ""
    wait_for_the_hook()
    assert filed() == ["cart"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize(
    "agent, path", [("opencode", ".config/opencode/plugins/palace.js"), ("pi", ".pi/agent/extensions/palace.js")]
)
def test_its_plugins(agent, path, installed):
    run("palace", "note", PINNED, "--pin")
    assert PINNED in drive_plugin(agent, path)
    wait_for_the_hook()
    assert filed() == ["cart"]


def test_its_mcp_entries(installed):
    entries = [json.loads(Path(name).read_text())["mcpServers"] for name in (".claude.json", ".pi/agent/mcp.json")]
    entries.append(tomllib.loads(Path(".codex/config.toml").read_text())["mcp_servers"])
    commands = {(entry["palace"]["command"], *entry["palace"]["args"]) for entry in entries}
    commands.add(tuple(json.loads(Path(".config/opencode/opencode.json").read_text())["mcp"]["palace"]["command"]))
    [(program, *arguments)] = commands

    async def tools():
        async with Client(StdioServerParameters(command=program, args=arguments)) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    assert "palace_search" in asyncio.run(tools())


def test_its_timers(installed, monkeypatch, tmp_path):
    service = Path(".config/systemd/user/palace.service").read_text()
    plist = plistlib.loads(Path("Library/LaunchAgents/local.palace.update.plist").read_bytes())
    jobs = {
        "systemd": shlex.split(re.search(r"^ExecStart=(.*)", service, re.MULTILINE)[1].replace("$$", "$")),
        "launchd": plist["ProgramArguments"],
        "cron": ["/bin/sh", "-c", Path("crontab").read_text().strip().split(" ", 5)[5]],
    }
    for name, job in jobs.items():
        put_session(name, f"Does {name} run?", "It does.", "Good.")
        subprocess.run(job, check=True)
        assert name in filed()

    write(tmp_path / "fakes/crontab", f'#!/bin/sh\n{shutil.which("cat")} "$HOME/crontab"\n').chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path / "fakes"))  # so that no real scheduler is asked
    assert {(timer.scheduler, timer.every) for timer in schedule.installed()} == {(name, "weekly") for name in jobs}


@pytest.mark.parametrize("set_up_again", [True, False])
def test_a_new_setup_renews_all_of_it_and_removes_all_of_it(set_up_again, home, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    for name, text in INSTALLED.items():
        if name.startswith(".") and "systemd" not in name:
            write(home / name, text.replace("/home/dev", str(home)))
    assert {row.agent: row.state for row in wiring()} == dict.fromkeys(AGENTS, "outdated")
    if set_up_again:
        assert not any(outcome.error or outcome.kept for outcome in set_up())
        assert {row.state for row in wiring()} == {"wired"}
        hooks = json.loads(Path(".gemini/settings.json").read_text())["hooks"]
        assert list(hooks) == ["SessionStart", "AfterAgent", "SessionEnd"]
    set_up(remove=True)
    assert [path.name for path in home.iterdir()] == [".local"]
