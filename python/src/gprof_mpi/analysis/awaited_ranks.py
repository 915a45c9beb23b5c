"""Who waits for whom, in few enough rows to draw at any number of ranks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import Floats, Ints, largest_first, sum_by_key
from gprof_mpi.analysis.rank_matrices import RankGroups
from gprof_mpi.model.run import Run

MAX_AWAITED = 6
NEGLIGIBLE_SHARE = 0.02
"""A rank for which less of all waiting is done gets no row of its own."""


@dataclass(frozen=True)
class Awaited:
    """The ranks that wait mostly for the `late` ranks."""

    late: Ints
    """One rank, or all that have no row of their own. Empty where it is not known."""
    waiting: Ints
    """Empty where it is not known which of the other ranks they are."""
    mean_ns: float
    """How long one of those ranks waits."""


def _rank_waits(run: Run) -> tuple[Ints, Ints, Floats]:
    rank, late, time = run.read("rank_waits", "rank", "late_rank", "waiting_ns").values()
    return rank[time > 0], late[time > 0], time[time > 0].astype(float)


def _by_call(run: Run) -> list[Awaited]:
    """For a profile that has only /waits, which names the rank that waited least in each call."""
    late, ranks, mean_ns = run.read("waits", "late_rank", "ranks", "mean_ns").values()
    time = sum_by_key(late + 1, np.maximum(mean_ns, 0) * ranks.astype(float), len(run.ranks) + 1)
    nobody = np.zeros(0, np.int64)
    return [
        Awaited(
            np.array([at - 1]) if at else nobody, nobody, time[at] / (len(run.ranks) - (at > 0))
        )
        for at in largest_first(time)[:MAX_AWAITED]
        if time[at] > NEGLIGIBLE_SHARE * time.sum()
    ]


def awaited_ranks(run: Run) -> list[Awaited]:
    """With the rank for which the most waiting is done first."""
    if not run.file.length("rank_waits"):
        return _by_call(run) if len(run.ranks) > 1 else []
    rank, late, time = _rank_waits(run)
    cost = sum_by_key(late[late >= 0], time[late >= 0], len(run.ranks))
    top = [at for at in np.argsort(-cost)[:MAX_AWAITED] if cost[at] > NEGLIGIBLE_SHARE * time.sum()]
    parts = [*(late == at for at in top), (late >= 0) & ~np.isin(late, top), late < 0]
    return [
        Awaited(np.unique(late[part & (late >= 0)]), rank[part], float(time[part].mean()))
        for part in parts
        if time[part].sum() > NEGLIGIBLE_SHARE * time.sum()
    ]


def waiting_matrix(run: Run, groups: RankGroups) -> Floats:
    """How long the average rank of each group (the row) waits for each group (the column). All of
    a rank's waiting is put down to the rank that caused most of it. NaN for none."""
    rank, late, time = _rank_waits(run)
    cell, size = rank // groups.width * len(groups) + late // groups.width, len(groups)
    sums = sum_by_key(cell[late >= 0], time[late >= 0], size * size).reshape(size, size)
    return np.where(sums > 0, sums / (groups.last + 1 - groups.first)[:, None], np.nan)
