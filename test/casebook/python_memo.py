"""A function is memoized without a limit, and its arguments never come again.

batch: first
cause: growth
remedy: bound
improves: final_rss 3
"""
from plumbing import FIXED, report, work
import functools


@functools.lru_cache(maxsize=256 if FIXED else None)
def permissions(user):
    return [f"user/{user}/folder/{folder}/read" for folder in range(40)]  # culprit


for user in range(28000):
    permissions(user)
    work(20)
report()
