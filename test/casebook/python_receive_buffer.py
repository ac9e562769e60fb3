"""A reader makes a new buffer of the largest allowed size for each small message.

batch: later
cause: refaults
remedy: reuse
improves: faults 5
"""
from plumbing import FIXED, report, work
import os

LARGEST = 34 << 20
reader, writer = os.pipe()
kept = bytearray(LARGEST) if FIXED else None


def receive():
    buffer = kept if FIXED else bytearray(LARGEST)  # culprit
    return bytes(memoryview(buffer)[:os.readv(reader, [buffer])])


for number in range(35):
    message = b"reading %d" % number
    os.write(writer, message)
    assert receive() == message
    work(5000)
report()
