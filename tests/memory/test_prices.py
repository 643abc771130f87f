"""The rates that palace keeps give what genai-prices gives for each call by itself."""

import random
from datetime import timedelta

import genai_prices
import pytest

from palace.core.records import Call
from palace.memory.prices import PriceList
from support import MARCH

MODELS = ["claude-sonnet-4-5", "claude-opus-4-6", "gpt-5", "gpt-5.4", "gemini-2.5-pro", "deepseek-chat"]
CONTEXTS = {"": None, "fast": {"speed": "fast"}, "priority": {"service_tier": "priority"}}


def test_kept_rates_agree_with_the_library():
    rng, prices = random.Random(0), PriceList({})
    for _ in range(1000):
        counts = [rng.choice([0, 0, 1, 200_000, 200_001, 272_001, rng.randrange(150_000)]) for _ in range(4)]
        time = MARCH + timedelta(minutes=rng.randrange(-500_000, 500_000))
        call = Call("id", time, rng.choice(MODELS), *counts, rng.randint(0, counts[3]), tier=rng.choice(list(CONTEXTS)))
        tokens = genai_prices.Usage(
            input_tokens=call.input + call.cache_read + call.cache_write,
            output_tokens=call.output,
            cache_read_tokens=call.cache_read,
            cache_write_tokens=call.cache_write,
            cache_write_1h_tokens=call.cache_write_1h,
        )
        own = genai_prices.calc_price(
            tokens, call.model, genai_request_timestamp=time, price_context=CONTEXTS[call.tier]
        )
        assert prices.cost(call) == pytest.approx(float(own.total_price))
