"""The call tree for Hatchet, in seconds as the mean of a rank."""

from __future__ import annotations

from typing import Any

import hatchet  # type: ignore[import-untyped]
import numpy as np
import pandas as pd

from gprof_mpi._util.arrays import Numbers
from gprof_mpi.analysis.estimates import Margins
from gprof_mpi.analysis.times.totals import TotalTimes
from gprof_mpi.model.call_tree import ROOT
from gprof_mpi.model.run import Run

EXCLUSIVE = ("time", "gpu time", "calls")
"""Hatchet adds and subtracts only the columns that are declared as metrics. It derives an inclusive
one from each of these, with " (inc)" after its name."""


def _metrics(run: Run) -> dict[str, Numbers]:
    """For each node. Hatchet sums over children, so means are taken over all ranks, and device
    time has metrics of its own."""
    nodes, timings, seconds = run.nodes, run.timings, 1e-9 / run.recorded_ranks
    is_untimed = (timings.count > 0) & (timings.covered == 0)
    total_ns = np.where(is_untimed, np.nan, timings.time.sum)
    own_ns = np.where(nodes.on_gpu, 0, np.where(is_untimed, np.nan, timings.self_ns))
    host_ns, gpu_ns = np.where(nodes.on_gpu, 0, total_ns), np.where(nodes.on_gpu, total_ns, 0)
    # The profile ends inside MPI_Finalize, which has no time but that of the calls made in it.
    ends_profile = nodes.of_role("shutdown") & is_untimed
    own_ns[ends_profile] = 0
    host_ns[ends_profile] = nodes.sum_beneath(own_ns)[ends_profile]
    host_ns[ROOT] = own_ns[ROOT]
    gpu_beneath, calls_beneath = nodes.sum_beneath(gpu_ns), nodes.sum_beneath(timings.count)
    gpu_beneath[ROOT] = calls_beneath[ROOT] = 0  # the root's row is a leaf beside the others
    if run.collectors.lack("gpu_time"):
        gpu_beneath[:ROOT] = np.nan
    margins = Margins.of_whole_run(run)
    return {
        "estimated": margins.is_estimate,
        "margin": margins.errors.margin_ns * seconds,
        "time": own_ns * seconds,
        "time (inc)": host_ns * seconds,
        "gpu time": gpu_ns * seconds,
        "gpu time (inc)": gpu_beneath * seconds,
        "calls": timings.count,
        "calls (inc)": calls_beneath.astype(np.int64),
    }


def graph_frame(run: Run) -> Any:
    made: dict[int, Any] = {}
    roots, rows, metrics = [], [], _metrics(run)
    for row in TotalTimes(run).tree_rows():
        parent = None if row.get("parent", ROOT) == ROOT else made[row["parent"]]
        # Hatchet takes siblings with equal frames for one node.
        site = row.get("numbered_site", "")
        frame = hatchet.frame.Frame(name=row["name"], type=row["kind"], site=site)
        node = made[row["node"]] = hatchet.node.Node(frame, parent)
        if parent is None:
            roots.append(node)
        else:
            parent.add_child(node)
        figures = {name: values[row["node"]] for name, values in metrics.items()}
        rows.append({"node": node, "name": row["name"]} | figures)
    graph = hatchet.graph.Graph(roots)
    graph.enumerate_traverse()
    table = pd.DataFrame(rows).set_index("node").sort_index()
    return hatchet.GraphFrame(graph, table, [*EXCLUSIVE], [f"{name} (inc)" for name in EXCLUSIVE])
