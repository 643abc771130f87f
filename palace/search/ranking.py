"""One score for chat and docs alike. docs/search.md explains the signals, docs/benchmarks.md their weights."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from palace.embedding.vectors import Embedding, Floats, content_tokens, unpack
from palace.search.keywords import Evidence
from palace.search.query import Query
from palace.search.view import Ints, Scores, View, best, repeats
from palace.store import retrieval
from palace.store.catalog import Catalog

KEYWORD_CANDIDATES = 100
RESCORED = 50

# Weights, with the drawer's own cosine as 1.
LATE = 1.8
SOURCE_WORDS = 0.22
SOURCE_MEANING = 0.75
NEARNESS = 0.25
DATE = 0.6
TOOL_WORK = 1.0  # stands in for the cosine and the late score, and is less than speech gets for the same words
PHRASE, WHOLE, IDENTIFIER = 3.0, 1.5, 1.0
TOOL_LITERAL = 0.8

DATE_SLACK = 7 * 86400  # things are talked about in the days after they happen
GOOD_MATCH = 0.9  # of the cosine plus the weighted late score


class Scored(NamedTuple):
    score: float
    slot: int
    weak: bool


def by_keyword(view: View, query: Query, evidence: Evidence, count: int) -> Ints:
    """Speech and tool work each get their own share, so a flood of logs cannot push out what was said."""
    slots = np.flatnonzero(evidence.coverage + evidence.literal)
    scores = evidence.coverage[slots] + 2 * evidence.literal[slots] + _shared(view, query, evidence, slots)
    speech = view.speech[slots]
    shares = [(slots[kind], scores[kind]) for kind in (speech, ~speech)]
    return np.concatenate([_varied(view, some, their, count) for some, their in shares])


def shortlist(view: View, query: Query, evidence: Evidence, cosines: Floats, keyed: Ints, count: int) -> Ints:
    chosen = ~np.isnan(cosines)
    chosen[keyed] = True
    slots = np.flatnonzero(chosen)
    coverage = evidence.coverage[slots]
    own = np.where(view.speech[slots], cosines[slots] + 0.5 * coverage, TOOL_WORK * coverage**2)
    return _varied(view, slots, own + 2 * evidence.literal[slots] + _shared(view, query, evidence, slots), count)


def rescore(
    catalog: Catalog,
    view: View,
    query: Query,
    asked: Embedding,
    evidence: Evidence,
    cosines: Floats,
    slots: Ints,
) -> list[Scored]:
    speech = view.speech[slots]
    own = TOOL_WORK * evidence.coverage[slots] ** 2
    late = cosines[slots[speech]]  # stands in where the model gives no token vectors
    if len(asked.tokens):
        late = _late(catalog, query, asked, evidence, view.vector[slots[speech]])
    own[speech] = cosines[slots[speech]] + LATE * late
    literal = _literal(catalog, view, query, evidence, slots)
    gists = retrieval.gists(catalog, view.source[slots].tolist())
    meaning = dict(zip(gists, unpack(list(gists.values())) @ asked.vector, strict=True)) if gists else {}
    source = np.array([meaning.get(row, 0) for row in view.source[slots].tolist()])
    scores = own + literal + SOURCE_MEANING * source + _shared(view, query, evidence, slots)
    weak = (own < GOOD_MATCH) & (literal == 0) & (evidence.coverage[slots] < 0.9)
    return list(map(Scored, scores.tolist(), slots.tolist(), weak.tolist()))


def _shared(view: View, query: Query, evidence: Evidence, slots: Ints) -> Scores:
    scores: Scores = SOURCE_WORDS * evidence.source[view.source[slots]] + NEARNESS * evidence.nearness[slots]
    if query.period:
        start, end = (moment.timestamp() for moment in query.period)
        times = view.time[slots]
        scores += DATE * (times >= start) * np.clip(1 - (times - end) / DATE_SLACK, 0, 1)
    return scores


def _varied(view: View, slots: Ints, scores: Scores, count: int) -> Ints:
    """The best, with room left for others beside one long source or one much repeated text."""
    top = best(scores, 40 * count)
    top = top[np.lexsort((slots[top], -scores[top]))]
    slots, scores = slots[top], scores[top]
    # Tool work has no vector to tell its copies by, but they have one size.
    texts = np.where(view.speech[slots], view.vector[slots], -view.size[slots])
    crowding = 0.02 * repeats(view.source[slots]) + 0.1 * np.maximum(0, repeats(texts) - 2)
    return slots[np.argsort(crowding - scores, kind="stable")[:count]]


def _late(catalog: Catalog, query: Query, asked: Embedding, evidence: Evidence, vectors: Ints) -> Scores:
    """Each of the query's tokens takes its best match among a drawer's, and rare words count for more."""
    if not len(vectors):
        return np.zeros(0)
    tokens, words = content_tokens(query.text, asked)
    pieces, rarest = Counter(words), max(evidence.idf.values(), default=1)
    weights = np.array([evidence.idf.get(word.lower(), rarest) / pieces[word] for word in words], np.float32)
    width = tokens.shape[1]
    tokens = tokens / (np.linalg.norm(tokens, axis=1, keepdims=True) * width**0.5)
    stored = retrieval.token_signs(catalog, vectors.tolist())
    blobs = [stored[row] for row in vectors.tolist()]
    size = (width + 7) // 8
    bits = np.unpackbits(np.frombuffer(b"".join(blobs), np.uint8).reshape(-1, size), axis=1, count=width)
    starts = np.cumsum([0, *(len(blob) // size for blob in blobs[:-1])])
    # A bit b stands for the sign 2b - 1.
    matches = 2 * np.maximum.reduceat(bits.astype(np.float32) @ tokens.T, starts) - tokens.sum(axis=1)
    late: Scores = matches @ (weights / weights.sum())
    return late


def _literal(catalog: Catalog, view: View, query: Query, evidence: Evidence, slots: Ints) -> Scores:
    rows = view.row[slots]
    found = retrieval.texts(catalog, rows[evidence.literal[slots] > 0].tolist())
    texts = [" ".join(found.get(row, "").split()) for row in rows.tolist()]
    bonus = np.zeros(len(slots))
    for literal in query.literals if found else ():
        held = np.array([_holds(text, literal.text) for text in texts])
        if literal.whole:
            bonus += WHOLE * held
        elif literal.quoted and " " in literal.text:
            bonus += PHRASE * held
        elif held.any():  # a name that many sources mention says little about which one is meant
            bonus += IDENTIFIER * held / len(set(view.source[slots][held > 0].tolist()))
    return np.where(view.speech[slots], bonus, TOOL_LITERAL * bonus)


def _holds(text: str, literal: str) -> float:
    """In full as a whole word, and in part inside another or in other letter case."""
    if literal.casefold() not in text.casefold():
        return 0
    # Letter case tells identifiers apart, but not a word from the same word opening a sentence.
    case = re.IGNORECASE if literal[1:].islower() else re.NOFLAG
    return 1 if re.search(rf"(?<!\w){re.escape(literal)}(?!\w)", text, case) else 0.6
