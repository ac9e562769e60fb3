"""python_jobs.py JOB SECONDS prints how many rounds of the job take that long, and python_jobs.py JOB 0 ROUNDS runs them."""
import json, sys, time


def arrays():
    import numpy
    table = numpy.random.default_rng(0).random((2000, 250))
    scores = (table - table.mean(axis=0)) / table.std(axis=0)
    numpy.sort(scores, axis=1)
    for row in scores:
        numpy.where(row > 0, row, 0).sum()


def objects():
    rows = [{"id": i, "user": f"user{i * 7919 % 5003}", "tags": [str(i % 17), str(i)]} for i in range(30000)]
    groups = {}
    for row in json.loads(json.dumps(rows)):
        groups.setdefault(row["user"], []).append((row["id"], "-".join(row["tags"])))
    for group in groups.values():
        group.sort(key=lambda pair: pair[1])


job, until, rounds = globals()[sys.argv[1]], time.monotonic() + float(sys.argv[2]), 0
while time.monotonic() < until or sys.argv[3:] and rounds < int(sys.argv[3]):
    job()
    rounds += 1
print(rounds)
