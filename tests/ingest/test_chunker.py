"""Where text is cut, with the real tokenizer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace import embedding as model
from palace.core.config import DEFAULT_MODEL
from palace.core.records import Source, Turn
from palace.ingest.chunker import Chunker, embedded_text
from support import MARCH

FRAGMENTS = [
    "\n",
    "\n\n",
    " ",
    "word ",
    "A sentence ends. ",
    "```\n",
    "# Head\n",
    "Title\n=====\n",
    "消費税",
    "x" * 300,
    "a.b(c)[d];" * 9,
    "    ",
    "é",
    "🧾",
]
TEXTS = st.lists(st.tuples(st.sampled_from(FRAGMENTS), st.integers(1, 25)), max_size=30).map(
    lambda runs: "".join(fragment * count for fragment, count in runs)
)


@pytest.fixture(scope="module")
def loaded():
    return model.load(DEFAULT_MODEL)


def doc(loaded, text, name="a.md"):
    return Chunker(loaded).drawers(Source("doc", name, "w", "r", MARCH, text=text))


def chat(loaded, *texts):
    turns = tuple(Turn("assistant" if n % 2 else "user", MARCH, text) for n, text in enumerate(texts))
    return Chunker(loaded).drawers(Source("session", "s", "w", "r", MARCH, turns=turns))


def check(loaded, drawers, text):
    assert "".join("".join(drawer.text for drawer in drawers).split()) == "".join(text.split())
    assert all(len(loaded.spans(embedded_text(drawer))) <= loaded.window for drawer in drawers)
    assert len({drawer.id for drawer in drawers}) == len(drawers)


@given(TEXTS)
def test_a_docs_drawers_hold_all_of_it_fit_the_window_and_know_their_lines(loaded, text):
    drawers = doc(loaded, text)
    check(loaded, drawers, text)
    for drawer in drawers:
        assert drawer.text in "\n".join(text.split("\n")[drawer.first - 1 : drawer.last])


@given(st.lists(TEXTS, max_size=5), TEXTS)
def test_a_sessions_drawers_hold_all_of_it_and_growth_changes_the_last_at_most(loaded, texts, more):
    drawers = chat(loaded, *texts)
    check(loaded, drawers, "".join(texts))
    settled = drawers[:-1]
    assert chat(loaded, *texts, more)[: len(settled)] == settled


def test_dense_code_with_the_key_fact_last_stays_in_the_window(loaded):
    drawers = doc(loaded, "x[i]=f(a,b)+g(c);" * 46 + " The port is 6543.")
    assert len(drawers) > 1 and drawers[-1].text.endswith("6543.")


def test_a_fence_that_fits_is_not_cut_and_hides_no_heading(loaded):
    fence = "```sh\n# not a heading\n" + "run this step\n\n" * 25 + "```"
    drawers = doc(loaded, f"# Deploy\n\n{'Some words come first. ' * 22}\n{fence}\nAnd after.")
    [holder] = [drawer for drawer in drawers if fence in drawer.text]
    assert holder.context == "Deploy"


def test_prose_is_cut_between_sentences(loaded):
    drawers = doc(loaded, "This sentence is about something unremarkable. " * 90)
    assert len(drawers) > 3 and all(d.text.startswith("This") and d.text.endswith(".") for d in drawers)


@pytest.mark.parametrize(
    ("name", "top", "below"),
    [
        ("a.md", "# Guide", "## Backups"),
        ("README", "Guide\n=====", "Backups\n-------"),
        ("a.rst", "*****\nGuide\n*****", "Backups\n~~~~~~~"),
        ("a.adoc", "= Guide", "== Backups"),
        ("a.org", "* Guide", "** Backups"),
    ],
)
def test_each_drawer_carries_its_headings(loaded, name, top, below):
    drawers = doc(loaded, f"{top}\n\nAn opening.\n\n{below}\n\n" + "They run every night.\n\n" * 50, name)
    assert [drawer.context for drawer in drawers] == ["", "Guide", "Guide > Backups"]
    assert drawers[1].text.startswith(below)


def test_a_comment_in_a_makefile_is_no_heading(loaded):
    assert len(doc(loaded, "# build\nall:\n\n# test\ntest:\n", "Makefile")) == 1


def test_an_answer_stays_with_its_question_or_carries_it(loaded):
    short, *long = chat(loaded, "Why tabs?", "Habit.", "Why Postgres?", "It has constraints. " * 90)
    assert short.labelled == "User: Why tabs?\n\nAssistant: Habit." and (short.first, short.last) == (1, 2)
    assert "It has constraints." in long[0].text and long[0].text.startswith("Why Postgres?")
    assert {drawer.context for drawer in long[1:]} == {"Why Postgres?"}
