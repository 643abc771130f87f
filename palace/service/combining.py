"""One answer from those of several palaces."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from palace.core import requests as ask
from palace.core.results import Found
from palace.search.merge import merge

# What includes others' sources. The wake-up, usage and status are of one's own palace alone.
TEAM_READS = ("search", "show", "sessions", "docs", "recap", "notes", "diary", "facts", "inventory")


def member_named(request: object) -> str:
    """The member that a read is narrowed to."""
    if isinstance(request, ask.Search | ask.Listing):
        return request.filters.member.strip().lower()
    return request.member.strip().lower() if isinstance(request, ask.Show) else ""


def for_one_palace(request: Any) -> Any:
    if isinstance(request, ask.Search | ask.Listing):
        return replace(request, filters=replace(request.filters, member=""))
    return replace(request, member="") if isinstance(request, ask.Show) else request


def records_of(result: Any) -> list[Any]:
    if isinstance(result, Found):
        return result.hits
    return result if isinstance(result, list) else [result]


def marked(result: Any, member: str) -> Any:
    """With the member whose it is."""
    records = [replace(record, member=member) for record in records_of(result)]
    if isinstance(result, Found):
        return replace(result, hits=records)
    return records if isinstance(result, list) else records[0]


def combined(request: Any, results: Sequence[Any]) -> Any:
    """For any read but `show`. One's own result comes first, since it wins a tie."""
    if isinstance(request, ask.Search):
        return merge(results, request)
    records = [record for result in results for record in result]
    if isinstance(request, ask.Listing):
        return sorted(records, key=lambda record: record.time, reverse=True)[: request.limit]
    return records
