"""Forked loaders only read a list of captions, but the reference counts make each copy all of it.

batch: first
cause: copies
remedy: group
improves: total_pss 2
"""
from plumbing import FIXED, report, work
import multiprocessing

COUNT, WIDTH, LOADERS = 200000, 360, 3


def caption(index):
    return b"image %011d " % index * 20  # culprit


def load(barrier):
    for index in range(COUNT):
        text = captions[index * WIDTH:(index + 1) * WIDTH] if FIXED else captions[index]
        assert len(text) == WIDTH
        if index % 100 == 0:
            work(60)
    work(150000)
    report_together(barrier)


def report_together(barrier):
    barrier.wait()
    report()
    barrier.wait()


if FIXED:
    captions = bytearray()
    for index in range(COUNT):
        captions += caption(index)
else:
    captions = [caption(index) for index in range(COUNT)]
context = multiprocessing.get_context("fork")
barrier = context.Barrier(LOADERS + 1)
loaders = [context.Process(target=load, args=(barrier,)) for _ in range(LOADERS)]
for loader in loaders:
    loader.start()
report_together(barrier)
for loader in loaders:
    loader.join()
