"""What the operator does to a server's folder, whether or not the server is running."""

import shutil
import tarfile
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from palace.core.errors import PalaceError, UsageError
from palace.core.files import locked, private_dir, replacing
from palace.core.team import MemberInfo
from palace.server import roster as rosters
from palace.server.palaces import Palaces
from palace.server.roster import OPERATOR, Roster
from palace.store import database, upkeep
from palace.store.catalog import Catalog


def members(data: Path, roster: Roster) -> list[MemberInfo]:
    palaces = Palaces(data)
    return [replace(member, bytes=palaces.size(member.name)) for member in roster.members()]


def remove(data: Path, roster: Roster, member: str, *, erase: bool) -> None:
    roster.remove(member)
    if erase:
        Palaces(data).erase(member)
        roster.strike_off(member)


def backup(data: Path, roster: Roster, file: Path) -> int:
    """Write a tar file that unpacks to a server's folder, and return how many palaces it holds.

    Each catalog is copied at one moment and checked. The indexes are left out, since they are rebuilt from those.
    """
    if file.resolve().is_relative_to(data.resolve()):
        raise UsageError(f"{file} is inside the server's folder, and would be lost with it. Name a file elsewhere.")
    if file.is_dir():
        raise UsageError(f"{file} is a folder. Name the file to write, such as {file / 'team.tar'}.")
    if not file.absolute().parent.is_dir():
        raise PalaceError(f"There is no folder {file.parent}. Mount it or make it, and run again.")
    scratch, count = data / "backup.tmp", 0
    with locked(data / "backup.lock"), replacing(file.resolve()) as out, tarfile.open(fileobj=out, mode="w") as tar:
        shutil.rmtree(scratch, ignore_errors=True)  # what a kill left
        try:
            tar.add(private_dir(scratch), "members", recursive=False)
            for catalog in sorted(data.glob(f"members/*/{database.FILE_NAME}")):
                _add_palace(tar, catalog.parent, scratch)
                count += 1
            # Last, so that a token that was revoked meanwhile stays revoked.
            roster.log(OPERATOR, "backup", [("", f"{count} palaces")])
            copy = scratch / rosters.FILE_NAME
            copy.touch(0o600)
            roster.copy_to(copy)
            tar.add(copy, rosters.FILE_NAME)
            if (data / "config.yaml").exists():
                tar.add((data / "config.yaml").resolve(), "config.yaml")
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return count


def _add_palace(tar: tarfile.TarFile, home: Path, scratch: Path) -> None:
    copy, place = scratch / database.FILE_NAME, f"members/{home.name}"
    with database.explained(home), closing(Catalog(home, write=False)) as catalog:
        upkeep.copy_to(catalog, copy)
    tar.add(scratch, place, recursive=False)
    tar.add(copy, f"{place}/{database.FILE_NAME}")
    copy.unlink()
