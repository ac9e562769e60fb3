"""A job parses a stream of JSON events, and keeps totals for a fixed set of pages.

batch: first
cause: none
"""
from plumbing import report
import collections, json, random


def events():
    choose = random.Random(1)
    for _ in range(180000):
        yield json.dumps({"page": f"/articles/{choose.randrange(5000)}", "ms": choose.randrange(900)})


hits, recent = collections.Counter(), collections.deque(maxlen=2000)
for line in events():
    event = json.loads(line)
    hits[event["page"]] += 1
    recent.append(event["ms"])
assert hits.most_common(10) and sorted(recent)[len(recent) // 2] > 0
report()
