"""`palace mine`, `update`, `status`, `repair`, `doctor` and `forget`."""

from pathlib import Path
from typing import Annotated

import typer

from palace.cli import reports
from palace.cli.output import DryRun, Json, Yes, confirm, say, say_json, say_table
from palace.cli.running import opened, workspace
from palace.core import paths
from palace.core.dates import local
from palace.core.errors import UsageError
from palace.core.text import counted, one_line
from palace.maintenance import update as updating

_LISTED = 30


def mine(
    folder: Annotated[Path, typer.Argument(metavar="DIR")], dry_run: DryRun = False, as_json: Json = False
) -> None:
    """Run the miner alone, on a folder of staged files."""
    with workspace() as space:
        report = updating.run(space, "mine", updating.staged_folder(folder), dry_run=dry_run)
    reports.finish(report, as_json=as_json, dry_run=dry_run)


def update(dry_run: DryRun = False, as_json: Json = False) -> None:
    """Catch up on sessions and on every docs folder mined before, sync, and take a snapshot."""
    with workspace() as space:
        report = updating.update(space, dry_run=dry_run)
    reports.finish(report, as_json=as_json, dry_run=dry_run)


def status(as_json: Json = False) -> None:
    """Show the wings and rooms, the size, the last run and the index's health."""
    with opened() as (palace, _):
        found = palace.status()
    if as_json:
        say_json(found)
        return
    size = f"{found['bytes'] / 2**20:,.1f} MB"
    say(f"{found['path']}: {counted(found['sources'], 'source')}, {counted(found['drawers'], 'drawer')}, {size}")
    if not found["sources"]:
        say("It is empty. Fill it with `palace-session` and `palace-docs DIR`.")
    else:
        places = [
            (indent + place["name"], place)
            for wing in found["wings"]
            for indent, place in [("", wing), *(("  ", room) for room in wing["rooms"])]
        ]
        say()
        say_table(
            [
                ("WING, ROOM", "SOURCES", "DRAWERS"),
                *((name, f"{p['sources']:,}", f"{p['drawers']:,}") for name, p in places),
            ]
        )
        index = found["index"]
        health = f"{counted(index['vectors'], 'vector')} and {index['pending']:,} pending"
        if index["state"] in ("missing", "damaged"):
            health = "so searches scan the catalog; `palace repair` rebuilds it"
        say(f"\nModel: {found['model']}")
        say(f"Index: {index['state']}, {health}")
        say(f"Snapshots: {', '.join(map(local, found['snapshots'])) or 'none; `palace update` takes them'}")
    if found["last_run"]:
        say(f"Last run: {found['last_run']['command']}, {local(found['last_run']['time'])}")
    for failure in found["failures"]:
        say(f"Failed: {failure['command']}, {local(failure['time'])}: {failure['error']}")


def repair(
    yes: Yes = False,
    reembed: Annotated[bool, typer.Option("--reembed", help="Move the palace to the configured model.")] = False,
    redact: Annotated[bool, typer.Option("--redact", help="Apply today's redaction rules to what is stored.")] = False,
) -> None:
    """Rebuild the vector index from the catalog, and restore a corrupt catalog from its snapshot."""
    from palace.maintenance import repair as repairs

    with workspace() as space:
        if not space.home.exists():
            say(f"There is no palace at {space.home} yet, so there is nothing to repair.")
            return
        found = repairs.restoration(space)
    if found and not yes:
        confirm(f"The catalog is corrupt. Set it aside and restore the snapshot of {local(found.taken)}?")
    lines = []
    with workspace() as space:
        if found:
            aside = repairs.restore(space, found)
            lines.append(
                f"Restored the snapshot of {local(found.taken)}. What was filed between then and now may be missing: "
                "`palace update` brings back what your agents, docs and sync folder still have."
            )
        try:
            if redact:
                lines.append(f"Redacted {counted(repairs.redact_again(space), 'source')}.")
                if space.config.syncing.dir:
                    lines.append("Run `palace sync`, and then `palace repair --redact` on each other machine.")
            if reembed:
                lines.append(f"Embedded {counted(repairs.reembed(space), 'text')} with {space.config.model}.")
            lines.append(
                f"Rebuilt the index with {counted(repairs.rebuild(space), 'vector')}, and checked it with queries."
            )
        finally:
            space.progress("", 0, 0)
            if found and any(aside.glob("*")):
                lines.append(f"The corrupt catalog is in {aside}.")
            elif found and not aside.exists():
                lines.append("The corrupt catalog is erased, because it may have held forgotten text.")
            for line in lines:
                say(line)


def doctor(as_json: Json = False) -> None:
    """Check everything and change nothing. The exit status is 1 if there is a problem."""
    from palace.maintenance.doctor import examine

    findings = examine(paths.palace_home())
    healthy = all(finding.status != "problem" for finding in findings)
    if as_json:
        say_json({"ok": healthy, "findings": findings})
    else:
        say_table([(f.status, f.check, f.message + f" Fix: {f.fix}" * bool(f.fix)) for f in findings])
    raise typer.Exit(0 if healthy else 1)


def forget(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A drawer's or a source's id, or a folder of docs.")
    ] = None,
    wing: Annotated[str | None, typer.Option(metavar="W", help="All of this wing.")] = None,
    project: Annotated[str | None, typer.Option(metavar="P", help="All of this project.")] = None,
    before: Annotated[str | None, typer.Option(metavar="DATE", help="All from before this day.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Lift the block, so that mines may file it again.")] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Erase text from every file that palace keeps, and keep later mines from bringing it back."""
    from palace.maintenance import forget as forgetting

    request = forgetting.Request(id, wing, project, before)
    if undo and dry_run:
        raise UsageError("--undo has no dry run: it erases nothing and files nothing. Leave out --dry-run.")
    if undo:
        with workspace() as space:
            forgetting.undo(space, request)
        say("The block is lifted. `palace update` files whatever your agents and docs still have.")
        return
    with workspace() as space, space.reading() as catalog:
        plan = forgetting.plan(catalog, request)
    if not plan.marks:
        say("Nothing matches, so there is nothing to forget.")
        return
    for row in plan.whole[:_LISTED]:
        say(f"[GONE] {row.kind} {row.id}  {row.name if row.kind == 'doc' else one_line(row.title, 80)}")
    for row, part in list(plan.in_part.items())[:_LISTED]:
        say(
            f"[CHANGED] {row.kind} {row.id}  {one_line(row.title, 80)}, which loses:\n    "
            + part.replace("\n", "\n    ")
        )
    amounts = [counted(len(plan.whole), "source")] if plan.whole else []
    if plan.in_part:
        amounts.append(f"part of {counted(len(plan.in_part), 'source')}")
    if dry_run:
        say(f"A real run would forget {' and '.join(amounts)}.")
        return
    if not yes:
        confirm(f"Forget {' and '.join(amounts)}? Older snapshots and set-aside catalogs go too.")
    with workspace() as space:
        forgetting.forget(space, plan)
    say(f"Forgot {' and '.join(amounts)}. Your agents' own stores and your docs are untouched.")
    if space.config.syncing.dir:
        say("Run `palace sync` here and on each other machine, to take it out of the sync folder.")
