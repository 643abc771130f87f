"""Choose the hits among scored drawers, so that copies and one long source do not crowd out the rest."""

import heapq
from datetime import UTC, datetime
from functools import cached_property

from palace.core.dates import iso
from palace.core.results import Hit
from palace.search.ranking import Scored
from palace.search.view import View
from palace.store import drawers, sources
from palace.store.catalog import Catalog
from palace.store.describe import describe
from palace.store.drawers import Drawer

SAME_SOURCE = 0.07  # what a drawer's score loses for each better hit from its source
NEAR_COPY = 0.5  # the share that it loses for each better hit that says nearly the same
SHARED_WORDS = 0.8


class _Candidate:
    def __init__(self, scored: Scored, owner: sources.Row, drawer: Drawer) -> None:
        self.scored, self.source, self.drawer = scored, owner.row, drawer
        self.doc = (owner.project, owner.title) if owner.kind == "doc" else None

    @cached_property
    def words(self) -> set[str]:
        return set(self.drawer.text.lower().split())

    def nearly(self, other: "_Candidate") -> bool:
        shared = len(self.words & other.words)
        return shared >= SHARED_WORDS * (len(self.words) + len(other.words) - shared)

    def repeats(self, other: "_Candidate") -> bool:
        """It was said once: this is a fork's or an import's copy, or the same doc in another checkout."""
        copy = self.drawer.copied and self.source != other.source and self.words <= other.words
        same_doc = self.doc and self.doc == other.doc and self.source != other.source
        return copy or bool(same_doc and self.drawer.text == other.drawer.text)


def choose(catalog: Catalog, view: View, scored: list[Scored], limit: int) -> list[Hit]:
    rows = [int(view.row[one.slot]) for one in scored]
    found = drawers.at_rows(catalog, rows)
    owners = sources.at_rows(catalog, {placed.source for placed in found.values()})
    candidates = [
        _Candidate(one, owners[found[row].source], found[row].drawer) for one, row in zip(scored, rows, strict=True)
    ]
    originals = [candidate for candidate in candidates if not candidate.drawer.copied]
    queue = [
        (-candidate.scored.score, -candidate.drawer.time, candidate.drawer.id, n, 0)
        for n, candidate in enumerate(candidates)
        if not (candidate.drawer.copied and any(map(candidate.repeats, originals)))
    ]
    heapq.heapify(queue)
    chosen: list[_Candidate] = []
    scores: list[float] = []
    while queue and len(chosen) < limit:
        # Scores only fall as hits are chosen, so one that is still best after its update is the best.
        negative, time, drawer_id, n, compared = heapq.heappop(queue)
        candidate, score = candidates[n], -negative
        if compared == len(chosen):
            chosen.append(candidate)
            scores.append(score)
        elif not any(map(candidate.repeats, chosen[compared:])):
            for other in chosen[compared:]:
                score -= SAME_SOURCE * (other.source == candidate.source)
                score -= NEAR_COPY * abs(score) * candidate.nearly(other)
            heapq.heappush(queue, (-score, time, drawer_id, n, len(chosen)))
    return [_hit(one, owners[one.source], score) for one, score in zip(chosen, scores, strict=True)]


def _hit(candidate: _Candidate, owner: sources.Row, score: float) -> Hit:
    drawer = candidate.drawer
    return Hit(
        **describe(owner) | {"id": drawer.id, "time": iso(datetime.fromtimestamp(drawer.time, UTC))},
        span=(drawer.first, drawer.last),
        text=drawer.labelled,
        score=round(score, 3),
        source_id=owner.id,
        context=drawer.context,
        tool=drawer.is_tool_work,
        undone=bool(drawer.undone),
        weak=candidate.scored.weak,
    )
