"""Times of the whole run, from /timings, which has totals for each rank."""

from __future__ import annotations

import math

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Spread, divide, largest_first, ratio
from gprof_mpi.analysis.estimates import Margins
from gprof_mpi.analysis.kernel_time import kernel_ns
from gprof_mpi.analysis.rows import Row, spread_row
from gprof_mpi.analysis.times.base import Times, tree_rows
from gprof_mpi.analysis.work import gpu_time_is_complete
from gprof_mpi.model.call_tree import ROOT


class TotalTimes(Times):
    @property
    def gpu_nodes(self) -> Flags:
        return self.run.nodes.on_gpu & (self.run.timings.count > 0)

    @property
    def node_ns(self) -> Floats:
        return np.where(self.run.timings.count > 0, self.run.timings.time.sum, np.nan)

    @property
    def _has_no_share(self) -> Flags:
        return self.run.nodes.is_detached | self.run.timings.is_cut_short

    def _shares(self, spread: Spread, has_none: Flags) -> list[float | None]:
        """Shares of all ranks' wall time. Where threads or streams add up to more, none."""
        shares = divide(spread.sum, float(self.run.wall_ns.sum()))
        valid = (shares <= 1) & ~has_none & (spread.ranks > 0)
        return [share if ok else None for share, ok in zip(shares.tolist(), valid, strict=True)]

    def _label_shares(self, spread: Spread) -> list[float | None]:
        return self._shares(spread, self.run.labels.having(self._has_no_share))

    def _gpu_time_beneath(self) -> tuple[Floats, Flags]:
        """Each node's GPU time summed over the ranks, and whether that lacks some operations."""
        nodes, timings = self.run.nodes, self.run.timings
        sums = nodes.sum_beneath(timings.time.sum * nodes.on_gpu)
        is_partial = nodes.sum_beneath(timings.is_partial & nodes.on_gpu) > 0
        is_unknown = (is_partial & (sums == 0)) | self.run.collectors.lack("gpu_time")
        return np.where(is_unknown, np.nan, sums), is_partial

    def tree_rows(self) -> list[Row]:
        run, nodes, timings = self.run, self.run.nodes, self.run.timings
        gpu_ns, lacks_gpu_time = self._gpu_time_beneath()
        shares = self._shares(timings.time, self._has_no_share)
        margins = Margins.of_whole_run(run)
        of_self, of_gpu = margins.of_self_time(run), margins.of_gpu_time_beneath(run)
        weight = np.fmax(timings.time.sum, gpu_ns)
        weight[ROOT] = np.nan_to_num(timings.self_ns[ROOT])
        # In a run that did not end, what was still open comes first: the job may have hung there.
        weight[list(timings.open_ranks)] += weight.max() * (not run.file.is_complete)

        def figures(node: int) -> Row:
            if node == nodes.root:
                outside = spread_row(timings.label_self, run.labels.outside)
                share = self._label_shares(timings.label_self)[run.labels.outside]
                outside |= of_self.row(node, outside["ranks"])
                return outside | {"share": share, "self_ns": outside["mean_ns"]}
            ranks = int(timings.time.ranks[node])
            has_gpu_time = gpu_ns[node] > 0 or lacks_gpu_time[node]
            row = spread_row(timings.time, node) | margins.row(node, ranks)
            row |= of_self.row(node, ranks, "self_") | of_gpu.row(node, ranks, "gpu_")
            return row | {
                "open": node in timings.open_ranks,
                "calls": timings.count[node],
                "timed": timings.timed[node],
                "partial": bool(timings.is_partial[node]),
                "share": shares[node],
                "other_threads_ns": ratio(timings.other_threads_ns[node], ranks),
                "self_ns": None if nodes.on_gpu[node] else ratio(timings.self_ns[node], ranks),
                "gpu_ns": ratio(gpu_ns[node], ranks) if has_gpu_time else gpu_ns[node],
                "gpu_partial": bool(lacks_gpu_time[node]),
            }

        # The call in which the profile ends has no time, and is shown only as a parent.
        ends_profile = nodes.of_role("shutdown") & (timings.timed == 0)
        rows = tree_rows(nodes, (timings.count > 0) & ~ends_profile, weight, figures)
        return [row | {"detail": True} if ends_profile[row["node"]] else row for row in rows]

    def label_rows(self, wanted: Flags, self_time: bool = False) -> list[Row]:
        labels, timings = self.run.labels, self.run.timings
        spread = timings.label_self if self_time else timings.label_time
        calls, timed = timings.label_sum(timings.count), timings.label_sum(timings.timed)
        is_partial, shares = labels.having(timings.is_partial), self._label_shares(spread)
        on_others = labels.groups.sum(timings.other_threads_ns * ~labels.is_recursive)
        on_others = divide(on_others, spread.ranks)
        covered, margins = timings.label_sum(timings.covered), Margins.of_whole_run(self.run)
        margins = (margins.of_self_time(self.run) if self_time else margins).by_label(self.run)
        return [
            spread_row(spread, label)
            | margins.row(label, int(spread.ranks[label]))
            | {
                "label": label,
                "name": labels.name[label],
                "kind": str(labels.kind[label]),
                "total_ns": spread.sum[label],
                "calls": None if label == labels.outside else calls[label],
                "timed": None if label == labels.outside else timed[label],
                "covered": covered[label],
                "partial": bool(is_partial[label]),
                "share": shares[label],
                "other_threads_ns": None if self_time else on_others[label],
            }
            for label in largest_first(spread.sum)
            if wanted[label] and (covered[label] or is_partial[label] or label == labels.outside)
        ]

    def bottom_up_rows(self) -> list[Row]:
        """With the `caller` under which each label has the most self time."""
        run, timings, rows = self.run, self.run.timings, super().bottom_up_rows()
        order = np.argsort(np.nan_to_num(timings.self_ns) + (timings.count > 0), kind="stable")
        heaviest = dict(zip(run.labels.of[order].tolist(), order.tolist(), strict=True))
        for row in rows:
            parent = int(run.nodes.parent[heaviest[row["label"]]])
            row["caller"] = None if parent == ROOT else run.nodes.path(parent)
        return rows

    def kernel_rows(self) -> list[Row]:
        run, rows = self.run, super().kernel_rows()
        if run.nodes.is_tool.any():  # counters can leave most of a hot kernel's launches untimed
            time = np.where(np.isnan(kernel_ns(run)), run.timings.label_time.sum, kernel_ns(run))
            rows.sort(key=lambda row: -time[row["label"]])
        return rows

    def mpi_rows(self) -> list[Row]:
        """With each call's waiting and bytes."""
        run, timings, rows = self.run, self.run.timings, super().mpi_rows()
        waits = run.labels.groups.sum(np.nan_to_num(run.wait_ns))
        can_wait = run.labels.having(np.isfinite(run.wait_ns))
        sent, received = timings.label_sum(timings.bytes), timings.label_sum(timings.bytes_received)
        is_bound = timings.label_sum(timings.bounded) > 0
        for row in rows:
            label = int(row["label"])
            row["bytes_at_most"] = bool(is_bound[label])
            row["wait_ns"] = ratio(waits[label], row["ranks"]) if can_wait[label] else None
            row["bytes_sent"], row["bytes_received"] = sent[label], received[label]
        return rows

    def rank_rows(self) -> list[Row]:
        run = self.run
        rss = run.read("ranks", "rss_peak_bytes")["rss_peak_bytes"]
        is_partial = run.uses_gpu and not gpu_time_is_complete(run)
        gpu_margin_ns, mpi_margin_ns = (
            each.margin_ns for each in (run.estimates.gpu_errors, run.estimates.host_errors)
        )
        return [
            {
                "rank": run.ranks[at],
                "name": run.text(run.host[at]),
                "wall_ns": run.wall_ns[at],
                "outside_mpi_ns": run.outside_mpi_ns[at],
                "mpi_ns": run.mpi_ns[at],
                "mpi_other_ns": run.timings.mpi_other_ns[at],
                "gpu_ns": run.gpu_ns[at],
                "gpu_margin_ns": gpu_margin_ns[at] if run.gpu_untimed_ns[at] > 0 else None,
                "mpi_margin_ns": mpi_margin_ns[at] or None,
                "partial": is_partial,
                "rss_peak_bytes": rss[at] if rss[at] >= 0 else math.nan,
            }
            for at in largest_first(run.useful_ns)
        ]
