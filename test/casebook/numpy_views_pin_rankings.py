"""A search keeps the ten best of each ranking as a view, which keeps the whole ranking alive.

batch: first
cause: growth
remedy: bound
improves: final_rss 3
"""
from plumbing import FIXED, report, work
import numpy

random = numpy.random.default_rng(1)
scores = numpy.empty(30000)
results = []
for query in range(800):
    random.random(out=scores)
    ranking = numpy.argpartition(scores, 10)  # culprit
    results.append(ranking[:10].copy() if FIXED else ranking[:10])
    work(600)
report()
