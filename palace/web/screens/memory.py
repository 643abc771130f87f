"""Notes, facts and the diary. A form that fails is shown again, with what was typed."""

from starlette.responses import Response

from palace.web.visit import Visit

ENTRIES = 50


def notes(visit: Visit) -> Response:
    limit = visit.number("n", ENTRIES)
    found = visit.palace.notes(limit=limit, project=visit.request.query_params.get("project"))
    pinned_first = sorted(found, key=lambda note: not note.pinned)
    return visit.page("notes.html", notes=pinned_first, longer=visit.longer(len(found), limit))


def save_note(visit: Visit) -> Response:
    """Pinning a note is replacing it with the same text."""
    with visit.explaining():
        text = visit["text"] if "text" in visit.fields else visit.palace.show(visit["replaces"]).text
        visit.palace.note(text, project=visit["project"], pin=bool(visit["pin"]), replaces=visit["replaces"])
        return visit.redirect("/notes")
    return notes(visit)


def facts(visit: Visit) -> Response:
    found = []
    with visit.explaining():
        found = visit.palace.facts(visit["entity"], as_of=visit["as_of"], history=bool(visit["history"]))
    return visit.page("facts.html", facts=found[::-1])


def save_fact(visit: Visit) -> Response:
    with visit.explaining():
        if visit["end"]:
            visit.palace.end_fact(visit["end"])
        else:
            visit.palace.add_fact(
                visit["subject"],
                visit["predicate"],
                visit["object"],
                valid_from=visit["from"],
                project=visit["project"],
                replace=bool(visit["replace"]),
            )
        return visit.redirect("/facts")
    return facts(visit)


def diary(visit: Visit) -> Response:
    limit, asked = visit.number("n", ENTRIES), visit.request.query_params
    found = visit.palace.read_diary(limit=limit, agent=asked.get("agent"), project=asked.get("project"))
    return visit.page("diary.html", entries=found, longer=visit.longer(len(found), limit))


def save_entry(visit: Visit) -> Response:
    with visit.explaining():
        visit.palace.write_diary(visit["text"], project=visit["project"])
        return visit.redirect("/diary")
    return diary(visit)
