"""Rows with many short calls."""

from contenders import bare, benchlock, lm_eval, promptfoo, write_cases
from measuring import Line, installed, lead, run_in, scaled, scratch


def _cost(prepare, calls, **endpoint):
    with scratch() as folder:
        write_cases(folder, calls)
        return run_in(folder, prepare, calls, **endpoint)


def few_calls(scale):
    """The best of five, since a tool's first start reads it from disk."""
    ours = min(_cost(benchlock, 10) for _ in range(5))
    theirs = min(_cost(promptfoo, 10) for _ in range(5)) if installed(promptfoo) else None
    yield lead("10 calls", ours, "promptfoo", theirs, 3)


def slow_calls(scale):
    calls = scaled(2_000, scale)
    ours, floor = (_cost(each, calls, latency_ms=200) for each in (benchlock, bare))
    ratio = ours.seconds / floor.seconds
    work, beside = f"{calls:,} calls at 200 ms", f"bare `requests`, nothing stored: {floor}"
    yield Line(work, str(ours), beside, f"{ratio:.2f}x", "at most 1.2x its time", ratio <= 1.2)


def many_calls(scale):
    calls, theirs = scaled(20_000, scale), None
    if installed(lm_eval):
        _cost(lm_eval, 1)
        theirs = _cost(lm_eval, calls)
    yield lead(f"{calls:,} calls", _cost(benchlock, calls), "lm-eval", theirs, 3)
