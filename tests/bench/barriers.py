"""Barriers through mpi4py, timed and reported as measure.h does."""

import sys
import time

from mpi4py import MPI

WARM_UP, BATCH = 1000, 10_000


def play(events):
    barrier = MPI.COMM_WORLD.Barrier
    start = time.monotonic_ns()
    for _ in range(events):
        barrier()
    return time.monotonic_ns() - start


if __name__ == "__main__":
    events, started = int(sys.argv[2]), time.monotonic_ns()
    play(WARM_UP)
    times = [play(BATCH) for _ in range(events // BATCH)]
    print("measured", sum(times), min(times), events + WARM_UP, started, time.monotonic_ns(), 0)
