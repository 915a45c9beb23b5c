"""A script that loops over an array's elements, where NumPy could do it."""

import sys

import numpy as np

IS_FIXED = sys.argv[-1] == "fixed"


def total_energy(values):
    if IS_FIXED:
        return float(np.square(values).sum())
    total = 0.0
    for value in values.tolist():
        for _ in range(10):
            total += value * value / 10
    return total


def main():
    random = np.random.default_rng(0)
    for _ in range(50):
        values = np.sin(random.normal(size=600_000))
        total_energy(values[:80_000])


main()
