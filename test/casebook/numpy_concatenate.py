"""A recorder joins each batch of samples to all that came before.

batch: first
cause: refaults first-touch
remedy: reserve
improves: faults 4
"""
from plumbing import FIXED, report, work
import numpy

BATCHES, BATCH = 260, 2000

samples = numpy.empty(BATCHES * BATCH if FIXED else 0)
for number in range(BATCHES):
    batch = numpy.sin(numpy.arange(BATCH) + number)
    if FIXED:
        samples[number * BATCH:(number + 1) * BATCH] = batch
    else:
        samples = numpy.concatenate((samples, batch))  # culprit
    work(1200)
report()
