"""Rank 1 has more to do, all of it inside a generator expression."""

from mpi4py import MPI


def sum_squares(count):
    return sum(number * number for number in range(count))


for _ in range(5):
    sum_squares(3_000_000 * MPI.COMM_WORLD.rank)
    MPI.COMM_WORLD.Barrier()
