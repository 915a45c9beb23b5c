"""NCCL's operations by call path, from /nccl."""

from __future__ import annotations

import numpy as np

from gprof_mpi._util.arrays import Groups, Ints, Numbers, divide, find_rows, largest_first
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.rows import Row, spread_row
from gprof_mpi.model.run import Run

KEYS = ("rank", "node", "communicator", "function", "datatype")
SUMS = ("count", "bytes", "captured", "fused", "timed", "total_ns", "estimated", "estimated_ns")


def _sizes(run: Run, communicator: Ints) -> Ints:
    """How many members each communicator has; -1 if no rank knows."""
    known = run.whole.read("nccl_communicators", "communicator", "size")
    is_known = (known["communicator"] >= 0) & (known["size"] > 0)
    at = find_rows([known["communicator"][is_known]], [communicator])
    sizes: Ints = np.append(known["size"][is_known], -1)[at]
    return sizes


@cached_per_run
def by_size(run: Run) -> dict[str, Numbers]:
    """The rows of /nccl, with each communicator's `members`, and with `device_ns`: the time of the
    calls that were measured or estimated, which is NaN if there are none."""
    columns = (*KEYS, "size_class", "algorithm", "protocol", *SUMS, "best_bytes_per_s")
    rows: dict[str, Numbers] = dict(run.read("nccl", *columns))
    has_time = rows["timed"] + rows["estimated"] > 0
    rows["device_ns"] = np.where(has_time, rows["total_ns"] + rows["estimated_ns"], np.nan)
    rows["members"] = _sizes(run, rows["communicator"]) if len(has_time) else rows["rank"]
    return rows


def _grouped(rows: dict[str, Numbers], keys: tuple[str, ...]) -> dict[str, Numbers]:
    """A group's algorithm and protocol are those that moved most of its bytes."""
    groups = Groups(*(rows[key] for key in keys))
    found: dict[str, Numbers] = {key: rows[key][groups.first] for key in (*keys, "members")}
    for key in ("algorithm", "protocol"):
        found[key] = groups.heaviest(rows[key], rows["bytes"])[0]
    found |= {key: groups.count(rows[key]) for key in SUMS}
    has_time = found["timed"] + found["estimated"] > 0
    found["device_ns"] = np.where(has_time, found["total_ns"] + found["estimated_ns"], np.nan)
    return found


def by_rank(run: Run) -> dict[str, Numbers]:
    """A row for each rank, call, communicator and data type, the longest first."""
    if not len((rows := by_size(run))["rank"]):
        return {key: rows[key] for key in rows if key not in ("size_class", "best_bytes_per_s")}
    rows = _grouped(rows, KEYS)
    order = np.lexsort((-rows["bytes"], -np.nan_to_num(rows["device_ns"])))
    return {key: values[order] for key, values in rows.items()}


def text_or_none(run: Run, index: int) -> str | None:
    return run.text(index) if index >= 0 else None


def describe(run: Run, rows: dict[str, Numbers], at: int) -> Row:
    """A row of by_rank in words."""
    node = int(rows["node"][at])
    caller = int(run.nodes.parent[node]) if node >= 0 else node
    texts = ("communicator", "datatype", "algorithm", "protocol")
    with_time = rows["timed"][at] + rows["estimated"][at]
    return {
        "name": run.text(rows["function"][at]),
        "node": node,
        "path": run.nodes.path(node) if node >= 0 else None,
        "caller": run.nodes.path(caller) if caller >= 0 else None,
        **{key: text_or_none(run, rows[key][at]) for key in texts if key in rows},
        "members": int(rows["members"][at]) if rows["members"][at] > 0 else None,
        **{key: int(rows[key][at]) for key in ("count", "bytes", "captured", "fused", "timed")},
        "device_ns": float(rows["device_ns"][at]),
        "partial": with_time < rows["count"][at],
        "is_sampled": rows["estimated"][at] > 0,
    }


def call_rows(run: Run) -> list[Row]:
    """A row for each call, data type and size of communicator, over the ranks that made it.
    `count` and `bytes` are means of those ranks."""
    if not len((rows := by_size(run))["rank"]):
        return []
    keys = ("node", "function", "datatype", "members")
    calls = _grouped(rows, keys)
    groups = Groups(*(rows[key] for key in keys))
    spread = groups.spread(rows["rank"], np.nan_to_num(rows["device_ns"]))
    spread.mark_unknown(np.isnan(calls["device_ns"]))
    means = {key: divide(calls[key], spread.ranks) for key in ("count", "bytes", "captured")}
    return [
        describe(run, calls, at) | spread_row(spread, at) | {k: v[at] for k, v in means.items()}
        for at in largest_first(spread.max)
    ]


def messages(run: Run) -> dict[str, Ints]:
    """The sends as rows of /messages: by the ranks of the job, and not a communicator's members."""
    sent = run.read("nccl_peers", "rank", "communicator", "peer", "sends", "bytes")
    peer = sent["peer"]
    if len(peer):
        members = run.whole.read("nccl_communicators", "communicator", "member", "rank")
        at = find_rows([members["communicator"], members["member"]], [sent["communicator"], peer])
        peer = np.where(sent["communicator"] >= 0, np.append(members["rank"], -1)[at], -1)
    return {
        "rank": sent["rank"],
        "peer": peer,
        "count": sent["sends"],
        "bytes": sent["bytes"],
        "bytes_fetched": np.zeros(len(peer), np.int64),
    }
