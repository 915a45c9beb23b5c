"""Which node counts the time steps, if that is known, and how many of them ended in each bin."""

from __future__ import annotations

import difflib
import re
from functools import cached_property

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Flags, Floats, Ints, divide, ratio
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.main_loop import MIN_STEPS, MainLoop, Repeats
from gprof_mpi.model.call_tree import Nodes
from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.model.kinds import REGIONS
from gprof_mpi.model.run import Run
from gprof_mpi.model.time_bins import TimeBins

SETTING = "GPROF_MPI_STEP"
STEP_NAME = re.compile(r"(?:time|train|training)?[ _-]?step", re.IGNORECASE)
"""The name of a region that says that it is the step, such as "step" or "TimeStep"."""
POOL_STEPS, MIN_POOLS = 10, 16


class Steps:
    """Steps are numbered from 0, and counted as the mean of the ranks that take them. The time of
    a step runs from the end of one to the end of the next, with all that lies between."""

    def __init__(
        self, time_bins: TimeBins, step_nodes: Flags, ranks: int, name: str, why: str
    ) -> None:
        self.name, self.why, self.step_nodes, self._time_bins = name, why, step_nodes, time_bins
        self.is_named = False
        """Whether the user said that this is the step."""
        self.ended: Floats = time_bins.series("count", step_nodes) / ranks
        """For each bin, the number of steps that ended in it."""
        self.done: Floats = np.append(0, np.cumsum(self.ended)).round(6)
        """For each edge of the bins, the number of steps done before it."""
        self.total = float(self.done[-1])

        present = np.minimum(time_bins.series("ranks", step_nodes), ranks)
        with_steps = np.flatnonzero(self.ended)
        self.first = int(with_steps[0])
        """The bin in which the first step ended. It also holds some of the start-up."""
        self.last = int(min(with_steps[-1], np.flatnonzero(present == present.max())[-1]))
        """The last bin in which all ranks took steps. It also holds some of what came after."""

    def count(self, bin_mask: Flags) -> float:
        return float(self.ended[bin_mask].sum())

    def each_ns(self, bin_mask: Flags) -> float:
        return ratio(self._time_bins.length_ns(bin_mask), self.count(bin_mask))

    @property
    def inner(self) -> Flags:
        """The bins that hold nothing but steps."""
        return self._time_bins.mask(self.first + 1, self.last)

    @cached_property
    def pool_edges(self) -> Ints:
        """Bin edges that pool the inner bins, so that each pool has enough steps to tell the time
        of one. A step is counted in the bin where it ends, so single bins with 2 or 3 steps would
        seem to vary by half."""
        least = np.clip(self.total / MIN_POOLS, 1, POOL_STEPS)
        edges = [self.first + 1]
        for edge in range(self.first + 2, self.last + 1):
            if self.done[edge] - self.done[edges[-1]] >= least:
                edges.append(edge)
        if len(edges) > 1:  # the last pool takes the remaining steps
            edges[-1] = int(np.searchsorted(self.done, self.done[self.last]))
        return np.array(edges)

    def step_ns_between(self, edges: Ints) -> Floats:
        """The mean time of a step between each two consecutive edges."""
        return divide(np.diff(self._time_bins.edges[edges]), np.diff(self.done[edges]))

    @property
    def step_ns_by_bin(self) -> Floats:
        """For each bin, the mean time of a step in its pool."""
        edges, step_ns = self.pool_edges, np.full(len(self.ended), np.nan)
        step_ns[edges[0] : edges[-1]] = np.repeat(self.step_ns_between(edges), np.diff(edges))
        return step_ns


class _StepFinder:
    def __init__(self, run: Run) -> None:
        self._file, self._nodes, self._time_bins = run.file, run.nodes, run.time_bins
        self._repeats = Repeats(run)
        self._count, self._ranks = self._repeats.count, self._repeats.ranks

    def asked_for(self, name: str) -> Steps:
        if steps := self._named(name, "as asked"):
            return steps
        raise ProfileError(self._why_not(name))

    def default(self, setting: str) -> Steps | None:
        if setting and (steps := self._named(setting, f"as {SETTING} says")):
            return steps
        ignored = f" ({_not_counted(setting)})" * bool(setting)
        loop = MainLoop(self._repeats)
        if (regions := self._regions_named_step()).any():
            return self._steps(regions, "as its name says" + ignored)
        if (node := loop.filling_region()) is not None:
            return self._of_node(node, "the region that fills the main loop" + ignored)
        if (node := loop.common_period()) is not None:
            return self._of_node(node, "which comes once in each pass of the main loop" + ignored)
        return None

    def pace(self) -> Steps | None:
        node = MainLoop(self._repeats).pacemaker()
        return None if node is None else self._of_node(node, "")

    def _regions_named_step(self) -> Flags:
        """The outermost regions of that name, if there is just one such name."""
        nodes = self._nodes
        found = nodes.of_kind(*REGIONS) & (self._count >= MIN_STEPS * self._ranks)
        for node in np.flatnonzero(found).tolist():
            found[node] = bool(STEP_NAME.fullmatch(nodes.name[node].strip()))
        found &= ~nodes.inside(found)
        is_known = (
            len(np.unique(nodes.text[found])) == 1 and not self._time_bins.has_gaps[found].any()
        )
        return found & is_known

    def like(self, steps: Steps, of: Nodes) -> Steps | None:
        """Steps counted by the same nodes as another run's `steps`, if this run has them too. `of`
        is the other run's call tree."""
        theirs = np.flatnonzero(steps.step_nodes).tolist()
        wanted = {(of.kind[node], of.path(node), of.numbered_site(node)) for node in theirs}
        nodes, found = self._nodes, self._count > 0
        for node in np.flatnonzero(found).tolist():
            found[node] = (nodes.kind[node], nodes.path(node), nodes.numbered_site(node)) in wanted
        if not found.any() or self._time_bins.has_gaps[found].any():
            return None
        return self._steps(found, steps.why)

    def _of_node(self, node: int, why: str) -> Steps:
        return self._steps(np.arange(len(self._nodes)) == node, why)

    def _steps(self, step_nodes: Flags, why: str) -> Steps:
        ranks = int(min(self._ranks[step_nodes].sum(), self._ranks.max()))
        first, *others = np.flatnonzero(step_nodes).tolist()
        name = self._nodes.name[first] if others else self._nodes.call(first)
        return Steps(self._time_bins, step_nodes, ranks, name, why)

    def _named(self, name: str, why: str) -> Steps | None:
        """Steps counted by all nodes of that name and of one kind: a region may share its name with
        a kernel. The name of a call may have its site."""
        nodes = self._nodes
        found = np.array([each == name for each in nodes.name])
        if not found.any():
            found = np.array([nodes.call(node) == name.strip() for node in range(len(nodes))])
        if not found.any():
            found = np.array([each.casefold() == name.strip().casefold() for each in nodes.name])
        if self._time_bins.has_gaps[found].any() or not (found := found & (self._count > 0)).any():
            return None
        best = min(np.flatnonzero(found), key=lambda node: (nodes.on_gpu[node], nodes.depth[node]))
        found &= nodes.kind == nodes.kind[best]
        steps = self._steps(found & ~nodes.inside(found), why)
        steps.is_named = True
        return steps

    def _why_not(self, name: str) -> str:
        path, nodes = self._file.path, self._nodes
        if name in nodes.name:
            return f"{path} has no counts over time for {units.quoted(name)}, so it is no step"
        why = f"{path} has no region, kernel or call named {units.quoted(name)}"
        names = sorted({nodes.name[node] for node in np.flatnonzero(self._count > 1)})
        if close := difflib.get_close_matches(name, names):
            return f"{why}; did you mean {' or '.join(map(units.quoted, close))}?"
        return why + "; for a window of steps, use --steps" * name[:1].isdigit()


def _not_counted(setting: str) -> str:
    return f"the run has no counts of {SETTING}'s {units.quoted(setting)}"


def _setting(run: Run) -> str:
    return run.metadata.get(SETTING, [""])[0]


@cached_per_run
def default_steps(run: Run) -> Steps | None:
    """By the run's GPROF_MPI_STEP if the bins have that node, or else by a region that plainly is
    the step or a period that the whole main loop has. None if the step is not known."""
    return _StepFinder(run).default(_setting(run))


@cached_per_run
def pace(run: Run) -> Steps | None:
    """For a run without known steps: a node whose rate shows the run's speed. It is counted like a
    step, but must never be called one."""
    return _StepFinder(run).pace()


def why_no_steps(run: Run) -> str:
    """A clause; empty for a run in which nothing repeats and no step was named."""
    if setting := _setting(run):
        return _not_counted(setting)
    return "no call plainly marks a time step" * bool(MainLoop(Repeats(run)).members.any())


def named_steps(run: Run, name: str) -> Steps:
    """Raises ProfileError if no node of that name can count the steps."""
    return _StepFinder(run).asked_for(name)


def matching_steps(run: Run, theirs: Steps, their_nodes: Nodes) -> Steps | None:
    """The steps of `run` by the node that counts another run's, unless its setting names one."""
    return None if _setting(run) else _StepFinder(run).like(theirs, their_nodes)
