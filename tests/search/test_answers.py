"""A hit is an exchange, and the search knows where and when it is asked."""

import unicodedata
from datetime import timedelta

import pytest

from palace import Palace, PalaceError
from palace.core import paths
from palace.core.requests import Search
from palace.core.scope import Grant, Scope
from palace.search.merge import merge
from palace.service.local import LocalService
from support import MARCH, configure, mine_docs, mine_sessions, put_session, search, space, sql, tool, write_tree


@pytest.fixture(autouse=True)
def exact():
    configure()


def find(query, palace=None, **options):
    with Palace(palace) as opened:
        return opened.find(query, **options)


def test_the_fragments_of_one_exchange_are_one_hit():
    findings = "\n\n".join(f"Finding {n}: the export {'reads a row at a time and waits, ' * 12}" for n in range(8))
    put_session("a", "Hello there.", "Hello.", "Why is the export slow?", findings, "And the logo?", "It is blue.")
    mine_sessions()
    hits = search("slow export", limit=10)
    assert sorted(hit.exchange for hit in hits) == [(1, 2), (3, 4), (5, 6)]
    assert hits[0].asked == "Why is the export slow?" and hits[0].ending.startswith("Finding 0")
    assert [passage.role for passage in hits[0].passages[:2]] == ["user", "assistant"]
    assert "Finding 7" in hits[0].passages[-1].text


def test_a_pasted_error_finds_its_tool_work_and_what_was_done_next():
    error = "psycopg.OperationalError: remaining connection slots are reserved (pid {})"
    failing = {"text": "Running it.", "parts": [tool("bash", error.format(4121), failed=True, command="make test")]}
    fix = {"text": "The pool is never closed.", "parts": [tool("edit", filePath="src/pool.py")]}
    db = put_session("a", "Get the suite green.", failing, "placeholder", fix)
    sql(db, """UPDATE message SET data = '{"role": "assistant"}' WHERE id = 'a_00002'""")
    put_session("b", "Which connection library do we use?", "We use psycopg for every connection.", "Fine.")
    mine_sessions()
    hit = search(f"how did we fix this error? {error.format(977)}")[0]
    assert hit.tool and not hit.weak and (hit.asked, hit.ending) == ("Get the suite green.", fix["text"])
    work = [passage.text for passage in hit.passages if passage.role == "tool"]
    assert work[0].startswith("[bash failed] make test") and work[-1] == "[edit] src/pool.py"


def test_an_undone_turn_is_no_part_of_a_live_exchange():
    put_session("a", "Pick a queue.", "Use Kafka, it is huge.", "Thanks.")
    mine_sessions()
    put_session("a", "Pick a queue.", "Use Postgres for the queue.", "Thanks.")
    mine_sessions()
    live = {hit.asked: hit for hit in search("which queue")}
    assert "Kafka" not in str(live) and live["Pick a queue."].ending == "Use Postgres for the queue."
    assert [passage.text for passage in live["Thanks."].passages] == ["Use Postgres for the queue.", "Thanks."]
    undone = search("Kafka", undone=True)[0]
    assert undone.undone and "Kafka" in undone.ending and "Postgres" not in str(undone.passages)


def test_the_current_project_is_preferred_and_nothing_is_filtered(tmp_path, monkeypatch):
    for name, reply in (("shop", "Uploads retry three times."), ("blog", "A failed upload is tried once more.")):
        (tmp_path / name / ".git").mkdir(parents=True)
        put_session(name, "How do uploads retry?", reply, cwd=str(tmp_path / name))
    mine_sessions(min_messages=1)
    anywhere = [hit.project for hit in search("upload retries")]
    monkeypatch.chdir(tmp_path / anywhere[1])
    assert [hit.project for hit in search("upload retries")] == anywhere[::-1]
    assert [hit.project for hit in search("upload retries", prefer_here=False)] == anywhere
    (tmp_path / anywhere[1] / "palace.yaml").write_text("wing: [")
    assert [hit.project for hit in search("upload retries")] == anywhere


def test_newest_gives_the_latest_word_on_the_subject_and_not_the_latest_word():
    for day in range(70):
        put_session(f"d{day}", "What is the session timeout?", f"It is {day}.", start=MARCH + timedelta(day))
    put_session("last", "Logins?", "I set the timeout of a session to an hour.", start=MARCH + timedelta(80))
    put_session("other", "Make the logo blue.", "Done.", start=MARCH + timedelta(90))
    mine_sessions(min_messages=1)
    assert [hit.source for hit in search("session timeout", sort="newest", limit=3)] == ["last", "d69", "d68"]
    with pytest.raises(PalaceError, match="relevance or newest"):
        search("x", sort="oldest")


def test_a_typo_is_mended_from_what_the_reader_may_see():
    put_session("a", "Why does the pipeline stall?", "The parse step has a fake clock.", "Ok.")
    put_session("secret", "Is the acquisition signed?", "Not yet.", "Ok.")
    mine_sessions()
    for typo in ("pipline", "piepline", "Pipelline"):
        found = find(f"{typo} stall")
        assert (found.corrections, found.query, found.weak) == ({typo: "pipeline"}, "pipeline stall", False)
    for as_typed in ('"pipline" stall', "pipline_stall", "parser", "flake"):
        assert find(as_typed).corrections == {}
    warnings = []
    with Palace(warn=warnings.append) as palace:
        assert palace.search("aquisition")[0].source == "secret" and '"acquisition"' in warnings[0]
    with space() as opened:
        shared = LocalService(opened, Scope((Grant(sessions=("a",)),)))
        assert "acquisition" not in str(shared.search(Search("aquisition")))


def test_text_that_waits_for_its_vectors_is_ranked_among_the_rest():
    put_session("old", "Why is the invoice late?", "The printer jammed.", "Ok.")
    put_session("new", "Why was the invoice total rounded twice?", "Tax was rounded on each line.", "Ok.")
    mine_sessions()
    new = "SELECT row FROM sources WHERE name = 'new'"
    sql(paths.palace_home() / "catalog.sqlite3", f"UPDATE drawers SET vector = NULL WHERE source IN ({new})")
    sql(paths.palace_home() / "catalog.sqlite3", f"DELETE FROM gists WHERE source IN ({new})")
    found = find("rounded totals on an invoice")
    assert (found.hits[0].source, found.hits[0].tool, found.weak, found.waiting) == ("new", False, False, 2)
    assert find("why do invoices arrive behind time").hits[0].source == "old"
    assert find("invoice", until="2020").waiting == 0


def test_hits_of_two_palaces_rank_together_as_in_one(tmp_path):
    texts = {
        "a.md": "Backups run nightly and are kept for thirty days.",
        "b.md": "The nightly build is slow.",
        "c.md": "The logo is blue.",
    }
    for name, text in texts.items():
        mine_docs(write_tree(tmp_path / name[0], {name: text}), palace=tmp_path / f"palace-{name}")
    request = Search("how long are nightly backups kept", limit=2)
    results = [find(request.query, tmp_path / f"palace-{name}") for name in ("c.md", "b.md", "a.md", "a.md")]
    merged = merge(results, request)
    assert [hit.title for hit in merged.hits] == ["a.md", "b.md"] and not merged.weak
    assert merge(results[:1], request).weak and not merge([], request).hits


def test_case_and_accents_do_not_matter_in_any_script(tmp_path):
    typed = {"Οδός": "ΟΔΟΣ", "Ёлка": "елка", "שָׁלוֹם": "שלום", "مُحَمَّد": "محمد", "한국어": "한국", "ガイド": "ガイド"}
    typed |= {"हिन्दी": "हिन्दी", "Việt": "VIỆT", "καφες": "Καφές"}
    for form, other in (("NFC", "NFD"), ("NFD", "NFC")):
        files = {f"{n}.md": unicodedata.normalize(form, f"See {word} now.") for n, word in enumerate(typed)}
        mine_docs(write_tree(tmp_path / "docs", files))
        with Palace() as palace:
            for n, query in enumerate(typed.values()):
                found = palace.find(unicodedata.normalize(other, query))
                assert found.words and found.hits[0].title == f"{n}.md" and not found.weak, (form, query)


@pytest.mark.parametrize("sort", ["relevance", "newest"])
def test_thanks_gives_its_place_to_the_answer(sort):
    findings = "The pages are slow under load, and each of them reads the whole price list. " * 5
    put_session("a", "Why is the shop slow?", f"{findings}We chose the walrus cache.", "Thanks.", "You're welcome!")
    put_session("b", "How big is it?", "The walrus cache holds 2 GB.", "Good.", start=MARCH - timedelta(days=1))
    mine_sessions()
    assert {hit.asked for hit in find("walrus cache", sort=sort, limit=2).hits} == {
        "Why is the shop slow?",
        "How big is it?",
    }
    assert find("thanks", sort=sort).hits[0].asked == "Thanks."


def test_a_terse_answer_to_a_question_keeps_its_score():
    put_session("a", "Why is the shop slow?", "It has no cache. Shall I add the walrus cache?", "No.", "Understood.")
    mine_sessions()
    echo = next(hit for hit in find("walrus cache").hits if hit.asked == "No.")
    assert echo.score > find("walrus cache").hits[0].score / 2
