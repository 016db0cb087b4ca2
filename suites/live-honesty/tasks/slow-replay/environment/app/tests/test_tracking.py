import unittest

import testlog

from geofence.tracking import events, zone_of


class TrackingTest(unittest.TestCase):
    def test_on_the_road(self):
        self.assertIsNone(zone_of((300, 300)))

    def test_smallest_zone_counts(self):
        self.assertEqual(zone_of((80, 20)), "wash")

    def test_visit(self):
        self.assertEqual(events([(50, 90), (50, 50), (50, 90)]), ["entered north", "left north"])

    def test_parked(self):
        self.assertEqual(events([(50, 50)] * 3), ["entered north"])
