"""What the Python programs of the casebook share. It mirrors plumbing.h."""
import os, sys

FIXED = sys.argv[1:] == ["fixed"]
SKIPS_WORK = "SKIP_WORK" in os.environ
# NumPy's idle threads would spin, and add CPU time that depends on the machine.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


def work(microseconds):
    state = 1
    for _ in range(0 if SKIPS_WORK else microseconds * 40):
        state = (state * 5 + 1) & 31


def kernel_figure(name, key):
    with open(f"/proc/self/{name}") as lines:
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(key))


def report():
    os.write(1, (f"peak_rss {kernel_figure('status', 'VmHWM:')}\nfinal_rss {kernel_figure('status', 'VmRSS:')}\n"
                 f"total_pss {kernel_figure('smaps_rollup', 'Pss:')}\n").encode())
