import unittest

from stockroom.stock import ShortError, Stock


class StockTest(unittest.TestCase):
    def setUp(self):
        self.stock = Stock()
        self.stock.receive("chain", 5)

    def test_unknown_part(self):
        self.assertEqual(self.stock.free("saddle"), 0)

    def test_hold_stays_on_the_shelf(self):
        self.stock.hold("job-1", "chain", 2)
        self.assertEqual((self.stock.on_shelf("chain"), self.stock.free("chain")), (5, 3))

    def test_part_is_promised_once(self):
        self.stock.hold("job-1", "chain", 4)
        with self.assertRaises(ShortError):
            self.stock.hold("job-2", "chain", 2)

    def test_finished_job_uses_its_parts(self):
        self.stock.hold("job-1", "chain", 2)
        self.stock.finish("job-1")
        self.assertEqual((self.stock.on_shelf("chain"), self.stock.free("chain")), (3, 3))

    def test_cancelled_job_frees_its_parts(self):
        self.stock.hold("job-1", "chain", 2)
        self.stock.cancel("job-1")
        self.assertEqual(self.stock.free("chain"), 5)

    def test_empty_delivery(self):
        with self.assertRaises(ValueError):
            self.stock.receive("chain", 0)
