"""One source: a window of a transcript, or the whole of anything else."""

from contextlib import suppress

from starlette.responses import Response

from palace.core.errors import PalaceError
from palace.core.results import Shown
from palace.handoff.handover import writable_agents
from palace.render import wording
from palace.render.marks import Marker
from palace.web import chat, markup
from palace.web.visit import Visit

WINDOW = 40  # turns. The script fetches the next window as the reader nears it.
LEAD_IN = 10  # turns of it before the one that was asked for
MOST_MARKED = 20  # words
MARKDOWN = (".md", ".markdown", ".mdx", ".mdc")


def show(visit: Visit) -> Response:
    """`at` is the turn or line to open at, and `turns` a range to show in place of the window around it."""
    given, at, undone = visit.request.path_params["id"], visit.number("at", 0), bool(visit["undone"])
    head = _head(visit, given, visit["member"])
    passage = head.id if head.id != head.source_id else ""
    if passage and not (at or visit["turns"]):
        at = visit.palace.show(passage, context=0, member=head.member).span[0]
    marker = Marker(dict.fromkeys(visit["mark"].split(",")[:MOST_MARKED], 1.0), ())
    if head.kind != "session":
        return _document(
            visit,
            visit.palace.show(head.source_id, member=head.member),
            passage,
            at,
            lambda text: marker.pieces(text, set()),
        )

    first = max(1, min(at - LEAD_IN, head.length - WINDOW + 1))
    span = wording.parse_range(visit["turns"]) if visit["turns"] else (first, first + WINDOW - 1)
    shown = visit.palace.show(head.id, turns=span, undone=undone, member=head.member)
    first, last = shown.span
    return visit.page(
        "transcript.html",
        shown=shown,
        passage=passage,
        messages=chat.messages(shown.turns),
        left_out=last - first + 1 - len(shown.turns),
        at=at,
        new_marking=lambda: markup.once_each(marker),
        earlier=visit.changed(turns=f"{max(1, first - WINDOW)}:{first - 1}", at="") if first > 1 else "",
        later=visit.changed(turns=f"{last + 1}:{last + WINDOW}", at="") if last < shown.length else "",
        relatives=lambda: _relatives(visit, shown),
    )


def commands(visit: Visit) -> Response:
    """Those that go on with a session. They are fetched when asked for, since resuming looks in the agent's store."""
    shown = _head(visit, visit.request.path_params["id"])
    resume, why_not = f"palace resume {shown.source_id}", ""
    if visit.site.host:
        try:
            resume = visit.site.host.resume_command(shown.source_id)
        except PalaceError as error:
            resume, why_not = "", str(error)
    return visit.page("commands.html", shown=shown, resume=resume, why_not=why_not, agents=writable_agents())


def _document(visit: Visit, shown: Shown, passage: str, at: int, marking: markup.Marking) -> Response:
    is_markdown = shown.kind != "doc" or shown.source.lower().endswith(MARKDOWN)
    if not is_markdown:
        html = None
    elif shown.kind == "doc":
        html = markup.document(shown.text, at, marking)
    else:
        html = markup.speech(shown.text, marking)
    return visit.page("document.html", shown=shown, passage=passage, html=html, at=at, marking=marking)


def _head(visit: Visit, given: str, member: str = "") -> Shown:
    """What a source says of itself, for the price of one turn."""
    return visit.palace.show(given, turns=(1, 1), member=member)


def _relatives(visit: Visit, shown: Shown) -> dict[str, list[Shown]]:
    named = {
        "Started by": [shown.parent],
        "Forked from": [shown.forked_from],
        "Sub-agents": shown.children,
        "Forks": shown.forks,
    }
    found: dict[str, list[Shown]] = {}
    for relation, ids in named.items():
        for one in filter(None, ids):
            with suppress(PalaceError):  # it was too short to file, or has been forgotten
                relative = _head(visit, one, shown.member)
                found.setdefault(relation, []).append(relative)
    return found
