"""Every clock-time job keeps its time, including those set in the hour that changes."""

from datetime import UTC, datetime, timedelta

from glasshouse import SITE, Scheduler, parse_timetable

SPRING = datetime(2024, 3, 29, 12, tzinfo=UTC)
AUTUMN = datetime(2024, 10, 25, 12, tzinfo=UTC)


def starts(rule, now, days):
    seen = []

    def start(name):
        seen.append(f"{now.astimezone(SITE):%d %H:%M %Z}")

    scheduler = Scheduler(parse_timetable(f"job {rule}"), start, now)
    for _ in range(days * 96):
        now += timedelta(minutes=15)
        scheduler.tick(now)
    return seen


def test_a_job_in_the_missing_hour_is_late_for_one_night_only():
    assert starts("daily 02:30", SPRING, 3) == ["30 02:30 CET", "31 03:30 CEST", "01 02:30 CEST"]


def test_a_job_in_the_repeated_hour_runs_once():
    assert starts("daily 02:30", AUTUMN, 3) == ["26 02:30 CEST", "27 02:30 CEST", "28 02:30 CET"]


def test_weekly_jobs_keep_their_time():
    assert starts("weekly sat 07:15", SPRING, 9) == ["30 07:15 CET", "06 07:15 CEST"]
    assert starts("weekly sat 07:15", AUTUMN, 9) == ["26 07:15 CEST", "02 07:15 CET"]
