"""The steps of a search, and what a process keeps between searches."""

from collections.abc import Callable

import numpy as np

from palace.core.errors import Warn
from palace.core.requests import Search
from palace.core.results import Hit
from palace.embedding.vectors import Model
from palace.index.index import Index
from palace.search import hits, keywords, ranking
from palace.search.nearest import Nearest
from palace.search.query import parse
from palace.search.view import View
from palace.store.catalog import Catalog


class Searcher:
    def __init__(self, index: Index, load_model: Callable[[str], Model], warn: Warn) -> None:
        self.nearest = Nearest(index, warn)
        self._load_model = load_model
        self._view: View | None = None

    def search(self, catalog: Catalog, request: Search, plan: str) -> list[Hit]:
        query, limit = parse(request.query)._replace(period=request.period), request.limit
        if not query.text and not request.filters.file:
            return []
        if self._view is None or self._view.state != catalog.meta("state"):
            self._view = View(catalog)
        view = self._view
        allowed = view.allowed(catalog, request.filters, undone=request.undone)
        if not allowed.any():
            return []
        if not query.text:
            slots = np.flatnonzero(allowed)
            newest = slots[np.lexsort((-view.time[slots], ~view.speech[slots]))][: 3 * limit].tolist()
            return hits.choose(catalog, view, [ranking.Scored(-n, slot, False) for n, slot in enumerate(newest)], limit)
        self.nearest.check(catalog)
        [asked] = self._load_model(catalog.meta("model")).embed([query.text], query=True)
        evidence = keywords.gather(catalog, view, query, allowed)
        count = max(ranking.RESCORED, 2 * limit)
        keyed = ranking.by_keyword(view, query, evidence, max(ranking.KEYWORD_CANDIDATES, count))
        cosines = self.nearest.cosines(catalog, view, asked.vector, allowed, keyed, plan, count)
        slots = ranking.shortlist(view, query, evidence, cosines, keyed, count)
        return hits.choose(catalog, view, ranking.rescore(catalog, view, query, asked, evidence, cosines, slots), limit)
