"""A member's machines and containers, in step through the server."""

import json
import shutil
from datetime import timedelta

import pytest

from machines import quick_palace  # noqa: F401
from palace.core import paths
from palace.core.errors import NotAllowed, NotFound, UsageError
from palace_wrappers.docs.scan import Options
from servers import Person
from support import EXPECTED, MARCH, files_with, install, put_session, write_tree
from usage_samples import count_calls

CART = ("Why is the cart slow?", "It loads every price one by one.", "Fix it.", "One query does it now.")
SECRET = "q8Zr2LmX0keptKey7"
REAL_STORES = {found["client"]: store for store, found in EXPECTED.items()}.values()  # one for each agent


def two_machines(server, **settings):
    laptop = server.person("alice", everything=True)
    return laptop, server.person("desktop", laptop.create_token("desktop", "owner"), everything=True, **settings)


def mine_docs(person, folder):
    with person.host() as host:
        return host.mine_docs([folder], Options())


def test_machines_that_joined_with_all_come_to_hold_the_same(server, tmp_path):
    laptop, desktop = two_machines(server)
    docs = write_tree(tmp_path / "shop", {"a.md": "# Tax\nThe wombat service.", "b.md": "# Mail\nBy pigeon."})
    laptop.talk("ses_cart", *CART)
    mine_docs(laptop, docs)
    with laptop.active():
        count_calls("ses_cart", {"model": "coder-1", "input": 100, "output": 7})
    assert laptop.sync().traffic.sent == 3
    arrived = desktop.sync()
    assert (arrived.counts["new"], arrived.embedded) == (3, 0)

    (docs / "b.md").unlink()
    mine_docs(laptop, docs)
    laptop.talk("ses_cart", *CART, "And on the laptop?", "Cached.")
    desktop.talk("ses_cart", *CART, "And on the desktop?", "Batched.", "Thanks.")
    desktop.note("Deploy on Tuesdays.")
    for machine in (laptop, desktop, laptop):
        machine.sync()
    assert laptop.contents() == desktop.contents()
    assert all(map(desktop.says, ("Cached.", "Batched.", "Tuesdays", "wombat"))) and not desktop.says("pigeon")
    with desktop.palace() as palace:
        assert palace.usage().total.input == 100
    assert all(machine.sync().traffic.bytes_written < 200 for machine in (laptop, desktop))


def test_a_further_machine_is_told_of_the_shares_that_will_cover_it(server, tmp_path):
    laptop, desktop = server.person("alice"), Person(tmp_path / "desktop")
    laptop.share("everyone", kind="note")
    desktop.note("Deploy on Tuesdays.")
    said = desktop.command("join", server.url, laptop.create_token("desktop", "owner")).stdout
    assert "Your shares cover this machine too" in said and "with everyone  kind note" in said
    assert not server.holds("Tuesdays")


def test_a_machine_that_only_reads_is_told_what_stays_on_the_server(server, tmp_path):
    laptop, mirror = server.person("alice", everything=True), Person(tmp_path / "mirror")
    note = laptop.note("Deploy on Tuesdays.")
    laptop.sync()
    assert "only reads" in mirror.command("join", server.url, laptop.create_token("ro", "reader"), "--all").stdout
    mirror.note("The wombat is flaky.")
    mirror.sync()
    assert "stays on the server" in mirror.command("forget", note, "--yes").stderr
    assert server.holds("Tuesdays") and not server.holds("wombat")


def test_a_long_session_travels_by_its_end(server):
    laptop, desktop = two_machines(server)
    turns = [f"Step {n}: {'rename the column' if n % 2 else 'check the index'} number {n * 7919}." for n in range(200)]
    laptop.talk("ses_long", *turns)
    whole = laptop.sync().traffic.bytes_written
    desktop.sync()
    laptop.talk("ses_long", *turns, "And the wombat?", "Fed.")
    assert laptop.sync().traffic.bytes_written < whole / 8 and desktop.sync().traffic.bytes_read < whole / 8
    assert laptop.contents() == desktop.contents() and desktop.says("wombat")


def test_forget_reaches_the_server_and_the_other_machines_and_can_be_undone(server):
    laptop, desktop = two_machines(server)
    container = server.container("ci", laptop.create_token("ci"))
    container.talk("ses_cart", *CART)
    laptop.sync()
    desktop.sync()
    laptop.forget("ses_cart")
    assert not server.holds("every price")
    desktop.sync()
    container.talk("ses_cart", *CART, "More?", "No.")
    assert not any(
        files_with("every price", place) for place in (server.folder, desktop.home, container.home / ".cache")
    )
    desktop.undo("ses_cart")
    desktop.sync()
    container.sync()
    container.talk("ses_cart", *CART, "More?", "No.")
    laptop.sync()
    assert laptop.says("every price")


def test_forget_tells_of_what_only_the_server_has_and_reaches_it_by_id(server):
    laptop = server.person("alice")
    container = server.container("ci", laptop.create_token("ci"))
    laptop.note("Deploy on Tuesdays.")
    laptop.share("everyone")
    theirs = container.note("The wombat test is flaky.")
    forgot = laptop.command("forget", "--project", "shop", "--yes")
    assert f"leaves 1 matching source that only the server has: {theirs}." in forgot.stderr
    assert server.holds("wombat") and not server.holds("Tuesdays")
    laptop.forget(theirs)
    assert not server.holds("wombat")
    with pytest.raises(NotFound):
        laptop.forget(theirs)


def test_copies_that_differ_by_redaction_are_not_sent_for_ever(server):
    laptop, desktop = two_machines(server, redact_patterns=["price"])
    laptop.talk("ses_cart", *CART)
    for machine in (laptop, desktop, laptop, desktop):
        machine.sync()
    assert laptop.says("every price") and not desktop.says("every price")
    assert all(machine.sync().traffic.bytes_read < 600 for machine in (laptop, desktop))


def test_a_thin_client_needs_no_palace_and_no_model(server, tmp_path):
    token = server.token(server.member("alice"), "ci")
    container = server.container("ci", token)
    container.env |= {"HF_HOME": str(tmp_path / "no-models"), "HF_HUB_OFFLINE": "1"}
    with container.active():
        put_session("ses_cart", *CART, f"Use API_KEY={SECRET} for it.")
        docs = write_tree(container.home / "shop", {"README.md": "# Tax\nThe wombat service works it out."})
    assert json.loads(container.command("--json", program="palace-session").stdout)["new"] == 1
    container.command(docs, program="palace-docs")
    container.command("note", f"The token {token} is for the nightly build.", "--project", "shop")
    [hit, *_] = json.loads(container.command("search", "what made the basket sluggish", "--json").stdout)["hits"]
    assert "one by one" in container.command("show", hit["id"]).stdout
    assert "3 sources" in container.command("status").stdout
    assert container.finds("wombat") == container.finds("nightly") == [""]
    assert not server.holds(SECRET) and not server.holds(token) and not files_with(SECRET, container.home / ".cache")
    assert "thin client" in container.command("export", code=1).stderr
    assert not (container.home / ".local/share/palace").exists() and not (tmp_path / "no-models").exists()


def test_a_thin_client_redacts_by_its_own_rules_and_keeps_at_home(server):
    rules = {"redact_patterns": ["quokka"], "sync": {"keep_projects": ["blog"]}}
    container = server.container("ci", server.member("alice"), **rules)
    container.talk("ses_cart", *CART, "Ask the quokka.")
    report = container.talk("ses_blog", "Which theme?", "PaperMod.", "Good.", cwd="/home/dev/src/blog")
    assert [outcome.why for outcome in report.having("skipped")] == ["kept at home by the config"]
    with container.palace() as palace:
        palace.note("Feed the quokka.")
        palace.write_diary("Fed the quokka.")
        palace.add_fact("quokka", "eats", "leaves")
        assert palace.end_fact("quokka", "eats", "leaves")[0].subject == "[REDACTED]"
        with pytest.raises(UsageError, match="Nothing was sent"):
            palace.note("PaperMod stays.", project="Blog")
    assert server.holds("every price") and not server.holds("quokka") and not server.holds("PaperMod")


def test_real_transcripts_are_filed_through_a_thin_client_as_they_are_at_home(server):
    laptop = server.person("alice", everything=True)
    container, alone = server.container("ci", laptop.create_token("ci")), server.person("bob")
    for machine in (container, alone):
        with machine.host() as host:
            for store in REAL_STORES:
                install(store)
            assert not host.update().failures
    laptop.sync()
    assert laptop.contents() == alone.contents() != []
    with laptop.palace() as mine, alone.palace() as theirs:
        assert mine.usage().total == theirs.usage().total


def test_a_thin_client_that_lost_its_cache_erases_no_turn_and_doubles_no_doc(server):
    container = server.container("ci", server.member("alice"))
    docs = write_tree(container.home / "shop", {"README.md": "# Tax\nThe wombat service."})
    container.talk("ses_cart", *CART)
    mine_docs(container, docs)
    with container.active():
        shutil.rmtree(paths.stage_dir().parent)
        shutil.rmtree(paths.state_dir())
    container.talk("ses_cart", "After the rotation?", "All is well.", "Good.", start=MARCH + timedelta(hours=1))
    mine_docs(container, docs)
    with container.palace() as palace:
        assert [turn.text for turn in palace.show("ses_cart").turns] == [
            *CART,
            "After the rotation?",
            "All is well.",
            "Good.",
        ]
        assert palace.status()["sources"] == 2


def test_a_token_can_come_from_a_file_that_the_config_names(server, tmp_path):
    owner = server.member("alice")
    token_file = tmp_path / "token"
    token_file.write_bytes(f"\ufeff{server.token(owner, 'ci', 'reader')}\r\n".encode())
    server.container("writer", owner).note("Deploy on Tuesdays.")
    container = server.container("ci", "", server={"url": server.url, "token_file": str(token_file)})
    container.env = {}
    assert container.finds("Tuesdays") == [""]
    with pytest.raises(NotAllowed, match="only reads"):
        container.talk("ses_cart", *CART)
    container.env = {"PALACE_URL": server.url.replace("127.0.0.1", "localhost")}
    assert "There is no token for" in container.command("search", "x", code=1).stderr
