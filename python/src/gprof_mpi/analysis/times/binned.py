"""Times of some bins, from /node_bins and /rank_bins. /node_bins has no rank: it tells a node's
sum over all ranks and each bin's slowest rank, and so only bounds the greatest time of one rank."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, divide, largest_first, ratio, sum_by_key
from gprof_mpi.analysis.estimates import Margins, gpu_margins_ns
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.threads import outside_ns
from gprof_mpi.analysis.times.base import Times, tree_rows
from gprof_mpi.model import rank_bins
from gprof_mpi.model.call_tree import ROOT
from gprof_mpi.model.run import Run
from gprof_mpi.model.time_bins import NodeSums


class BinnedTimes(Times):
    def __init__(self, run: Run, bin_mask: Flags) -> None:
        super().__init__(run)
        self._bin_mask = bin_mask

    @property
    def gpu_nodes(self) -> Flags:
        return self.run.nodes.on_gpu

    @property
    def node_ns(self) -> Floats:
        return np.where(self._occurred, self._sums.total_ns, np.nan)

    @cached_property
    def _sums(self) -> NodeSums:
        return self.run.time_bins.sums(self._bin_mask)

    @cached_property
    def _margins(self) -> Margins:
        return Margins(self._sums.untimed_ns > 0, self._sums.errors)

    @cached_property
    def by_rank(self) -> dict[str, Floats]:
        """Sums for each of the run's ranks; unknown for a rank that left no journal."""
        run = self.run
        times = ("mpi_ns", "mpi_other_ns", "gpu_work_ns", "gpu_untimed_ns")
        columns: tuple[str, ...] = (*times, "copied_bytes", "uvm_bytes", "preemptions")
        columns += (*rank_bins.THREAD_TIMES, *rank_bins.IO_AMOUNTS)
        sums = rank_bins.weighted(run, self._bin_mask.astype(float), *columns)
        sums["wall_ns"] = run.time_bins.wall_ns(self._bin_mask)[run.ranks.start : run.ranks.stop]
        return {name: values + 0 * run.wall_ns for name, values in sums.items()}

    @cached_property
    def _self_ns(self) -> Floats:
        """Each node's self time on all ranks; unknown if its time and its children's cover
        different calls."""
        nodes, sums = self.run.nodes, self._sums
        parent = nodes.parent % len(nodes)
        is_unknown = sum_by_key(parent, sums.is_partial & nodes.is_nested, len(nodes)) > 0
        is_unknown |= sums.is_partial & (sums.self_ns < sums.total_ns)
        is_unknown[ROOT] |= self.run.is_paused
        self_ns = sums.self_ns.copy()
        self_ns[ROOT] = outside_ns(self.run, sums)
        return np.where(is_unknown, np.nan, self_ns)

    @cached_property
    def _occurred(self) -> Flags:
        sums = self._sums
        ends_profile = self.run.nodes.of_role("shutdown") & (sums.total_ns == 0)
        occurred: Flags = ((sums.ranks > 0) | sums.is_partial) & ~ends_profile
        return occurred

    def _mean(self, members: list[int], time_ns: Floats, margins: Margins) -> Row:
        """The calls and mean time of some nodes together."""
        sums, nodes = self._sums, self.run.nodes
        ranks, total = int(sums.ranks[members].max()), float(time_ns[members].sum())
        is_partial, is_root = bool(sums.is_partial[members].any()), members[0] == nodes.root
        share = ratio(total, sums.total_ns[ROOT])
        is_misplaced = self.run.time_bins.is_misplaced[members].any()
        calls = math.nan if is_misplaced else sums.count[members].sum()
        return margins.row(members, ranks) | {
            "covered": sums.covered[members].sum(),
            "calls": None if is_root else calls,
            "timed": None if is_root else sums.timed[members].sum(),
            "partial": is_partial,
            "share": share if share <= 1 and not nodes.is_detached[members].any() else None,
            "mean_ns": math.nan if is_partial and not total else ratio(total, ranks),
            "max_ns": math.nan,
            "ranks": ranks,
        }

    def _slowest(self, members: list[int]) -> Row:
        """The greatest time of one rank in some nodes together, or an upper bound for it."""
        sums = self._sums
        most, rank = sums.max_ns[members], sums.max_rank[members]
        if not most.any():
            return {}
        is_exact = sums.max_is_exact[members].all() and len(set(rank[most > 0])) == 1
        return {"max_ns": most.sum(), "max_at_most": not is_exact, "max_rank": rank[most.argmax()]}

    def tree_rows(self) -> list[Row]:
        nodes, sums = self.run.nodes, self._sums
        gpu_ns = nodes.sum_beneath(sums.total_ns * nodes.on_gpu)
        lacks_gpu_time = nodes.sum_beneath(sums.is_partial & nodes.on_gpu) > 0
        lacks_gpu_time |= self.run.collectors.lack("gpu_time")
        weight = np.maximum(sums.total_ns, gpu_ns)
        weight[ROOT] = np.nan_to_num(self._self_ns[ROOT])
        mean_self = divide(self._self_ns, sums.ranks)
        mean_gpu = np.where(lacks_gpu_time & (gpu_ns == 0), np.nan, divide(gpu_ns, sums.ranks))
        of_self = self._margins.of_self_time(self.run)
        of_gpu = self._margins.of_gpu_time_beneath(self.run)

        def figures(node: int) -> Row:
            if node == nodes.root:
                return self._mean([node], self._self_ns, of_self) | {"self_ns": mean_self[node]}
            row = self._mean([node], sums.total_ns, self._margins) | self._slowest([node])
            row |= of_self.row(node, row["ranks"], "self_") | of_gpu.row(node, row["ranks"], "gpu_")
            return row | {
                "self_ns": None if nodes.on_gpu[node] else mean_self[node],
                "gpu_ns": mean_gpu[node],
                "gpu_partial": bool(lacks_gpu_time[node]),
            }

        return tree_rows(nodes, self._occurred, weight, figures)

    def label_rows(self, wanted: Flags, self_time: bool = False) -> list[Row]:
        """The bins do not tell the greatest self time."""
        labels = self.run.labels
        time = self._self_ns if self_time else self._sums.total_ns * ~labels.is_recursive
        members: dict[int, list[int]] = {}
        for node in np.flatnonzero(self._occurred & wanted[labels.of]).tolist():
            members.setdefault(int(labels.of[node]), []).append(node)
        rows, margins = [], self._margins.of_self_time(self.run) if self_time else self._margins
        for label, nodes in members.items():
            row: Row = {"label": label, "name": labels.name[label], "kind": str(labels.kind[label])}
            row |= self._mean(nodes, time, margins)
            if not self_time:
                row |= self._slowest([node for node in nodes if not labels.is_recursive[node]])
            rows.append(row | {"total_ns": row["mean_ns"] * row["ranks"]})
        return sorted(rows, key=lambda row: -np.nan_to_num(row["total_ns"]))

    def rank_rows(self) -> list[Row]:
        run, sums = self.run, dict(self.by_rank)
        sums["outside_mpi_ns"] = np.maximum(sums["wall_ns"] - sums["mpi_ns"], 0)
        sums["rss_so_far_bytes"] = rank_bins.rss_peaks(run, self._bin_mask)
        if run.is_paused:
            sums["outside_mpi_ns"][:] = np.nan
        margins_ns = gpu_margins_ns(run, sums["gpu_untimed_ns"])
        return [
            {"rank": run.ranks[at], "name": run.text(run.host[at])}
            | {name: values[at] for name, values in sums.items()}
            | {"gpu_margin_ns": margins_ns[at] or None}
            for at in largest_first(sums["outside_mpi_ns"])
        ]
