"""An event loop feeds four tasks through a short queue, and the producer waits when it is full.

batch: later
cause: none
"""
from plumbing import report

import asyncio
import hashlib

TASKS = 4


async def consume(jobs, tally):
    while (job := await jobs.get()) is not None:
        digest = hashlib.blake2b(job).digest()
        tally[digest[0] % len(tally)] += 1
        await asyncio.sleep(0)


async def main():
    jobs, tally = asyncio.Queue(maxsize=32), [0] * 16
    consumers = [asyncio.create_task(consume(jobs, tally)) for _ in range(TASKS)]
    for number in range(18_000):
        await jobs.put(number.to_bytes(8, "little") * 6000)
    for _ in consumers:
        await jobs.put(None)
    await asyncio.gather(*consumers)
    assert sum(tally) == 18_000


asyncio.run(main())
report()
