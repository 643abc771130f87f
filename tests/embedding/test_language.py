import json

import pytest

from palace.embedding.language import much_is_not_english
from support import ROOT

ENGLISH = [part for path in sorted((ROOT / "docs").glob("*.md")) for part in path.read_text().split("\n\n")]
CODE = ["def total(items):\n    return sum(item.price * item.count for item in items)  # in cents\n" * 3] * 30


def notes(language):
    [data] = json.loads((ROOT / f"tests/bench/language_sets/{language}.json").read_text())
    return [doc["text"] for doc in data["docs"]]


@pytest.mark.parametrize("language", ["german", "japanese"])
def test_another_language_counts_once_it_is_much_of_the_prose(language):
    assert much_is_not_english(notes(language) + CODE * 10)
    assert much_is_not_english(notes(language) + ENGLISH[:30])
    assert not much_is_not_english(notes(language)[:10] + ENGLISH)


def test_english_code_and_too_little_text_do_not_count():
    assert not any(map(much_is_not_english, (ENGLISH, CODE, [], ["Danke!"] * 50, notes("german")[:3])))
