"""What a call may cost and what it did cost, where the reply does not say."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from benchlock.core.message import Usage
from benchlock.errors import BenchlockError
from benchlock.providers.urls import is_loopback

_MILLION = 1_000_000


@dataclass(frozen=True, slots=True)
class Tier:
    """USD per million tokens, for every token of a call with at least so much input."""

    min_input_tokens: int
    input: float
    output: float
    cached_input: float
    cache_write: float


@dataclass(frozen=True, slots=True)
class Rates:
    tiers: tuple[Tier, ...]
    """In rising order of input, from none."""
    source: str
    per_call: float = 0.0

    def worst_case(self, input_tokens: int, output_tokens: int) -> float:
        """USD at the dearest tier, had all input been of its dearest kind."""
        dearest = max(
            input_tokens * max(tier.input, tier.cached_input, tier.cache_write)
            + output_tokens * tier.output
            for tier in self.tiers
        )
        return dearest / _MILLION + self.per_call

    def cost(self, usage: Usage) -> float | None:
        """USD, or None unless both token counts are known."""
        total = usage.input_tokens
        if total is None or usage.output_tokens is None:
            return None
        tier = next(tier for tier in reversed(self.tiers) if total >= tier.min_input_tokens)
        cached = min(usage.cached_tokens or 0, total)
        written = min(usage.cache_write_tokens or 0, total - cached)
        tokens = (
            (total - cached - written) * tier.input
            + cached * tier.cached_input
            + written * tier.cache_write
            + usage.output_tokens * tier.output
        )
        return tokens / _MILLION + self.per_call


def stated_rates(input: float, output: float, cached_input: float | None = None) -> Rates:
    """A model file's `price`, in USD per million tokens."""
    cached = input if cached_input is None else cached_input
    if not all(0 <= rate < math.inf for rate in (input, output, cached)):
        raise BenchlockError("`price` takes USD per million tokens, each zero or more")
    return Rates((Tier(0, input, output, cached, input),), "model file")


def listed_rates(model_name: str, base_url: str) -> Rates | None:
    """Today's price in the list that genai-prices bundles, or None.

    The address picks the seller. A model's name alone says nothing of who serves it.
    """
    if is_loopback(base_url):
        return None
    import genai_prices

    try:
        model = genai_prices.calc_price(
            genai_prices.Usage(), model_name, provider_api_url=base_url
        ).model
    except LookupError:
        return None
    # Some sellers are cheaper at night, and a run may outlast the night.
    now = datetime.now(UTC)
    day = [model.get_prices(now + timedelta(hours=hour)) for hour in range(24)]
    source = f"genai-prices {genai_prices.__version__}"
    known = [rates for prices in day if (rates := _from_list(prices, source))]
    return max(known, key=lambda rates: rates.worst_case(1, 1), default=None)


def _from_list(prices: Any, source: str) -> Rates | None:
    if prices.input_mtok is None or prices.output_mtok is None:
        return None
    columns = (
        prices.input_mtok,
        prices.output_mtok,
        prices.input_mtok if prices.cache_read_mtok is None else prices.cache_read_mtok,
        prices.input_mtok if prices.cache_write_mtok is None else prices.cache_write_mtok,
    )
    starts = {0} | {tier.start + 1 for price in columns for tier in getattr(price, "tiers", ())}
    tiers = (Tier(start, *(_rate(price, start) for price in columns)) for start in sorted(starts))
    return Rates(tuple(tiers), source, _rate(prices.requests_kcount or 0, 0) / 1000)


def _rate(price: Any, input_tokens: int) -> float:
    """A listed price is a number, or a base with tiers that apply above so much input."""
    reached = [tier.price for tier in getattr(price, "tiers", ()) if input_tokens > tier.start]
    return float(reached[-1] if reached else getattr(price, "base", price))
