"""From a source's row to the fields that every result has."""

from datetime import UTC, datetime
from typing import Any

from palace.core.dates import iso
from palace.store.sources import Row


def describe(row: Row) -> dict[str, Any]:
    same = {name: getattr(row, name) for name in ("id", "wing", "room", "kind", "agent", "project", "title")}
    time = iso(datetime.fromtimestamp(row.time, UTC))
    return same | {"source": row.name, "time": time, "machine": row.machine, "parent": row.parent}
