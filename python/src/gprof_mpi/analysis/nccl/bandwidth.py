"""NCCL's bus bandwidth by function and message size.

Bus bandwidth scales a call's bytes by what each link must carry, so that it compares with the
links' speed whatever the number of ranks. A kernel's time includes its wait for the last rank, so
of a collective in which all wait for all, the member that took least time counts. In any other
operation a sender can finish before its data has arrived, so the slowest counts."""

from __future__ import annotations

import math

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Groups, divide, nan_if_unknown
from gprof_mpi.analysis.nccl.operations import by_size, text_or_none
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.run import Run


def bus_factor(function: str, members: int) -> float:
    """What the busiest link carries for each byte of a call. `members` may be -1 for unknown."""
    if function in ("ncclSend", "ncclRecv", "ncclBroadcast", "ncclReduce"):
        return 1
    if members < 2:
        return math.nan
    return 2 * (members - 1) / members if function == "ncclAllReduce" else members - 1


def _of_deciding_member(groups: Groups, values: Floats, takes_highest: Flags) -> Floats:
    highest, lowest = np.full(len(groups), np.nan), np.full(len(groups), np.nan)
    np.fmax.at(highest, groups.of, values)
    np.fmin.at(lowest, groups.of, values)
    return np.where(takes_highest, highest, lowest)


def size_rows(run: Run) -> list[Row]:
    """A row for each function, size of communicator and size class, the smallest messages first."""
    rows = by_size(run)
    if not (rows["count"] > 0).any():
        return []
    rows = {key: values[rows["count"] > 0] for key, values in rows.items()}
    keys = ("function", "members", "size_class")
    ranks = Groups(*(rows[key] for key in (*keys, "communicator", "rank")))
    timed_bytes = rows["bytes"] * (rows["timed"] / rows["count"])
    rate = 1e9 * divide(ranks.sum(timed_bytes), ranks.sum(rows["total_ns"]))
    best = np.full(len(ranks), np.nan)
    np.fmax.at(best, ranks.of, nan_if_unknown(rows["best_bytes_per_s"]))

    communicators = Groups(*(rows[key][ranks.first] for key in (*keys, "communicator")))
    first = ranks.first[communicators.first]
    all_wait = run.nodes.of_operation("all_to_all")[rows["node"][first]]
    rate, best = (_of_deciding_member(communicators, each, all_wait) for each in (rate, best))
    moved = np.where(rate > 0, communicators.sum(ranks.sum(timed_bytes)), 0)

    sizes = Groups(*(rows[key] for key in keys))
    size_of = sizes.of[first]
    seconds = np.bincount(size_of, np.nan_to_num(divide(moved, rate)), len(sizes))
    mean_rate = divide(np.bincount(size_of, moved, len(sizes)), seconds)
    best_rate = np.full(len(sizes), np.nan)
    np.fmax.at(best_rate, size_of, best)

    time = sizes.spread(rows["rank"], np.nan_to_num(rows["device_ns"]))
    count, with_time = sizes.sum(rows["count"]), sizes.sum(rows["timed"] + rows["estimated"])
    total_bytes, fused = sizes.sum(rows["bytes"]), sizes.sum(rows["fused"])
    estimated = sizes.sum(rows["estimated"])
    algorithm = sizes.heaviest(rows["algorithm"], rows["count"])[0]
    found = []
    for size, at in enumerate(sizes.first):
        name, members = run.text(rows["function"][at]), int(rows["members"][at])
        time_ns = time.mean[size] if with_time[size] else math.nan
        found.append(
            {
                "name": name,
                "members": members if members > 0 else None,
                "size_class": int(rows["size_class"][at]),
                "mean_bytes": total_bytes[size] / count[size],
                "algorithm": text_or_none(run, algorithm[size]),
                "count": count[size] / time.ranks[size],
                "fused": fused[size] / time.ranks[size],
                "mean_ns": time_ns,
                "bus_bytes_per_s": mean_rate[size] * bus_factor(name, members),
                "best_bus_bytes_per_s": best_rate[size] * bus_factor(name, members),
                "partial": with_time[size] < count[size],
                "is_sampled": estimated[size] > 0,
                "weight": np.nan_to_num(time_ns),
            }
        )
    return sorted(found, key=lambda row: (row["name"], row["members"] or 0, row["size_class"]))
