"""Keyword evidence for every drawer. FTS5 says which drawers hold a term; the weighing is done here.

That keeps the statistics to the filtered drawers, and gives each whole source a score for no extra query.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from palace.core.words import UNSPACED, WORD
from palace.search import query as queries
from palace.search.pool import Pool
from palace.search.query import Literal, Query
from palace.search.view import Scores

K1, B = 1.2, 0.75
FAIR_SOURCE = 0.12  # of the greatest BM25 possible. In a palace where no source has it, none counts as the best.


class Evidence(NamedTuple):
    idf: dict[str, float]  # by term, in lower case
    coverage: Scores  # by slot: the share of the query's weight that the drawer holds
    nearness: Scores  # by slot: the same for neighbouring terms that stand together in it
    literal: Scores  # by slot: how many of the literals it may hold
    source: Scores  # by source row: BM25 with a drawer as one occurrence, as a share of the best
    shares: dict[str, float]  # by term that some drawer holds: its share of the query's weight
    unspoken: float  # the share of the terms that occur nowhere, or in tool work alone


def gather(pool: Pool, query: Query) -> Evidence:
    matching, allowed = cache(pool.matching), pool.allowed  # a word is often also a literal
    count, sizes = int(allowed.sum()), pool.source_size
    present = np.bincount(pool.source[allowed], minlength=len(sizes)) > 0
    length = K1 * (1 - B + B * sizes / max(1, sizes[present].mean()))
    coverage, nearness, literal = (np.zeros(len(allowed), np.float32) for _ in range(3))
    source = np.zeros(len(sizes))
    idf: dict[str, float] = {}
    found, unspoken, possible = [], 0.0, 0.0
    for term in query.terms:
        slots = matching(queries.phrase(term))
        idf[term.lower()] = _idf(count, len(slots))
        coverage[slots] += idf[term.lower()]
        hits = np.bincount(pool.source[slots], minlength=len(sizes))
        among_sources = _idf(int(present.sum()), int(np.count_nonzero(hits)))
        source += among_sources * hits / (hits + length)
        possible += among_sources
        if len(slots):
            found.append(term)
        if not (pool.speech[slots].any() or pool.waiting[slots].any()):
            unspoken += idf[term.lower()]
    for first, second in query.pairs:
        if first in found and second in found:
            nearness[matching(queries.near(first, second))] += min(idf[first.lower()], idf[second.lower()])
    for wanted in query.literals:
        slots = matching(queries.phrase(wanted.text)) if WORD.search(wanted.text) else np.empty(0, np.int64)
        if not len(slots) and _worth_a_scan(wanted):
            slots = pool.holding(wanted.text)
        literal[slots] += 1
    total = sum(idf.values()) or 1
    source /= max(source.max(), FAIR_SOURCE * possible) or 1
    shares = {term: idf[term.lower()] / total for term in found}
    return Evidence(idf, coverage / total, nearness / total, literal, source, shares, unspoken / total)


def _idf(count: int, holding: int) -> float:
    return math.log(1 + (count - holding + 0.5) / (holding + 0.5))


def _worth_a_scan(literal: Literal) -> bool:
    """Part of a word, an emoji or bare punctuation is in no index. A whole question needs no such search."""
    return literal.quoted or " " not in literal.text or bool(UNSPACED.search(literal.text[:40]))
