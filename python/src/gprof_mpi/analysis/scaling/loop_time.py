"""How long the main loop took, which is the time that most programs report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median

import numpy as np

from gprof_mpi.analysis.main_loop import MIN_PACE_CALLS, MainLoop, Repeats
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.analysis.steps import Steps
from gprof_mpi.model.run import Run

STRAY_SHARE = 0.01
"""This share of the calls at either end may belong to the set-up, or to the final output."""
RATE_BINS, MAX_MARKERS = 3, 100


def _loop_ns(run: Run, steps: Steps) -> float:
    """The loop's first and last bins hold other time too, so their calls are taken to come at the
    rate of the bins next to them."""
    done, bins = steps.done, run.time_bins
    start = int(np.searchsorted(done, STRAY_SHARE * steps.total, "right"))
    stop = int(np.searchsorted(done, (1 - STRAY_SHARE) * steps.total, "left")) - 1
    if stop - start < RATE_BINS:
        return math.nan
    first_ns, last_ns = (
        steps.step_ns_between(np.array([at, at + RATE_BINS]))[0] for at in (start, stop - RATE_BINS)
    )
    each_ns = np.where(np.arange(len(bins)) < start, first_ns, last_ns)
    in_loop_ns = np.fmin(steps.ended * each_ns, bins.width_ns * (steps.ended > 0))
    in_loop_ns[start:stop] = bins.width_ns[start:stop]
    return float(min(in_loop_ns.sum(), run.length_ns))


def loop_times(scope: Scope) -> dict[str, float]:
    """The loop's time by each thing that marks it: the step, and the frequent calls."""
    run, repeats = scope.run, Repeats(scope.run)
    frequent = np.flatnonzero(MainLoop(repeats).frequent()).tolist()
    markers = [
        Steps(run.time_bins, np.arange(len(run.nodes)) == at, 1, run.nodes.call(at), "")
        for at in sorted(frequent, key=run.nodes.call)[:MAX_MARKERS]
    ]
    if scope.steps and scope.steps.total >= MIN_PACE_CALLS:
        markers.append(scope.steps)
    return {each.name: ns for each in markers if (ns := _loop_ns(run, each)) > 0}


def common_loop_ns(times: Sequence[dict[str, float]], step: str | None) -> list[float]:
    """For some runs' `loop_times`, by the markers that all have, since others may span another part
    of the program. `step` is preferred. NaN if they have none in common."""
    common = set.intersection(*map(set, times))
    markers = [step] if step and step in common else sorted(common)
    return [median(each[name] for name in markers) if markers else math.nan for each in times]
