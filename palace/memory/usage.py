"""Tokens and their cost, added up by period, model, agent, project or session."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from palace.core.config import Price
from palace.core.errors import UsageError
from palace.core.records import Call, source_key
from palace.core.requests import UsageQuery
from palace.core.results import UsageRow, UsageTable
from palace.memory.prices import PriceList
from palace.store import sources, usage
from palace.store.catalog import Catalog
from palace.store.usage import Spender

PERIODS: dict[str, Callable[[datetime], str]] = {
    "day": lambda moment: f"{moment:%Y-%m-%d}",
    "week": lambda moment: f"{moment - timedelta(moment.weekday()):%Y-%m-%d}",  # its Monday
    "month": lambda moment: f"{moment:%Y-%m}",
}


def table(catalog: Catalog, request: UsageQuery, own_prices: Mapping[str, Price]) -> UsageTable:
    """Periods come oldest first, and anything else dearest first."""
    try:
        zone = ZoneInfo(request.zone)
    except (ZoneInfoNotFoundError, ValueError):
        raise UsageError(f"There is no time zone {request.zone!r}. Give one such as Europe/Berlin.") from None
    prices, total = PriceList(own_prices), UsageRow(key="total")
    grouped: dict[str, dict[str, UsageRow]] = {by: {} for by in (request.by, *request.also)}
    for spender, call in usage.calls(catalog, request.filters):
        if request.model.casefold() not in ("", call.model.casefold()):
            continue
        cost = prices.cost(call)
        _add(total, call, cost)
        for by, rows in grouped.items():
            key = _key(by, spender, call, zone)
            if key not in rows:
                rows[key] = _session_row(catalog, spender) if by == "session" else UsageRow(key=key)
            _add(rows[key], call, cost)
    total.cost = round(total.cost, 8)
    finished = {by: _finished(by, list(rows.values())) for by, rows in grouped.items()}
    return UsageTable(finished[request.by], total, {by: finished[by] for by in request.also})


def _key(by: str, spender: Spender, call: Call, zone: ZoneInfo) -> str:
    if by in PERIODS:
        return PERIODS[by](call.time.astimezone(zone))
    return {"model": call.model, "agent": spender.agent, "project": spender.project, "session": spender.id}[by]


def _finished(by: str, rows: list[UsageRow]) -> list[UsageRow]:
    for row in rows:
        row.cost = round(row.cost, 8)
    if by in PERIODS:
        return sorted(rows, key=lambda row: row.key)
    return sorted(rows, key=lambda row: (-row.cost, -row.output, row.key))


def _add(row: UsageRow, call: Call, cost: float | None) -> None:
    row.calls += 1
    row.input += call.input
    row.output += call.output
    row.cache_read += call.cache_read
    row.cache_write += call.cache_write
    row.partial = row.partial or call.partial
    if cost is None:
        row.unpriced_calls += 1
    else:
        row.cost += cost


def _session_row(catalog: Catalog, spender: Spender) -> UsageRow:
    """A session that is not filed has no title, and goes by its agent's id."""
    filed = sources.by_key(catalog, source_key("session", spender.name, spender.agent))
    title = filed.title if filed else f"{spender.agent} {spender.name}"
    return UsageRow(key=spender.id, title=title, filed=filed is not None)
