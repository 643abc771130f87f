"""Open the catalog, and run statements and transactions on it."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from palace.core import paths
from palace.core.errors import CatalogDamaged, PalaceError
from palace.core.files import locked, private_dir, write_atomically
from palace.store import schema

FILE_NAME = "catalog.sqlite3"
BUSY_SECONDS = 120


class Catalog:
    """A palace that does not exist yet reads as an empty one, and is made when opened for writing."""

    def __init__(self, home: Path, *, write: bool) -> None:
        self.home, self.path, self.writable = home, home / FILE_NAME, write
        if home.exists() and not home.is_dir():
            raise PalaceError(f"{home} is a file. A palace is a folder: check --palace or PALACE_HOME.")
        if not self.path.exists() and _had_catalog(home) and not self.path.exists():
            raise CatalogDamaged(self.path, "it is missing")
        if write and not self.path.exists():
            _create(self.path)
        self.identity = file_identity(self.path)
        if self.identity and not self.path.stat().st_size:  # SQLite would delete the WAL beside it
            raise CatalogDamaged(self.path, "it is empty")
        # A frozen catalog does not see later writes, so it serves one read.
        self.db, self.frozen = _open(self.path, write) if self.identity else (_new_database(), False)
        try:
            self._check_format()
        except BaseException:
            self.db.close()
            raise

    def close(self) -> None:
        self.db.close()

    def rows(self, sql: str, *args: object) -> list[Any]:
        return self.db.execute(sql, args).fetchall()

    def column(self, sql: str, *args: object) -> list[Any]:
        return [row[0] for row in self.db.execute(sql, args)]

    def value(self, sql: str, *args: object) -> Any:
        return next(iter(self.column(sql, *args)), None)

    def run(self, sql: str, *args: object) -> sqlite3.Cursor:
        return self.db.execute(sql, args)

    def put(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        """Insert or replace whole rows."""
        for row in rows:
            self.db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def meta(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set_meta(self, key: str, value: str | int) -> None:
        self.put("meta", [(key, value)])

    def mark_changed(self) -> None:
        """Tell every process that what it remembers of the drawers is out of date."""
        self.set_meta("state", os.urandom(8).hex())

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing, and one writer at a time. A reader sees one moment throughout."""
        if self.db.in_transaction:
            yield
            return
        try:
            self.db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if write and file_identity(self.path) != self.identity:
                raise PalaceError(f"{self.path} was replaced during this command. Run it again.")
            yield
            self.db.commit()
        finally:
            self.db.rollback()

    def _check_format(self) -> None:
        version = self.value("PRAGMA user_version")
        if self.value("PRAGMA application_id") != schema.APPLICATION_ID:
            raise CatalogDamaged(self.path, "it is empty, or not a palace's catalog")
        if version > len(schema.STEPS):
            raise PalaceError(
                f"{self.path} has format {version}, and this palace reads up to format {len(schema.STEPS)}. "
                "Upgrade palace; nothing was changed."
            )
        if version < len(schema.STEPS):
            _migrate(self.path)


def file_identity(path: Path) -> int:
    """It changes when a repair puts another file in the catalog's place, and is 0 while there is none."""
    return path.stat().st_ino if path.exists() else 0


def explain(error: sqlite3.Error, home: Path) -> PalaceError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "decode to UTF-8" in str(error):
        return CatalogDamaged(home / FILE_NAME, str(error)[:60])
    remedy = {
        sqlite3.SQLITE_BUSY: "Another process has held it for minutes: run again when that is done.",
        sqlite3.SQLITE_FULL: "Free some disk space and run again.",
        sqlite3.SQLITE_IOERR: "The disk may be full: check it and run again.",
        sqlite3.SQLITE_READONLY: "Make its folder writable and run again.",
        sqlite3.SQLITE_CANTOPEN: "Check that its folder is writable and run again.",
    }.get(code, "Run `palace doctor`.")
    return PalaceError(f"Cannot use {home / FILE_NAME}: {error}. What was stored is unchanged. {remedy}")


def _had_catalog(home: Path) -> bool:
    traces = ("snapshots/*.sqlite3", f"{FILE_NAME}-wal", "index/state.json")
    return any(any(home.glob(trace)) for trace in traces)


def _open(path: Path, write: bool) -> tuple[sqlite3.Connection, bool]:
    """The connection, and whether it is frozen for want of a way to make the WAL's side files."""
    wal = Path(f"{path}-wal")
    writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    if write and not writable:
        raise PalaceError(f"{path.parent} is read-only. It can be searched; make it writable to change it.")
    if writable or wal.exists():
        try:
            # A reader opens it for writing too, so that it can remove the side files when it is the last to go.
            return _connect(path, "rw" if writable else "ro", write), False
        except sqlite3.OperationalError as error:
            busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            if write or busy or (wal.exists() and wal.stat().st_size):
                raise
    return _connect(path, "ro&immutable=1", write), True


def _connect(path: Path, mode: str, write: bool) -> sqlite3.Connection:
    db = sqlite3.connect(
        f"{path.as_uri()}?mode={mode}", BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    db.executescript(
        f"""PRAGMA query_only = {not write}; PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL;
        PRAGMA secure_delete = ON; PRAGMA cache_size = -16000; PRAGMA journal_size_limit = {16 * 2**20}"""
    )
    return db


def _new_database() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    db.executescript(
        f"""PRAGMA page_size = 8192; {"".join(schema.STEPS)}
        PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = {len(schema.STEPS)}"""
    )
    db.execute("INSERT INTO meta VALUES ('palace', ?)", (os.urandom(8).hex(),))
    return db


def _create(path: Path) -> None:
    """The file appears whole, so an empty one is damage and never a new palace."""
    with locked(private_dir(path.parent) / "catalog.lock"):
        if not path.exists():
            db = _new_database()
            db.execute("INSERT INTO meta VALUES ('machine', ?)", (machine_id(),))
            image = bytearray(db.serialize())
            db.close()
            image[18:20] = b"\2\2"  # the header's way of saying WAL mode
            write_atomically(path, bytes(image))


def machine_id() -> str:
    """Random, since hostnames repeat and change. A catalog keeps the one that it was made with."""
    path = paths.state_dir() / "machine"
    with locked(path.with_suffix(".lock")):
        if not path.exists():
            write_atomically(path, os.urandom(8).hex().encode())
        return path.read_text().strip()


def _migrate(path: Path) -> None:
    from palace.store import snapshots

    with locked(path.with_name("catalog.lock")):
        db, _ = _open(path, write=True)
        try:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if steps := "".join(schema.STEPS[version:]):
                snapshots.take(db, path.parent)
                db.executescript(f"BEGIN IMMEDIATE; {steps}; PRAGMA user_version = {len(schema.STEPS)}; COMMIT")
        finally:
            db.close()
