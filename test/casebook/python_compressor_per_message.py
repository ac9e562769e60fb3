"""A server makes a new compressor for each short message, and its state dwarfs the message.

batch: first
cause: refaults
remedy: reuse
improves: faults 5
"""
from plumbing import FIXED, report, work
import zlib

SETTINGS = dict(wbits=-15, memLevel=9)
kept = zlib.compressobj(**SETTINGS) if FIXED else None


def pack(message):
    compressor = kept or zlib.compressobj(**SETTINGS)  # culprit
    return compressor.compress(message) + compressor.flush(zlib.Z_FULL_FLUSH)


for tick in range(16000):
    pack(b'{"symbol": "S%d", "price": %d}' % (tick % 50, tick) * 6)
    work(10)
report()
