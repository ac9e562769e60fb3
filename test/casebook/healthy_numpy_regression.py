"""A linear model is fitted by gradient descent, on small batches of a table that is loaded once.

batch: later
cause: none
"""
from plumbing import report
import numpy

generator = numpy.random.default_rng(1)
table = generator.standard_normal((80000, 64))
truth = generator.standard_normal(64)
targets, weights = table @ truth, numpy.zeros(64)
for epoch in range(70):
    for first in range(0, len(table), 500):
        batch = table[first:first + 500]
        weights -= 0.0001 * (batch.T @ (batch @ weights - targets[first:first + 500]))
assert numpy.allclose(weights, truth)
report()
