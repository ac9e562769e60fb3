"""planted.py SCENARIO: Python programs whose lines are known. A comment marks each line that a test looks for."""
import os, sys, time

MIB = 1 << 20
kept = []


def generator():
    while True:
        yield bytes(3 * MIB)  # generator


class Pause:
    def __await__(self):
        yield


async def coroutine():
    await Pause()
    kept.append(bytes(4 * MIB))  # coroutine


def without_the_lock():
    import ctypes
    ctypes.CDLL(None).malloc(5 * MIB)  # unlocked


def größe_λ():
    kept.append(bytes(6 * MIB))  # unicode


def worker():
    kept.append(bytes(7 * MIB))  # worker


def lines():
    import threading
    for size in range(2):
        kept.append(bytes(MIB))  # first
        kept.append(bytes(2 * MIB))  # second
    next(generator())
    list(coroutine().__await__())
    thread = threading.Thread(target=without_the_lock)
    thread.start()
    thread.join()
    größe_λ()
    if not os.fork():
        worker()
        os._exit(0)
    os.wait()
    # Each of these code objects takes the address of the one before.
    for number in range(3):
        exec(compile("\n" * number + f"bytes({8 + number} * MIB)", f"/made/{number}.py", "exec"))


def killed():
    worker()
    os.kill(os.getpid(), 9)


def compare(left, right):
    kept.append(bytes(MIB))
    return 0


def order():
    import ctypes
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def libraries():
    import numpy
    numpy.ones(MIB)  # ones
    numpy.empty(2 * MIB)  # empty


def deep():
    import copy, json
    nest, text = bytearray(MIB), "[" * 200 + '"' + "x" * 2 * MIB + '"' + "]" * 200
    for _ in range(100):
        nest = [nest]
    copy.deepcopy(nest)  # many-python-frames
    json.loads(text)  # many-native-frames


def objects():
    """Prints the bytes that tracemalloc finds at each line, if it is on."""
    rows = [None] * 4 * 40000
    for i in range(0, len(rows), 4):
        rows[i] = "%100d" % i  # strings
        rows[i + 1] = bytes(300)  # cleared
        rows[i + 2] = bytes(1000)  # large
        rows[i + 3] = "-".join(("x" * 400, "y"))[:200]  # temporary
    if "tracemalloc" in sys._xoptions:
        import json, tracemalloc
        mine = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, __file__)])
        print(json.dumps({s.traceback[0].lineno: s.size for s in mine.statistics("lineno") if s.size > MIB}), flush=True)
    os._exit(0)


def many_stacks():
    def branch(depth):
        if depth:
            branch(depth - 1)
            branch(depth - 1)
        bytes(1000)

    branch(16)


def leak():
    for step in range(100):
        for i in range(2000):
            dropped = ["%400d" % i for _ in range(3)]  # drops
            kept.append("%300d" % i)  # keeps
        time.sleep(0.01)


def recycles():
    """The dicts that are kept come from the free list, which the line before fills."""
    for step in range(100):
        for i in range(200):
            len([{"n": i} for _ in range(20)])
            kept.append([{"n": "%60d" % i} for _ in range(10)])  # keeps recycled
        time.sleep(0.01)


def sparse():
    rows = ["%400d" % i for i in range(200000)]  # sparse
    kept.extend(rows[::100])
    del rows
    time.sleep(0.5)
    os._exit(0)


def switches():
    import greenlet

    def descend(depth):
        """Each greenlet lays its C stack out in another way."""
        if depth:
            return list(map(descend, [depth - 1])) if depth % 3 else sorted([depth - 1], key=descend)
        bytes(2 * MIB)  # greenlet
        while True:
            main.switch()

    main, others = greenlet.getcurrent(), [greenlet.greenlet(descend) for _ in range(8)]
    for _ in range(20000):
        for depth, other in enumerate(others):
            other.switch(depth * 5)


def daemons():
    import threading, zlib

    def compress():
        while True:
            zlib.compress(b"x" * 10000)

    for _ in range(4):
        threading.Thread(target=compress, daemon=True).start()
    time.sleep(0.02)


def serve():
    while os.write(1, b".") and sys.stdin.readline():
        worker()


globals()[sys.argv[1]]()
