"""Notes, the diary, facts and the wake-up."""

import subprocess
from datetime import date, timedelta

import pytest

from palace import Palace, PalaceError
from palace import embedding as model
from palace.core import limits
from palace.core.config import DEFAULT_MODEL
from support import BIN, MARCH, configure, files_with, mine_sessions, put_session, run, run_json, write


@pytest.fixture
def palace(tmp_path, monkeypatch):
    configure()
    monkeypatch.chdir(write(tmp_path / "shop/.git/HEAD", "").parent.parent)
    with Palace() as opened:
        yield opened


def test_a_note_is_kept_once_in_the_current_project_and_found_by_meaning(palace):
    text = "We bill in cents,\n  since floats drift."
    kept = run_json("palace", "note", text)
    assert (kept["wing"], kept["room"], kept["project"]) == ("wing_shop", "notes", "shop")
    assert run_json("palace", "note", "-", "--pin", stdin=f"\ufeff{text}\r\n") == kept | {"pinned": True}
    assert palace.note(text).pinned
    [hit] = palace.search("how is money represented")
    assert (hit.id, hit.kind, hit.text) == (kept["id"], "note", text)


def test_a_replaced_note_leaves_search_and_stays_in_show(palace):
    old = palace.note("The retry budget is ten percent.", pin=True, wing="ops", room="limits")
    new = palace.note("The retry budget is a fifth.", replaces=old.id)
    assert (new.pinned, new.wing, new.room) == (True, "wing_ops", "limits")
    assert [hit.id for hit in palace.search("ten percent")] == [new.id]
    assert "ten percent" not in palace.wake_up().text
    printed = run("palace", "show", old.id).stdout
    assert "ten percent" in printed and f"Replaced by {new.id}" in printed


def test_bad_writes_are_refused_and_leave_nothing(palace):
    entry = palace.write_diary("A day.")
    for attempt in (
        lambda: palace.note(" "),
        lambda: palace.note("x" * (limits.WRITTEN_CHARS + 1)),
        lambda: palace.note("text", replaces="nothing"),
        lambda: palace.note("text", replaces=entry.id),
        lambda: palace.write_diary("text", agent="a\nb"),
        lambda: palace.add_fact("a", "b", "c", source="nothing"),
        lambda: palace.add_fact("a", "b", "c", valid_from="2026-02-01", valid_to="2026-01-01"),
    ):
        with pytest.raises(PalaceError):
            attempt()
    assert palace.status()["sources"] == 1


def test_written_memory_is_redacted(palace):
    palace.note("export API_KEY=q8Zr2LmX0noteKey")
    palace.write_diary("Used postgres://app:s3cr3tDiary@db/x today.")
    assert palace.add_fact("staging db", "password", "Tr0ub4dor3fact").object == "[REDACTED]"
    assert not [secret for secret in ("noteKey", "s3cr3tDiary", "Tr0ub4dor3") if files_with(secret)]


def test_the_diary_is_read_newest_first_and_whole(palace):
    long = "\n\n".join(f"Paragraph {n} tells how the migration went." for n in range(200))
    first = run_json("palace", "diary", "write", long, "--agent", "Codex")
    assert (first["wing"], first["room"], first["project"]) == ("wing_codex", "diary", "shop")
    palace.write_diary("Then the wombat.", agent="codex")
    palace.write_diary("Not mine.", agent="pi")
    entries = run_json("palace", "diary", "read", "--agent", "codex")["entries"]
    assert [entry["text"] for entry in entries] == ["Then the wombat.", long]
    assert palace.search("wombat", kind="diary")[0].agent == "codex"
    assert palace.read_diary(agent="gemini") == []


def test_a_fact_is_replaced_in_one_step_and_keeps_its_history(palace):
    def held(*arguments):
        return [(fact["object"], fact["ended"]) for fact in run_json("palace", "fact", "list", *arguments)["facts"]]

    evidence = palace.note("We moved hosts.")
    run("palace", "fact", "add", "API", "runs_on", "Heroku", "--from", "2025-01-01")
    run(
        "palace",
        "fact",
        "add",
        "api",
        "runs on",
        "Fly",
        "--from",
        "2026-02-01",
        "--replace",
        "--source",
        evidence.id,
    )
    palace.add_fact("api", "runs on", "fly")
    assert held("Api") == held("--as-of", "2026-02-01") == [("Fly", False)]
    assert held("--as-of", "2026-01-31") == [("Heroku", True)] and held("--as-of", "2024-01-01") == []
    assert held("--history") == [("Heroku", True), ("Fly", False)] and held("nobody") == []
    assert palace.facts("fly")[0].source == evidence.id
    assert "ended 2026-02-01" in palace.search("Heroku")[0].text


def test_ending_a_fact(palace):
    added = palace.add_fact("api", "owner", "team blue", valid_from="2026-01-01")
    assert "never added" in run("palace", "fact", "end", "api", "owner", "team red", code=1).stderr
    with pytest.raises(PalaceError, match="cannot end"):
        palace.end_fact(added.id, on="2025-01-01")
    assert f"ended {date.today()}" in run("palace", "fact", "end", added.id).stdout
    assert palace.facts() == []
    with pytest.raises(PalaceError, match="already ended"):
        palace.end_fact("api", "owner")


def test_the_wake_up_is_this_projects_and_loads_no_model(palace, tmp_path):
    pinned = palace.note("Never deploy on Fridays.", pin=True)
    palace.note("The blog is in Hugo.", pin=True, project="blog")
    palace.add_fact("shop", "runs on", "Fly")
    palace.add_fact("shop", "ran on", "Heroku", valid_from="2025-01-01", valid_to="2025-06-01")
    palace.write_diary("Open: the tax report.", agent="pi")
    put_session("a", "One.", "Two.", "Three.", title="Cart latency", cwd=str(tmp_path / "shop"))
    mine_sessions()
    text = run("palace", "wake-up", env={"HF_HOME": str(tmp_path / "none"), "HF_HUB_OFFLINE": "1"}).stdout
    assert all(part in text for part in (pinned.id, "Fridays", "Fly", "tax report", "Cart latency"))
    assert "Hugo" not in text and "Heroku" not in text and "Hugo" in palace.wake_up("blog").text
    assert palace.wake_up("unheard-of").empty


def test_the_wake_up_says_how_sessions_ended_and_guesses_at_no_decision(palace):
    put_session("old", "Tidy up.", "=== Auto-Commit Decision ===", "Go on.", "The linter passes now.")
    put_session(
        "asks",
        "Add an index.",
        "Done.",
        "Test it.",
        "It is fast. Shall I drop the old one?",
        start=MARCH + timedelta(1),
    )
    put_session("cut", "Add a cache.", "Added.", "Now evict on write.", start=MARCH + timedelta(2))
    mine_sessions()
    text = palace.wake_up("shop").text
    assert "Decision" not in text and "Last reply: The linter passes now." in text
    assert "Shall I drop the old one?" in text and "Left open: Now evict on write." in text


def test_a_noted_decision_outlasts_fifty_trivial_sessions(palace):
    decision = palace.note("We decided on Postgres rather than Mongo, because orders need transactions.")
    for n in range(50):
        put_session(f"s{n}", "Thanks.", "You are welcome.", "Bye.", start=MARCH + timedelta(n + 1))
    mine_sessions()
    assert decision.text in palace.wake_up("shop").text


@pytest.mark.parametrize("namesake", ["pi", "conversations"])
def test_a_project_named_like_an_agent_or_a_wing_gets_only_its_own(palace, namesake):
    palace.write_diary("Open: the tax report.", agent="pi")
    put_session("a", "One.", "Two.", "Three.", title="Cart latency")
    mine_sessions()
    assert palace.wake_up(namesake).empty


def test_of_replacements_at_once_one_value_stays(palace):
    palace.add_fact("shop", "runs on", "Heroku", valid_from="2026-01-01")
    command = [BIN / "palace", "fact", "add", "shop", "runs on", "--replace"]
    writers = [subprocess.Popen([*command, host], stdout=subprocess.DEVNULL) for host in ("Fly", "Render", "Hetzner")]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(palace.facts("shop")) == 1 and len(palace.facts("shop", history=True)) == 4


def test_notes_are_listed_newest_first_without_those_replaced(palace):
    old = palace.note("Deploy on Tuesdays.")
    palace.note("The blog is in Hugo.", project="blog", pin=True)
    new = palace.note("Deploy on Mondays.\nNever on Fridays.", replaces=old.id)
    assert [note["text"] for note in run_json("palace", "notes")["notes"]] == [new.text, "The blog is in Hugo."]
    listed = run("palace", "notes", "--project", "blog").stdout
    assert "pinned" in listed and "Hugo" in listed and "Deploy" not in listed


@pytest.mark.parametrize("budget", [200, 800])
def test_the_wake_up_keeps_to_its_budget(palace, budget):
    for n in range(30):
        palace.note(f"Rule {n}: " + "keep the build green and the docs short. " * 3, pin=True)
    palace.write_diary("Open: the tax report.")
    text = palace.wake_up(budget=budget).text
    assert budget / 2 < len(model.load(DEFAULT_MODEL).spans(text)) < budget * 1.2
    assert "of 30" in text and "tax report" in text


def test_each_project_has_its_own_copy_of_a_note(palace):
    for project in (None, "blog"):
        palace.note("Use pnpm.", pin=True, project=project)
    assert "pnpm" in palace.wake_up().text and "pnpm" in palace.wake_up("blog").text


def test_a_note_is_still_one_note_after_it_was_redacted(palace):
    first = palace.note("Token ACME-1234 is ours.")
    configure(redact_patterns=["ACME-[0-9]+"])
    run("palace", "repair", "--redact")
    assert palace.note("Token ACME-1234 is ours.").id == first.id


def test_a_mistyped_option_is_not_kept_as_a_note(palace):
    assert "no option --pinn" in run("palace", "note", "--pinn", code=2).stderr
    assert run_json("palace", "note", "--force is never used here")["text"].startswith("--force")


def test_replacing_stays_in_its_project_and_leaves_one_value_at_a_time(palace):
    palace.add_fact("api", "runs on", "Mars", valid_from="2020-01-01", project="blog")
    palace.add_fact("api", "runs on", "Fly", valid_from="2026-06-01")
    assert palace.add_fact("api", "runs on", "Heroku", valid_from="2025-01-01", replace=True).valid_to == "2026-06-01"
    assert (
        "It replaces: api runs on Fly" in run("palace", "fact", "add", "api", "runs on", "Render", "--replace").stdout
    )
    assert [fact.object for fact in palace.facts()] == ["Mars", "Render"]


def test_a_fact_that_was_ended_by_mistake_is_added_again(palace):
    ended = palace.add_fact("api", "on", "Heroku", valid_from="2025-01-01", valid_to="2025-03-01")
    palace.add_fact("api", "on", "Heroku", valid_from="2025-01-01")
    assert [fact.id for fact in palace.facts()] == [ended.id]
