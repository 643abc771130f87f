"""The stores that the real clients wrote, against their model-labelled expectations."""

import json
import os
import shutil
from datetime import UTC

import pytest

from palace.core.errors import SourceError
from palace_wrappers.agents import spec
from reading import FIXTURES, TRANSCRIPTS, listed, only, said, sessions, tools, undone

EXPECTED = json.loads((FIXTURES / "expected.json").read_text())["stores"]
STORES = {name: store for name, store in EXPECTED.items() if store["client"] != "opencode"}
CASES = [(name, expected) for name, store in STORES.items() for expected in store["sessions"]]
HOMES = {"claude-code": ".claude", "codex": ".codex", "pi": ".pi/agent", "gemini": ".gemini"}


@pytest.mark.parametrize(("name", "expected"), CASES, ids=[f"{name}-{case['id'][-6:]}" for name, case in CASES])
def test_a_recorded_session_reads_as_labelled(name, expected):
    agent = STORES[name]["client"]
    (session,) = [found for found in sessions(agent, FIXTURES / name) if found.id == expected["id"]]
    assert (session.title, session.cwd) == (expected["title"] or "", expected["cwd"])
    assert (session.parent, session.undone) == (expected.get("parent_id", ""), "undone" in expected)

    def count(role, turns):
        return sum(turn.role == role and bool(turn.text or role == "user") and not turn.undone for turn in turns)

    assert count("user", session.turns) == expected["human_messages"] + expected.get("delegated_prompts", 0)
    assert count("assistant", session.turns) == expected["assistant_messages"]
    copied = [turn for turn in session.turns if turn.copied]
    inherited = {"human": count("user", copied), "assistant": count("assistant", copied)}
    assert inherited == expected.get("inherited", {"human": 0, "assistant": 0})

    speech, everything = "\n".join(said(session)), repr(session)
    assert [text for text in expected["must_find"] if text not in speech] == []
    assert [text for text in expected.get("once", []) if everything.count(text) != 1] == []
    left = "\n".join(undone(session))
    assert [text for text in expected.get("undone", []) if text in speech or text not in left] == []
    assert (session.forked_from, session.unknown) == (expected.get("fork_of", ""), {})
    assert not (session.damaged or session.internal)
    unwanted = [*expected["must_not_find"], "reasoning-marker"]
    assert [text for text in unwanted if text in everything] == []
    summaries = "".join(turn.text for turn in session.turns if turn.role == "summary")
    assert all(text in summaries for text in expected.get("optional", []) if "summary-marker" in text)

    times = [turn.time for turn in session.turns]
    assert times == sorted(times)
    assert times[0] < times[-1] <= session.updated
    assert {time.tzinfo for time in times} == {UTC}
    assert all(only(agent, FIXTURES / name / file) == session for file in expected["files"])


@pytest.mark.parametrize("name", STORES)
def test_a_store_is_found_in_its_default_place(name, home):
    agent = STORES[name]["client"]
    assert spec(agent).stores() == []
    shutil.copytree(FIXTURES / name, home / HOMES[agent])
    (home / HOMES[agent] / "history.jsonl").write_text('{"text": "a prompt"}\n')
    (store,) = spec(agent).stores()
    assert sessions(agent, store) == sessions(agent, home / HOMES[agent]) == sessions(agent, FIXTURES / name)
    assert len(listed(agent, store)) == len(STORES[name]["sessions"])


@pytest.mark.parametrize(
    ("agent", "variable", "folder"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", "projects"),
        ("codex", "CODEX_HOME", "archived_sessions"),
        ("pi", "PI_CODING_AGENT_DIR", "sessions"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ""),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/tmp"),
    ],
)
def test_an_override_moves_the_store_which_may_be_empty(agent, variable, folder, home, monkeypatch):
    (home / "moved" / folder).mkdir(parents=True)
    monkeypatch.setenv(variable, "~/moved")
    (store,) = spec(agent).stores()
    assert store.is_relative_to(home / "moved")
    assert listed(agent, store) == []


def test_the_session_folder_in_the_settings_of_pi_is_read(home):
    for folder in ("chats", ".pi/agent/sessions"):
        (home / folder).mkdir(parents=True)
    (home / ".pi/agent/settings.json").write_text('{"sessionDir": "~/chats"}')
    assert spec("pi").stores() == [home / "chats", home / ".pi/agent/sessions"]


@pytest.mark.parametrize("agent", [*HOMES, "claude-ai", "chatgpt"])
def test_a_missing_or_empty_path_is_an_error(agent, tmp_path):
    with pytest.raises(SourceError, match="No such file"):
        listed(agent, tmp_path / "missing")
    os.mkfifo(tmp_path / "session-pipe.jsonl")
    with pytest.raises(SourceError, match="There is nothing from"):
        listed(agent, tmp_path)


@pytest.mark.parametrize(("agent", "other"), [(a, b) for a in HOMES for b in HOMES if a != b])
def test_the_transcript_of_another_agent_is_an_error(agent, other):
    with pytest.raises(SourceError, match="No session was recognised"):
        sessions(agent, TRANSCRIPTS[other])


@pytest.mark.parametrize("agent", HOMES)
def test_a_renamed_copy_is_the_same_session(agent, tmp_path):
    shutil.copy(TRANSCRIPTS[agent], tmp_path / "session-copy.jsonl")
    copy, original = only(agent, tmp_path), only(agent, TRANSCRIPTS[agent])
    assert (copy.id, copy.updated, copy.turns) == (original.id, original.updated, original.turns)


@pytest.mark.parametrize("agent", HOMES)
def test_listing_opens_no_transcript_and_notices_a_replaced_one(agent, tmp_path, monkeypatch):
    store = shutil.copytree(FIXTURES / agent, tmp_path / "store")
    opened, real_open = [], type(store).open
    with monkeypatch.context() as patch:
        patch.setattr(type(store), "open", lambda path, *args: opened.append(path.name) or real_open(path, *args))
        before = {(entry.place, entry.stamp) for entry in listed(agent, store)}
    assert set(opened) <= {"session_index.jsonl"}
    assert {(entry.place, entry.stamp) for entry in listed(agent, store)} == before
    changed = store / TRANSCRIPTS[agent].relative_to(FIXTURES / agent)
    shutil.copy2(changed, tmp_path / "twin").replace(changed)
    moved = [entry.place for entry in listed(agent, store) if (entry.place, entry.stamp) not in before]
    assert moved == [str(changed)]


@pytest.mark.parametrize(
    ("agent", "pattern", "command", "error"),
    [
        ("claude-code", "161d*.jsonl", "", "File does not exist"),
        ("codex", "*f9b4*.jsonl", "ls migrations", "ls: cannot access 'migrations'"),
        ("pi", "*861c*.jsonl", "cat src/health.go", "cat: src/health.go: No such file"),
        ("gemini", "*89e07864.jsonl", "cat src/cache.go", "cat: src/cache.go: No such file"),
    ],
)
def test_a_failed_tool_keeps_its_error(agent, pattern, command, error):
    session = only(agent, next((FIXTURES / agent).rglob(pattern)))
    (failed,) = [tool for tool in tools(session) if tool.failed]
    assert failed.command == command
    assert failed.output.startswith(error)
    assert "func Allow" not in repr(session)


def test_resume_commands():
    assert {agent: spec(agent).resume("a/b") for agent in [*HOMES, "claude-ai", "chatgpt"]} == {
        "claude-code": ["claude", "--resume", "a/b"],
        "codex": ["codex", "resume", "a/b"],
        "pi": ["pi", "--session", "a/b"],
        "gemini": ["gemini", "--resume", "a/b"],
        "claude-ai": "https://claude.ai/chat/a%2Fb",
        "chatgpt": "https://chatgpt.com/c/a%2Fb",
    }
