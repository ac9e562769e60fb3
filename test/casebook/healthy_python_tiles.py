"""A server keeps compressed tiles in a limited cache, which fills during the first part of the run.

batch: later
cause: none
"""
from plumbing import report

import functools
import random
import zlib

generator = random.Random(4)
terrain = bytes(generator.choices(range(24), k=400_000))


@functools.lru_cache(maxsize=600)
def tile(number):
    offset = number * 97 % (len(terrain) - 48_000)
    return zlib.compress(memoryview(terrain)[offset:offset + 48_000])


def pick():
    if generator.random() < 0.9:
        return generator.randrange(300)
    return generator.randrange(4000)


sent = 0
for _ in range(8000):
    sent += len(tile(pick()))
usage = tile.cache_info()
assert sent > 0 and usage.currsize == usage.maxsize and usage.hits > usage.misses
report()
