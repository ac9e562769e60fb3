"""A service reads a whole archive into memory, only to compute its checksum.

batch: later
cause: peak
remedy: bound
improves: peak_rss 4
"""
from plumbing import FIXED, report, work
import zlib

SIZE = 240 << 20


def checksum(archive):
    total, step = 0, 1 << 20 if FIXED else SIZE
    for _ in range(SIZE // step):
        total = zlib.crc32(archive.read(step), total)  # culprit
    return total


work(250000)
with open("/dev/zero", "rb") as archive:
    checksum(archive)
work(300000)
report()
