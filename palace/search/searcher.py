"""The steps of a search in one palace, and what a process keeps between searches."""

from collections.abc import Callable

import numpy as np

from palace.core.errors import Warn
from palace.core.requests import Project, Search
from palace.core.results import Found
from palace.embedding.vectors import Model
from palace.index.index import Index
from palace.search import hits, keywords, meaning, passages, ranking, spelling
from palace.search.hits import Candidate
from palace.search.nearest import Nearest
from palace.search.passages import Transcripts
from palace.search.query import parse
from palace.search.ranking import Ranking, Scored
from palace.search.view import Mask, View, integers
from palace.store import retrieval
from palace.store.catalog import Catalog

ON_THE_SUBJECT = 0.8  # of the best score, or of a plainly good one: what `--sort newest` puts in order
PLAINLY_GOOD = 2.2


class Searcher:
    def __init__(self, index: Index, load_model: Callable[[str], Model], warn: Warn) -> None:
        self.nearest = Nearest(index, warn)
        self._load_model = load_model
        self._view: View | None = None
        self._transcripts = Transcripts()

    def search(self, catalog: Catalog, request: Search, plan: str) -> Found:
        query = parse(request.query)
        if not query.text and not request.filters.file:
            return Found()
        if self._view is None or self._view.state != catalog.meta("state"):
            self._view, self._transcripts = View(catalog), Transcripts()
        view = self._view
        allowed = view.allowed(catalog, request.filters, undone=request.undone)
        if not allowed.any():
            return Found(query=query.text)
        if not query.text:
            return _latest(catalog, view, self._transcripts, allowed, request.limit)
        self.nearest.check(catalog)
        model = self._load_model(catalog.meta("model"))
        asked, evidence = meaning.of(model, query.text), keywords.gather(catalog, view, query, allowed)
        corrections = spelling.corrections(catalog, view, query, allowed, {*evidence.shares, *asked.whole_words})
        if corrections:
            query = parse(spelling.corrected(query.text, corrections))
            asked, evidence = meaning.of(model, query.text), keywords.gather(catalog, view, query, allowed)
        query = query._replace(period=request.period)

        signals = Ranking(view, query, asked, evidence, _of_project(catalog, view, request.here))
        count = max(ranking.RESCORED, 2 * request.limit)
        latest = signals.latest(count) if request.sort == "newest" else np.empty(0, np.int64)
        keyed = np.concatenate([signals.by_keyword(max(ranking.KEYWORD_CANDIDATES, count)), latest])
        cosines = self.nearest.cosines(catalog, view, asked.vector, allowed, keyed, plan, count)
        slots = np.union1d(signals.shortlist(cosines, keyed, count), latest)
        candidates = hits.candidates(catalog, view, signals.rescore(catalog, cosines, slots))

        if request.sort == "newest":
            chosen = hits.newest(_on_the_subject(candidates, request.limit), request.limit)
        else:
            chosen = hits.most_relevant(candidates, request.limit)
        spoken = slots[view.speech[slots] | view.waiting[slots]]
        fit = evidence.coverage / (evidence.coverage[spoken].max(initial=0) or evidence.coverage.max() or 1)
        return Found(
            hits=[passages.filled(catalog, view, self._transcripts, candidate, fit) for candidate in chosen],
            weak=all(candidate.weak for candidate in chosen),
            query=query.text,
            corrections=corrections,
            words={word: round(share, 3) for word, share in evidence.shares.items()},
            waiting=int(np.count_nonzero(view.waiting & allowed)),
        )


def _latest(catalog: Catalog, view: View, transcripts: Transcripts, allowed: Mask, limit: int) -> Found:
    """With no query. An exchange is cited by its speech where it has any."""
    slots = np.flatnonzero(allowed)
    slots = slots[np.argsort(-view.time[slots], kind="stable")][: 50 * limit]
    spoken = view.speech[slots] | view.waiting[slots]
    scores = np.where(spoken, 0.0, -1.0).tolist()
    scored = [Scored(score, slot, False) for score, slot in zip(scores, slots.tolist(), strict=True)]
    chosen = hits.newest(hits.candidates(catalog, view, scored), limit)
    for place, candidate in enumerate(chosen):
        candidate.score = -place
    fit = np.zeros(len(allowed))
    return Found([passages.filled(catalog, view, transcripts, candidate, fit) for candidate in chosen], weak=False)


def _on_the_subject(candidates: list[Candidate], limit: int) -> list[Candidate]:
    """The newest of all that was shortlisted would be some passing remark."""
    enough = ON_THE_SUBJECT * min(PLAINLY_GOOD, max((candidate.score for candidate in candidates), default=0))
    good = [candidate for candidate in candidates if not candidate.weak and candidate.score >= enough]
    return good or hits.most_relevant(candidates, limit)


def _of_project(catalog: Catalog, view: View, project: Project) -> Mask:
    """By source row."""
    mask = np.zeros(len(view.source_size), np.bool_)
    if project.name:
        rows = integers(retrieval.sources_of_project(catalog, project))
        mask[rows[rows < len(mask)]] = True  # a source may have no drawer
    return mask
