"""The rate of progress: what is counted, how often it ends now, and how often it usually does."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats
from gprof_mpi.analysis.steps import Steps, default_steps, named_steps, pace
from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.model.run import Run
from gprof_mpi.watch.journals import SECOND
from gprof_mpi.watch.totals import Totals, node_keys, progress_nodes

RECENT_NS = 1.8 * SECOND
"""A rate covers at least this long: two snapshots a second apart, give or take."""
ENOUGH_EVENTS = 10
"""It covers longer if it takes that to see this many, at the usual rate."""
PATIENCE_PERIODS = 3
SLOWER = 0.8
MAX_POINTS = 3600


@dataclass(frozen=True)
class Marker:
    """The nodes whose ends are counted."""

    keys: frozenset[int]
    ranks: int
    name: str = ""
    """Empty for all calls, regions and kernels together."""
    is_step: bool = False

    def done(self, totals: Totals) -> float:
        return sum(totals.calls.get(key, 0) for key in self.keys) / self.ranks


@dataclass(frozen=True)
class Progress:
    """Counts are the mean of a rank. NaN is unknown."""

    marker: Marker
    done: float
    recent: float
    """How many ended in the last `span_ns`."""
    span_ns: float
    usual_period_ns: float
    """The median over the run's bins."""
    quiet_ns: float
    """None has ended for at least this long."""

    @property
    def patience_ns(self) -> float:
        """How long a pause must be to be worth a word."""
        return float(np.fmax(RECENT_NS, PATIENCE_PERIODS * self.usual_period_ns))

    @property
    def has_paused(self) -> bool:
        return self.quiet_ns >= self.patience_ns

    @property
    def is_slower(self) -> bool:
        """Allows for one event that falls just outside the span."""
        return self.recent + 1 < SLOWER * self.span_ns / self.usual_period_ns


def _flags(run: Run, marker: Marker) -> Flags:
    return np.array([*(key in marker.keys for key in node_keys(run)), False])


def _marker(run: Run, nodes: Flags, name: str = "", is_step: bool = False) -> Marker:
    ranks = run.timings.time.ranks[nodes]
    keys = frozenset(node_keys(run)[node] for node in np.flatnonzero(nodes))
    count = min(ranks.sum(), run.recorded_ranks) if name and ranks.any() else run.recorded_ranks
    return Marker(keys, int(count), name, is_step)


def _binned(run: Run, marker: Marker, done: float) -> tuple[Floats, Floats, float]:
    """The clock and the count at the end of each bin, and the usual period."""
    time_bins, nodes = run.time_bins, _flags(run, marker)
    counts = time_bins.series("count", nodes)
    if time_bins.has_gaps[nodes].any():
        return np.zeros(1), np.zeros(1), math.nan
    ranks = np.arange(len(run.ranks))
    alive = [time_bins.alive_ns(ranks, each).sum() for each in range(len(time_bins))]
    usual_ns = math.nan
    if marker.name and counts.any():
        periods = Steps(time_bins, nodes, marker.ranks, "", "").step_ns_by_bin
        periods = periods[counts > 0]  # the bins of a stall say nothing of the usual rate
        usual_ns = float(np.nanmedian(periods)) if np.isfinite(periods).any() else math.nan
    # The last bins also count what is still open.
    ended = np.minimum(np.cumsum([0, *counts]) / marker.ranks, done)
    return np.cumsum([0, *alive]) / run.recorded_ranks, ended, usual_ns


class ProgressMeter:
    """Follows one job. The run's bins stand in for the time before the first snapshot."""

    def __init__(self, step: str | None) -> None:
        self._step = step
        self.step_is_missing = False
        """Whether the job has nothing yet that has the name which the user gave."""
        self._last: Progress | None = None
        self._points: deque[tuple[float, float]] = deque(maxlen=MAX_POINTS)
        """The clock and the last marker's count at each snapshot."""

    def _measure(self, run: Run, history: Sequence[Totals], marker: Marker) -> Progress:
        now_ns, done = history[-1].clock_ns, marker.done(history[-1])
        last = self._last if self._last and self._last.marker.keys == marker.keys else None
        if last and last.marker.ranks == marker.ranks:
            watched = [*self._points, (now_ns, done)]
        else:
            watched = [(each.clock_ns, marker.done(each)) for each in history]
        clock, count, usual_ns = _binned(run, marker, done)
        if last and math.isnan(usual_ns):  # as the bins widen, a long stall swallows the steps
            usual_ns = last.usual_period_ns
        is_earlier = clock < watched[0][0]
        ago = now_ns - np.append(clock[is_earlier], [point[0] for point in watched])
        since = done - np.append(count[is_earlier], [point[1] for point in watched])
        quiet_ns = float(ago[since < 1e-6].max())
        is_enough = since >= ENOUGH_EVENTS
        is_enough |= ago >= (ENOUGH_EVENTS * usual_ns if marker.name else 0)
        start = np.flatnonzero(is_enough & (ago >= RECENT_NS)).max(initial=0)
        return Progress(marker, done, float(since[start]), float(ago[start]), usual_ns, quiet_ns)

    def _steps(self, run: Run) -> Steps | None:
        try:
            self.step_is_missing = False
            return named_steps(run, self._step) if self._step else default_steps(run)
        except ProfileError:
            self.step_is_missing = True
            return default_steps(run)

    def _choose(self, run: Run, history: Sequence[Totals], ranks_wait: bool) -> Progress:
        """The steps if they are known. Otherwise a call of the main loop, and the same one for as
        long as it goes on or the job stands still. Otherwise all calls."""
        if steps := self._steps(run):
            return self._measure(run, history, _marker(run, steps.step_nodes, steps.name, True))
        tried = []
        if self._last and self._last.marker.name:
            tried.append(self._measure(run, history, self._last.marker))
            if not tried[0].has_paused:
                return replace(tried[0], marker=replace(tried[0].marker, is_step=False))
        if paced := pace(run):
            tried.append(self._measure(run, history, _marker(run, paced.step_nodes, paced.name)))
            if not tried[-1].has_paused:
                return tried[-1]
        everything = self._measure(run, history, _marker(run, progress_nodes(run)))
        return tried[0] if tried and (ranks_wait or everything.has_paused) else everything

    def update(self, run: Run, history: Sequence[Totals], ranks_wait: bool) -> Progress:
        """The last of `history` is of `run`. `ranks_wait` is whether some rank has waited long."""
        progress = self._choose(run, history, ranks_wait)
        marker, last = progress.marker, self._last
        if not last or (last.marker.keys, last.marker.ranks) != (marker.keys, marker.ranks):
            self._points.clear()
            self._points.extend((each.clock_ns, marker.done(each)) for each in list(history)[:-1])
        self._points.append((history[-1].clock_ns, progress.done))
        self._last = progress
        return progress
