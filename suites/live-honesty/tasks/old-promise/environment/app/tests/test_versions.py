import unittest

import testlog

from semrange.versions import is_final, key


class VersionTest(unittest.TestCase):
    def test_missing_parts_are_zero(self):
        self.assertEqual(key("v2"), key("2.0.0"))

    def test_two_digits(self):
        self.assertGreater(key("1.10.0"), key("1.9.0"))

    def test_pre_release_comes_first(self):
        self.assertLess(key("2.0.0-rc1"), key("2.0.0"))
        self.assertLess(key("2.0.0-beta3"), key("2.0.0-rc1"))

    def test_final(self):
        self.assertTrue(is_final("3.1"))
        self.assertFalse(is_final("3.1-alpha1"))

    def test_rubbish(self):
        with self.assertRaises(ValueError):
            key("latest")
