"""`palace-session` and `palace-docs`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from palace.cli import reports
from palace.cli.output import DryRun, Json, warn
from palace.cli.running import PalaceFolder, new_app, run, workspace
from palace.core import config, dates
from palace.core.errors import UsageError
from palace.core.paths import typed_path
from palace.maintenance import update

session_app, docs_app = new_app(), new_app()

Wing = Annotated[str | None, typer.Option(metavar="W", help="File into this wing.")]
Repair = Annotated[bool, typer.Option("--repair", help="Rebuild the vector index afterwards.")]


@session_app.command("palace-session")
def session(
    agent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="opencode, claude-code, codex, pi, gemini, claude-ai or chatgpt. Repeatable."
        ),
    ] = None,
    db: Annotated[Path | None, typer.Option(metavar="FILE", help="Read this opencode database.")] = None,
    path: Annotated[
        Path | None,
        typer.Option("--path", metavar="PATH", help="Read this store, transcript or export of --agent."),
    ] = None,
    wing: Wing = None,
    session: Annotated[str, typer.Option(metavar="ID", help="Only this session, however short.")] = "",
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only sessions active since then.")] = None,
    min_messages: Annotated[
        int, typer.Option(min=0, metavar="N", help="Skip sessions with fewer prompts and replies.")
    ] = 3,
    dry_run: DryRun = False,
    repair: Repair = False,
    as_json: Json = False,
    palace: PalaceFolder = None,
) -> None:
    """File the sessions of every coding agent on this machine."""
    from palace_wrappers.session import Options, stage_sessions

    agents = list(dict.fromkeys(name.lower() for name in agent or ()))
    if db and (path or agents not in ([], ["opencode"])):
        raise UsageError("--db is for opencode alone. For another agent, use --agent with --path.")
    place = db or path
    start = dates.period(since)[0].timestamp() if since else None
    options = Options(config.wing_name(wing) if wing else "", start, min_messages, session.strip())
    wrapper = partial(
        stage_sessions,
        agents=["opencode"] if db else agents,
        path=place and typed_path(place).resolve(),
        options=options,
    )
    _feed("palace-session", wrapper, dry_run, repair, as_json)


@docs_app.command("palace-docs")
def docs(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...")],
    wing: Wing = None,
    include: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Also take these files. Repeatable.")
    ] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Leave these out. Repeatable.")] = None,
    dry_run: DryRun = False,
    repair: Repair = False,
    as_json: Json = False,
    palace: PalaceFolder = None,
) -> None:
    """File a project's docs, and keep its wing a mirror of them."""
    from palace_wrappers.docs.scan import Options, stage_docs

    options = Options(config.wing_name(wing) if wing else "", tuple(include or ()), tuple(exclude or ()))
    _feed("palace-docs", partial(stage_docs, folders=folders, options=options), dry_run, repair, as_json)


def _feed(command: str, wrapper: update.Wrapper, dry_run: bool, repair: bool, as_json: bool) -> None:
    with workspace() as space:
        report = update.run(space, command, wrapper, dry_run=dry_run)
        if repair and not dry_run and not report.interrupted:
            from palace.maintenance.repair import rebuild

            warn(f"Rebuilt the index with {rebuild(space):,} vectors.")
    reports.finish(report, as_json=as_json, dry_run=dry_run)


def session_main() -> None:
    run(session_app)


def docs_main() -> None:
    run(docs_app)
