"""Each job makes a client, whose sender thread lives until a close that never comes.

batch: later
cause: growth
remedy: none
improves: final_rss 2
"""
from plumbing import FIXED, report, work

import queue
import threading

threading.stack_size(256 * 1024)


class Client:
    def __init__(self):
        self.outbox = queue.SimpleQueue()
        self.sender = threading.Thread(target=self.send_all, daemon=True)
        self.sender.start()  # culprit

    def send_all(self):
        while self.outbox.get() is not None:
            work(20)

    def close(self):
        self.outbox.put(None)
        self.sender.join()


def run_job(number):
    client = Client()
    work(1200)
    client.outbox.put(number)
    if FIXED:
        client.close()


for job in range(1200):
    run_job(job)
report()
