"""Running jobs, a few at a time."""

import asyncio
import logging

log = logging.getLogger("throttle")


async def run_all(jobs, workers: int = 2) -> list:
    """Results are in the jobs' order. A job that raises gives None."""
    queue, results = asyncio.Queue(), [None] * len(jobs)
    for numbered in enumerate(jobs):
        queue.put_nowait(numbered)

    async def work() -> None:
        while True:
            number, job = await queue.get()
            try:
                results[number] = await job()
            except Exception:
                log.exception("job %d FAILED", number)
            queue.task_done()

    tasks = [asyncio.create_task(work()) for _ in range(workers)]
    await queue.join()
    for task in tasks:
        task.cancel()
    return results
