"""Where in a Python function a late rank's extra time lies. Blame names just the function, which in
a short script can be all of the program."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gprof_mpi._util.arrays import Floats, Ints, sum_by_key
from gprof_mpi.analysis.blame import Cause
from gprof_mpi.analysis.host.places import known_frames
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, sample_totals
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE


class Excess(NamedTuple):
    frame: int
    """The function's line with the most of it."""
    inner: int
    """The innermost library function that has over half of it beneath it, or NONE."""


def _lines(run: Run, function: int) -> Ints:
    """For each frame that blame charges to the function, the function's own frame; else NONE."""
    frames, functions = run.stacks.frames, run.stacks.functions
    is_passed_over = functions.in_python_library & ~functions.in_python_library[function]
    found = frames.nearest(
        (functions.kind == "python") & ~functions.is_comprehension & ~is_passed_over
    )
    return np.where(frames.function[found] == function, found, NONE)


def _mean_ns(run: Run, node: int) -> Floats:
    """The time of a main thread in each frame, while the node is open."""
    totals = sample_totals(run)
    samples = totals.samples[totals.samples.is_main_thread & (totals.samples.node == node)]
    return sum_by_key(samples.frame, samples.time_ns / totals.ranks, len(run.stacks.frames))


def excess_of(run: Run, cause: Cause) -> Excess | None:
    """None unless the cause is in Python, and its late rank above the mean by enough samples."""
    stacks, functions, paths = run.stacks, run.stacks.functions, run.stacks.paths
    if functions.kind[cause.function] != "python":
        return None
    late = run.select(cause.late_rank)
    line = _lines(run, cause.function)
    at = np.flatnonzero(line != NONE)
    excess_ns = (_mean_ns(late, cause.node) - _mean_ns(run, cause.node))[at]
    if not excess_ns.sum() >= MIN_SAMPLES * sample_totals(late).period_ns:
        return None
    known = known_frames(run)
    is_inner = np.zeros(len(paths), bool)
    is_inner[stacks.path_of[known[at[known[at] > line[at]]]]] = True  # callees come later
    is_inner &= (functions.has_symbol & ~functions.is_comprehension)[paths.function]
    is_inner &= 2 * paths.sum_beneath(stacks.path_of[at], excess_ns) > excess_ns.sum()
    return Excess(
        int(np.argmax(sum_by_key(line[at], excess_ns, 0))),
        int(paths.function[np.flatnonzero(is_inner).max(initial=NONE)]),
    )
