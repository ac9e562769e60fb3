"""The collector of each forked worker writes to every object that the parent loaded.

None of the named remedies fits exactly: the parent must call gc.freeze.

batch: first
cause: copies
remedy: none setting
improves: total_pss 2
"""
from plumbing import FIXED, report, work
import gc, multiprocessing

WORKERS = 3


def serve():
    gc.collect()
    work(250000)
    report_together()


def report_together():
    barrier.wait()
    report()
    barrier.wait()


gc.disable()
routes = [[number, None, None, None] for number in range(500000)]  # culprit
if FIXED:
    gc.freeze()
gc.enable()
forking = multiprocessing.get_context("fork")
barrier = forking.Barrier(WORKERS + 1)
for _ in range(WORKERS):
    forking.Process(target=serve).start()
report_together()
