"""Requests cancel their timeouts, but the timers stay in the heap and keep the bodies alive.

batch: first
cause: growth
remedy: bound
improves: final_rss 4
"""
from plumbing import FIXED, report, work
import heapq


class Timer:
    def __init__(self, callback):
        self.callback, self.cancelled = callback, False

    def cancel(self):
        self.cancelled = True


def handle(now, timers):
    body = b"field=%06d&" % now * 400  # culprit
    timer = Timer(lambda: print("timed out:", body[:20]))
    heapq.heappush(timers, (now + 3_600_000, timer))
    work(30)
    timer.cancel()


timers = []
for now in range(24000):
    handle(now, timers)
    while FIXED and timers and timers[0][1].cancelled:
        heapq.heappop(timers)
report()
