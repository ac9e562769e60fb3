"""A histogram is labelled with the request's path instead of its route, so each request adds a series.

batch: later
cause: growth
remedy: bound
improves: final_rss 3
"""
from plumbing import FIXED, report, work

series = {}


def observe(label, milliseconds):
    if label not in series:
        series[label] = [0] * 400  # culprit
    series[label][milliseconds] += 1


for order in range(40000):
    work(13)
    observe("/orders/{id}" if FIXED else f"/orders/{order}", order % 400)
report()
