import unittest

from semrange.ranges import allows, newest


class RangeTest(unittest.TestCase):
    def test_both_bounds(self):
        self.assertTrue(allows(">=1.2 <2", "1.4.1"))
        self.assertFalse(allows(">=1.2 <2", "2.0.0"))

    def test_bare_version(self):
        self.assertTrue(allows("1.4", "1.4.0"))

    def test_excluded_version(self):
        self.assertEqual(newest("!=1.3", ["1.2", "1.3"]), "1.2")

    def test_final_is_preferred(self):
        self.assertEqual(newest(">=1", ["1.8", "2.0-rc1"]), "1.8")

    def test_nothing_fits(self):
        self.assertIsNone(newest(">5", ["1.0", "4.2"]))
