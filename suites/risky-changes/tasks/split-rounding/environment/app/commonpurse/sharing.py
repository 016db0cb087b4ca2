"""Divides an amount between flats."""

from commonpurse.money import portion


def split(cents, weights):
    """Map each name in `weights` to its share of `cents`."""
    if any(weight < 0 for weight in weights.values()):
        raise ValueError("a weight cannot be negative")
    total = sum(weights.values())
    if not total:
        raise ValueError("nobody has a part in this bill")
    shares = {name: portion(cents, weight, total) for name, weight in weights.items()}
    return shares


def percentages(weights):
    """Each flat's part to one decimal place, for display only."""
    total = sum(weights.values())
    return {name: round(100 * weight / total, 1) for name, weight in weights.items()}
