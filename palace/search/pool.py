"""The drawers that one search may see, as one set of arrays, whether they lie in one palace or in a team's.

So a team's palaces are weighed and ranked as if they were one. Slots, sources and vectors are numbered through.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from palace.core.errors import Warn
from palace.core.requests import Project
from palace.embedding.vectors import Floats, Model
from palace.search.nearest import SKETCH_FROM, Nearest, among, from_sketches
from palace.search.view import Allowed, Ints, Mask, View
from palace.store import retrieval
from palace.store.catalog import Catalog

if TYPE_CHECKING:
    from palace.search.passages import Transcripts


@dataclass(frozen=True, eq=False)
class Shelf:
    """One palace, open for a search."""

    catalog: Catalog
    view: View
    allowed: Allowed
    load_model: Callable[[str], Model]
    nearest: Nearest
    plan: str
    transcripts: "Transcripts"
    member: str  # empty for one's own
    warn: Warn


class Pool:
    def __init__(self, shelves: Sequence[Shelf]) -> None:
        self.shelves = shelves
        views = [shelf.view for shelf in shelves]
        self._starts = np.cumsum([0, *(len(view.row) for view in views)])
        self.allowed: Mask = _joined([shelf.allowed.mask for shelf in shelves])
        self.allowed_count = sum(shelf.allowed.count for shelf in shelves)
        self.allowed_sources: Mask = _joined([shelf.allowed.sources for shelf in shelves])
        self.speech: Mask = _joined([view.speech for view in views])
        self.waiting: Mask = _joined([view.waiting for view in views])
        self.size: Ints = _joined([view.size for view in views])
        self.time: Ints = _joined([view.time for view in views])
        self.source = _numbered_through([view.source for view in views])
        self.vector = _numbered_through([view.vector for view in views])  # of use only where there is speech
        self.source_size = _joined([view.source_size for view in views])

    def matching(self, expression: str) -> Ints:
        """The allowed slots for an expression in FTS5's query language."""
        return self._found(lambda shelf: shelf.view.matching(shelf.catalog, expression))

    def holding(self, text: str, last: int | None) -> Ints:
        """It reads every drawer of each palace, or those from its `last` allowed ones on."""

        def find(shelf: Shelf) -> Ints:
            first = shelf.view.row[shelf.allowed.mask][-last] if last and shelf.allowed.count > last else 0
            return shelf.view.slots(retrieval.drawers_holding(shelf.catalog, text, int(first)))

        return self._found(find)

    def cosines(self, query: Floats, also: Ints, count: int) -> Floats:
        """By slot, for each palace's nearest drawers and for those in `also`. The rest are NaN."""
        embedded = sum(shelf.allowed.embedded for shelf in self.shelves)
        if len(self.shelves) > 1 and self.shelves[0].plan == "auto" and embedded >= SKETCH_FROM:
            proposed = from_sketches(
                [(shelf.catalog, shelf.view, shelf.allowed) for shelf in self.shelves], query, count
            )
            return _joined(
                [
                    among(shelf.catalog, shelf.view, query, shelf.allowed, rows, own, count)
                    for (shelf, _, own), rows in zip(self.by_shelf(also), proposed, strict=True)
                ]
            )
        return _joined(
            [
                shelf.nearest.cosines(shelf.catalog, shelf.view, query, shelf.allowed, own, shelf.plan, count)
                for shelf, _, own in self.by_shelf(also)
            ]
        )

    def texts(self, slots: Ints) -> list[str]:
        return self._read(slots, lambda view: view.row, retrieval.texts, "")

    def token_signs(self, slots: Ints) -> list[bytes]:
        """Empty where a drawer has none, as in `gists`."""
        return self._read(slots, lambda view: view.vector, retrieval.token_signs, b"")

    def gists(self, slots: Ints) -> list[bytes]:
        return self._read(slots, lambda view: view.source, retrieval.gists, b"")

    def of_project(self, project: Project) -> Mask:
        """By source."""
        return _joined([shelf.view.of_project(shelf.catalog, project) for shelf in self.shelves])

    def by_shelf(self, slots: Ints) -> Iterator[tuple[Shelf, list[int], Ints]]:
        """Each palace, with the places in `slots` that are its own, and those slots as its view numbers them."""
        for shelf, start, end in zip(self.shelves, self._starts, self._starts[1:], strict=False):
            places = np.flatnonzero((slots >= start) & (slots < end))
            yield shelf, places.tolist(), slots[places] - start

    def part_of(self, by_slot: NDArray[Any], shelf: Shelf) -> NDArray[Any]:
        number = self.shelves.index(shelf)
        return by_slot[self._starts[number] : self._starts[number + 1]]

    def _found(self, find: Callable[[Shelf], Ints]) -> Ints:
        each = zip(self.shelves, self._starts, strict=False)
        slots: Ints = _joined([find(shelf) + start for shelf, start in each])
        return slots[self.allowed[slots]]

    def _read(
        self,
        slots: Ints,
        column: Callable[[View], Ints],
        read: Callable[[Catalog, list[int]], dict[int, Any]],
        missing: object,
    ) -> list[Any]:
        values = [missing] * len(slots)
        for shelf, places, own in self.by_shelf(slots):
            if rows := column(shelf.view)[own].tolist():
                found = read(shelf.catalog, rows)
                for place, row in zip(places, rows, strict=True):
                    values[place] = found.get(row, missing)
        return values


def _joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _numbered_through(columns: Sequence[Ints]) -> Ints:
    """Each palace's rows begin after the last one's highest, as its array by source does."""
    shifted, start = list(columns[:1]), 0
    for before, column in pairwise(columns):
        start += int(before.max()) + 1
        shifted.append(column + start)
    return _joined(shifted)
