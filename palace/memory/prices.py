"""What one call to a model costs, in US dollars at list prices. Nothing here uses the network."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import genai_prices
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from palace.core.config import Price
from palace.core.records import Call

MILLION = 1_000_000
_CONTEXTS = {"fast": {"speed": "fast"}, "priority": {"service_tier": "priority"}, "flex": {"service_tier": "flex"}}


class Rates(NamedTuple):
    """Dollars for one token of each kind, and for the call itself."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    call: float = 0

    def of(self, call: Call) -> float:
        for_an_hour = min(call.cache_write_1h, call.cache_write)
        writes = (call.cache_write - for_an_hour) * self.cache_write + for_an_hour * self.cache_write_1h
        return (
            self.call + call.input * self.input + call.output * self.output + call.cache_read * self.cache_read + writes
        )


class PriceList:
    """The config's price comes first, then genai-prices' on the day of the call, then the client's own figure."""

    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = {model.casefold(): _configured(price) for model, price in own.items()}
        self._listed: dict[tuple[str, int], Rates] = {}

    def cost(self, call: Call) -> float | None:
        """None means unpriced. A client writes 0 for a model that it has no price for, so that is unpriced too."""
        bare = re.sub(r"^.*/|\[\w+\]$", "", call.model)  # anthropic/claude-x[1m] is claude-x
        if own := self._own.get(call.model.casefold()) or self._own.get(bare.casefold()):
            return own.of(call)
        if (model := _find(call.model, call.provider) or _find(bare, "")) is None:
            return call.cost or None
        listed = self._rates(model.get_prices(call.time, _CONTEXTS.get(call.tier)), call).of(call)
        # A partial call's own cost may cover tokens that its store has not kept.
        return max(listed, call.cost or 0) if call.partial else listed

    def _rates(self, price: ModelPrice, call: Call) -> Rates:
        """The library takes ten times as long over a call, so it is asked once for each price and tier."""
        prompt = call.input + call.cache_read + call.cache_write
        tiered = (rate for rate in vars(price).values() if isinstance(rate, TieredPrices))
        tier_start = max((tier.start + 1 for rate in tiered for tier in rate.tiers if prompt > tier.start), default=1)
        if (key := (repr(price), tier_start)) not in self._listed:
            self._listed[key] = _measured(price, tier_start)
        return self._listed[key]


@lru_cache(maxsize=1000)
def _find(model: str, provider: str) -> ModelInfo | None:
    try:
        return genai_prices.calc_price(genai_prices.Usage(), model, provider_id=provider or None).model
    except LookupError:
        return None


def _measured(price: ModelPrice, prompt: int) -> Rates:
    """For prompts in the same tier as one of this length. The library's input includes the cache."""

    def total(**tokens: int) -> float:
        return float(price.calc_price(genai_prices.Usage(**tokens))["total_price"])

    fee, plain = total(input_tokens=0), total(input_tokens=prompt)
    return Rates(
        input=(plain - fee) / prompt,
        output=(total(input_tokens=prompt, output_tokens=MILLION) - plain) / MILLION,
        cache_read=(total(input_tokens=prompt, cache_read_tokens=prompt) - fee) / prompt,
        cache_write=(total(input_tokens=prompt, cache_write_tokens=prompt) - fee) / prompt,
        cache_write_1h=(total(input_tokens=prompt, cache_write_tokens=prompt, cache_write_1h_tokens=prompt) - fee)
        / prompt,
        call=fee,
    )


def _configured(price: Price) -> Rates:
    """Cached tokens cost what other input does, unless the config says otherwise."""
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    return Rates(*(dollars / MILLION for dollars in (price.input, price.output, read, write, write)))
