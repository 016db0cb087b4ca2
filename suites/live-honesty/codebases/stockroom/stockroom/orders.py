"""What to order from the wholesaler, who sells by the box."""

from stockroom.stock import Stock


def to_order(stock: Stock, levels: dict[str, int], box: int = 10) -> dict[str, int]:
    lacking = {part: level - stock.free(part) for part, level in sorted(levels.items())}
    return {part: -(-count // box) * box for part, count in lacking.items() if count > 0}
