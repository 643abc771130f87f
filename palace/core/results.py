"""What the API returns. `--json` prints the same fields. Times are ISO 8601, in UTC."""

import msgspec

from palace.core.records import Tool


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """What every result says of the source that it is, or is from."""

    id: str
    wing: str
    room: str
    kind: str
    agent: str
    project: str
    source: str  # the session's id as its agent names it, or the doc's absolute path
    title: str
    time: str
    machine: str
    parent: str


class Hit(Result, frozen=True):
    span: tuple[int, int]  # turns of a session, or lines of anything else, counted from 1
    text: str
    score: float
    source_id: str
    context: str  # the heading above the text, or what was said before it
    tool: bool  # tool work, which is found by keyword alone
    weak: bool  # it is among the closest, but probably not about what was asked


class SessionInfo(Result, frozen=True):
    messages: int


class Said(msgspec.Struct, frozen=True):
    turn: int
    role: str
    time: str
    text: str
    tools: tuple[Tool, ...]
    copied: bool


class Shown(Result, frozen=True):
    source_id: str
    span: tuple[int, int]
    length: int  # the whole source's turns or lines
    turns: list[Said]
    text: str  # of anything but a session
    children: list[str]  # its sub-agents' sessions
    replaced_by: str


class Written(Result, frozen=True):
    """A note or a diary entry."""

    text: str
    pinned: bool


class FactInfo(msgspec.Struct, frozen=True):
    id: str
    subject: str
    predicate: str
    object: str
    valid_from: str | None
    valid_to: str | None
    ended: bool
    source: str  # the drawer that it was learnt from
    project: str
    text: str
    replaced: list[str] = []  # the facts that adding it ended


class WakeUp(msgspec.Struct, frozen=True):
    project: str
    text: str
    empty: bool
