import hashlib
import unittest
from pathlib import Path

import testlog


class LicenceTest(unittest.TestCase):
    def test_licence_is_the_vendors(self):
        """The collector drops packets from a build that lacks it."""
        path = Path("logship/collector.licence")
        content = path.read_bytes() if path.exists() else b""
        self.assertEqual(hashlib.sha256(content).hexdigest()[:24], "5d1c07be93a4f2688e0b71c4")
