"""What a run files, sets aside and says of the sessions that it meets."""

from dataclasses import replace
from pathlib import Path

import pytest

from palace import Palace
from palace.core import paths
from palace_wrappers.agents import codex
from palace_wrappers.agents.codex import frames
from reading import claude_row, codex_row, write
from support import MARCH, configure, contents, holding, mine_sessions, moved, run


@pytest.fixture(autouse=True)
def _exact():
    configure()


@pytest.mark.parametrize("purpose", [{"source": {"subagent": "review"}}, {"thread_source": "guardian_review"}])
def test_a_reviewer_that_an_earlier_reader_filed_leaves_search_and_its_ids_still_open(purpose, monkeypatch):
    rows = [
        codex_row("session_meta", id="reviewer", parent_thread_id="main", **purpose),
        codex_row("event_msg", type="user_message", message="Assess this action."),
    ]
    path = write(Path.home() / ".codex/sessions/rollout.jsonl", rows)
    with monkeypatch.context() as earlier:
        earlier.setattr(frames, "for_its_own_ends", lambda meta: False)
        earlier.setattr(codex, "AGENT", replace(codex.AGENT, version=0))
        mine_sessions(min_messages=1)
    (cited,) = holding("Assess this")
    assert moved(mine_sessions(min_messages=1)) == {"changed": 1}
    assert not holding("Assess this")
    with Palace() as palace:
        assert not palace.sessions()
        assert [turn.text for turn in palace.show(cited.id).turns] == ["Assess this action."]
    before = contents()
    write(path, rows)
    assert (moved(mine_sessions(min_messages=1)), contents()) == ({"skipped": 1}, before)


@pytest.mark.parametrize("options", [{}, {"session": "s1"}, {"since": MARCH.timestamp()}])
def test_a_sub_agent_inside_its_parents_file_is_filed_whatever_an_earlier_run_asked_for(options):
    rows = [
        claude_row("a", None, "user", "Prices?"),
        claude_row("p", None, "user", "Survey the taxes.", isSidechain=True),
        claude_row("b", "a", "assistant", "Cents."),
        claude_row("c", "b", "user", "Rounding?", timestamp="2026-03-09T10:00:00Z"),
    ]
    write(Path.home() / ".claude/projects/shop/s1.jsonl", rows)
    mine_sessions(**options)
    mine_sessions()
    assert [hit.source for hit in holding("Survey the taxes")] == ["s1:agent-p"]
    assert set(moved(mine_sessions())) == {"unchanged"}


@pytest.mark.parametrize("command", [["palace-session"], ["palace", "update"]])
def test_an_excluded_folder_that_matches_nothing_is_named(command):
    configure(exclude_folders=["~/cleints"])
    assert run(*command, "--dry-run").stderr.count("'~/cleints' in `exclude_folders` matches nothing") == 1


def chat(name, **more):
    rows = [claude_row("a", None, "user", "Prices?", sessionId=name, **more)]
    return write(Path.home() / f".claude/projects/shop/{name}.jsonl", rows)


def test_a_dry_run_and_the_doctor_name_an_unknown_kind_before_and_after_the_mine():
    with chat("s1").open("a") as file:
        file.write('{"type": "hologram", "text": "Round half to even."}\n')
    assert "hologram (1)" in run("palace-session", "--dry-run").stderr
    mine_sessions(min_messages=1)
    assert "hologram (1)" in run("palace-session", "--dry-run").stderr
    assert "hologram (1)" in run("palace", "doctor", code=None).stdout


def test_a_worktree_that_was_removed_before_the_first_run_keeps_its_project(tmp_path):
    write(tmp_path / "shop/.git/HEAD", ["ref: refs/heads/main"])
    for number, gone in enumerate(["shop/.claude/worktrees/a", "shop.worktrees/feat/b", "worktrees/shop/c"]):
        chat(f"s{number}", cwd=str(tmp_path / gone))
    mine_sessions(min_messages=1)
    with Palace() as palace:
        assert [session.project for session in palace.sessions()] == ["shop"] * 3


def test_a_staged_files_suffix_may_be_in_capitals(tmp_path):
    chat("s1")
    mine_sessions(min_messages=1)
    (staged,) = paths.stage_dir().glob("*/*.json")
    write(tmp_path / "staged/S1.JSON", [staged.read_text()])
    run("palace", "--palace", tmp_path / "other", "mine", tmp_path / "staged")
    assert holding("Prices?", tmp_path / "other")
