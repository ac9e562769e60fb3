"""A training loop gathers each batch into a new array, which is too large for malloc to keep.

batch: later
cause: refaults
remedy: reuse
improves: faults 3
"""
from plumbing import FIXED, report, work

import numpy as np

BATCH, FEATURES = 2400, 4096

generator = np.random.default_rng(5)
images = generator.random((4000, FEATURES), dtype=np.float32)
weights = generator.random(FEATURES, dtype=np.float32)
kept = np.empty((BATCH, FEATURES), dtype=np.float32) if FIXED else None


def score(rows):
    batch = images.take(rows, axis=0, out=kept, mode="clip")  # culprit
    return float((batch @ weights).mean())


total = 0.0
for _ in range(70):
    total += score(generator.integers(len(images), size=BATCH))
    work(6000)
assert total > 0
report()
