"""How reports write numbers."""

from benchlock.core.wording import counted, percent
from benchlock.report.results import Count, Mean, Spend
from benchlock.scorers.observers.opinion import grade_of


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{percent(low)} to {percent(high)}"


def fraction(count: Count | None) -> str:
    return f"{count.count}/{count.of}" if count else ""


def mean(measure: Mean) -> str:
    known = f"{measure.total:.0f}/{measure.trials}" if measure.is_flag else f"{measure.mean:.4g}"
    unclear = f", {measure.unclear} unclear" if measure.unclear else ""
    return known + unclear + " (judged)" * measure.judged


def grade(value: float, scale: int | None) -> str:
    """A label or a judge's verdict, from 0 to 1, as it was given: "4 of 5", "pass" or "fail"."""
    if scale:
        return f"{grade_of(value, scale)} of {scale}"
    return "pass" if value == 1 else "fail"


def dollars(usd: float) -> str:
    return f"${usd:,.{2 if usd >= 1 or not usd else 4 if usd >= 0.001 else 6}f}"


def cost(spend: Spend, unknown: str = "unknown") -> str:
    if spend.cost_usd is not None:
        return dollars(spend.cost_usd)
    if spend.unpriced_calls == spend.calls:
        return unknown
    unpriced = counted(spend.unpriced_calls, "call")
    return f"{dollars(spend.known_cost_usd)} and {unpriced} of unknown cost"
