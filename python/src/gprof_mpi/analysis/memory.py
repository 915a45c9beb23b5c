"""The peak of each memory space, and the allocations that were alive at it."""

from __future__ import annotations

import numpy as np

from gprof_mpi._util.arrays import Groups, largest_first
from gprof_mpi.analysis.rows import Row, spread_row
from gprof_mpi.model.call_tree import ROOT
from gprof_mpi.model.memory_spaces import PROCESS
from gprof_mpi.model.run import Run


def pool_owner(run: Run) -> str | None:
    """The library, such as PyTorch, whose caching allocator held the GPU memory that was seen."""
    owners = run.metadata.get("memory.pool")
    return owners[0] if owners and run.uses_gpu else None


def peak_rows(run: Run) -> list[Row]:
    """A row for each memory space, with the node that was open at the highest rank's peak."""
    rows = run.read("memory_peaks", "rank", "space", "bytes", "time_ns", "node")
    groups = Groups(rows["space"])
    spread = groups.spread(rows["rank"], rows["bytes"])
    table: list[Row] = []
    for group in largest_first(spread.max):
        at = np.argmax((groups.of == group) & (rows["rank"] == spread.max_rank[group]))
        node = int(rows["node"][at])
        peak = {
            "time_ns": rows["time_ns"][at],
            "during": None if node == ROOT else run.nodes.path(node),
        }
        table.append(
            {"name": run.text(rows["space"][at])} | spread_row(spread, group, "bytes") | peak
        )

    rank, rss = run.read("ranks", "rank", "rss_peak_bytes").values()
    if (is_known := rss >= 0).any():
        spread = Groups(rank[is_known] * 0).spread(rank[is_known], rss[is_known])
        table.append({"name": PROCESS} | spread_row(spread, 0, "bytes"))
    return table


def alive_at_peak(run: Run, space: str, rank: int) -> list[Row]:
    """The allocations that were alive at one rank's peak in one space, the largest first."""
    columns = ("space", "label", "origin", "count", "bytes")
    rows = run.file.read("memory_at_peak", *columns, ranks=range(rank, rank + 1))
    return [
        {
            "name": run.text(rows["label"][at]),
            "space": space,
            "rank": rank,
            "origin": None if rows["origin"][at] == ROOT else run.nodes.path(rows["origin"][at]),
            "allocations": rows["count"][at],
            "bytes": rows["bytes"][at],
        }
        for at in largest_first(rows["bytes"])
        if run.text(rows["space"][at]) == space
    ]


def at_peak_rows(run: Run) -> list[Row]:
    """What filled each space, on the rank whose peak was the highest."""
    spaces = [row for row in peak_rows(run) if "time_ns" in row and row["max_rank"] is not None]
    rows = [row for space in spaces for row in alive_at_peak(run, space["name"], space["max_rank"])]
    return sorted(rows, key=lambda row: -row["bytes"])
