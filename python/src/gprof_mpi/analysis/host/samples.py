"""Sums of /samples over ranks. That table has hundreds of rows for each rank, so the sums of a
whole run are the writer's, and those of some ranks are made in one pass over its blocks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Groups, Ints, Spread, Totals, ratio
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.model.hdf5_reader import Columns
from gprof_mpi.model.kinds import Activity
from gprof_mpi.model.run import Run

MIN_SAMPLES = 10
"""A figure from fewer samples has a standard error of over 30%, and is not shown."""
MIN_RUN_SAMPLES = 50
"""With fewer on the main threads, a report does not start with sampled figures."""
KEYS = ("is_main_thread", "is_blocked", "activity", "node", "frame")


@dataclass(frozen=True)
class Samples:
    """Rows of /samples, or their sums over the ranks."""

    is_main_thread: Flags
    is_blocked: Flags
    activity: Ints
    node: Ints
    frame: Ints
    count: Floats
    time_ns: Floats

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Flags | Ints) -> Samples:
        return Samples(*(getattr(self, column.name)[rows] for column in fields(self)))

    def doing(self, run: Run, *activities: Activity) -> Flags:
        members = run.file.members("samples", "activity")
        return np.isin(self.activity, [at for at, name in members.items() if name in activities])

    def are_work(self, run: Run) -> Flags:
        """Computing and I/O. The rest is MPI, waiting, spinning and the profiler's own time."""
        is_work: Flags = self.doing(run, "computing", "io") & ~run.nodes.of_kind("mpi")[self.node]
        return is_work

    def owners(self, run: Run) -> Ints:
        """The function that each row's time is charged to."""
        return run.stacks.frames.function[run.stacks.owner_of[self.frame]]

    def paths(self, run: Run) -> Ints:
        return run.stacks.path_of[self.frame]


def _of_rows(rows: Columns) -> Samples:
    return Samples(
        rows["is_main_thread"] > 0,
        rows["is_blocked"] > 0,
        rows["activity"],
        rows["node"],
        rows["frame"],
        np.maximum(rows["count"], 0).astype(float),
        rows["time_ns"].astype(float),
    )


def blocks(run: Run) -> Iterator[tuple[Ints, Samples]]:
    """The rank and the rest of each row, in blocks of whole ranks."""
    for rows in run.file.blocks("samples", *KEYS, "count", "time_ns", ranks=run.ranks):
        samples = _of_rows(rows)
        is_known = (samples.frame >= 0) & (samples.time_ns > 0)
        yield (
            (rows["rank"], samples)
            if is_known.all()
            else (rows["rank"][is_known], samples[is_known])
        )


@dataclass(frozen=True)
class SampleTotals:
    samples: Samples
    """Summed over the ranks."""
    work: Spread
    """For each function, the work that is charged to it."""
    is_sampled: Flags
    """For each of the run's ranks, whether the sampler watched its main thread."""
    runnable_ns: float
    """How long those threads waited for a core, which no sample covers."""

    @cached_property
    def ranks(self) -> int:
        """What a sum is divided by, to give the mean of a rank."""
        return max(int(self.is_sampled.sum()), 1)

    @cached_property
    def are_enough(self) -> bool:
        return bool(self.samples.count[self.samples.is_main_thread].sum() >= MIN_RUN_SAMPLES)

    @cached_property
    def period_ns(self) -> float:
        """The time that one sample of a running thread stands for."""
        running = self.samples[~self.samples.is_blocked]
        return ratio(float(running.time_ns.sum()), float(running.count.sum()))


def _add_work(spread: Spread, rank: Ints, function: Ints, time_ns: Floats) -> None:
    functions = Groups(function)
    later = functions.spread(rank - rank[0], time_ns)
    later.max_rank += rank[0]
    spread.merge(function[functions.first], later)


def _stored_sums(run: Run) -> tuple[Samples, Spread]:
    samples = _of_rows(run.read("sample_summary", *KEYS, "count", "time_ns"))
    rows = run.read("function_summary", "function", "ranks", "mean_ns", "max_ns", "max_rank")
    work, at = Spread.empty(len(run.stacks.functions)), rows["function"]
    work.sum[at], work.ranks[at] = rows["mean_ns"].astype(float) * rows["ranks"], rows["ranks"]
    work.max[at], work.max_rank[at] = rows["max_ns"], rows["max_rank"]
    is_known = (samples.frame >= 0) & (samples.time_ns > 0) & np.isfinite(samples.time_ns)
    return samples[is_known], work


def _computed_sums(run: Run) -> tuple[Samples, Spread]:
    totals, work = Totals(*KEYS), Spread.empty(len(run.stacks.functions))
    for rank, samples in blocks(run):
        totals.add(vars(samples))
        if (is_work := samples.are_work(run)).any():
            _add_work(work, rank[is_work], samples.owners(run)[is_work], samples.time_ns[is_work])
    flags, ints = np.zeros(0, bool), np.zeros(0, np.int64)
    none = Samples(flags, flags, ints, ints, ints, np.zeros(0), np.zeros(0))
    return Samples(**totals.rows) if totals.rows else none, work


@cached_per_run
def sample_totals(run: Run) -> SampleTotals:
    is_stored = run.has_all_ranks and run.file.length("sample_summary")
    samples, work = (_stored_sums if is_stored else _computed_sums)(run)
    rank, is_main, runnable_ns = run.read(
        "thread_times", "rank", "is_main_thread", "runnable_ns"
    ).values()
    is_sampled = np.zeros(len(run.ranks), bool)
    is_sampled[rank[is_main > 0] - run.ranks.start] = True
    return SampleTotals(
        samples,
        work,
        is_sampled,
        float(np.maximum(runnable_ns[is_main > 0], 0).sum()),
    )
