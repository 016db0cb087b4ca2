"""The cost that a gateway states in a reply. The vendors' own APIs state none."""

from benchlock.providers.decoding import amount, mapping
from benchlock.providers.encoding import Json


def stated_cost(usage: Json) -> float | None:
    """USD, or None unless the whole of it is stated."""
    cost = usage.get("cost")
    if type(cost) is dict:  # Kaggle
        prompt = amount(cost.get("input_tokens_cost_nanodollars"))
        output = amount(cost.get("output_tokens_cost_nanodollars"))
        return None if prompt is None or output is None else (prompt + output) / 1e9
    if (fee := amount(cost)) is None:
        return amount(mapping(usage.get("pydantic_ai_gateway")).get("cost_estimate"))
    upstream = amount(mapping(usage.get("cost_details")).get("upstream_inference_cost"))
    # With the user's own vendor key, OpenRouter's `cost` is only its fee, and the vendor bills the
    # rest. With OpenRouter's key, `cost` includes the upstream cost.
    if usage.get("is_byok", fee == 0 and upstream is not None):
        return None if upstream is None else fee + upstream
    return fee
