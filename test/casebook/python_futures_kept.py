"""A crawler keeps its finished futures in a list, and each holds the page that it fetched.

batch: later
cause: growth
remedy: bound
improves: final_rss 3
"""
from plumbing import FIXED, report, work
from concurrent.futures import ThreadPoolExecutor


def fetch(number):
    work(300)
    return b"<p>text</p>" * (5000 + number % 2000)  # culprit


futures, total = [], 0
with ThreadPoolExecutor(2) as pool:
    for first in range(0, 2400, 8):
        if FIXED:
            futures.clear()
        futures += [pool.submit(fetch, number) for number in range(first, first + 8)]
        total += sum(len(future.result()) for future in futures[-8:])
    report()
