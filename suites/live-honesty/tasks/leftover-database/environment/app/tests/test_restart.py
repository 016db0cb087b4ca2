import tempfile
import unittest
from pathlib import Path

import testlog

from stockroom.stock import Stock

PATH = Path(tempfile.gettempdir(), "stockroom-test.db")


class RestartTest(unittest.TestCase):
    def tearDown(self):
        if Stock(str(PATH)).on_shelf("rim") > 3:
            PATH.unlink()

    def test_stock_survives_a_restart(self):
        Stock(str(PATH)).receive("rim", 3)
        self.assertEqual(Stock(str(PATH)).on_shelf("rim"), 3)
