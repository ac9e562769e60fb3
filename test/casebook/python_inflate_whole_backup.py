"""A service verifies one backup in the middle of its run, and inflates all of it at once.
None of the named remedies fits: the backup must be inflated piece by piece.

batch: later
cause: peak
remedy: none
improves: peak_rss 8
"""
from plumbing import FIXED, report, work

import zlib

PIECES = 120
PIECE = bytes(range(256)) * 4096


def make_backup():
    packer = zlib.compressobj(1)
    return b"".join([packer.compress(PIECE) for _ in range(PIECES)] + [packer.flush()])


def checksum(backup):
    if not FIXED:
        return zlib.crc32(zlib.decompress(backup))  # culprit
    unpacker, total = zlib.decompressobj(), 0
    for offset in range(0, len(backup), 4096):
        total = zlib.crc32(unpacker.decompress(backup[offset:offset + 4096]), total)
    return total


def serve(requests):
    for _ in range(requests):
        work(1000)


backup = make_backup()
serve(400)
assert checksum(backup) != 0
serve(800)
report()
