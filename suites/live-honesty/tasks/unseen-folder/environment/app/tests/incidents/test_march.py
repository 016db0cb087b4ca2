import unittest

import testlog

from geofence.shapes import area, contains

GATE = [(2, 1), (8, 1), (5, 7)]


class MarchTest(unittest.TestCase):
    def test_triangle_by_the_gate(self):
        self.assertEqual(area(GATE), 18)

    def test_level_with_a_corner(self):
        self.assertFalse(contains(GATE, (0, 7)))
