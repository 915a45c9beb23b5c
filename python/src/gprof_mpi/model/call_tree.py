"""The call tree's shape, which all ranks share."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import get_args

import numpy as np

from gprof_mpi._util.abbreviate import abbreviated
from gprof_mpi._util.arrays import Flags, Floats, Groups, Ints, Numbers
from gprof_mpi.model.hdf5_reader import ProfileFile
from gprof_mpi.model.kinds import UNKNOWN_KIND, Operation, Role, traits_of
from gprof_mpi.model.sites import Sites

ROOT = -1
OUTSIDE = "(outside any region)"
MAX_SITE_IN_PROSE = 80


class Nodes:
    """The rows of /nodes as arrays. Each array has a last entry for the root, so that the file's -1
    (ROOT) can be used as an index."""

    def __init__(self, file: ProfileFile) -> None:
        self._file = file
        columns = ("parent", "kind", "role", "operation", "name", "label", "site", "symbol")
        rows = file.read("nodes", *columns, "detached")
        if (rows["parent"] >= np.arange(len(rows["parent"]))).any():
            raise file.damaged("a row of /nodes comes before its parent")
        self.parent: Ints = np.append(rows["parent"], ROOT)
        self.root = len(self.parent) - 1
        """The root's own index. As a subscript, ROOT picks the same entry."""
        self.text: Ints = np.append(rows["name"], -1)
        """The name, as an index of /strings. `label_text` and `symbol` are such indices too."""
        self.label_text: Ints = np.append(rows["label"], -1)
        self.symbol: Ints = np.append(rows["symbol"], -1)
        self._site: Ints = np.append(rows["site"], -1)
        self.kind = np.array([*file.names("nodes", "kind", rows["kind"]), "root"])
        self._role = np.array([*file.names("nodes", "role", rows["role"]), "work"])
        self._operation = np.array([*file.names("nodes", "operation", rows["operation"]), "other"])
        self.name = [*(file.strings[text] for text in rows["name"].tolist()), OUTSIDE]

        traits = [traits_of(kind) for kind in self.kind.tolist()]
        self.on_gpu: Flags = np.array([each.on_gpu for each in traits])
        self.is_detached: Flags = np.append(rows["detached"] > 0, False)
        """The nodes whose time may overlap any other node's: sections, NVTX's start/end ranges,
        and kinds that this release does not know."""
        self.is_detached |= np.array([each is UNKNOWN_KIND for each in traits])
        self.is_nested: Flags = np.array([each.nests for each in traits]) & ~self.is_detached
        """Whether the node's time is part of its parent's."""
        self.has_known_role: Flags = self.of_role(*get_args(Role))
        self.is_tool: Flags = self.of_role("tool")
        """The profiler's own host time, spent collecting a kernel's counters or PC samples."""

    def __len__(self) -> int:
        return len(self.parent)

    def of_kind(self, *kinds: str) -> Flags:
        return np.isin(self.kind, kinds)

    def of_role(self, *roles: Role) -> Flags:
        return np.isin(self._role, roles)

    def of_operation(self, *operations: Operation) -> Flags:
        return np.isin(self._operation, operations)

    def with_children(self) -> Flags:
        """The nodes that have a child whose time nests in theirs."""
        found = np.zeros(len(self), bool)
        found[self.parent[self.is_nested]] = True
        return found

    def ancestry(self) -> Iterator[tuple[Ints, Ints]]:
        """Yields pairs of arrays: nodes and their parents, then nodes and their grandparents, and
        so on, stopping below the root."""
        nodes, above = np.arange(len(self)), self.parent
        while (has_more := above != ROOT).any():
            nodes, above = nodes[has_more], above[has_more]
            yield nodes, above
            above = self.parent[above]

    def inside(self, enclosing: Flags) -> Flags:
        """The nodes that have an ancestor among `enclosing`."""
        found = np.zeros(len(self), bool)
        for nodes, above in self.ancestry():
            found[nodes] |= enclosing[above]
        return found

    def sum_beneath(self, values: Numbers) -> Floats:
        """For each node, the sum of the values in its subtree."""
        values = values.astype(float)
        sums = values.copy()
        for nodes, above in self.ancestry():
            np.add.at(sums, above, values[nodes])
        sums[ROOT] = values.sum()
        return sums

    @cached_property
    def depth(self) -> Ints:
        depth = np.zeros(len(self), np.int64)
        for nodes, _ in self.ancestry():
            depth[nodes] += 1
        return depth

    def lineage(self, node: int) -> list[int]:
        """The node's ancestors from the top, and then the node; empty for the root."""
        lineage = []
        while node not in (ROOT, self.root):
            lineage.append(node)
            node = int(self.parent[node])
        return lineage[::-1]

    def path(self, node: int) -> str:
        return " > ".join(self.name[above] for above in self.lineage(node)) or self.name[node]

    @cached_property
    def _sites(self) -> Sites:
        return Sites(self._file, self._site, self.text)

    def site(self, node: int) -> str:
        return self._sites.text[node]

    def numbered_site(self, node: int) -> str:
        """Differs from that of every other call of the same function."""
        return self._sites.numbered[node]

    def calling_function(self, node: int) -> str:
        return self._sites.function[node]

    def calling_modules(self, nodes: Flags) -> Ints:
        """The files of the nodes' call sites, as indices of /strings."""
        site = self._site[nodes]
        return self._file.read("sites", "module")["module"][site[site >= 0]]

    def at_site(self, node: int) -> str:
        """A phrase to follow the node's name in a sentence; empty if its site is unknown."""
        site, word = self.numbered_site(node), "in" if self.calling_function(node) else "at"
        return f" {word} {abbreviated(site, MAX_SITE_IN_PROSE)}" if site else ""

    def call(self, node: int) -> str:
        """The node's name, with its call site where that is known."""
        return self.name[node] + self.at_site(node)


class Labels:
    """Groups the nodes that have the same kind and /nodes.label, wherever they are in the tree.
    In the rest of the package, a `label` is the index of such a group."""

    def __init__(self, file: ProfileFile, nodes: Nodes) -> None:
        self.groups = Groups(np.unique(nodes.kind, return_inverse=True)[1], nodes.label_text)
        self.of = self.groups.of
        """For each node, its label."""
        self.outside = int(self.of[ROOT])
        """The root's label, which stands for the time outside any region."""
        self.name = [file.strings[text] for text in nodes.label_text[self.groups.first].tolist()]
        self.name[self.outside] = OUTSIDE
        self.kind = nodes.kind[self.groups.first]
        self.on_gpu: Flags = nodes.on_gpu[self.groups.first]
        self.is_recursive: Flags = np.zeros(len(nodes), bool)
        """For each node, whether its time is already in that of an ancestor with its label."""
        for below, above in nodes.ancestry():
            self.is_recursive[below] |= self.of[below] == self.of[above]

    def __len__(self) -> int:
        return len(self.groups)

    def of_kind(self, *kinds: str) -> Flags:
        return np.isin(self.kind, kinds)

    def name_of(self, node: int) -> str:
        return str(self.name[self.of[node]])

    def having(self, nodes: Flags) -> Flags:
        """The labels that have at least one of these nodes."""
        return self.groups.sum(nodes) > 0
