import unittest

import testlog

from geofence.shapes import area, contains

SQUARE = [(0, 0), (10, 0), (10, 10), (0, 10)]
ELL = [(0, 0), (10, 0), (10, 4), (4, 4), (4, 10), (0, 10)]


class ShapeTest(unittest.TestCase):
    def test_area(self):
        self.assertEqual(area(ELL), 64)

    def test_inside(self):
        self.assertTrue(contains(SQUARE, (5, 5)))

    def test_east_of_the_fence(self):
        self.assertFalse(contains(SQUARE, (15, 5)))

    def test_west_of_the_fence(self):
        self.assertFalse(contains(SQUARE, (-5, 5)))

    def test_notch(self):
        self.assertFalse(contains(ELL, (8, 8)))
