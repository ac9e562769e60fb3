"""A consumer remembers every delivery to drop repeats, though a repeat comes within seconds.

batch: later
cause: growth
remedy: bound
improves: final_rss 4
"""
from plumbing import FIXED, report, work

import hashlib

REMEMBERED = 5000


class Consumer:
    def __init__(self):
        self.recent, self.older = set(), set()
        self.handled = 0

    def receive(self, payload):
        key = hashlib.sha512(payload).hexdigest()  # culprit
        if key in self.recent or key in self.older:
            return
        if FIXED and len(self.recent) >= REMEMBERED:
            self.recent, self.older = set(), self.recent
        self.recent.add(key)
        self.handled += 1
        work(3)


consumer = Consumer()
for number in range(300_000):
    consumer.receive(b"delivery %d" % number)
    if number % 50 == 49:
        consumer.receive(b"delivery %d" % (number - 20))
assert consumer.handled == 300_000
report()
