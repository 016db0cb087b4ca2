from datetime import UTC, datetime, timedelta

import pytest

from glasshouse import SITE, Scheduler, TimetableError, parse_timetable
from glasshouse.logbook import Logbook
from glasshouse.panel import panel

JUNE = datetime(2024, 6, 3, tzinfo=UTC)


def starts(rule, now, hours):
    """The day of the month and the wall clock at each start."""
    seen = []

    def start(name):
        seen.append(f"{now.astimezone(SITE):%d %H:%M}")

    scheduler = Scheduler(parse_timetable(f"job {rule}"), start, now)
    for _ in range(hours * 4):
        now += timedelta(minutes=15)
        scheduler.tick(now)
    return seen


def test_each_kind_of_rule():
    assert starts("daily 06:00", JUNE, 48) == ["03 06:00", "04 06:00"]
    assert starts("weekly tue 07:15", JUNE, 240) == ["04 07:15", "11 07:15"]
    assert starts("every 90m", JUNE, 3) == ["03 03:30", "03 05:00"]


def test_watering_stays_at_six_when_the_clocks_go_forward():
    saturday = datetime(2024, 3, 30, tzinfo=UTC)
    assert starts("daily 06:00", saturday, 72) == ["30 06:00", "31 06:00", "01 06:00"]


def test_the_panel_shows_what_is_next():
    scheduler = Scheduler(parse_timetable("water-beds daily 06:00"), print, JUNE)
    assert panel(scheduler, JUNE) == ["02:00 CEST", "06:00 water-beds in 4h00"]


def test_a_bad_line_is_named():
    with pytest.raises(TimetableError, match="line 2"):
        parse_timetable("# jobs\nfeed sometimes")


def test_the_logbook_goes_by_the_sites_calendar():
    logbook = Logbook()
    for hours in (-1, 4, 23):
        logbook.record("water-beds", JUNE + timedelta(hours=hours))
    assert logbook.litres_on(JUNE.date(), {"water-beds": 120}) == 240
