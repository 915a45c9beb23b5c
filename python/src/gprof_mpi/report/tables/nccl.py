"""The tables of NCCL's operations."""

from __future__ import annotations

import re

import numpy as np

from gprof_mpi._util import units
from gprof_mpi.analysis.nccl import bandwidth, operations
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.report.table import Column, Table
from gprof_mpi.report.tables.columns import NAME, spread_columns

CALLER = Column("caller", "called in", priority=2)
MEMBERS = Column("members", "among", units.count, priority=5)
DATATYPE = Column("datatype", "type", priority=6)
ALGORITHM = Column("algorithm", "algorithm", priority=7)
COUNT = Column("count", "calls", units.count)
BYTES = Column("bytes", "bytes", units.size)
DEVICE_TIME = "NCCL's time is that of its kernels, and includes waiting for other ranks."


def _captured(rows: list[Row]) -> Column:
    return Column(
        "captured", "in graphs" if any(row["captured"] for row in rows) else None, units.count
    )


def _rate(key: str, heading: str, priority: int = 0) -> Column:
    return Column(key, heading, lambda value: units.rate(value, "B/s"), priority)


def by_rank(scope: Scope, pattern: re.Pattern[str] | None = None, top: int = 0) -> Table:
    """Only the rows that are shown are put into words, since a large job has millions."""
    run, found = scope.run, operations.by_rank(scope.run)
    wanted = np.arange(len(found["node"]))
    if pattern:
        nodes = [node for node in np.unique(found["node"]) if pattern.search(run.nodes.path(node))]
        wanted = np.flatnonzero(np.isin(found["node"], nodes))
    rows = [
        operations.describe(run, found, at) | {"rank": int(found["rank"][at])}
        for at in wanted[: top or None].tolist()
    ]
    columns = [
        NAME,
        Column("rank", "rank", units.whole),
        COUNT,
        _captured(rows),
        BYTES,
        Column("device_ns", "GPU time", units.time, can_be_partial=True),
        MEMBERS,
        DATATYPE,
        ALGORITHM,
        Column("communicator", "communicator", priority=8),
        CALLER,
        *(Column(key) for key in ("path", "protocol", "fused", "timed")),
    ]
    title, omitted = "NCCL operations by rank", len(wanted) - len(rows)
    return Table("nccl", title, columns, rows, omitted, hints=[DEVICE_TIME])


def calls(scope: Scope) -> Table:
    rows = operations.call_rows(scope.run)
    spread = spread_columns(scope.run)
    columns = [
        NAME,
        COUNT,
        _captured(rows),
        BYTES,
        *spread,
        MEMBERS,
        DATATYPE,
        CALLER,
        Column("path"),
    ]
    return Table("nccl-calls", "NCCL, for the average rank", columns, rows, hints=[DEVICE_TIME])


def sizes(scope: Scope) -> Table:
    rows = bandwidth.size_rows(scope.run)
    columns = [
        NAME,
        Column("mean_bytes", "size", units.size),
        MEMBERS,
        COUNT,
        Column("mean_ns", "GPU time", units.time, can_be_partial=True),
        _rate("bus_bytes_per_s", "bus bandwidth"),
        _rate("best_bus_bytes_per_s", "at best", priority=3),
        ALGORITHM,
        Column("size_class"),
        Column("fused"),
    ]
    hints = [
        "bus bandwidth is comparable with the speed of a link; waiting that moves from rank to "
        "rank lowers it.",
        "at best is that of the fastest call.",
    ]
    is_fused = any(row["fused"] for row in rows)
    legend = ["Calls in one group share a kernel, so they show their joint bandwidth."] * is_fused
    return Table("nccl-sizes", "NCCL by message size", columns, rows, legend=legend, hints=hints)
