"""What palace asks of SQLite, and how it keeps clear of its faults."""

import sqlite3
from contextlib import closing

import pytest

from palace import PalaceError
from palace.core import paths
from palace.core.files import locked
from palace.maintenance import doctor
from palace.store import database, upkeep
from palace.store.catalog import Catalog
from support import ROOT


def test_too_old_a_sqlite_is_refused_and_doctor_says_so(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(PalaceError, match=r"SQLite 3\.32"):
        Catalog(paths.palace_home(), write=True)
    first = doctor.examine(paths.palace_home())[0]
    assert first.status == "problem" and "SQLite 3.32" in first.message


@pytest.mark.parametrize("newer", ["RETURNING", "DROP COLUMN", "MATERIALIZED", "->>", "unixepoch(", "serialize("])
def test_the_store_uses_nothing_that_the_oldest_sqlite_lacks(newer):
    assert not [path for path in (ROOT / "palace/store").glob("*.py") if newer in path.read_text()]


@pytest.mark.parametrize(
    "work", [lambda catalog: catalog.set_meta("a", 1), upkeep.vacuum, lambda catalog: upkeep.empty_wal(catalog, print)]
)
def test_no_write_or_checkpoint_runs_beside_another(work, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    with closing(Catalog(paths.palace_home(), write=True)) as catalog:
        with locked(catalog.home / "write.lock"), pytest.raises(PalaceError, match="Another process"):
            work(catalog)
        work(catalog)
