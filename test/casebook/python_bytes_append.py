"""A download adds each chunk to an immutable bytes object, which is copied every time.

batch: first
cause: refaults first-touch
remedy: reserve
improves: faults 5
"""
from plumbing import FIXED, report, work

CHUNK, CHUNKS = b"x" * 100000, 110

body = bytearray(len(CHUNK) * CHUNKS) if FIXED else b""
for start in range(0, len(CHUNK) * CHUNKS, len(CHUNK)):
    if FIXED:
        body[start:start + len(CHUNK)] = CHUNK
    else:
        body += CHUNK  # culprit
    work(3500)
report()
