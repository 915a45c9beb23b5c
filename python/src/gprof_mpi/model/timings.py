"""Reduces /timings in one pass over its blocks, since it has a row for each rank and node."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Ints, Spread, sum_by_key, sum_ints_by_key
from gprof_mpi.model import estimates
from gprof_mpi.model.call_tree import ROOT, Labels, Nodes
from gprof_mpi.model.hdf5_reader import Columns, ProfileFile

MAX_CELLS = 1 << 16
MIN_WIDE_RANKS = 200
"""With so many ranks in a block, a loop over its nodes is faster than a sum over its cells."""
ROUNDING_NS = 1000
"""How far the children's time may pass their parent's, since each is rounded from clock ticks."""
NEGLIGIBLE_SHARE = 0.001
"""Other threads that take less than this share of the run leave no figure in doubt."""


@dataclass
class Block:
    """The rows of some consecutive ranks. `time` and `is_timed` have a row for each node and a
    column for each rank. `time` includes the estimate for untimed calls."""

    rows: Columns
    nodes: Nodes
    labels: Labels

    def __post_init__(self) -> None:
        self.node, self.first_rank = self.rows["node"], int(self.rows["rank"][0])
        self.column = self.rows["rank"] - self.first_rank
        self.width = int(self.column[-1]) + 1
        self._common_nodes = self._find_common_nodes()
        self.row_ns, has_time = np.maximum(self.rows["total_ns"], 0), self.rows["timed"] > 0
        self.has_estimates = bool(self.rows["untimed_ns"].max() >= 0)
        if self.has_estimates:
            self.row_ns += np.maximum(self.rows["untimed_ns"], 0)
            has_time |= self.rows["untimed_ns"] > 0
        self.time: Floats = np.zeros((len(self.nodes), self.width))
        self.is_timed: Flags = np.zeros(self.time.shape, bool)
        self._scatter(self.row_ns, self.time)
        self._scatter(has_time, self.is_timed)
        main_ns = self.rows["main_ns"]
        self.threaded_rows = np.flatnonzero((main_ns >= 0) & (main_ns < self.rows["total_ns"]))

    def _find_common_nodes(self) -> Ints | None:
        """The nodes of each rank, if all have the same. The rows are then a matrix already."""
        if len(self.node) % self.width:
            return None
        nodes, columns = self.node.reshape(self.width, -1), self.column.reshape(self.width, -1)
        is_matrix = (nodes == nodes[0]).all() and (columns[:, 0] == columns[:, -1]).all()
        return nodes[0] if is_matrix and (np.diff(columns[:, 0]) == 1).all() else None

    def _scatter(self, values: Ints | Flags, matrix: Floats | Flags) -> None:
        if self._common_nodes is None:
            matrix.ravel()[self.node * self.width + self.column] = values
        else:
            matrix[self._common_nodes] = values.reshape(self.width, -1).T

    def sum_by_node(self, values: Ints) -> Ints:
        if self._common_nodes is None:
            return sum_ints_by_key(self.node, values, len(self.nodes))
        sums = values.reshape(self.width, -1).sum(axis=0)
        return sum_ints_by_key(self._common_nodes, sums, len(self.nodes))

    @cached_property
    def on_other_threads(self) -> Floats:
        """The part of `time` that is known not to be the main thread's."""
        main_ns, found, rows = self.rows["main_ns"], np.zeros_like(self.time), self.threaded_rows
        share = 1 - main_ns[rows] / self.rows["total_ns"][rows]
        found[self.node[rows], self.column[rows]] = np.rint(share * self.row_ns[rows])
        return found

    def on_main_thread(self, nodes: Flags) -> Floats:
        """Each rank's time in some nodes together."""
        time: Floats = self.time[nodes].sum(axis=0)
        if len(self.threaded_rows):
            time -= self.on_other_threads[nodes].sum(axis=0)
        return time

    def _by_label(self, label_of: Ints, is_counted: Flags) -> Floats:
        if self.width >= MIN_WIDE_RANKS:
            rows = np.zeros((len(self.labels), self.width))
            for node in np.flatnonzero(is_counted).tolist():
                rows[label_of[node]] += self.time[node]
            return rows
        cells = label_of[is_counted, None] * self.width + np.arange(self.width)
        sums = sum_by_key(
            cells.ravel(), self.time[is_counted].ravel(), len(self.labels) * self.width
        )
        return sums.reshape(-1, self.width)

    def label_is_timed(self) -> Flags:
        found = self.is_timed[self.labels.groups.first]
        node, column = np.divmod(np.flatnonzero(self.is_timed & ~found[self.labels.of]), self.width)
        found[self.labels.of[node], column] = True
        return found

    def label_times(self) -> tuple[Floats, Floats]:
        """Each label's inclusive time and self time. The caller must add the wall time to the
        root's self time."""
        labels, nodes = self.labels, self.nodes
        inclusive = self._by_label(labels.of, ~labels.is_recursive)
        self_time = inclusive - self._by_label(labels.of[nodes.parent], nodes.is_nested)
        if labels.is_recursive.any():
            self_time += self._by_label(labels.of, labels.is_recursive)
        return inclusive, self_time


def blocks(
    file: ProfileFile, nodes: Nodes, labels: Labels, ranks: range, *more_columns: str
) -> Iterator[Block]:
    width = max(MAX_CELLS // len(nodes), 1)
    columns = ("node", "timed", "total_ns", "main_ns", *more_columns)
    for rows in file.blocks("timings", *columns, ranks=ranks):
        if rows["node"].min() < 0:
            raise file.damaged("a row of /timings has no call path")
        rows["untimed_ns"] = estimates.read_for(file, rows)["untimed_ns"]
        edges = np.searchsorted(
            rows["rank"], np.arange(rows["rank"][0], rows["rank"][-1] + 1, width)
        )
        for start, stop in zip(edges, [*edges[1:], len(rows["rank"])], strict=True):
            if start < stop:
                yield Block(
                    {name: values[start:stop] for name, values in rows.items()}, nodes, labels
                )


class Timings:
    """Sums over the ranks for each node, and spreads for each node and label. Times include the
    estimates for untimed calls."""

    def __init__(
        self,
        file: ProfileFile,
        nodes: Nodes,
        labels: Labels,
        ranks: range,
        measured_ns: Floats,
        mpi_ns: Floats,
        is_cut_short: Flags,
    ) -> None:
        """`measured_ns` is the root's time on each of the ranks, and `mpi_ns` their main
        threads' time in MPI."""
        self._nodes, self._labels = nodes, labels
        self._first_rank, self._measured_ns = ranks.start, measured_ns
        self._mpi_ns, is_mpi = mpi_ns, nodes.of_kind("mpi")
        self._is_outer_mpi = is_mpi & ~nodes.inside(is_mpi)
        self._is_top = nodes.is_nested & (nodes.parent == ROOT)
        self.tells_threads_apart = file.has_column("timings", "main_ns")
        """False for a profile of the first release."""
        self.other_threads_ns = np.full(len(nodes), 0.0 if self.tells_threads_apart else np.nan)
        """Each node's time on other threads than the main one, summed over the ranks."""
        self.mpi_other_ns = np.zeros(len(ranks))
        """Each rank's time in MPI on those threads."""
        self._starts_mpi = is_mpi & nodes.of_role("startup")
        self.time = Spread.empty(len(nodes))
        self.label_time, self.label_self = Spread.empty(len(labels)), Spread.empty(len(labels))
        self.init_ns = np.zeros(len(ranks))
        """Each rank's time in starting MPI."""
        self.tool_ns = np.zeros(len(ranks))
        """Each rank's time in the profiler's own collection of counters and PC samples."""
        is_cuda = nodes.of_kind("cuda_api")
        self._is_mpi_io = is_mpi & nodes.of_role("io")
        self._is_outer_cuda = is_cuda & ~nodes.inside(is_cuda | is_mpi)
        self.mpi_io_ns, self.cuda_ns = np.zeros(len(ranks)), np.zeros(len(ranks))
        """Each main thread's time in MPI's calls for files, and in CUDA's calls outside MPI."""
        self.open_ranks: dict[int, list[int]] = {}
        """For each node that had not ended when the profile did, the ranks where that was so."""
        self._children_exceed = np.zeros(len(labels), bool)
        """The labels whose children, as on several threads, add up to more than their own time."""
        sums = {
            name: np.zeros(len(nodes), np.int64)
            for name in ("count", "timed", "covered", "bytes", "bytes_received", "bounded")
        }
        more_columns = ("count", "bytes", "bytes_received", "bounded", "open")
        for block in blocks(file, nodes, labels, ranks, *more_columns):
            self._add(block)
            rows = block.rows
            rows["covered"] = rows["timed"]
            if block.has_estimates:
                rows["covered"] = np.where(rows["untimed_ns"] >= 0, rows["count"], rows["timed"])
            for name, total in sums.items():
                if (values := block.rows[name]).max() > 0:
                    total += block.sum_by_node(np.maximum(values, 0))
        self.count, self.timed, self.bytes = sums["count"], sums["timed"], sums["bytes"]
        self.bytes_received, self.bounded = sums["bytes_received"], sums["bounded"]
        self.covered = sums["covered"]
        """The calls that `time` stands for: those that were timed or estimated."""
        self.is_estimate: Flags = self.covered > self.timed

        # The profile ends inside MPI_Finalize, so no time is missing there.
        self.is_partial: Flags = (self.covered < self.count) & ~nodes.of_role("shutdown")
        self.self_ns = self._self_time()
        """Each node's time less its children's, summed over the ranks."""
        self.label_self.mark_unknown(self._children_exceed | labels.having(self._lacks_self_time()))
        # This comes last: a call that nobody saw is part of its parent's self time, as it is in a
        # run without that collector.
        self.is_cut_short: Flags = is_cut_short & (self.count > 0)
        """The nodes whose collector had to stop, so that later calls were not even counted."""
        self.is_partial |= self.is_cut_short

    def _add(self, block: Block) -> None:
        self.time.add(block.time, block.is_timed, block.first_rank)
        start = block.first_rank - self._first_rank
        ranks = slice(start, start + block.width)
        self.init_ns[ranks] = block.time[self._starts_mpi].sum(axis=0)
        self.tool_ns[ranks] = block.time[self._nodes.is_tool].sum(axis=0)
        self.mpi_io_ns[ranks] = block.on_main_thread(self._is_mpi_io)
        self.cuda_ns[ranks] = block.on_main_thread(self._is_outer_cuda)
        inclusive, self_time = block.label_times()
        is_timed, outside = block.label_is_timed(), self._labels.outside
        self.label_time.add(inclusive, is_timed, block.first_rank)

        is_timed[outside] = block.is_timed.any(axis=0) | np.isfinite(self._measured_ns[ranks])
        self_time[outside] += np.where(is_timed[outside], self._measured_ns[ranks], 0)
        self_time[outside] += self._add_other_threads(block, ranks)
        self._children_exceed |= ~(self_time.min(axis=1) >= -ROUNDING_NS)
        self.label_self.add(np.maximum(self_time, 0, out=self_time), is_timed, block.first_rank)
        for row in np.flatnonzero(block.rows["open"] > 0):
            self.open_ranks.setdefault(int(block.node[row]), []).append(
                int(block.rows["rank"][row])
            )

    def _add_other_threads(self, block: Block, ranks: slice) -> Floats:
        """Returns what other threads add to the top-level nodes of each rank: time outside any
        region is the main thread's. NaN if they are known to add something, but not how much."""
        beyond = block.time[self._is_outer_mpi].sum(axis=0) - self._mpi_ns[ranks]
        self.mpi_other_ns[ranks] = np.where(beyond <= ROUNDING_NS, 0, beyond)
        if not self.tells_threads_apart:
            return np.where(beyond > NEGLIGIBLE_SHARE * self._measured_ns[ranks], np.nan, 0)
        if not len(block.threaded_rows):
            return np.zeros(block.width)
        self.other_threads_ns += block.on_other_threads.sum(axis=1)
        at_top: Floats = block.on_other_threads[self._is_top].sum(axis=0)
        return at_top

    def sum_children(self, values: Floats | Flags) -> Floats:
        nodes = self._nodes
        return sum_by_key(nodes.parent % len(nodes), values * nodes.is_nested, len(nodes))

    def _lacks_self_time(self) -> Flags:
        """The nodes whose self time is unknown, because they and their children were not timed in
        the same calls."""
        has_children = self.sum_children(self.count > 0) > 0
        lacks: Flags = (self.sum_children(self.is_partial) > 0) | (self.is_partial & has_children)
        return lacks

    def _self_time(self) -> Floats:
        self_time = self.time.sum - self.sum_children(self.time.sum)
        self_time[ROOT] = self.label_self.sum[self._labels.outside]
        is_unknown = self._lacks_self_time() | (self_time < -ROUNDING_NS * self.time.ranks)
        is_unknown[ROOT] |= self._children_exceed[self._labels.outside]
        return np.where(is_unknown, np.nan, np.maximum(self_time, 0))

    def label_sum(self, values: Ints) -> Ints:
        return self._labels.groups.count(values)

    @property
    def label_is_well_timed(self) -> Flags:
        """Whether at least 99% of each label's calls were timed or estimated, so that its times can
        be relied on."""
        missing = self.label_sum((self.count - self.covered) * self.is_partial)
        lacks_few: Flags = missing <= 0.01 * self.label_sum(self.count)
        return lacks_few & ~self._labels.having(self.is_cut_short)
