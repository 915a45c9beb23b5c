"""MPI's traffic: by size, by pair of ranks, and by collective."""

from __future__ import annotations

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Groups, Numbers, Totals, largest_first, ratio
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.run import Run


def size_rows(run: Run) -> list[Row]:
    """A row for each MPI function and size class, with the most time first."""
    totals = Totals("label", "size_class")
    columns = ("node", "size_class", "count", "total_ns")
    for rows in run.file.blocks("message_sizes", *columns, ranks=run.ranks):
        bits = np.frexp(np.maximum(rows["size_class"], 0))[1].astype(np.int64)
        amounts = {key: np.maximum(rows[key], 0) for key in ("count", "total_ns")}
        totals.add({"label": run.labels.of[rows["node"]], "size_class": bits} | amounts)
    if not (sums := totals.rows):
        return []
    calls = np.bincount(sums["label"], sums["count"])
    least = np.floor(np.ldexp(0.5, sums["size_class"]))
    all_ns = float(np.nansum(run.wall_ns))
    return [
        {
            "name": run.labels.name[sums["label"][at]],
            "least_bytes": least[at],
            "most_bytes": max(2 * least[at] - 1, 0),
            "calls": sums["count"][at],
            "share_of_calls": sums["count"][at] / calls[sums["label"][at]],
            "mean_ns": sums["total_ns"][at] / run.recorded_ranks,
            "share": ratio(sums["total_ns"][at], all_ns)
            if sums["total_ns"][at] <= all_ns
            else None,
            "each_ns": sums["total_ns"][at] / sums["count"][at],
        }
        for at in largest_first(sums["total_ns"])
        if sums["count"][at]
    ]


def peer_rows(run: Run, top: int = 0) -> tuple[list[Row], int]:
    """The `top` pairs of ranks with the most bytes, or all for 0, and how many pairs there are."""
    kept: dict[str, Numbers] = {}
    pairs, all_bytes = 0, 0.0
    columns = ("peer", "count", "bytes", "bytes_fetched")
    for rows in run.file.blocks("messages", *columns, ranks=run.ranks):
        moved = np.maximum(rows["bytes"], 0) + np.maximum(rows["bytes_fetched"], 0)
        is_used = (moved > 0) | (rows["count"] > 0)
        pairs, all_bytes = pairs + int(is_used.sum()), all_bytes + float(moved.sum())
        kept = {
            key: np.append(kept.get(key, values[:0]), values[is_used])
            for key, values in (rows | {"moved": moved}).items()
        }
        if top:
            order = np.argsort(-kept["moved"], kind="stable")[:top]
            kept = {key: values[order] for key, values in kept.items()}
    found = []
    for at in largest_first(kept["moved"]) if kept else []:
        row: Row = {key: int(values[at]) for key, values in kept.items()}
        row["peer"] = None if row["peer"] < 0 else row["peer"]
        row["share"] = ratio(row["moved"], all_bytes)
        row["mean_bytes"] = ratio(row["moved"], row["count"])
        found.append(row)
    return found, pairs


def wait_rows(run: Run) -> list[Row]:
    """A row for each MPI call, by path and call site, that can wait for other ranks."""
    nodes, time = run.nodes, run.timings.time
    waits = run.read("waits", "node", "method", "max_ns", "late_rank")
    at_node = {node: at for at, node in enumerate(waits["node"].tolist())}
    methods, all_ns = run.file.names("waits", "method", waits["method"]), np.nansum(run.wall_ns)
    rows = []
    for node in largest_first(run.wait_ns):
        if not run.wait_ns[node] > 0 or (at := at_node.get(node)) is None:
            continue
        row: Row = {
            "name": nodes.name[node],
            "site": nodes.site(node),
            "numbered_site": nodes.numbered_site(node),
            "path": nodes.path(node),
            "calls": run.timings.count[node],
            "ranks": int(time.ranks[node]),
            "mean_ns": ratio(run.wait_ns[node], time.ranks[node]),
            "share": ratio(run.wait_ns[node], all_ns) if run.wait_ns[node] <= all_ns else None,
            "share_of_call": min(ratio(run.wait_ns[node], time.sum[node]), 1),
            "estimated": methods[at] != "barrier",
        }
        if run.has_all_ranks:  # /waits has no rank
            row["max_ns"] = waits["max_ns"][at] if waits["max_ns"][at] >= 0 else np.nan
            row["late_rank"] = waits["late_rank"][at] if waits["late_rank"][at] >= 0 else None
        rows.append(row)
    return rows


def _collectives(run: Run) -> Flags:
    found = np.zeros(len(run.nodes), bool)
    for rows in run.file.blocks("message_sizes", "node", "group_size", ranks=run.ranks):
        found[rows["node"][rows["group_size"] > 0]] = True
    return found & run.nodes.of_kind("mpi")


def collective_bytes(run: Run) -> tuple[dict[str, float], float]:
    """The most that one rank sent in each collective function, and in all of them together."""
    is_collective, labels = _collectives(run), run.labels
    by_label: Floats = np.zeros(len(labels))
    in_all = 0.0
    for rows in run.file.blocks("timings", "node", "bytes", ranks=run.ranks):
        if (wanted := is_collective[rows["node"]] & (rows["bytes"] > 0)).any():
            rank, label, sent = rows["rank"][wanted], labels.of[rows["node"][wanted]], rows["bytes"]
            groups = Groups(rank, label)
            np.maximum.at(by_label, label[groups.first], groups.sum(sent[wanted]))
            in_all = max(in_all, float(Groups(rank).sum(sent[wanted]).max()))
    return {labels.name[at]: by_label[at] for at in np.flatnonzero(by_label).tolist()}, in_all
