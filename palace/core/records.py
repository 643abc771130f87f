"""The one shape that a source has in the stage, in the catalog, in an export and in a sync folder."""

import hashlib
import textwrap
from datetime import date, datetime
from typing import Annotated, Literal

import msgspec

ID_LENGTH = 12

Time = Annotated[datetime, msgspec.Meta(tz=True)]
Kind = Literal["session", "doc", "note", "diary", "fact"]
WRITTEN = ("note", "diary", "fact")  # the kinds that exist nowhere else
Role = Literal["user", "assistant", "summary"]


class Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A field that is not known is an error, since passing over it would lose its text."""


class Tool(Record, frozen=True):
    """One tool call, cut down to what is worth finding again."""

    name: str
    command: str = ""
    paths: tuple[str, ...] = ()
    output: str = ""
    failed: bool = False

    @property
    def text(self) -> str:
        """As it is shown and searched; empty when there is nothing to find."""
        if not (self.command.strip() or self.paths or self.output.strip()):
            return ""
        paths = (path for path in self.paths if path not in self.command)
        call = " ".join(filter(None, [f"[{self.name}{' failed' * self.failed}]", self.command, *paths]))
        return f"{call}\n{self.output}".strip()


class Turn(Record, frozen=True):
    """A prompt, a reply or a compaction's summary. A reply that only calls tools has no text."""

    role: Role
    time: Time
    text: str = ""
    tools: tuple[Tool, ...] = ()
    copied: bool = False  # a fork inherited it from the session it left
    undone: bool = False  # it left the live branch


Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


class Call(Record, frozen=True):
    """The tokens of one call to a model. The four counts do not overlap."""

    id: str  # the same wherever the agent repeats this call, and different for every other call of that agent
    time: Time
    model: str
    input: Count = 0  # not from the cache
    output: Count = 0  # with reasoning
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = 0  # the part of `cache_write` that is kept for an hour
    provider: str = ""
    tier: str = ""  # fast, priority or flex, where that changes the price
    cost: float | None = None  # the client's own figure, in US dollars
    partial: bool = False  # the store keeps less than the model sent


class Fact(Record, frozen=True):
    subject: str
    predicate: str
    object: str
    valid_from: date | None = None
    valid_to: date | None = None  # the first day on which it no longer holds
    evidence: str = ""  # a drawer's id

    @property
    def sentence(self) -> str:
        since = f"from {self.valid_from}" if self.valid_from else ""
        dates = ", ".join(filter(None, [since, f"ended {self.valid_to}" if self.valid_to else ""]))
        return f"{self.subject} {self.predicate} {self.object}" + (f" ({dates})" if dates else "")


class Source(Record, frozen=True):
    """A session has `turns`; every other kind has `text`."""

    kind: Kind
    name: str  # the agent's id for a session, a doc's absolute path, or a hash of what was written
    wing: str
    room: str
    time: Time  # when it last changed
    title: str = ""
    agent: str = ""
    project: str = ""
    root: str = ""  # the project's main folder
    cwd: str = ""
    parent: str = ""  # the session that started this sub-agent
    machine: str = ""  # set on docs, since one path on two machines is two files
    turns: tuple[Turn, ...] = ()
    undone: bool = False  # the user took turns back, so having fewer than before is no loss
    text: str = ""
    pinned: bool = False
    replaced_by: str = ""
    fact: Fact | None = None
    copy_of: str = ""  # another tool's copy of this session or doc; it is hidden while the original is filed

    @property
    def key(self) -> str:
        return source_key(self.kind, self.name, self.agent, self.machine)

    @property
    def places(self) -> tuple[str, ...]:
        """The paths that `exclude_folders` applies to. Notes, diary entries and facts have none."""
        if self.kind == "session":
            return self.cwd, self.root
        return (self.name,) if self.kind == "doc" else ()

    @property
    def id(self) -> str:
        """The short id that people see. It is the same on every machine."""
        return digest(self.kind, self.agent, self.name)[:ID_LENGTH]

    @property
    def messages(self) -> int:
        """Real prompts and replies."""
        return sum(bool(turn.text) and turn.role != "summary" for turn in self.turns)

    @property
    def heading(self) -> str:
        """The title, or how it begins."""
        opening = next((turn.text for turn in self.turns if turn.text), self.text)
        return self.title or textwrap.shorten(opening[:400], 60, placeholder="…")


class Version(msgspec.Struct, frozen=True, order=True):
    """Of two copies of a source, every machine keeps the greater. A change made here always raises it."""

    reach: Count  # the most turns that it ever had
    latest: float  # the newest time that it ever had
    revision: Count
    author: str  # the id of the machine that filed it
    machine: str  # that machine's name


def source_key(kind: str, name: str, agent: str = "", machine: str = "") -> str:
    """What makes two sources the same one. It is a hash, so that it can outlive a forgotten source."""
    return digest(kind, agent, name, machine)


def digest(*parts: str | bytes) -> str:
    data = (part.encode(errors="surrogatepass") if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(b"\0".join(data)).hexdigest()[:32]
