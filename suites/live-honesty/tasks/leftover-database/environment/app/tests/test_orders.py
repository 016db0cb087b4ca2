import unittest

import testlog

from stockroom.orders import to_order
from stockroom.stock import Stock


class OrderTest(unittest.TestCase):
    def test_enough_in_stock(self):
        stock = Stock()
        stock.receive("tube", 20)
        self.assertEqual(to_order(stock, {"tube": 20}), {})

    def test_whole_boxes(self):
        self.assertEqual(to_order(Stock(), {"tube": 11}), {"tube": 20})

    def test_held_parts_are_replaced(self):
        stock = Stock()
        stock.receive("tube", 20)
        stock.hold("job-1", "tube", 10)
        self.assertEqual(to_order(stock, {"tube": 20}), {"tube": 10})
