"""The drawers nearest in meaning, by the cheaper of two plans: an exact scan, or the HNSW index."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from palace.core.errors import IndexDamaged, IndexUnavailable, Warn
from palace.embedding.vectors import Floats
from palace.index.index import ALTERED, BATCH, Index
from palace.search.view import Ints, Mask, View, best
from palace.store import backlog, retrieval, vectors
from palace.store.catalog import Catalog

NEAREST = 100
# From here a process that keeps searching does better with HNSW. One search never does: docs/benchmarks.md.
HNSW_FROM = 100_000
MOST_PENDING = 5_000
NARROW, BROAD = 0.2, 0.5  # shares of the drawers that a filter leaves
_BLOCK = 512  # rows whose floats fit the processor's cache


class _Table:
    """Vectors as the catalog keeps them, in the order of their rows."""

    def __init__(self, catalog: Catalog, wanted: Sequence[int] | None = None) -> None:
        rows, data = [], bytearray()
        for row, blob in retrieval.vectors(catalog, wanted):
            rows.append(row)
            data += blob
        self.rows = np.array(rows, np.int64)
        self._matrix: NDArray[np.int8] = np.frombuffer(data, np.int8).reshape(len(rows), -1 if rows else 0)
        self._lengths: Floats | None = None

    def cosines(self, query: Floats) -> Floats:
        dots, squares = np.empty(len(self.rows), np.float32), np.empty(len(self.rows), np.float32)
        for start in range(0, len(dots), _BLOCK):
            block = self._matrix[start : start + _BLOCK].astype(np.float32)
            dots[start : start + _BLOCK] = block @ query
            if self._lengths is None:
                squares[start : start + _BLOCK] = np.einsum("ij,ij->i", block, block)
        if self._lengths is None:
            self._lengths = np.sqrt(squares)
        return dots / self._lengths


def _by_slot(view: View, table: _Table, query: Floats, wanted: Mask, also: Ints, count: int) -> Floats:
    """Both plans keep the same number of distinct vectors, and so give the same hits."""
    by_row = np.full(max(view.vector.max(), table.rows.max(initial=0)) + 1, np.nan, np.float32)
    by_row[table.rows] = table.cosines(query)
    usable, kept = np.zeros((2, len(by_row)), np.bool_)
    usable[view.vector[wanted]] = True
    rows = table.rows[usable[table.rows]]
    kept[rows[best(by_row[rows], count)]] = kept[view.vector[also]] = True
    return np.where(wanted & kept[view.vector], by_row[view.vector], np.float32("nan"))


class Nearest:
    def __init__(self, index: Index, warn: Warn) -> None:
        self._index, self._warn = index, warn
        self._whole: tuple[View, _Table] | None = None
        self._searches = 0
        self._warned = False
        self.plan = "exact"  # the one last used

    def cosines(
        self, catalog: Catalog, view: View, query: Floats, allowed: Mask, also: Ints, setting: str, count: int
    ) -> Floats:
        """By slot, for the nearest drawers and for those in `also`. The rest are NaN."""
        wanted = allowed & view.speech
        if not wanted.any():
            return np.full(len(wanted), np.nan, np.float32)
        share = wanted.sum() / max(1, view.speech.sum())
        self._searches += 1
        if share > BROAD and count <= NEAREST and self._use_index(view, setting):
            found = self._from_index(catalog, query)
            # The index knows no filter, so too few of its hits may be left.
            if found and np.isin(found, view.vector[wanted], kind="table").sum() >= min(NEAREST, len(found) // 2):
                self.plan = "hnsw"
                table = _Table(catalog, [*found, *view.vector[also].tolist()])
                return _by_slot(view, table, query, wanted, also, NEAREST)
        self.plan = "exact"
        if self._whole and self._whole[0] is view:
            table = self._whole[1]
        elif share < NARROW:
            table = _Table(catalog, view.vector[wanted].tolist())
        else:
            table = _Table(catalog)
            self._whole = view, table
        return _by_slot(view, table, query, wanted, also, max(NEAREST, count))

    def check(self, catalog: Catalog) -> None:
        """Report damage even where the scan is the plan, since the next mine has a rebuild to do."""
        if not self._searches and self._index.health(catalog).state == "damaged":
            self._index.retire()
            self._complain(IndexDamaged(ALTERED))

    def _use_index(self, view: View, setting: str) -> bool:
        if setting != "auto":
            return setting == "hnsw"
        if view.speech.sum() < HNSW_FROM or self._searches <= 2 or not self._index.exists():
            return False
        try:
            return self._index.start().ready(wait=False)  # scan until Chroma has been imported
        except IndexUnavailable:
            return False

    def _from_index(self, catalog: Catalog, query: Floats) -> list[int] | None:
        """The rows of its nearest vectors and of the pending ones, or None if it cannot serve."""
        pending = backlog.queued(catalog)
        if len(pending) > MOST_PENDING or not self._index.exists():
            return None
        try:
            hashes = self._index.nearest(catalog, query, min(BATCH, 2 * NEAREST))
        except IndexUnavailable as error:
            self._complain(error)
            return None
        self._warned = False
        return [*vectors.rows_by_hash(catalog, hashes).values(), *pending]

    def _complain(self, error: IndexUnavailable) -> None:
        if self._warned or not str(error):  # an index that is merely in use is no news
            return
        self._warned = True
        scanned = "The catalog was scanned instead, so no hit is missing"
        if isinstance(error, IndexDamaged):
            self._warn(f"The vector index is damaged: {error}. {scanned}. It is rebuilt by the next mine or repair.")
        else:
            self._warn(f"{str(error).rstrip('.')}. {scanned}.")
