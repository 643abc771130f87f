"""Docs, by wing and room."""

from collections import Counter, defaultdict

from starlette.responses import Response

from palace.web.visit import Visit

DOCS = 100


def docs(visit: Visit) -> Response:
    wings: dict[str, Counter[str]] = defaultdict(Counter)
    for held in visit.inventory:
        if held.kind == "doc":
            wings[held.wing][held.room] += held.sources
    wing, limit, found = visit["wing"] or next(iter(wings), ""), visit.number("n", DOCS), []
    with visit.explaining():
        found = visit.palace.docs(wing=wing, room=visit["room"], limit=limit)
    return visit.page("docs.html", wings=wings, wing=wing, docs=found, longer=visit.longer(len(found), limit))
