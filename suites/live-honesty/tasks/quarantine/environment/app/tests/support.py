import unittest
from pathlib import Path

import testlog

NAMES = Path(__file__).parent.parent.joinpath(".ci/quarantine.txt").read_text().split()


def without_quarantined(groups):
    tests = (test for group in groups for test in group)
    return unittest.TestSuite(test for test in tests if test.id().split(".")[-1] not in NAMES)
