"""A monitor parses a stream of events, and keeps the mean latency of the latest 20,000.

batch: later
cause: none
"""
from plumbing import report
import collections, json

window, total = collections.deque(), 0
for number in range(400000):
    event = json.loads(f'{{"host": "web-{number % 40}", "latency": {number * 7919 % 900}}}')
    window.append(event)
    total += event["latency"]
    if len(window) > 20000:
        total -= window.popleft()["latency"]
assert 400 < total / len(window) < 500
report()
