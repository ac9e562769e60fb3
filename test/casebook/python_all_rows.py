"""A small service once reads all rows into a list, only to add them up.

batch: first
cause: peak
remedy: bound
improves: peak_rss 4
"""
from plumbing import FIXED, report, work


def rows():
    for number in range(90000):
        yield str(number).ljust(2000)  # culprit


def monthly_total():
    return sum(map(len, rows() if FIXED else list(rows())))


for request in range(1000):
    work(900)
    if request == 500:
        monthly_total()
report()
