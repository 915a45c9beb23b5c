"""The MPI calls of a run by the size of their messages, for the findings that describe them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Flags, Floats, sum_by_key
from gprof_mpi.analysis.blame_sites import call_site
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.model.run import Run

TINY_BYTES = 1024


@dataclass(frozen=True)
class CallSizes:
    """For each node, as the mean of all ranks."""

    tiny_calls: Floats
    tiny_ns: Floats
    bytes: Floats
    """Of all messages, each rounded down to its size class."""
    is_collective: Flags


@cached_per_run
def call_sizes(run: Run) -> CallSizes:
    size, names = len(run.nodes), ("node", "size_class", "group_size", "count", "total_ns")
    calls, time_ns, is_collective = np.zeros(size), np.zeros(size), np.zeros(size, bool)
    moved = np.zeros(size)
    for rows in run.file.blocks("message_sizes", *names):
        node, is_tiny = rows["node"], (rows["size_class"] > 0) & (rows["size_class"] < TINY_BYTES)
        calls += sum_by_key(node[is_tiny], rows["count"][is_tiny], size)
        time_ns += sum_by_key(node[is_tiny], rows["total_ns"][is_tiny], size)
        moved += sum_by_key(node, rows["count"] * rows["size_class"].clip(0).astype(float), size)
        is_collective[node[rows["group_size"] > 0]] = True
    ranks = run.recorded_ranks
    return CallSizes(calls / ranks, time_ns / ranks, moved / ranks, is_collective)


def described(run: Run, node: int) -> str:
    """Such as "MPI_Allreduce in solve at cg.c:40 (3,000 calls of 8 B)"."""
    if run.nodes.on_gpu[node] and run.nodes.of_role("communication")[run.nodes.parent[node]]:
        node = int(run.nodes.parent[node])  # the call, of which the kernel's name says little
    timings, site = run.timings, call_site(run, node)
    calls, sent = float(timings.count[node]), float(timings.bytes[node])
    each = round(calls / run.recorded_ranks)
    size = f" of {units.size(sent / calls)}" if sent > 0 else ""
    word = "in" if run.nodes.calling_function(node) or site != run.nodes.site(node) else "at"
    return (
        run.nodes.name[node]
        + f" {word} {site}" * bool(site)
        + f" ({units.count(each)} calls{size} a rank)" * (each > 1)
    )
