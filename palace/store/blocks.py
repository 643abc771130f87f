"""What the user had palace forget, kept as hashes so that later mines, imports and syncs leave it out.

A block is one forget of one mark, and is known by its revision. An undo lifts the blocks that it has seen and no
others, so no clock decides whether text comes back. `marks.py` says what a mark covers.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import astuple, replace

from palace.core.files import write_atomically
from palace.core.records import Count, digest
from palace.store import inputs
from palace.store.catalog import Catalog
from palace.store.filing import next_revision

MIRROR = "forgotten.json"  # a copy outside the catalog, which keeps an older catalog from bringing anything back

_MARK = r"\A(?:(?:source|text|line):\w{32}|before:\w{32}:-?\d{1,12}|passage:\w{32}:\d{1,6}:\w{32})\Z"
# An undo of format 1 did not say which forget it meant, and lifts every earlier one.
_IN_FORCE = """active AND NOT EXISTS (SELECT 1 FROM blocks undo
    WHERE undo.mark = blocks.mark AND undo.revision > blocks.revision AND NOT undo.active AND NOT undo.lifted)"""


class Block(msgspec.Struct, frozen=True, omit_defaults=True):
    mark: Annotated[str, msgspec.Meta(pattern=_MARK)]
    label: Annotated[str, msgspec.Meta(max_length=300)]  # how the user asked for it, which --undo names again
    active: bool
    revision: Count
    lifted: bool = False  # it was active, and this very block has been undone


def listed(catalog: Catalog) -> list[Block]:
    return _select(catalog, "1")


def in_force(catalog: Catalog, mark: str | None = None) -> list[Block]:
    return _select(catalog, _IN_FORCE) if mark is None else _select(catalog, f"mark = ? AND {_IN_FORCE}", mark)


def marks_in_force(catalog: Catalog) -> list[str]:
    return catalog.column(f"SELECT mark FROM blocks WHERE {_IN_FORCE}")


def block(catalog: Catalog, marks: Iterable[str], label: str) -> None:
    # Machines that have seen the same blocks would otherwise choose the same revision.
    own_step = int(digest(catalog.meta("machine"))[:4], 16)
    revision = next_revision(catalog.value("SELECT max(revision) FROM blocks") or 0) + own_step
    merge(catalog, [Block(mark, label, True, revision) for mark in marks])


def lift(catalog: Catalog, blocks: Iterable[Block]) -> None:
    merge(catalog, [replace(one, active=False, lifted=True) for one in blocks])


def demand_purge(catalog: Catalog) -> None:
    """Whichever run comes next finishes the erasing if this one is killed."""
    catalog.set_meta("purge", 1)


def news(catalog: Catalog, blocks: Iterable[Block]) -> list[Block]:
    """Those that the catalog has not heard of, or has not heard were lifted."""

    def is_news(new: Block) -> bool:
        known = _select(catalog, "mark = ? AND revision = ?", new.mark, new.revision)
        return not known or (new.lifted, new.active, new.label) > (known[0].lifted, known[0].active, known[0].label)

    return sorted(filter(is_news, blocks), key=lambda one: (one.lifted, one.active, one.label))


def would_block(catalog: Catalog, blocks: Iterable[Block]) -> list[str]:
    """The marks that merging these would bring into force."""
    fresh = news(catalog, blocks)
    undos = [one for one in (*listed(catalog), *fresh) if not one.active] if fresh else []
    lifted = {(one.mark, one.revision) for one in undos}
    lifted_up_to = dict(sorted((one.mark, one.revision) for one in undos if not one.lifted))
    standing = (one for one in fresh if (one.mark, one.revision) not in lifted)
    return [one.mark for one in standing if one.revision > lifted_up_to.get(one.mark, -1)]


def merge(catalog: Catalog, blocks: Iterable[Block]) -> None:
    with catalog.transaction():
        if fresh := news(catalog, blocks):
            catalog.put("blocks", map(astuple, fresh))
            inputs.read_all_again(catalog)
            write_atomically(catalog.home / MIRROR, msgspec.json.encode(listed(catalog)))
            catalog.set_meta("mirror", _mirror_stamp(catalog.home))


def mirrored(home: Path) -> list[Block]:
    try:
        return msgspec.json.decode((home / MIRROR).read_bytes(), type=list[Block])
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def unheeded(catalog: Catalog) -> list[Block]:
    """The mirror's blocks, if this catalog is not the one that wrote it. Finding out costs a stat."""
    return [] if _mirror_stamp(catalog.home) in ("", catalog.meta("mirror")) else mirrored(catalog.home)


def heed_mirror(catalog: Catalog) -> bool:
    """Returns whether that has blocked anything."""
    if not unheeded(catalog):
        return False
    with catalog.transaction():
        blocked = would_block(catalog, found := mirrored(catalog.home))
        merge(catalog, found)
        catalog.set_meta("mirror", _mirror_stamp(catalog.home))
    return bool(blocked)


def _mirror_stamp(home: Path) -> str:
    try:
        status = (home / MIRROR).stat()
    except FileNotFoundError:
        return ""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


def _select(catalog: Catalog, where: str, *arguments: object) -> list[Block]:
    rows = catalog.rows(f"SELECT mark, label, active, revision, lifted FROM blocks WHERE {where}", *arguments)
    return [Block(mark, label, bool(active), revision, bool(lifted)) for mark, label, active, revision, lifted in rows]
