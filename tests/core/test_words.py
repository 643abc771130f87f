"""Words and their plain spelling."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palace.core.words import WORD, parts, plain


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Οδός", "ΟΔΟΣ"),
        ("Ёлка", "елка"),
        ("שָׁלוֹם", "שלום"),
        ("مُحَمَّد", "محمد"),
        ("İstanbul", "ISTANBUL"),
        ("Việt", "viet"),
        ("STRAẞE", "strasse"),
        ("ｶﾞｲﾄﾞ", "ガイド"),
    ],
)
def test_case_and_accents_do_not_matter(written, typed):
    for form in ("NFC", "NFD"):
        [word] = WORD.findall(unicodedata.normalize(form, written))
        assert plain(word) == plain(typed)


@pytest.mark.parametrize(("one", "other"), [("かき", "かぎ"), ("कल", "कुल")])
def test_marks_that_spell_another_word_are_kept(one, other):
    assert plain(one) != plain(other) and WORD.findall(other) == [other]


@given(st.text(st.characters(max_codepoint=0xD7A3)))
def test_composed_and_decomposed_text_have_the_same_parts(text):
    def spelt(form):
        return "".join(plain(part) for word in WORD.findall(unicodedata.normalize(form, text)) for part in parts(word))

    assert spelt("NFC") == spelt("NFD")
