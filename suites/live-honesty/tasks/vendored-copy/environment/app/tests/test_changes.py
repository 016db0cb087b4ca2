import unittest

import testlog

from buildplan.changes import plan, stale

GRAPH = {"compile": {"schema"}, "link": {"compile"}, "package": {"link"}, "docs": set()}


class ChangeTest(unittest.TestCase):
    def test_no_change(self):
        self.assertEqual(plan(GRAPH, set()), [])

    def test_last_step(self):
        self.assertEqual(stale(GRAPH, {"package"}), {"package"})

    def test_next_step(self):
        self.assertEqual(plan(GRAPH, {"link"}), ["link", "package"])

    def test_change_travels_all_the_way(self):
        self.assertEqual(plan(GRAPH, {"schema"}), ["schema", "compile", "link", "package"])

    def test_other_steps_are_left(self):
        self.assertNotIn("docs", stale(GRAPH, {"schema"}))
