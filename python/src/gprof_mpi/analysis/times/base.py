"""What the two sources of times have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, largest_first, ratio
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.call_tree import ROOT, Nodes
from gprof_mpi.model.kinds import KOKKOS_KERNELS
from gprof_mpi.model.run import Run


class Times(ABC):
    """The rows behind the tables of time, for the call tree, for labels and for ranks."""

    def __init__(self, run: Run) -> None:
        self.run = run

    @property
    @abstractmethod
    def gpu_nodes(self) -> Flags:
        """The GPU's nodes that count as having run."""

    @property
    @abstractmethod
    def node_ns(self) -> Floats:
        """Each node's time on all ranks; NaN if it did not occur."""

    @abstractmethod
    def tree_rows(self) -> list[Row]:
        """A row for each node that occurred and for each of its ancestors, depth first."""

    @abstractmethod
    def label_rows(self, wanted: Flags, self_time: bool = False) -> list[Row]:
        """A row for each wanted label that occurred, with the most time first. The times are
        inclusive, unless `self_time`."""

    @abstractmethod
    def rank_rows(self) -> list[Row]:
        """A row for each rank, with the most time outside MPI first."""

    def bottom_up_rows(self) -> list[Row]:
        return self.label_rows(np.ones(len(self.run.labels), bool), self_time=True)

    def mpi_rows(self) -> list[Row]:
        """With the `site` from which each function took the most time, and its number of
        `sites`."""
        nodes, labels, time_ns = self.run.nodes, self.run.labels, self.node_ns
        by_site: dict[int, dict[str, list[int]]] = {}
        for node in np.flatnonzero(nodes.of_kind("mpi") & np.isfinite(time_ns)).tolist():
            sites = by_site.setdefault(int(labels.of[node]), {})
            sites.setdefault(nodes.numbered_site(node), []).append(node)
        rows = self.label_rows(labels.of_kind("mpi"))
        for row in rows:
            row["sites"] = len(sites := by_site.get(row["label"], {}))
            if sites:
                node = max(sites.values(), key=lambda members: time_ns[members].sum())[0]
                row |= {"site": nodes.site(node), "numbered_site": nodes.numbered_site(node)}
        return rows

    def kernel_rows(self) -> list[Row]:
        """A Kokkos kernel has its GPU time if it launched anything, and else its host time."""
        labels = self.run.labels
        launches = labels.having(self.run.nodes.sum_beneath(self.gpu_nodes) > 0)
        rows = self.label_rows(labels.on_gpu | (labels.of_kind(*KOKKOS_KERNELS) & ~launches))
        return [row | {"each_ns": ratio(row["total_ns"], row["covered"])} for row in rows]


def _depth_first(nodes: Nodes, occurred: Flags, weight: Floats) -> Iterator[int]:
    """The nodes that occurred and their ancestors, depth first and the heaviest first."""
    occurs = nodes.sum_beneath(occurred) > 0
    occurs[ROOT] = True
    children: dict[int, list[int]] = {}
    for node in reversed(largest_first(weight)):
        if occurs[node]:
            children.setdefault(int(nodes.parent[node]), []).append(node)
    stack = children[ROOT]
    while stack:
        yield (node := stack.pop())
        stack += children.get(node, [])


def _repeats_parent(nodes: Nodes) -> Flags:
    """The nodes that only repeat their parent's time."""
    is_launched = nodes.on_gpu & nodes.of_kind(*KOKKOS_KERNELS)[nodes.parent]
    is_detail: Flags = is_launched | nodes.inside(nodes.of_kind("kokkos_fence"))
    return is_detail


def tree_rows(
    nodes: Nodes, occurred: Flags, weight: Floats, figures: Callable[[int], Row]
) -> list[Row]:
    """Joins each node's place in the tree to its `figures`. The root's row comes as a top-level
    node, and stands for the time outside any region."""
    is_detail, rows = _repeats_parent(nodes), []
    for node in _depth_first(nodes, occurred, weight):
        row = {"node": ROOT, "name": nodes.name[node], "kind": str(nodes.kind[node])}
        row |= {"depth": int(nodes.depth[node]), "weight": weight[node], "path": nodes.path(node)}
        if node != nodes.root:
            row |= {"node": node, "parent": int(nodes.parent[node]), "site": nodes.site(node)}
            row |= {"numbered_site": nodes.numbered_site(node), "detail": is_detail[node]}
        rows.append(row | figures(node))
    return rows
