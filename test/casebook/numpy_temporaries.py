"""Each step of a simulation makes a large array, and drops it.

batch: first
cause: refaults
remedy: reuse
improves: faults 1.5
"""
from plumbing import FIXED, report, work
import numpy

position, velocity = numpy.ones(5_000_000), numpy.ones(5_000_000)
kept = numpy.empty_like(velocity) if FIXED else None
for step in range(70):
    if FIXED:
        position += numpy.multiply(velocity, 0.01, out=kept)
    else:
        position += velocity * 0.01  # culprit
    work(1500)
report()
