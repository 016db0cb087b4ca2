import unittest

from throttle.bucket import Bucket


def taken(bucket, now):
    return sum(bucket.take(now) for _ in range(50))


class BucketTest(unittest.TestCase):
    def test_starts_full(self):
        self.assertEqual(taken(Bucket(3, 1), 0), 3)

    def test_refills(self):
        bucket = Bucket(3, 2)
        taken(bucket, 0)
        self.assertEqual(taken(bucket, 1), 2)

    def test_quiet_spell_gives_no_burst(self):
        self.assertEqual(taken(Bucket(3, 1), 600), 3)

    def test_clock_going_back(self):
        self.assertEqual(taken(Bucket(3, 1, now=10), 4), 3)

    def test_wait(self):
        bucket = Bucket(1, 4)
        bucket.take(0)
        self.assertAlmostEqual(bucket.wait(0), 0.25)

    def test_no_rate(self):
        with self.assertRaises(ValueError):
            Bucket(3, 0)
