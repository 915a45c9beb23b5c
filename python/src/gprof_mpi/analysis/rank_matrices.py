"""Matrices by rank for heat maps. Where there are too many ranks, neighbours are grouped."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import chain

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Floats, Ints, largest_first, sum_by_key
from gprof_mpi.analysis.estimates import Margins
from gprof_mpi.analysis.nccl import operations as nccl
from gprof_mpi.analysis.work import is_work
from gprof_mpi.model import timings
from gprof_mpi.model.run import Run

MAX_LABELS = 24
NEGLIGIBLE_SHARE = 0.002
"""A row with less than this share of the first row's time would look blank, and is left out."""


@dataclass(frozen=True)
class RankGroups:
    """Cuts `ranks` ranks into groups of `width` neighbours."""

    ranks: int
    width: int

    @classmethod
    def at_most(cls, count: int, run: Run) -> RankGroups:
        return cls(len(run.ranks), math.ceil(len(run.ranks) / count))

    def __len__(self) -> int:
        return math.ceil(self.ranks / self.width)

    @property
    def first(self) -> Ints:
        return np.arange(0, self.ranks, self.width)

    @property
    def last(self) -> Ints:
        return np.minimum(self.first + self.width, self.ranks) - 1


def heat_map(run: Run, groups: RankGroups) -> tuple[list[str], Floats]:
    """The names of the kernels and regions with the most self time, and that time on the slowest
    rank of each group; NaN where no rank of the group timed it."""
    labels, spread = run.labels, run.timings.label_self
    usable = is_work(run) & ~labels.of_kind("root") & (spread.max > 0)
    top = [label for label in largest_first(spread.max) if usable[label]][:MAX_LABELS]
    top = [label for label in top if spread.max[label] >= NEGLIGIBLE_SHARE * spread.max[top[0]]]
    cells = np.full((len(top), len(groups)), np.nan)
    for block in timings.blocks(run.file, run.nodes, labels, run.ranks):
        self_time = np.where(
            block.label_is_timed()[top], np.maximum(block.label_times()[1][top], 0), np.nan
        )
        column = (block.first_rank + np.arange(block.width)) // groups.width
        for row, values in zip(cells, self_time, strict=True):
            np.fmax.at(row, column, values)
    is_partial = labels.having(run.timings.is_partial)
    margins = Margins.of_whole_run(run).of_self_time(run).by_label(run)
    margin_ns = margins.errors.margin_of_one_ns(spread.ranks)
    names = []
    for label in top:
        name = (
            "*" * bool(is_partial[label])
            + "[GPU] " * bool(labels.on_gpu[label])
            + labels.name[label]
        )
        if margins.is_estimate[label]:
            name = f"~{name} ({units.margin(margin_ns[label], spread.mean[label])})"
        names.append(name)
    return names, cells


def communication(run: Run, groups: RankGroups) -> Floats:
    """Bytes sent by MPI or NCCL from each group (the row) to each group (the column); NaN where no
    message was sent."""
    size = len(groups)
    moved, messages = np.zeros(size * size), np.zeros(size * size)
    of_mpi = run.file.blocks("messages", "peer", "count", "bytes", "bytes_fetched")
    for rows in chain(of_mpi, [nccl.messages(run.whole)]):
        rows = {name: np.maximum(values[rows["peer"] >= 0], 0) for name, values in rows.items()}
        rank, peer = rows["rank"] // groups.width, rows["peer"] // groups.width
        moved += sum_by_key(rank * size + peer, rows["bytes"], size * size)
        moved += sum_by_key(peer * size + rank, rows["bytes_fetched"], size * size)
        messages += sum_by_key(rank * size + peer, rows["count"], size * size)
    return np.where((moved > 0) | (messages > 0), moved, np.nan).reshape(size, size)
