"""The gaps between one model's calls."""

from types import SimpleNamespace

import pytest

from benchlock.runner import pacing


@pytest.mark.parametrize(
    ("latencies", "waits"),
    [
        ([], []),
        ([0.005], []),
        ([9, 0.005, 9], []),
        ([0.16], [0.002, 0.004]),
        ([9], [0.0025, 0.005]),
    ],
)
def test_calls_that_are_ready_together_leave_apart_where_there_is_time(
    monkeypatch, latencies, waits
):
    slept = []
    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: 1, sleep=slept.append))
    pace = pacing.Pace(64, None, lambda: False)
    for seconds in latencies:
        pace.answered_in(seconds)
    assert all(pace.enter() for _ in range(3))
    assert slept == pytest.approx(waits)
