"""The terminal agents' recorded stores, against their model-labelled expectations."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from palace.core.errors import SourceError
from palace.core.records import own_id
from palace_wrappers.agents import spec, stores_of
from reading import TRANSCRIPTS, listed, said, sessions, tools
from support import configure, holding, mine_sessions, moved, sql
from terminal_agents import AGENT_OF, EXPECTED, found, lay_out, tokens

CASES = [(name, expected) for name, store in EXPECTED.items() for expected in store["sessions"]]
LOGS = {
    "copilot-cli": "**/afa70ba3*/events.jsonl",
    "qwen-code": "**/8fcba0a9*.jsonl",
    "kimi-code": "**/session_0635841b*/**/wire.jsonl",
    "kimi-cli": "**/wire.jsonl",
    "droid": "**/a9acc85b*.jsonl",
}
# Each one's file, the column with what was said, and the session's table and title.
DATABASES = {
    "goose": (".local/share/goose/sessions/sessions.db", "messages", "content_json", "sessions", "name"),
    "crush": ("src/billing-api/.crush/crush.db", "messages", "parts", "sessions", "title"),
    "openclaw": (
        ".openclaw/agents/main/agent/openclaw-agent.sqlite",
        "transcript_events",
        "event_json",
        "session_nodes",
        "label",
    ),
}
# What the stores keep where that is less than was sent: rounded input, or the last call alone.
KEPT = {
    "2026-12-25 18:19:03": (2660, 0, 52),
    "2026-12-25 18:23:16": (1500, 0, 25),
    "2026-12-25 18:29:02": (4300, 0, 63),
    "32709602-841e-4269-8e7f-da2936bcad12": (2800, 0, 25),
}


@pytest.fixture(autouse=True)
def zone(home, monkeypatch):
    """As where the stores were recorded."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1")
        time.tzset()
        yield
    time.tzset()


def billing(name, warn):
    (session,) = [session for session in found(AGENT_OF[name], [], warn) if "Invoices round" in "".join(said(session))]
    return session


@pytest.mark.parametrize(("name", "expected"), CASES, ids=[f"{name}-{case['id'][-6:]}" for name, case in CASES])
def test_a_recorded_session_reads_as_labelled(name, expected, home):
    read = found(AGENT_OF[name], lay_out(name, home))
    assert len(read) == len(EXPECTED[name]["sessions"])
    (session,) = [session for session in read if own_id(session.id) == expected["id"]]
    assert (session.title, session.cwd.replace(str(home), "/home/dev")) == (expected["title"] or "", expected["cwd"])
    assert not (session.undone or session.damaged or session.internal or session.unknown or session.parent)
    roles = [turn.role for turn in session.turns if turn.text]
    assert (roles.count("user"), roles.count("assistant")) == (
        expected["human_messages"],
        expected["assistant_messages"],
    )

    speech, everything = "\n".join(said(session)), repr(session.turns)
    assert [text for text in expected["must_find"] if text not in speech] == []
    assert [text for text in expected.get("once", []) if speech.count(text) != 1] == []
    assert [
        text for text in [*expected["must_not_find"], "reasoning-marker", "file-marker"] if text in everything
    ] == []
    if "stderr-marker-ibis" in expected.get("optional", ()):
        (check,) = [tool for tool in tools(session) if tool.command == "python3 check_rounding.py"]
        assert check.failed and "stderr-marker-ibis" in check.output
        assert any(path.endswith("rounding.py") for tool in tools(session) for path in tool.paths)

    times = [turn.time for turn in session.turns]
    assert times == sorted(times) and {time.tzinfo for time in times} == {UTC}
    assert datetime(2026, 12, 25, 17, tzinfo=UTC) < times[0] <= session.updated < datetime(2026, 12, 25, 18, tzinfo=UTC)

    sent = [expected["tokens"][kind] for kind in ("input", "cache_read", "output")]
    assert tokens(session) == KEPT.get(expected["id"], tuple(sent))
    assert {call.model for call in session.calls} == set(expected["models"] or [""])
    assert {call.partial for call in session.calls} == {name in ("aider", "crush", "droid")}


def test_all_are_mined_together_and_then_left_alone(home):
    configure()
    for name in EXPECTED:
        lay_out(name, home)
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    agents = set(AGENT_OF.values()) - {"aider"}
    first = mine_sessions(*agents, min_messages=1)
    assert not first.failures and first.counts["new"] == len(CASES) - 3
    assert mine_sessions("aider", path=home / "src", min_messages=1).counts["new"] == 3
    assert set(moved(mine_sessions(*agents, min_messages=1))) == {"unchanged"}
    assert holding("every 20 seconds", agent="aider")
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("name", "variable", "folder", "target"),
    [
        ("copilot-cli", "COPILOT_HOME", ".copilot", "moved"),
        ("goose", "GOOSE_PATH_ROOT", ".local/share/goose", "moved/data"),
        ("goose", "XDG_DATA_HOME", ".local/share", "moved"),
        ("qwen-code", "QWEN_HOME", ".qwen", "moved"),
        ("qwen-code", "QWEN_RUNTIME_DIR", ".qwen", "moved"),
        ("crush", "CRUSH_GLOBAL_DATA", ".local/share/crush", "moved"),
        ("kimi-code", "KIMI_CODE_HOME", ".kimi-code", "moved"),
        ("kimi-cli", "KIMI_SHARE_DIR", ".kimi", "moved"),
        ("droid", "FACTORY_HOME_OVERRIDE", ".factory", "moved/.factory"),
        ("openclaw", "OPENCLAW_STATE_DIR", ".openclaw", "moved"),
        ("openclaw", "OPENCLAW_HOME", ".openclaw", "moved/.openclaw"),
    ],
)
def test_an_override_moves_the_store(name, variable, folder, target, home, monkeypatch):
    lay_out(name, home)
    agent, usual = AGENT_OF[name], found(AGENT_OF[name])
    (home / target).parent.mkdir(exist_ok=True)
    shutil.move(home / folder, home / target)
    assert stores_of(agent) == []
    monkeypatch.setenv(variable, str(home / "moved"))
    assert usual and found(agent) == usual == sessions(agent, home / target)


@pytest.mark.parametrize("agent", sorted(set(AGENT_OF.values())))
def test_a_missing_empty_or_foreign_path_is_an_error(agent, tmp_path):
    with pytest.raises(SourceError, match="No such file"):
        listed(agent, tmp_path / "missing")
    (tmp_path / "empty").mkdir()
    with pytest.raises(SourceError, match="There is nothing from"):
        listed(agent, tmp_path / "empty")
    with pytest.raises(SourceError, match=r"No session was recognised|not a database"):
        sessions(agent, TRANSCRIPTS["claude-code"])


@pytest.mark.parametrize("name", LOGS)
def test_a_rotten_line_and_an_unknown_one_are_accounted_for(name, home):
    lay_out(name, home)
    whole, warnings = billing(name, pytest.fail), []
    log = next(home.glob(LOGS[name]))
    lines = log.read_text().splitlines()
    novel = json.loads(lines[-1]) | {"id": "new", "uuid": "new", "text": "words in a new form"}
    novel |= {"type": "novel"} if "type" in novel else {"message": {"type": "novel", "payload": {}}}
    text = "\ufeff" + "\r\n".join([*lines[:2], "{rot", "", *lines[2:], json.dumps(novel), '{"half'])
    log.write_text(text)
    session = billing(name, warnings.append)
    assert (session.turns, session.calls) == (whole.turns, whole.calls)
    assert session.damaged and session.unknown == {"novel": 1}
    assert warnings == [f"{log}: line 3 was skipped, because it is not valid JSON."]


@pytest.mark.parametrize("name", LOGS)
def test_a_log_read_at_any_moment_gives_the_start_of_the_same_turns(name, home):
    lay_out(name, home)
    whole, log = billing(name, pytest.fail), next(home.glob(LOGS[name]))
    lines = log.read_text().splitlines(keepends=True)
    for length in range(len(lines)):
        log.write_text("".join(lines[:length]))
        (session,) = sessions(AGENT_OF[name], log)
        for early, late in zip(session.turns if session else (), whole.turns, strict=False):
            assert (early.role, early.time, early.text, early.undone) == (late.role, late.time, late.text, False)
        assert not session or {call.id for call in session.calls} <= {call.id for call in whole.calls}


@pytest.mark.parametrize("name", DATABASES)
def test_a_database_is_read_while_its_client_writes(name, home):
    lay_out(name, home)
    file, _, _, table, title = DATABASES[name]
    before = [entry.stamp for entry in listed(name, home / file)]
    with closing(sqlite3.connect(home / file, isolation_level=None)) as client:
        client.execute("PRAGMA journal_mode = WAL")
        assert [entry.stamp for entry in listed(name, home / file)] == before
        client.execute(f"UPDATE {table} SET {title} = 'Renamed' WHERE rowid = 1")
        client.execute("BEGIN IMMEDIATE")
        client.execute(f"UPDATE {table} SET {title} = 'Not committed'")
        assert billing(name, pytest.fail).title == "Renamed"
        after = [entry.stamp for entry in listed(name, home / file)]
    assert after[0] != before[0] and after[1:] == before[1:]


@pytest.mark.parametrize("rot", ["'{rot'", "x'00ff'", "'7'", "printf('%.9000c', '[')"])
@pytest.mark.parametrize("name", DATABASES)
def test_a_rotten_row_costs_only_itself(name, rot, home):
    lay_out(name, home)
    file, table, column, *_ = DATABASES[name]
    whole, warnings = said(billing(name, pytest.fail)), []
    with closing(sqlite3.connect(home / file)) as db, db:
        db.execute("PRAGMA ignore_check_constraints = ON")
        db.execute(f"UPDATE {table} SET {column} = CAST({rot} AS TEXT) WHERE {column} LIKE '%Now I will run%'")
    session = billing(name, warnings.append)
    assert said(session) == [text for text in whole if text != "Now I will run the check."]
    assert session.damaged and len(warnings) == 1


def test_one_broken_database_costs_only_itself(home):
    configure()
    lay_out("crush", home)
    (home / "src/billing-api/.crush/crush.db").write_text("not a database" * 100)
    for path in (None, home / "src"):
        report = mine_sessions("crush", path=path, min_messages=1, dry_run=True)
        assert len(report.failures) == 1 and "billing-api" in report.failures[0]
        assert report.counts["new"] == 1


def test_the_logins_of_openclaw_are_never_selected(home, monkeypatch):
    lay_out("openclaw", home)
    sql(home / DATABASES["openclaw"][0], "INSERT INTO auth_profile_store VALUES ('primary', '{}', 1)")
    selected, connect = set(), sqlite3.connect

    def watched(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_authorizer(lambda action, table, *_: (action == sqlite3.SQLITE_READ and selected.add(table)) or 0)
        return db

    monkeypatch.setattr(sqlite3, "connect", watched)
    assert found("openclaw")
    assert selected == {"sqlite_master", "session_windows", "session_nodes", "transcript_events"}


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("copilot-cli", "copilot --resume=afa70ba3-bef5-4c63-bda0-24a86786a388"),
        ("aider", "aider --restore-chat-history"),
        ("goose", "goose session --resume --session-id 20261225_1"),
        ("qwen-code", "qwen --resume 8fcba0a9-e048-4615-9970-69844d232a20"),
        ("crush", "crush --session 32709602-841e-4269-8e7f-da2936bcad12"),
        ("kimi-code", "kimi -r session_0635841b-3988-4d01-b094-d1adef81805d"),
        ("kimi-cli", "kimi -r b73cabe9-c479-432b-936b-846ccd5c4ae8"),
        ("droid", "droid --resume a9acc85b-017d-4a58-a445-31593543dfa1"),
        ("openclaw", "openclaw tui --session agent:main:main"),
    ],
)
def test_the_command_that_resumes(name, command, home):
    agent = AGENT_OF[name]
    (session,) = [one for one in found(agent, lay_out(name, home)) if said(one)[0].startswith("Invoices")]
    assert spec(agent).resume(own_id(session.id)) == command.split()
