"""The split of the main threads' wall time. writers/summary/time_split.c has the same rule.

Time in MPI and in CUDA's calls is measured. Samples share out the rest."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from typing import get_args

import numpy as np

from gprof_mpi._util.arrays import Flags
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.host.samples import sample_totals
from gprof_mpi.model.kinds import Activity
from gprof_mpi.model.run import Run

MINOR_SHARE = 0.02
"""The last four parts are shared out among the others while they are below this."""


@dataclass(frozen=True)
class Split:
    """Nanoseconds, as the mean of a rank."""

    computing: float
    mpi: float
    gpu_wait: float
    io: float
    idle: float
    thread_wait: float
    core_wait: float
    tool: float
    not_sampled: float

    @property
    def whole_ns(self) -> float:
        return float(sum(astuple(self)))

    def percents(self) -> list[int]:
        """Whole numbers that add up to 100, by the largest remainder."""
        exact = 100 * np.array(astuple(self)) / self.whole_ns
        whole = exact.astype(np.int64)
        whole[np.argsort(whole - exact, kind="stable")[: 100 - whole.sum()]] += 1
        return [int(each) for each in whole]


@dataclass(frozen=True)
class SplitInputs:
    """Nanoseconds, summed over some main threads. All of them only grow while a job runs."""

    wall: float
    mpi: float
    mpi_io: float
    cuda: float
    runnable: float
    sampled: float
    outside_calls: dict[Activity, float]
    """The part of `sampled` that is outside the calls of MPI and CUDA."""


def split_inputs(run: Run, ranks: Flags) -> SplitInputs:
    totals, nodes = sample_totals(run), run.nodes
    wall, mpi, mpi_io, cuda = (
        float(np.nansum(each[ranks]))
        for each in (run.wall_ns, run.mpi_ns, run.timings.mpi_io_ns, run.timings.cuda_ns)
    )
    on_main, is_call = (
        totals.samples[totals.samples.is_main_thread],
        nodes.of_kind("mpi", "cuda_api"),
    )
    outside = on_main[~(is_call | nodes.inside(is_call))[on_main.node]]
    sampled: dict[Activity, float] = {
        each: float(outside.time_ns[outside.doing(run, each)].sum()) for each in get_args(Activity)
    }
    return SplitInputs(
        wall, mpi, mpi_io, cuda, totals.runnable_ns, float(on_main.time_ns.sum()), sampled
    )


@cached_per_run
def time_split(run: Run) -> Split | None:
    """None if there are too few samples, or the run's length is unknown."""
    totals = sample_totals(run)
    if not totals.are_enough:
        return None
    return split_of(split_inputs(run, totals.is_sampled), totals.ranks)


def split_of(inputs: SplitInputs, ranks: int) -> Split | None:
    """None if the inputs cover no time."""
    wall, mpi, cuda, sampled = inputs.wall, inputs.mpi, inputs.cuda, dict(inputs.outside_calls)
    if not wall:
        return None
    mpi_io, rest = min(inputs.mpi_io, mpi), max(wall - mpi - cuda, 0)
    gap = max(rest - sum(sampled.values()), 0)
    not_sampled = min(gap, max(wall - inputs.sampled - inputs.runnable, 0))
    core_wait = min(gap - not_sampled, inputs.runnable)

    def unless_minor(time_ns: float) -> float:
        return time_ns if time_ns >= MINOR_SHARE * wall else 0

    not_sampled, core_wait = unless_minor(not_sampled), unless_minor(core_wait)
    sampled["thread_wait"] = unless_minor(sampled["thread_wait"])
    sampled["tool"] = unless_minor(sampled["tool"])
    to_share, all_sampled = rest - not_sampled - core_wait, sum(sampled.values())
    share = {each: to_share * ns / (all_sampled or 1) for each, ns in sampled.items()}
    sums = (
        share["computing"],
        mpi - mpi_io + share["communication"],
        cuda + share["device_wait"],
        mpi_io + share["io"],
        share["idle"],
        share["thread_wait"],
        core_wait,
        share["tool"],
        not_sampled + (0 if all_sampled else to_share),
    )
    return Split(*(each / ranks for each in sums))
