"""The drawers as arrays, kept until the catalog changes. A drawer's place in them is its slot."""

import numpy as np
from numpy.typing import NDArray

from palace.core.requests import Filters
from palace.core.scope import Scope
from palace.store import retrieval
from palace.store.catalog import Catalog

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Scores = NDArray[np.floating]


def integers(text: retrieval.Integers) -> Ints:
    return np.fromstring(text or "", np.int64, sep=",")


class View:
    def __init__(self, catalog: Catalog) -> None:
        self.state = catalog.meta("state")
        self.row, self.source, self.vector, self.size, self.time = map(integers, retrieval.columns(catalog))
        self._slot = np.zeros(self.row.max(initial=0) + 1, np.int64)
        self._slot[self.row] = np.arange(len(self.row))
        self.speech = self.vector > 0  # and embedded
        self.waiting = self._mask(retrieval.waiting_drawers(catalog))
        self.undone = self._mask(retrieval.undone_drawers(catalog))
        self.source_size = np.bincount(self.source, np.where((self.speech | self.waiting) & ~self.undone, self.size, 0))
        self._unfiltered: dict[Scope, Mask] = {}

    def slots(self, rows: retrieval.Integers) -> Ints:
        return self._slot[integers(rows)]

    def allowed(self, catalog: Catalog, filters: Filters, *, undone: bool) -> Mask:
        """The drawers that the scope and the filters leave. Every count that a search makes is of these alone."""
        if filters != Filters():
            mask = self._of_sources(catalog, filters)
        elif (mask := self._unfiltered.get(catalog.scope)) is None:  # type: ignore[assignment]
            mask = self._unfiltered[catalog.scope] = self._of_sources(catalog, filters)
        if not (undone and catalog.scope.owner):
            mask = mask & ~self.undone
        if filters.since or filters.until:
            start, end = filters.times
            mask = mask & (self.time >= start) & (self.time < end)
        if filters.file:
            mask = mask & self._mask(retrieval.drawers_touching(catalog, filters.file))
        return mask

    def _mask(self, rows: retrieval.Integers) -> Mask:
        mask = np.zeros(len(self.row), np.bool_)
        mask[self.slots(rows)] = True
        return mask

    def _of_sources(self, catalog: Catalog, filters: Filters) -> Mask:
        return np.isin(self.source, integers(retrieval.allowed_sources(catalog, filters)), kind="table")


def best(scores: Scores, count: int) -> Ints:
    """The places of the highest scores, in no order."""
    return np.arange(len(scores)) if len(scores) <= count else np.argpartition(scores, -count)[-count:]


def repeats(groups: Ints) -> Ints:
    """How many earlier items each has in its group."""
    order = np.argsort(groups, kind="stable")
    counts = np.empty(len(groups), np.int64)
    counts[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return counts
