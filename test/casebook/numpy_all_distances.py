"""A small service once broadcasts all points against all centres, only to find the nearest.

batch: first
cause: peak
remedy: bound
improves: peak_rss 3
"""
from plumbing import FIXED, report, work
import numpy


def nearest(points, centres):
    offsets = points[:, None, :] - centres  # culprit
    return numpy.einsum("pcd,pcd->pc", offsets, offsets).argmin(axis=1)


random = numpy.random.default_rng(1)
points, centres = random.random((8000, 32)), random.random((120, 32))
work(250000)
labels = [nearest(part, centres) for part in numpy.array_split(points, 80 if FIXED else 1)]
work(350000)
report()
