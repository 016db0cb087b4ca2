import unittest

import testlog

from buildplan.order import CycleError, waves
from tests.support import without_quarantined


class OrderTest(unittest.TestCase):
    def test_empty_graph(self):
        self.assertEqual(waves({}), [])

    def test_chain(self):
        self.assertEqual(waves({"link": {"compile"}, "compile": set()}), [["compile"], ["link"]])

    def test_unlisted_need(self):
        self.assertEqual(waves({"docs": {"api"}}), [["api"], ["docs"]])

    def test_wave_is_listed_by_name(self):
        self.assertEqual(waves({"lint": set(), "docs": set()}), [["docs", "lint"]])

    def test_cycle(self):
        with self.assertRaises(CycleError):
            waves({"a": {"b"}, "b": {"a"}})


def load_tests(loader, tests, pattern):
    return without_quarantined(tests)
