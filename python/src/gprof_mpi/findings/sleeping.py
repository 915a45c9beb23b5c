"""A job that does nothing for long: all its ranks sleep, as for a command that they have run.

A profile cannot tell whether the wait is needed, so the finding predicts no saving."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Flags, Groups, known_max, sum_by_key
from gprof_mpi.analysis.host.functions import main_callees
from gprof_mpi.analysis.host.places import in_function, main_place
from gprof_mpi.analysis.host.program_code import is_importing
from gprof_mpi.analysis.host.samples import Samples, blocks, sample_totals
from gprof_mpi.findings.base import Context, Finding, advice, share_of_run
from gprof_mpi.model.run import Run

LEAST_SHARE, LEAST_NS = 0.2, 5e8
"""The share of the run, and the time, that each rank must sleep in one function."""


def _asleep(run: Run, samples: Samples) -> Flags:
    is_call = run.nodes.of_kind("mpi", "cuda_api")[samples.node]
    found: Flags = samples.is_main_thread & samples.doing(run, "idle") & ~is_call
    return found


def _least_sleep_ns(run: Run, function: int) -> float:
    """The shortest time that a rank sleeps in that function. The CPU time of its other threads is
    taken off, since it may have waited for them."""
    rank, is_main, cpu_ns = run.read("thread_times", "rank", "is_main_thread", "cpu_ns").values()
    by_rank = -sum_by_key(rank, cpu_ns * (is_main <= 0), len(run.ranks))
    for rank, samples in blocks(run):
        is_there = _asleep(run, samples) & in_function(run, samples, function)
        by_rank += sum_by_key(rank, samples.time_ns * is_there, len(run.ranks))
    return float(by_rank[sample_totals(run).is_sampled].min(initial=np.inf))


def sleeping(context: Context) -> Iterator[Finding]:
    run, totals = context.run, sample_totals(context.run)
    samples = totals.samples[_asleep(run, totals.samples)]
    least_ns = np.maximum(LEAST_SHARE * known_max(run.wall_ns), LEAST_NS)  # NaN for unknown
    # With a GPU, the rules on its idle time tell whether the sleep costs anything.
    if run.uses_gpu or not samples.time_ns.sum() / totals.ranks >= least_ns:
        return
    samples = samples[~is_importing(run)[samples.frame]]
    if not (place := main_place(run, samples)):
        return
    samples = samples[in_function(run, samples, place.function)]
    mean_ns = samples.time_ns.sum() / totals.ranks
    if mean_ns < least_ns:  # spares the pass over all ranks
        return
    time_ns = min(mean_ns, _least_sleep_ns(run, place.function))
    if time_ns < least_ns:
        return
    (callee,) = main_callees(run, Groups(np.zeros(len(samples), np.int64)), samples)
    yield Finding(
        "sleeping",
        f"{share_of_run(run, time_ns)} of the run is asleep in {place.name}",
        f"Each rank sleeps there for {units.time(time_ns)} or more"
        f"{f', mostly in {callee}' if callee else ''}, outside MPI and with its other threads at "
        "rest. It waits for a timer, a lock, or another process: a child, or a rank that it "
        "reaches without MPI.",
        advice(
            "If an option sets a delay, or how often an outside command runs, lower it. To see "
            "into a child process, profile that by itself.",
            "wait less often, or do other work meanwhile.",
        ),
        math.nan,
        place.name,
        site=place.site,
    )
