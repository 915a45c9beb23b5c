"""The bins of time (/bins), and what each node did in them (/node_bins). Throughout the package, a
`bin_mask` has a flag for each bin and selects some of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import (
    Flags,
    Floats,
    Groups,
    Ints,
    Numbers,
    divide,
    sum_by_key,
    sum_ints_by_key,
)
from gprof_mpi.model.call_tree import ROOT, Nodes
from gprof_mpi.model.estimates import Errors, Estimates, bins_count_untimed_calls
from gprof_mpi.model.hdf5_reader import Columns, ProfileFile


@dataclass
class NodeSums:
    """What each node did in some bins, summed over all ranks. The root has the ranks' wall time in
    those bins. Times include the estimates for untimed calls."""

    count: Ints
    timed: Ints
    covered: Ints
    """The calls that were timed or estimated."""
    ranks: Ints
    """The greatest number of ranks that had the node in any one bin."""
    total_ns: Floats
    self_ns: Floats
    """The total, less that of the nodes nested in it."""
    max_ns: Floats
    """The sum over the bins of the slowest rank's time, which is an upper bound on any one rank's
    time."""
    max_rank: Ints
    """The rank that contributes the most to max_ns."""
    max_is_exact: Flags
    """Whether that rank was the slowest in every bin, which makes max_ns exact."""
    is_partial: Flags
    """Whether some calls have no time, or are in no bin."""
    untimed_ns: Floats
    """The part of total_ns that is an estimate."""
    errors: Errors
    """Of that part."""


def _with_estimates(rows: Columns, untimed_ns: Floats) -> dict[str, Numbers]:
    """The slowest rank's measured time is scaled as the sum is."""
    total_ns, is_estimate = rows["total_ns"] + untimed_ns, untimed_ns > 0
    scaled_ns = divide(total_ns, rows["total_ns"]) * rows["max_ns"]
    most_ns = np.fmax(scaled_ns, divide(total_ns, rows["ranks"]))
    return {
        **rows,
        "total_ns": total_ns,
        "max_ns": np.where(is_estimate, most_ns, rows["max_ns"]),
        "untimed_ns": untimed_ns,
    }


class TimeBins:
    def __init__(
        self, file: ProfileFile, nodes: Nodes, is_cut_short: Flags, estimates: Estimates
    ) -> None:
        """`is_cut_short` flags the nodes whose collector had to stop on some rank."""
        self._nodes, self._is_cut_short, self._estimates = nodes, is_cut_short, estimates
        start, end = file.read("bins", "start_ns", "end_ns").values()
        self.edges: Ints = np.append(start, end[-1:].max(initial=0))
        self.width_ns: Floats = np.diff(self.edges).astype(float)
        if (self.width_ns < 0).any():
            raise file.damaged("/bins is not in order of time")

        columns = ("node", "bin", "ranks", "count", "timed", "total_ns", "max_ns", "max_rank")
        rows = file.read("node_bins", *columns)
        if (rows["node"] < 0).any():
            raise file.damaged("a row of /node_bins has no call path")
        self.is_unbinned: Flags = np.zeros(len(nodes), bool)
        """The nodes for which some rank kept only totals, because of the limit on binned nodes."""
        self.is_unbinned[rows["node"][rows["bin"] < 0]] = True
        skipped = sum_ints_by_key(rows["node"], rows["count"] - rows["timed"], len(nodes)) > 0
        self.is_misplaced: Flags = skipped & nodes.of_kind("gpu_kernel")
        """The kernels whose untimed launches are all counted in the last bin."""
        self.is_misplaced &= bool(file.length("estimates")) and not bins_count_untimed_calls(file)
        self.untimed_ns: Floats = estimates.by_bin(rows) * ~self.is_misplaced[rows["node"]]
        """The estimate for the untimed calls of each row of /node_bins."""
        self.has_gaps: Flags = self.is_unbinned | self.is_misplaced | is_cut_short
        """The nodes for which some bins may lack calls."""
        whole = _with_estimates(rows, self.untimed_ns)
        # A launch that an event times may end in a later bin than the one that counts it.
        is_covered = (~skipped | (estimates.is_known & ~self.is_misplaced))[rows["node"]]
        whole["covered"] = np.where(is_covered, rows["count"], rows["timed"])
        self.rows = {name: values[rows["bin"] >= 0] for name, values in whole.items()}

        start, wall = file.read("ranks", "start_ns", "wall_ns").values()
        self._lifetimes = np.maximum(start, 0), np.maximum(start, 0) + np.maximum(wall, 0)
        rank, stopped = file.read("collectors", "rank", "stopped_ns").values()
        stops = (self._lifetimes[0][rank] + stopped)[stopped >= 0]
        self._is_after_stop: Flags = self.edges[1:] > stops.min(initial=self.edges[-1])

    def __len__(self) -> int:
        return len(self.width_ns)

    def mask(self, first: int, stop: int) -> Flags:
        bin_mask = np.zeros(len(self), bool)
        bin_mask[first:stop] = True
        return bin_mask

    def length_ns(self, bin_mask: Flags) -> float:
        return float(self.width_ns[bin_mask].sum())

    def alive_ns(self, rank: Ints, bins: Ints | int) -> Ints:
        """How much of each bin lies between its rank's start and end."""
        start, end = (moments[rank] for moments in self._lifetimes)
        overlap = np.minimum(end, self.edges[bins + 1]) - np.maximum(start, self.edges[bins])
        alive: Ints = np.maximum(overlap, 0)
        return alive

    def wall_ns(self, bin_mask: Flags) -> Floats:
        """Each rank's wall time in the given bins."""
        ranks = np.arange(len(self._lifetimes[0]))
        wall = np.zeros(len(ranks))
        for each in np.flatnonzero(bin_mask):
            wall += self.alive_ns(ranks, int(each))
        return wall

    def series(self, column: str, nodes: Flags) -> Floats:
        """For each bin, the sum of a column over some nodes."""
        is_wanted = nodes[self.rows["node"]]
        return sum_by_key(self.rows["bin"][is_wanted], self.rows[column][is_wanted], len(self))

    def slowest_ranks(self, bin_mask: Flags, nodes: Flags) -> Ints:
        """The ranks that were the slowest in one of the nodes in some bin."""
        rank = self.rows["max_rank"][bin_mask[self.rows["bin"]] & nodes[self.rows["node"]]]
        return np.unique(rank[rank >= 0])

    def sums(self, bin_mask: Flags) -> NodeSums:
        nodes, size = self._nodes, len(self._nodes)
        rows = {name: values[bin_mask[self.rows["bin"]]] for name, values in self.rows.items()}
        node, peaks = rows["node"], np.maximum(rows["max_ns"], 0)
        count, timed, covered = (
            sum_ints_by_key(node, rows[name], size) for name in ("count", "timed", "covered")
        )
        total, most = sum_by_key(node, rows["total_ns"], size), sum_by_key(node, peaks, size)
        ranks = np.zeros(size, np.int64)
        np.maximum.at(ranks, node, rows["ranks"])

        by_slowest_rank = Groups(node, rows["max_rank"])
        slowest_ns = by_slowest_rank.sum(peaks)
        order = np.argsort(slowest_ns, kind="stable")  # so that each node's greatest is stored last
        max_rank, max_rank_ns = np.full(size, -1), np.zeros(size)
        max_rank[node[by_slowest_rank.first[order]]] = rows["max_rank"][
            by_slowest_rank.first[order]
        ]
        max_rank_ns[node[by_slowest_rank.first[order]]] = slowest_ns[order]

        wall = self.wall_ns(bin_mask)
        total[ROOT], most[ROOT], ranks[ROOT] = wall.sum(), wall.max(), np.count_nonzero(wall)
        self_time = total - sum_by_key(nodes.parent % size, total * nodes.is_nested, size)
        # The profile ends inside MPI_Finalize, so no time is missing there.
        is_partial = (covered < count) & ~nodes.of_role("shutdown")
        is_partial |= self.is_unbinned | self.is_misplaced
        is_partial |= self._is_cut_short & (bin_mask & self._is_after_stop).any()
        self_ns, is_exact = np.maximum(self_time, 0), max_rank_ns == most
        untimed_ns = sum_by_key(node, rows["untimed_ns"], size)
        is_exact &= (untimed_ns == 0) | (ranks == 1)
        errors = self._estimates.errors_of_part(np.arange(size), untimed_ns)
        return NodeSums(
            count,
            timed,
            covered,
            ranks,
            total,
            self_ns,
            most,
            max_rank,
            is_exact,
            is_partial,
            untimed_ns,
            errors,
        )
