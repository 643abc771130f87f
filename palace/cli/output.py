"""Results go to stdout and everything else to stderr. Stored text is never obeyed by the terminal."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import msgspec
import typer

from palace.core.errors import UsageError
from palace.core.progress import Progress, silent
from palace.core.text import printable

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and write nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]

BOLD, DIM, MATCH = "1", "2", "1;33"


def say(text: str = "") -> None:
    print(printable(text))


def say_styled(*parts: str | tuple[str, str]) -> None:
    """One line from plain parts and (text, style) pairs. Without a terminal, a match is marked «so»."""
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    line = ""
    for part in parts:
        text, style = (part, "") if isinstance(part, str) else part
        text = printable(text)
        line += f"\x1b[{style}m{text}\x1b[0m" if colour and style else f"«{text}»" if style == MATCH else text
    print(line)


def say_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def say_json(value: object) -> None:
    print(json.dumps(msgspec.to_builtins(value), indent=2))


def say_result(value: object, as_json: bool, text: str) -> None:
    if as_json:
        say_json(value)
    else:
        say(text)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def confirm(question: str) -> None:
    if not sys.stdin.isatty():
        raise UsageError("Nothing was changed: there is no terminal to ask on. Add --yes to go ahead.")
    typer.confirm(question, abort=True, err=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with the time left, which appears with the first step reported and only on a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TaskProgressColumn())
    left = (bars.TimeRemainingColumn(), "left")
    with bars.Progress(*columns, *left, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", visible=False)

        def advance(step: str, done: float, total: float | None) -> None:
            if bar.tasks[0].description != step:
                bar.reset(task, description=step, visible=True)
            bar.update(task, completed=done, total=total)

        yield advance
