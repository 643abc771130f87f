"""Ranking with a model that gives no token vectors, and whose cosines are all high."""

import numpy as np
import pytest

from palace import Palace, embedding
from palace.core.config import DEFAULT_MODEL
from palace.embedding.vectors import Embedding
from support import configure, mine_docs, write_tree


class Crowded:
    """The default model's vectors with a common part added, so that unrelated texts have a cosine near 0.75."""

    def __init__(self, inner):
        self._inner = inner
        self.name, self.window, self.workers, self.batch, self.spans = "crowded", inner.window, 1, 1, inner.spans

    def embed(self, texts, *, query=False):
        vectors = (np.append(one.vector, np.float32(3**0.5)) / 2 for one in self._inner.embed(texts))
        return [Embedding(vector, np.empty((0, len(vector)), np.float32), []) for vector in vectors]


@pytest.fixture
def crowded(monkeypatch):
    model = Crowded(embedding.load(DEFAULT_MODEL))
    monkeypatch.setattr(embedding, "load", lambda name: model)


def test_meaning_and_nothing_matches_well_still_work(crowded, tmp_path):
    configure()
    texts = {"a.md": "Customers were charged twice for one order.", "b.md": "The logo is blue on the home page."}
    mine_docs(write_tree(tmp_path / "docs", texts))
    with Palace() as palace:
        found = palace.find("customers billed two times")
        assert found.hits[0].title == "a.md" and not found.weak
        assert palace.find("best recipe for lemon meringue pie").weak
