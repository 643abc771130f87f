"""Sources and their drawers. Every function that writes runs inside the caller's transaction."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from palace.core.dates import iso
from palace.core.errors import CatalogDamaged
from palace.core.records import Source, Version, digest
from palace.store.catalog import Catalog

BRANCH = "~"  # in the name of a session's other ending, from another machine
TOOL = "0:tool"  # the `speakers` of tool work

# The sources that searches and listings cover.
CURRENT = """replaced_by = '' AND (copy_of = '' OR NOT EXISTS (
    SELECT 1 FROM sources original WHERE original.name = sources.copy_of AND original.copy_of = ''))"""


class Drawer(NamedTuple):
    id: str
    position: int
    first: int
    last: int
    time: int
    speakers: str  # where each one begins in the text, as in "0:user 52:assistant"; empty outside sessions
    copied: bool
    context: str  # the heading or the question, which is embedded ahead of the text
    text: str
    keywords: str  # more words to find it by

    @property
    def labelled(self) -> str:
        """The text, with who says each part."""
        text = self.text
        for voice in reversed(self.speakers.split() if self.speakers != TOOL else []):
            place, _, role = voice.partition(":")
            text = f"{text[: int(place)]}{role.capitalize()}: {text[int(place) :]}"
        return text


class Touch(NamedTuple):
    path: str
    turn: int
    first: int
    last: int


class Row(NamedTuple):
    """A row of `sources`."""

    row: int
    key: str
    id: str
    kind: str
    name: str
    agent: str
    wing: str
    room: str
    project: str
    root: str
    title: str
    parent: str
    time: float
    messages: int
    pinned: bool
    replaced_by: str
    copy_of: str
    digest: str
    reach: int
    latest: float
    revision: int
    author: str
    machine: str
    staged: str
    staged_stamp: str

    @property
    def version(self) -> Version:
        return Version(self.reach, self.latest, self.revision, self.author, self.machine)


def select(catalog: Catalog, where: str = "1", *args: object) -> list[Row]:
    return [Row(*row) for row in catalog.rows(f"SELECT * FROM sources WHERE {where}", *args)]


def by_key(catalog: Catalog, key: str) -> Row | None:
    return next(iter(select(catalog, "key = ?", key)), None)


def docs_under(catalog: Catalog, folder: Path) -> list[Row]:
    prefix = str(folder).rstrip("/")
    return select(catalog, "kind = 'doc' AND name >= ? AND name < ?", f"{prefix}/", f"{prefix}0")  # 0 follows /


def drawers_of(catalog: Catalog, where: str, *args: object) -> list[Drawer]:
    query = f"SELECT {', '.join(Drawer._fields)} FROM drawers WHERE {where} ORDER BY source, position"
    return [Drawer(*row) for row in catalog.rows(query, *args)]


def record(catalog: Catalog, row: Row) -> Source:
    stored = catalog.value("SELECT json FROM records WHERE source = ?", row.row)
    try:
        return msgspec.json.decode(stored or "", type=Source)
    except msgspec.DecodeError:
        raise CatalogDamaged(catalog.path, f"the record of {row.id} cannot be read") from None


def content_digest(source: Source) -> str:
    """It leaves out the time, so that a source that was only touched is no change."""
    return digest(msgspec.json.encode(replace(source, time=None)))


def next_revision(after: int) -> int:
    """Later than what it replaces, even on a machine whose clock is wrong."""
    return max(after + 1, time.time_ns() // 10**6)


def removed_at(catalog: Catalog, key: str) -> int:
    return int(catalog.value("SELECT revision FROM removed WHERE key = ?", key) or 0)


def next_version(catalog: Catalog, source: Source, machine: str) -> Version:
    old = by_key(catalog, source.key)
    reach, latest = (len(source.turns), source.time.timestamp()) if source.kind == "session" else (0, 0.0)
    if old:
        reach, latest = max(reach, old.reach), max(latest, old.latest)
    revision = next_revision(old.revision if old else removed_at(catalog, source.key))
    return Version(reach, latest, revision, catalog.meta("machine"), machine)


def save(catalog: Catalog, source: Source, version: Version) -> int:
    old = by_key(catalog, source.key)
    fields = {name: getattr(source, name, None) for name in Row._fields[1:]} | msgspec.structs.asdict(version)
    fields |= {"time": source.time.timestamp(), "digest": content_digest(source), "title": source.heading}
    fields |= {"staged": old.staged if old else "", "staged_stamp": ""}
    names = ", ".join(fields)
    marks = ", ".join("?" * len(fields))
    row: int = catalog.value(
        f"""INSERT INTO sources ({names}) VALUES ({marks})
        ON CONFLICT (key) DO UPDATE SET ({names}) = ({", ".join(f"excluded.{name}" for name in fields)})
        RETURNING row""",
        *fields.values(),
    )
    catalog.put("records", [(row, msgspec.json.encode(source).decode())])
    catalog.run("DELETE FROM removed WHERE key = ?", source.key)
    if old and (old.wing, old.room) != (source.wing, source.room):
        catalog.run("REPLACE INTO index_queue (vector) SELECT vector FROM drawers WHERE source = ? AND vector", row)
    return row


def set_drawers(
    catalog: Catalog, source: int, drawers: Sequence[tuple[Drawer, int | None]], touches: Sequence[Touch]
) -> None:
    """Each drawer comes with its vector's row. Those that are already there are left alone."""
    columns = ", ".join(Drawer._fields)
    stored = catalog.rows(f"SELECT row, vector, {columns} FROM drawers WHERE source = ?", source)
    old = {(Drawer(*fields), vector): row for row, vector, *fields in stored}
    for gone in old.keys() - set(drawers):
        catalog.run("DELETE FROM drawers WHERE row = ?", old[gone])
    added = [(drawer, vector) for drawer, vector in drawers if (drawer, vector) not in old]
    catalog.db.executemany(
        f"INSERT INTO drawers (source, vector, size, {columns}) VALUES (?, ?, ?{', ?' * len(Drawer._fields)})",
        [(source, vector, len(drawer.context) + len(drawer.text), *drawer) for drawer, vector in added],
    )
    catalog.db.executemany("REPLACE INTO index_queue (vector) VALUES (?)", [(v,) for _, v in added if v])
    catalog.run("DELETE FROM touches WHERE source = ?", source)
    catalog.put("touches", [(source, *touch) for touch in touches])
    catalog.mark_changed()


def delete(catalog: Catalog, key: str) -> None:
    catalog.run("DELETE FROM sources WHERE key = ?", key)
    catalog.mark_changed()


def retire(catalog: Catalog, key: str, revision: int) -> None:
    """Delete a doc, and keep a note of it for the other machines."""
    delete(catalog, key)
    catalog.run("DELETE FROM inputs WHERE key = ?", key)
    catalog.put("removed", [(key, revision)])


def drop_unused_vectors(catalog: Catalog, *, every_model: bool = False) -> None:
    """Another model's vectors belong to a move that is under way."""
    catalog.run(
        """DELETE FROM vectors WHERE row IN (
            SELECT row FROM vectors INDEXED BY sqlite_autoindex_vectors_1
            WHERE hash > '' AND NOT EXISTS (SELECT 1 FROM drawers WHERE drawers.vector = vectors.row))
        AND (? OR model = ?)""",
        every_model,
        model_tag(catalog.meta("model") or ""),
    )


def model_tag(model: str) -> str:
    return digest(model)[:8]


def continues(longer: Source, shorter: Source) -> bool:
    """Whether one copy of a session holds all that the other says. A last reply may have been cut short."""
    return len(longer.turns) >= len(shorter.turns) and all(
        mine.role == theirs.role and mine.text.startswith(theirs.text)
        for mine, theirs in zip(longer.turns, shorter.turns, strict=False)
    )


def branch(loser: Source, winner: Source, author: str) -> Source | None:
    """A session that two machines each went on with: what only one copy says lives on as a fork."""
    shared = {(turn.role, turn.time) for turn in winner.turns}
    turns = tuple(replace(turn, copied=(turn.role, turn.time) in shared) for turn in loser.turns)
    if not any((turn.text or turn.tools) and not turn.copied for turn in turns):
        return None
    return replace(loser, name=f"{loser.name}{BRANCH}{author[:6]}", parent=loser.name, turns=turns)


def describe(row: Row) -> dict[str, Any]:
    """The fields that every result has."""
    same = {name: getattr(row, name) for name in ("id", "wing", "room", "kind", "agent", "project", "title")}
    time = iso(datetime.fromtimestamp(row.time, UTC))
    return same | {"source": row.name, "time": time, "machine": row.machine, "parent": row.parent}


def project_names(catalog: Catalog) -> dict[str, str]:
    """This machine's projects, by root."""
    query = "SELECT DISTINCT root, project FROM sources WHERE author = ? AND root != ''"
    return dict(catalog.rows(query, catalog.meta("machine")))
