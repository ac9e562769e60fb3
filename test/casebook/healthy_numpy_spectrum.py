"""A monitor averages the spectrum of a long signal, one short window at a time.

batch: later
cause: none
"""
from plumbing import report

import numpy as np

WINDOW, RATE = 2048, 48_000
generator = np.random.default_rng(3)
taper = np.hanning(WINDOW)
ticks = np.arange(WINDOW) / RATE


def windows(count):
    for number in range(count):
        phase = 2 * np.pi * 3000 * (ticks + number * WINDOW / RATE)
        yield np.sin(phase) + generator.standard_normal(WINDOW)


def average_power(signal):
    power = np.zeros(WINDOW // 2 + 1)
    for samples in signal:
        power += np.abs(np.fft.rfft(samples * taper)) ** 2
    return power


loudest = average_power(windows(20_000)).argmax()
assert round(loudest * RATE / WINDOW) == 3000
report()
