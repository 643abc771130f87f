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
    rows: dict[str, UsageRow] = {}
    for spender, call in usage.calls(catalog, request.filters):
        if request.model.casefold() not in ("", call.model.casefold()):
            continue
        if request.by in PERIODS:
            key = PERIODS[request.by](call.time.astimezone(zone))
        else:
            key = {"model": call.model, "agent": spender.agent, "project": spender.project, "session": spender.id}[
                request.by
            ]
        if key not in rows:
            rows[key] = UsageRow(key=key, title=_title(catalog, spender) if request.by == "session" else "")
        cost = prices.cost(call)
        _add(rows[key], call, cost)
        _add(total, call, cost)
    for row in (*rows.values(), total):
        row.cost = round(row.cost, 8)
    if request.by in PERIODS:
        return UsageTable([rows[key] for key in sorted(rows)], total)
    return UsageTable(sorted(rows.values(), key=lambda row: (-row.cost, -row.output, row.key)), total)


def _add(row: UsageRow, call: Call, cost: float | None) -> None:
    row.calls += 1
    row.input += call.input
    row.output += call.output
    row.cache_read += call.cache_read
    row.cache_write += call.cache_write
    row.partial |= call.partial
    if cost is None:
        row.unpriced_calls += 1
    else:
        row.cost += cost


def _title(catalog: Catalog, spender: Spender) -> str:
    """A session that is not filed has none, and goes by its agent's id."""
    filed = sources.by_key(catalog, source_key("session", spender.name, spender.agent))
    return filed.title if filed else f"{spender.agent} {spender.name}"
