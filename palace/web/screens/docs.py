"""Docs, by wing and room."""

from collections import Counter, defaultdict

from starlette.responses import Response

from palace.core import limits
from palace.web.visit import Visit


def docs(visit: Visit) -> Response:
    wings: dict[str, Counter[str]] = defaultdict(Counter)
    for held in visit.inventory:
        if held.kind == "doc":
            wings[held.wing][held.room] += held.sources
    wing, found = visit["wing"] or next(iter(wings), ""), []
    with visit.explaining():
        found = visit.palace.docs(wing=wing, room=visit["room"], limit=limits.HITS)
    return visit.page("docs.html", wings=wings, wing=wing, docs=found)
