import json

import pytest

from palace.embedding.language import much_is_not_english
from support import ROOT, configure, mine_docs, run_json, write_tree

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


def test_doctor_names_the_model_to_use(tmp_path):
    def advice():
        return [one["message"] for one in run_json("palace", "doctor")["findings"] if one["check"] == "language"]

    configure()
    mine_docs(write_tree(tmp_path / "en", {f"{n}.md": text for n, text in enumerate(ENGLISH[:20])}))
    assert not advice()
    mine_docs(write_tree(tmp_path / "de", {f"{n}.md": text for n, text in enumerate(notes("german"))}))
    assert "model: paraphrase-multilingual-MiniLM-L12-v2" in advice()[0]
