"""What one call to a model costs, in US dollars at list prices. Nothing here uses the network."""

import re
from collections.abc import Mapping
from functools import lru_cache

import genai_prices

from palace.core.config import Price
from palace.core.records import Call

MILLION = 1_000_000
_CONTEXTS = {"fast": {"speed": "fast"}, "priority": {"service_tier": "priority"}, "flex": {"service_tier": "flex"}}


class PriceList:
    """The config's price comes first, then genai-prices' on the day of the call, then the client's own figure."""

    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = {model.casefold(): price for model, price in own.items()}
        self._unlisted: set[tuple[str, str]] = set()

    def cost(self, call: Call) -> float | None:
        """None means unpriced. A client writes 0 for a model that it has no price for, so that is unpriced too."""
        bare = re.sub(r"^.*/|\[\w+\]$", "", call.model)  # anthropic/claude-x[1m] is claude-x
        if price := self._own.get(call.model.casefold()) or self._own.get(bare.casefold()):
            return _at(price, call)
        for model, provider in dict.fromkeys([(call.model, call.provider), (bare, "")]):
            if (listed := self._listed(call, model, provider)) is not None:
                # A partial call's own cost may cover tokens that its store has not kept.
                return max(listed, call.cost or 0) if call.partial else listed
        return call.cost or None

    def _listed(self, call: Call, model: str, provider: str) -> float | None:
        if (model, provider) in self._unlisted:
            return None
        try:
            return _list_price(call, model, provider)
        except LookupError:
            self._unlisted.add((model, provider))
            return None


@lru_cache(maxsize=100_000)  # pricing is most of the work, and the page asks about the same calls at every click
def _list_price(call: Call, model: str, provider: str) -> float:
    tokens = genai_prices.Usage(
        input_tokens=call.input + call.cache_read + call.cache_write,
        cache_read_tokens=call.cache_read,
        cache_write_tokens=call.cache_write,
        cache_write_1h_tokens=min(call.cache_write_1h, call.cache_write),
        output_tokens=call.output,
    )
    found = genai_prices.calc_price(
        tokens,
        model,
        provider_id=provider or None,
        genai_request_timestamp=call.time,
        price_context=_CONTEXTS.get(call.tier),
    )
    return float(found.total_price)


def _at(price: Price, call: Call) -> float:
    """Cached tokens cost what other input does, unless the config says otherwise."""
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    input_cost = call.input * price.input + call.cache_read * read + call.cache_write * write
    return (input_cost + call.output * price.output) / MILLION
