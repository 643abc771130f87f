"""Fill palaces with made-up docs, quickly enough that a million drawers take minutes.

Each drawer is four random sentences of the given sets. Its vector is the sum of those sentences' real vectors and
its tokens are theirs, so the words and the geometry are realistic. Only the chunker and the model are stood in for.
"""

import random
import re
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from palace.core.records import ID_LENGTH, Source, Tail, digest
from palace.core.words import inner_words
from palace.embedding.vectors import content_tokens, quantize
from palace.ingest.miner import Chunked, Miner
from palace.store import vectors
from palace.store.catalog import Catalog
from palace.store.drawers import Drawer

PER_DOC, PER_DRAWER, DOCS_A_COMMIT = 50, 4, 400


class Filler:
    def __init__(self, model, corpora: list[dict]) -> None:
        texts = [turn["text"] for data in corpora for one in data.get("sessions", []) for turn in one["turns"]]
        texts += [doc["text"] for data in corpora for doc in data.get("docs", [])]
        found = {" ".join(part.split()) for text in texts for part in re.findall(r"[A-Z][^.!?#`~]{40,200}[.!?]", text)}
        self._model, self.sentences = model, random.Random(0).sample(sorted(found), min(len(found), 5000))
        embedded = model.embed(self.sentences)
        self._vectors = np.array([one.vector for one in embedded])
        self._tokens = [content_tokens(*pair)[0] > 0 for pair in zip(self.sentences, embedded, strict=True)]
        self._keywords = [inner_words(sentence) for sentence in self.sentences]

    def fill(self, home: Path, drawers: int, churn: int = 0, *, seed: int = 0) -> None:
        """With `churn`, a third of the drawers repeat ten texts or nearly, and a tenth is rewritten so often.

        Each `seed` gives other docs, under other names.
        """
        rng, docs = np.random.default_rng(seed), range(seed * drawers // PER_DOC, (seed + 1) * drawers // PER_DOC)
        common = rng.integers(len(self.sentences), size=(10, PER_DRAWER))
        numbers = [*docs, *(n for _ in range(churn) for n in rng.choice(docs, len(docs) // 10, replace=False))]
        with closing(Catalog(home, write=True)) as catalog:
            catalog.db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")
            miner = Miner(catalog, self._model, "bench")
            for start in range(0, len(numbers), DOCS_A_COMMIT):
                with catalog.transaction():
                    for number in numbers[start : start + DOCS_A_COMMIT]:
                        picks = rng.integers(len(self.sentences), size=(PER_DOC, PER_DRAWER))
                        if churn:
                            picks[::3] = rng.choice(common, len(picks[::3]))
                        self._file(catalog, miner, number, picks, rng, churn)
            vectors.drop_released(catalog)

    def _file(self, catalog: Catalog, miner: Miner, number: int, picks, rng, churn: int) -> None:
        texts = ["\n".join(["# Part", *(self.sentences[n] for n in pick)]) for pick in picks.tolist()]
        if churn:
            texts[::6] = [f"{text} Run {rng.random()}" for text in texts[::6]]
        doc = Source("doc", f"/docs/{number}.md", "wing_bench", "docs", datetime.now(UTC), text="\n\n".join(texts))
        sums = self._vectors[picks].sum(axis=1) + 0.01 * rng.standard_normal((PER_DOC, self._vectors.shape[1]))
        doc_id, time, drawers, packed = doc.id, int(doc.time.timestamp()), [], []
        for place, (text, pick, vector) in enumerate(zip(texts, picks.tolist(), sums, strict=True)):
            line, keywords = 1 + place * (PER_DRAWER + 2), " ".join(self._keywords[n] for n in pick).strip()
            drawer_id = digest(doc_id, text, str(place))[:ID_LENGTH]
            drawers.append(
                Drawer(drawer_id, place, line, line + PER_DRAWER, 0, time, "", False, False, "", text, keywords)
            )
            tokens = np.concatenate([self._tokens[n] for n in pick])
            packed.append((digest(self._model.name, text), quantize(vector), np.packbits(tokens, axis=1).tobytes()))
        vectors.add(catalog, self._model.name, packed)
        miner.save(Chunked(doc, Tail(), drawers, 0))
