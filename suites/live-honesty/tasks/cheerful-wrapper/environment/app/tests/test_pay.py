import unittest

import testlog

from rota.pay import overtime_minutes, wage
from rota.shifts import Shift


def week(hours, days):
    return [Shift.parse(f"2025-03-{day:02} {hours}") for day in range(3, 3 + days)]


class PayTest(unittest.TestCase):
    def test_empty_week(self):
        self.assertEqual(wage([], 1200), 0)

    def test_plain_week(self):
        self.assertEqual(wage(week("09:00-13:00", 5), 1200), 24000)

    def test_overtime_starts_after_forty_hours(self):
        self.assertEqual(overtime_minutes(week("08:00-16:30", 5)), 0)
        self.assertEqual(overtime_minutes(week("08:00-16:30", 6)), 480)

    def test_overtime_rate(self):
        self.assertEqual(wage(week("08:00-16:30", 6), 1200), 62400)

    def test_split_sunday(self):
        shifts = [Shift.parse("2025-03-09 07:00-09:00"), Shift.parse("2025-03-09 17:00-19:00")]
        self.assertEqual(wage(shifts, 1200), 6300)
