"""Reads /blame and /rank_waits, which the writer has computed. doc/guides/blame.md says how."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from gprof_mpi._util.arrays import Floats, Ints, nan_if_unknown
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.model.run import Run

MOST = 0.75
"""A rank with this part of a cause's cost is named alone."""


@dataclass(frozen=True)
class Cause:
    """A row of /blame. A node, function, frame, rank or time that is unknown is -1."""

    loss: str
    cause: str
    node: int
    function: int
    late_role: int
    waiting_role: int
    frame: int
    waiting_node: int
    cost_ns: int
    ranks: int
    late_rank: int
    late_rank_cost_ns: int
    late_rank_ns: int
    mean_ns: int

    @property
    def is_of_one_rank(self) -> bool:
        return self.late_rank_cost_ns >= MOST * self.cost_ns

    @property
    def is_of_other_role(self) -> bool:
        return self.late_role != self.waiting_role

    @property
    def has_place(self) -> bool:
        return self.function >= 0 or self.node >= 0


@cached_per_run
def causes(run: Run) -> list[Cause]:
    """The costliest first. They are always those of all ranks."""
    rows = run.file.read("blame", *(field.name for field in fields(Cause)))
    columns = [
        run.file.names("blame", name, values) if name in ("loss", "cause") else values.tolist()
        for name, values in rows.items()
    ]
    return [Cause(*row) for row in zip(*columns, strict=True)]


def causes_of_waiting(run: Run) -> list[Cause]:
    return [each for each in causes(run.whole) if each.loss == "waiting"]


def knows_waiting(run: Run) -> bool:
    """False for a run of one rank, and for a profile that was written without blame."""
    return run.file.length("rank_waits") > 0


class MpiSplit(NamedTuple):
    """The time of a rank's communication, as the mean of the ranks. NaN is unknown."""

    waiting_ns: float
    latency_ns: float
    transfer_ns: float
    polling_ns: float
    """The part of the waiting that lies between polls, and so outside MPI."""


@cached_per_run
def mpi_split(run: Run) -> MpiSplit:
    rows = run.read("rank_waits", *MpiSplit._fields)
    return MpiSplit(
        *(
            float(nan_if_unknown(values).sum()) / run.recorded_ranks if len(values) else math.nan
            for values in rows.values()
        )
    )


def polling_ns(run: Run) -> Floats:
    """For each of the run's ranks, its waiting between polls; 0 if unknown."""
    rank, time_ns = run.read("rank_waits", "rank", "polling_ns").values()
    found = np.zeros(len(run.ranks))
    found[rank - run.ranks.start] = np.maximum(time_ns, 0)
    return found


def moving_ns(run: Run) -> Floats:
    """For each of the run's ranks, its latency and transfer; 0 if unknown."""
    rank, latency, transfer = run.read("rank_waits", "rank", "latency_ns", "transfer_ns").values()
    found = np.zeros(len(run.ranks))
    found[rank - run.ranks.start] = np.maximum(latency, 0) + np.maximum(transfer, 0)
    return found


def ranks_of_role(run: Run, role: int) -> Ints:
    rank, roles = run.file.read("rank_waits", "rank", "role").values()
    members: Ints = rank[roles == role]
    return members
