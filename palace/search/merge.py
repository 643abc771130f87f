"""Rank what several palaces found for one request together. It needs no model and no catalog."""

from collections.abc import Sequence

from msgspec.structs import replace

from palace.core.requests import Search
from palace.core.results import Found, Hit


def merge(results: Sequence[Found], request: Search) -> Found:
    """A hit that several palaces hold is given once, from the first of them, so one's own should come first."""
    once: dict[object, Hit] = {}
    for found in results:
        for hit in found.hits:
            once.setdefault((hit.project, hit.title, hit.text) if hit.kind == "doc" else hit.id, hit)
    hits = sorted(once.values(), key=lambda hit: -hit.score)
    if not hits:
        return Found(waiting=sum(found.waiting for found in results))
    # A word is a typo only in the eyes of a palace that lacks it, so the one with the best hit speaks for all.
    leading = next(found for found in results if hits[0] in found.hits)
    if request.sort == "newest" or not request.query.strip():
        hits = sorted([hit for hit in hits if not hit.weak] or hits, key=lambda hit: hit.time, reverse=True)
    hits = hits[: request.limit]
    weak = all(hit.weak for hit in hits)
    return replace(leading, hits=hits, weak=weak, waiting=sum(found.waiting for found in results))
