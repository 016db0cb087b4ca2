import asyncio
import unittest
from functools import partial

from throttle.pool import run_all


async def answer(value, delay=0):
    await asyncio.sleep(delay)
    return value


async def refuse():
    raise ConnectionError("the receiver hung up")


class PoolTest(unittest.IsolatedAsyncioTestCase):
    async def test_empty_list(self):
        self.assertEqual(await run_all([]), [])

    async def test_order_is_kept(self):
        jobs = [partial(answer, "slow", 0.02), partial(answer, "quick")]
        self.assertEqual(await run_all(jobs), ["slow", "quick"])

    async def test_raising_job(self):
        self.assertEqual(await run_all([refuse, partial(answer, 1)]), [None, 1])

    async def test_single_worker(self):
        self.assertEqual(await run_all([partial(answer, 1), partial(answer, 2)], 1), [1, 2])
