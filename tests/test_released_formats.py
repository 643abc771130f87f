"""What a release stored opens, whole, in every later one. The fixtures are never made again."""

import shutil

import pytest

from palace import Palace
from palace.core import paths
from support import FIXTURES, configure, holding, install, mine_sessions, moved, run, run_json, sql

FORMAT_1 = FIXTURES / "palace-format-1"


@pytest.mark.parametrize("way", ["catalog", "export", "sync"])
def test_format_1_opens_whole(way, tmp_path):
    configure()
    if way == "catalog":
        shutil.copytree(FORMAT_1 / "palace", paths.palace_home())
    elif way == "export":
        run("palace", "import", FORMAT_1 / "export.jsonl")
    else:
        run("palace", "sync", shutil.copytree(FORMAT_1 / "sync", tmp_path / "sync"))
    with Palace() as palace:
        assert palace.status()["kinds"] == {"session": 3, "doc": 1, "note": 2, "diary": 1, "fact": 2}
        assert "fx_rate_at_capture" in palace.search("where is the currency conversion stored", limit=1)[0].text
        assert palace.search("which port", kind="doc")[0].span == (1, 3)
        assert palace.search("access_log.sh")[0].tool
        assert [hit.text for hit in palace.search("retry budget", kind="note")] == ["The retry budget is a fifth."]
        assert [entry.text for entry in palace.read_diary(agent="pi")] == ["Open: the March backfill."]
        assert [(fact.object, fact.valid_to) for fact in palace.facts(history=True)] == [
            ("Heroku", "2026-02-01"),
            ("Fly", None),
        ]
        assert "Pinned notes" in palace.wake_up("shop").text
    install("opencode-2/opencode.db")
    counts = moved(mine_sessions())
    assert "new" not in counts and counts["skipped"] == 1 and not holding("settled only in dollars")
    run("palace", "repair")


def test_format_1_staged_files_are_mined():
    configure()
    assert run_json("palace", "mine", FORMAT_1 / "stage")["new"] == 4


def test_format_1_text_is_found_without_its_accents():
    configure()
    catalog = shutil.copytree(FORMAT_1 / "palace", paths.palace_home()) / "catalog.sqlite3"
    sql(
        catalog,
        """INSERT INTO drawers SELECT NULL, source, vector, size, 'f00d', 99, first, last, time, speakers, copied,
            context, 'Η οδός.', '' FROM drawers WHERE speakers = '' AND text LIKE '%port%' LIMIT 1""",
    )
    with Palace() as palace:
        assert palace.find("ΟΔΟΣ").words and palace.search("ΟΔΟΣ")[0].id == "f00d"
    sql(catalog, "INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")
