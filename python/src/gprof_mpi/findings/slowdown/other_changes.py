"""Changes in the time of a step that are no slowdown of the program."""

from __future__ import annotations

import numpy as np

from gprof_mpi.analysis.steps import Steps
from gprof_mpi.findings.slowdown.change_point import ChangePoint
from gprof_mpi.model import rank_bins
from gprof_mpi.model.run import Run

MIN_CALLS_PER_STEP, NEW_PHASE_FACTOR = 0.5, 20
"""A node that comes so often on one side of a change, and this many times more seldom on the other,
marks a new phase."""
RELIEVED = 0.8
"""A rank that keeps less than this share of its work in a step has handed the rest to others."""


def _some_rank_was_relieved(run: Run, steps: Steps, change: ChangePoint) -> bool:
    """Among ranks with different roles, that is the program trying another division of work."""
    old, new = (
        rank_bins.weighted(run, bin_mask / steps.count(bin_mask), rank_bins.OUTSIDE_MPI)
        for bin_mask in (change.before, change.after)
    )
    return bool((new[rank_bins.OUTSIDE_MPI] < RELIEVED * old[rank_bins.OUTSIDE_MPI]).any())


def is_new_phase(run: Run, steps: Steps, change: ChangePoint) -> bool:
    """Whether a region, kernel or call is part of the steps on only one side of the change, or the
    ranks that make it differ. The program then does something else, as when it has tuned itself or
    moved from equilibration to production, and the times of its steps cannot be compared."""
    nodes, time_bins = run.nodes, run.time_bins
    sums = [time_bins.sums(bin_mask) for bin_mask in (change.before, change.after)]
    ranks = np.maximum(np.maximum(sums[0].ranks, sums[1].ranks), 1)
    old, new = (
        each.count / ranks / steps.count(bin_mask)
        for each, bin_mask in zip(sums, (change.before, change.after), strict=True)
    )
    is_regular = np.maximum(old, new) >= MIN_CALLS_PER_STEP
    is_regular &= ~nodes.of_role("poll", "tool") & ~time_bins.has_gaps & ~run.timings.is_cut_short
    is_one_sided = np.minimum(old, new) < np.maximum(old, new) / NEW_PHASE_FACTOR
    has_new_roles = nodes.of_kind("mpi") & (2 * np.minimum(sums[0].ranks, sums[1].ranks) <= ranks)
    if (is_regular & (is_one_sided | has_new_roles)).any():
        return True
    on_all_ranks = ranks[is_regular & nodes.of_kind("mpi")] == run.recorded_ranks
    have_roles = 2 * on_all_ranks.sum() < len(on_all_ranks)
    return bool(have_roles) and _some_rank_was_relieved(run, steps, change)


def lacked_cores(run: Run, steps: Steps, change: ChangePoint, added_ns: float) -> bool:
    """Whether some rank's wait for a core grew by half as much as a step did."""
    weights = change.after / steps.count(change.after) - change.before / steps.count(change.before)
    grown = rank_bins.weighted(run, weights, "runnable_ns")["runnable_ns"]
    return bool(np.nan_to_num(grown).max() >= added_ns / 2)
