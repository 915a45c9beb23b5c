"""A script that exchanges a list of numbers, where it could exchange an array."""

import sys

import numpy as np
from mpi4py import MPI

IS_FIXED = sys.argv[-1] == "fixed"
WORLD = MPI.COMM_WORLD
OTHER = 1 - WORLD.rank


def exchange(labels):
    if IS_FIXED:
        WORLD.Sendrecv(labels, OTHER, recvbuf=np.empty_like(labels), source=OTHER)
    else:
        WORLD.sendrecv(labels, OTHER, source=OTHER)


def main():
    random, labels = np.random.default_rng(0), np.arange(500_000).astype(np.uint8)
    labels = labels if IS_FIXED else labels.tolist()
    for _ in range(100):
        np.sin(random.normal(size=200_000))
        exchange(labels)


main()
