"""What a palace holds, and how it is doing."""

from typing import Any

from palace.core.dates import iso
from palace.core.files import files_under
from palace.store import snapshots
from palace.workspace.runs import recent_runs
from palace.workspace.workspace import Workspace


def status(space: Workspace) -> dict[str, Any]:
    with space.reading() as catalog:
        rooms = catalog.rows(
            """SELECT wing, room, count(*), sum((SELECT count(*) FROM drawers WHERE source = sources.row))
            FROM sources GROUP BY wing, room ORDER BY wing, room"""
        )
        wings: dict[str, dict[str, Any]] = {}
        for wing, room, source_count, drawers in rooms:
            entry = wings.setdefault(wing, {"name": wing, "sources": 0, "drawers": 0, "rooms": []})
            entry["rooms"].append({"name": room, "sources": source_count, "drawers": drawers})
            entry["sources"] += source_count
            entry["drawers"] += drawers
        runs = [{"command": run.command, "time": iso(run.time), "error": run.error} for run in recent_runs(space.home)]
        return {
            "path": str(space.home),
            "sources": sum(wing["sources"] for wing in wings.values()),
            "drawers": sum(wing["drawers"] for wing in wings.values()),
            "wings": list(wings.values()),
            "kinds": dict(catalog.rows("SELECT kind, count(*) FROM sources GROUP BY kind")),
            "agents": dict(catalog.rows("SELECT agent, count(*) FROM sources WHERE kind = 'session' GROUP BY agent")),
            "machines": dict(catalog.rows("SELECT machine, count(*) FROM sources GROUP BY machine")),
            "bytes": sum(found.st_size for _, found in files_under(space.home)),
            "format": catalog.value("PRAGMA user_version"),
            "model": catalog.meta("model"),
            "index": space.index.health(catalog)._asdict(),
            "snapshots": [iso(snapshots.taken_at(path)) for path in snapshots.listed(space.home)],
            "last_run": runs[0] if runs else None,
            "failures": [run for run in runs if run["error"]],
        }
