"""A part of a run: the whole bins that come nearest to a range of time or steps."""

from __future__ import annotations

import math

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Numbers
from gprof_mpi._util.range_parser import Range
from gprof_mpi.analysis.steps import Steps
from gprof_mpi.analysis.times.binned import BinnedTimes
from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.model.run import Run


def _nearest_edges(marks: Numbers, asked: Range) -> tuple[int, int]:
    """The bin edges nearest to the range. `marks` is the time, or the number of steps done, at each
    edge. At least one bin lies between the two edges."""
    start, stop = (
        int(np.argmin(np.abs(marks - min(end, marks[-1])))) for end in (asked.start, asked.stop)
    )
    if marks[start] == marks[stop]:
        middle = (asked.start + min(asked.stop, marks[-1])) / 2
        stop = int(np.searchsorted(marks, middle, side="right"))
        start = int(np.searchsorted(marks, marks[stop - 1]))
    if marks[start] == 0:  # the bins before the first step are not part of it
        start = int(np.searchsorted(marks, 0, side="right")) - 1
    return start, stop


def _marks(run: Run, steps: Steps | None, asked: Range) -> Numbers:
    path, edges = run.file.path, run.time_bins.edges
    if not edges[-1]:
        raise ProfileError(f"{path} has no figures over time, so it has no windows")
    if not asked.is_steps:
        if asked.start >= edges[-1]:
            raise ProfileError(f"{path} has nothing from {asked}: it lasts {units.time(edges[-1])}")
        return edges
    if not steps:
        raise ProfileError(
            f"{path} has no steps that are known: name one with --step, or use --time"
        )
    if asked.start >= steps.total:
        raise ProfileError(
            f"{path} has only {units.steps(0, math.ceil(steps.total) - 1)} of "
            f"{units.quoted(steps.name)}"
        )
    return steps.done


class Window:
    """The bins from `start` to before `stop`."""

    def __init__(self, run: Run, steps: Steps | None, asked: Range) -> None:
        self.asked = asked
        self.start, self.stop = _nearest_edges(_marks(run, steps, asked), asked)
        self.start_ns, self.end_ns = run.time_bins.edges[[self.start, self.stop]]
        self.bin_mask = run.time_bins.mask(self.start, self.stop)
        self.length_ns = run.time_bins.length_ns(self.bin_mask)
        self.first_step = int(steps.done[self.start]) if steps else None
        self.step_count = steps.count(self.bin_mask) if steps else math.nan
        self.times = BinnedTimes(run, self.bin_mask)
