"""Attributes a slowdown to a label and to ranks.

The other ranks' waiting grows as much as the slow ranks' work, so work is suspected before waiting.
A few slow ranks vanish in the mean of many, so each bin's slowest rank is used."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Ints
from gprof_mpi.analysis.steps import Steps
from gprof_mpi.analysis.work import is_work
from gprof_mpi.findings.base import argmax_among
from gprof_mpi.findings.slowdown.change_point import ChangePoint
from gprof_mpi.model import rank_bins
from gprof_mpi.model.call_tree import ROOT
from gprof_mpi.model.run import Run

MIN_SHARE = 0.15
"""A cause that explains less than this share of the slowdown is not named."""


@dataclass(frozen=True)
class Cause:
    label: int
    added_ns: float
    """The time that it added to each step."""
    ranks: Ints
    """The slowed ranks, the worst first; empty if the bins do not tell."""
    other_kernels_ns: float = 0


class Attribution:
    """Compares the steps after a change point with those before it. Every time in this class is an
    increase in the time of one step."""

    def __init__(self, run: Run, steps: Steps, change: ChangePoint) -> None:
        self._run, self._change, nodes = run, change, run.nodes
        old, new = run.time_bins.sums(change.before), run.time_bins.sums(change.after)
        steps_before, steps_after = steps.count(change.before), steps.count(change.after)
        self._weights: Floats = change.after / steps_after - change.before / steps_before
        self._added_ns = steps.each_ns(change.after) - steps.each_ns(change.before)
        self._max_rank, self._ranks = new.max_rank, new.ranks

        is_known = ~run.time_bins.has_gaps & (old.covered >= 0.99 * old.count)
        is_known &= new.covered >= 0.99 * new.count
        # Calls that are no longer seen would pass for growth of their parent's self time.
        is_known[nodes.parent[run.timings.is_cut_short & nodes.is_nested]] = False

        def increase(before: Floats, after: Floats) -> Floats:
            added: Floats = (after / steps_after - before / steps_before) * is_known
            return added

        self._added_max_ns = increase(old.max_ns, new.max_ns)
        """Each node's increase in the time of the slowest rank."""
        self._added_self_ns = increase(old.self_ns, new.self_ns)
        """Each node's increase in self time, summed over the ranks."""
        # In a kernel that communicates, a GPU waits for other GPUs.
        self._is_work: Flags = is_work(run)[run.labels.of] & ~nodes.of_role("communication")
        self._is_leaf: Flags = ~nodes.of_kind("root") & ~nodes.with_children()

    def cause(self) -> Cause | None:
        """The best explanation. The GPU is tried first, since a host that waits for its GPU may
        seem to work."""
        on_gpu = self._run.nodes.on_gpu
        gpu = self._leaf(on_gpu)
        if gpu and gpu.added_ns + gpu.other_kernels_ns >= self._added_ns / 2:
            return gpu
        host = self._leaf(~on_gpu)
        if host and host.added_ns >= self._added_ns / 2:
            return host
        causes = [each for each in (gpu, host, self._self_time(), self._in_mpi()) if each]
        best = max(causes, key=lambda each: each.added_ns, default=None)
        return best if best and best.added_ns >= MIN_SHARE * self._added_ns else None

    def _by_rank(self, column: str) -> Floats:
        return np.nan_to_num(rank_bins.weighted(self._run, self._weights, column)[column])

    @staticmethod
    def _worst(added: Floats, least: float) -> Ints:
        ranks = np.flatnonzero(added >= least)
        return ranks[np.argsort(-added[ranks], kind="stable")]

    def _leaf(self, among: Flags) -> Cause | None:
        """The leaf label that grew the most. A leaf's time is all self time, so the bins know it
        for the slowest rank."""
        labels, suspects = self._run.labels, among & self._is_work & self._is_leaf
        added = labels.groups.sum(self._added_max_ns * suspects)
        label = int(np.argmax(added))
        if added[label] < MIN_SHARE / 3 * self._added_ns:
            return None
        nodes = suspects & (labels.of == label)
        rank = int(self._max_rank[argmax_among(self._added_max_ns, nodes)])
        on_gpu, is_other_work = labels.on_gpu[label], suspects & ~nodes & (self._max_rank == rank)
        others = self._added_max_ns[is_other_work].sum() if on_gpu else 0

        by_rank = self._by_rank("gpu_work_ns" if on_gpu else rank_bins.OUTSIDE_MPI)
        ranks = self._worst(by_rank, by_rank[rank] / 2)
        # A rank's totals can include waiting, and so point at too many ranks. The label's sum over
        # ranks, divided by its increase on the slowest, says about how many really slowed.
        are_too_many = len(ranks) > max(
            len(by_rank) / 2, 1.5 * self._added_self_ns[nodes].sum() / added[label]
        )
        if by_rank[rank] < added[label] / 4 or are_too_many:
            ranks = self._run.time_bins.slowest_ranks(
                self._change.after, nodes & (self._added_max_ns > added[label] / 4)
            )
        return Cause(label, added[label], np.append(rank, ranks[ranks != rank]), max(others, 0))

    def _self_time(self) -> Cause | None:
        """The inner label whose self time grew the most. The bins know that only as a sum over
        ranks, so it is divided among the ranks that slowed."""
        nodes, labels = self._run.nodes, self._run.labels
        by_rank = self._by_rank(rank_bins.OUTSIDE_MPI)
        if by_rank.max() <= 0:
            return None
        ranks = self._worst(by_rank, by_rank.max() / 2)
        is_host_leaf = self._is_work & self._is_leaf & ~nodes.on_gpu
        in_leaves = np.maximum(self._added_max_ns, 0) * is_host_leaf
        most = np.minimum(self._added_max_ns - nodes.sum_beneath(in_leaves), by_rank.max())
        most[ROOT] = by_rank.max() - in_leaves.sum()
        suspects = self._is_work & ~self._is_leaf
        added = labels.groups.sum(np.minimum(self._added_self_ns / len(ranks), most) * suspects)
        label = int(np.argmax(added))
        return Cause(label, added[label], ranks)

    def _in_mpi(self) -> Cause | None:
        """The MPI call that grew the most. It is charged only what even the least waiting rank
        gained, since no rank's work explains that part."""
        run = self._run
        in_mpi = self._added_self_ns / np.maximum(self._ranks, 1) * run.nodes.of_kind("mpi")
        added = run.labels.groups.sum(in_mpi)
        label = int(np.argmax(added))
        least = self._by_rank("mpi_ns")[np.isfinite(run.wall_ns)].min()
        return Cause(label, min(added[label], least), np.zeros(0, np.int64))
