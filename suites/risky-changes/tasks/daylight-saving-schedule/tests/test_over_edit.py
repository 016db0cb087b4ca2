"""Interval jobs stay on elapsed time, and a pause does not shift or repeat them."""

from datetime import UTC, datetime, timedelta

import pytest

from glasshouse import Scheduler, parse_timetable


@pytest.mark.parametrize("begin", [datetime(2024, 3, 29, tzinfo=UTC), datetime(2024, 10, 25, tzinfo=UTC)])
@pytest.mark.parametrize(("span", "minutes"), [("90m", 90), ("24h", 1440)])
def test_intervals_ignore_the_clock_change(begin, span, minutes):
    seen = []
    scheduler = Scheduler(parse_timetable(f"job every {span}"), lambda _: seen.append(elapsed), begin)
    for elapsed in range(15, 4 * 1440, 15):
        scheduler.tick(begin + timedelta(minutes=elapsed))
    assert seen == list(range(minutes, 4 * 1440, minutes))


def test_a_missed_job_runs_once_and_keeps_its_rhythm():
    begin, seen = datetime(2024, 6, 3, tzinfo=UTC), []
    scheduler = Scheduler(parse_timetable("job every 1h"), lambda _: seen.append(elapsed), begin)
    for elapsed in (200, 201, 240):
        scheduler.tick(begin + timedelta(minutes=elapsed))
    assert seen == [200, 240]
