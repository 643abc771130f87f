"""`palace`."""

from collections.abc import Callable
from typing import Annotated

import typer

from palace.cli import exchange, handoff, memory, schedule, setup, usage
from palace.cli import maintenance as keeping
from palace.cli import search as finding
from palace.cli.output import say
from palace.cli.running import FREE_TEXT, PalaceFolder, new_app, run

app = new_app()


@app.callback(invoke_without_command=True, no_args_is_help=True)
def palace(
    palace: PalaceFolder = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """One local, private, searchable memory of your coding agents' sessions and your projects' docs.

    Fill it with `palace-session` and `palace-docs DIR`, then `palace search` it. A wing holds the sessions or one
    project's docs, a room is a part of a wing, and a drawer is one passage.
    """
    if version:
        from importlib import metadata

        say(f"palace {metadata.version('palace-memory')}")
        raise typer.Exit


COMMANDS: list[Callable[..., None]] = [
    *(
        finding.search,
        finding.show,
        finding.sessions,
        finding.resume,
        handoff.handoff,
        memory.note,
        memory.notes,
        memory.wake_up,
        memory.recap,
        usage.usage,
    ),
    *(keeping.update, keeping.mine, keeping.status, keeping.doctor, keeping.repair, keeping.forget),
    *(exchange.export, exchange.import_, exchange.sync, setup.setup, memory.mcp, setup.hook),
]
for command in COMMANDS:
    settings = FREE_TEXT if command in (finding.search, memory.note, setup.hook) else {}
    app.command(command.__name__.strip("_").replace("_", "-"), context_settings=settings)(command)
app.add_typer(memory.diary, name="diary")
app.add_typer(memory.fact, name="fact")
app.add_typer(schedule.app, name="schedule")


def main() -> None:
    run(app)
