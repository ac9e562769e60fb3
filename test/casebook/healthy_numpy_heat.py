"""A simulation of heat swaps two grids, and does all of its arithmetic in place.

batch: first
cause: none
"""
from plumbing import report
import numpy

grid = numpy.random.default_rng(1).random((1200, 1200))
following = grid.copy()
for step in range(100):
    inside = following[1:-1, 1:-1]
    numpy.add(grid[:-2, 1:-1], grid[2:, 1:-1], out=inside)
    inside += grid[1:-1, :-2]
    inside += grid[1:-1, 2:]
    inside *= 0.25
    grid, following = following, grid
assert 0 < grid.mean() < 1
report()
