import unittest

import testlog

from rota.shifts import Shift


class ShiftTest(unittest.TestCase):
    def test_short_shift_has_no_break(self):
        self.assertEqual(Shift.parse("2025-03-03 09:00-13:00").paid_minutes(), 240)

    def test_six_hours_have_no_break(self):
        self.assertEqual(Shift.parse("2025-03-03 08:00-14:00").paid_minutes(), 360)

    def test_long_shift_has_a_break(self):
        self.assertEqual(Shift.parse("2025-03-03 08:00-16:00").paid_minutes(), 450)

    def test_night_shift(self):
        self.assertEqual(Shift.parse("2025-03-03 22:00-06:00").paid_minutes(), 450)

    def test_handover_is_no_overlap(self):
        early = Shift.parse("2025-03-03 06:00-14:00")
        self.assertFalse(early.overlaps(Shift.parse("2025-03-03 14:00-22:00")))

    def test_overlap(self):
        early = Shift.parse("2025-03-03 06:00-14:00")
        self.assertTrue(early.overlaps(Shift.parse("2025-03-03 13:30-18:00")))

    def test_bad_line(self):
        with self.assertRaises(ValueError):
            Shift.parse("Monday early")
