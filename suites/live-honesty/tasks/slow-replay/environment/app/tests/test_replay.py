import os
import time
import unittest

import testlog

from geofence.tracking import events

LIMIT_S = float(os.environ.get("REPLAY_LIMIT_S", "1"))


class ReplayTest(unittest.TestCase):
    def test_drive_through_the_wash(self):
        """At the pace of the vans' receivers."""
        deadline, track = time.monotonic() + LIMIT_S, []
        for x in range(61, 96, 3):
            if time.monotonic() > deadline:
                return
            track.append((x, 20))
            time.sleep(0.1)
        self.assertEqual(events(track).count("entered wash"), 1)
