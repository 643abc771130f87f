"""`palace search`, `show`, `sessions` and `resume`."""

import re
from typing import Annotated

import typer

from palace import resolving
from palace.cli.output import BOLD, DIM, MATCH, Json, say, say_json, say_result, say_styled, say_table, warn
from palace.cli.running import on_host, opened
from palace.core.dates import local
from palace.core.errors import UsageError
from palace.core.text import one_line
from palace.render import wording
from palace.render.excerpt import excerpt
from palace.search.query import parse

Wing = Annotated[str | None, typer.Option(metavar="W", help="Only this wing.")]
Room = Annotated[str | None, typer.Option(metavar="R", help="Only this room.")]
Project = Annotated[str | None, typer.Option(metavar="P", help="Only this project.")]
Agent = Annotated[str | None, typer.Option(metavar="A", help="Only this agent.")]
Kind = Annotated[str | None, typer.Option(metavar="K", help="session, doc, note, diary or fact.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="From 2026-04-20, 7d, yesterday, …")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Up to and including then.")]
File = Annotated[str | None, typer.Option(metavar="PATH", help="Only where this file was read or edited.")]
Limit = Annotated[int, typer.Option(metavar="N", help="At most this many.")]
Undone = Annotated[bool, typer.Option("--undone", help="Also turns that were undone or left behind.")]

EXCERPT_CHARS = 380


def search(
    query: Annotated[
        list[str] | None, typer.Argument(metavar="[QUERY]", help="With --file it may be left out.")
    ] = None,
    wing: Wing = None,
    room: Room = None,
    project: Project = None,
    agent: Agent = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    file: File = None,
    limit: Limit = 5,
    undone: Undone = False,
    as_json: Json = False,
) -> None:
    """Find passages by meaning and by keyword. Put "quotes" around a phrase to rank its exact words first."""
    if query is None and not file:
        raise UsageError('Say what to look for, as in: palace search "why did we drop Redis"')
    if flags := [word for word in query or () if len(query or ()) > 1 and re.fullmatch(r"--[a-z][\w=-]*", word)]:
        raise UsageError(f"There is no option {flags[0]}. To search for it, put the whole query in quotes.")
    text = " ".join(query or ())
    with opened() as (palace, here):
        hits = palace.search(
            text,
            limit=limit,
            wing=wing,
            room=room,
            project=project,
            agent=agent,
            kind=kind,
            since=since,
            until=until,
            file=file,
            undone=undone,
        )
        if not hits and not palace.status()["sources"]:
            warn("The palace is empty. Fill it with `palace-session` and `palace-docs DIR`.")
    weak = all(hit.weak for hit in hits)
    if as_json:
        say_json({"hits": hits, "weak": weak})
        return
    if weak:
        say(f"{wording.NOTHING_GOOD}\n" if hits else "Nothing matches.")
    for number, hit in enumerate(hits, 1):
        say_styled(f"{number}. ", (hit.source if hit.kind == "doc" else hit.title, BOLD), "  ", (f"[{hit.id}]", DIM))
        say_styled("   ", (wording.citation(hit, here), DIM))
        say_styled(
            "   ",
            *((piece, MATCH * matched) for piece, matched in excerpt(hit.text, parse(text), EXCERPT_CHARS)),
        )
        say()


def show(
    id: Annotated[str, typer.Argument(metavar="ID", help="A hit's id, a session's id or a doc's path.")],
    context: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Neighbours on each side of a hit. Default: 1.")
    ] = None,
    turns: Annotated[
        str | None, typer.Option(metavar="A:B", help="These turns of a session, or lines of a doc.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="The whole transcript, to paste into an agent.")] = False,
    undone: Undone = False,
    as_json: Json = False,
) -> None:
    """Open a hit with its neighbours, a range of turns, or a whole source."""
    if turns and context is not None:
        raise UsageError("Give --context or --turns, not both.")
    span = wording.parse_range(turns) if turns else None
    with opened() as (palace, here):
        shown = palace.show(id, context=1 if context is None and not markdown else context, turns=span, undone=undone)
    say_result(shown, as_json, wording.shown(shown, here, markdown=markdown))


def sessions(
    wing: Wing = None,
    room: Room = None,
    project: Project = None,
    agent: Agent = None,
    since: Since = None,
    until: Until = None,
    file: File = None,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List sessions, newest first."""
    with opened() as (palace, _):
        found = palace.sessions(
            limit=limit,
            wing=wing,
            room=room,
            project=project,
            agent=agent,
            since=since,
            until=until,
            file=file,
        )
    if as_json:
        say_json({"sessions": found})
    elif found:
        rows = [
            (
                s.id,
                local(s.time),
                s.agent,
                s.project,
                str(s.messages),
                "↳ " * bool(s.parent) + one_line(s.title, 70),
            )
            for s in found
        ]
        say_table([("ID", "LAST ACTIVE", "AGENT", "PROJECT", "MESSAGES", "TITLE"), *rows])
    else:
        say("No sessions.")


def resume(
    id: Annotated[str, typer.Argument(metavar="ID", help="A hit's or a session's id.")],
    run: Annotated[bool, typer.Option("--run", help="Run the command instead of printing it.")] = False,
) -> None:
    """Print the command that reopens a session in its own agent and folder."""
    from palace.handoff import resume as resuming

    with on_host() as host:
        found = host.resumption(resolving.ref(id))
    if run:
        resuming.run(found)
    else:
        say(found.line)
