"""The tables of GPU kernels' estimated time, occupancy and hot lines.

Their measured time is the table `kernels` of time.py.
"""

from __future__ import annotations

import math
from pathlib import PurePosixPath

from gprof_mpi._util import units
from gprof_mpi.analysis.hot_lines import line_rows
from gprof_mpi.analysis.occupancy import shape_rows
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.analysis.times.totals import TotalTimes
from gprof_mpi.model.estimates import Z_95
from gprof_mpi.report.table import Column, Table
from gprof_mpi.report.tables.columns import (
    CALLS,
    ESTIMATE,
    NAME,
    SOURCE_TEXT,
    gpu_model_column,
    spread_columns,
)

LINEINFO_HINT = (
    "Samples with no line are shown by function. Compile with -lineinfo to see their lines."
)


def estimates(scope: Scope) -> Table:
    run, rows = scope.run, []
    if run.timings.is_estimate[run.nodes.on_gpu].any():
        rows = TotalTimes(run).label_rows(run.labels.on_gpu)
    for row in rows:
        row["error_ns"] = math.nan if row["partial"] else row.get("margin_ns", 0) / Z_95
    mean, *rest = spread_columns(run)
    timed, error = Column("timed", "timed", units.count, 3), Column("error_ns", None, units.time)
    title = "GPU time, estimated" + ", of part of the run" * bool(run.collectors.stops("gpu_time"))
    return Table("estimates", title, [NAME, CALLS, timed, mean, *ESTIMATE, error, *rest], rows)


def occupancy(scope: Scope) -> Table:
    rows = shape_rows(scope.run)
    columns = [
        NAME,
        gpu_model_column(rows),
        Column("launches", "launches", units.count, priority=3),
        Column("threads", "threads", units.count, priority=1),
        Column("registers", "registers", units.count, priority=1),
        Column("shared_bytes", "shared", units.size, priority=1),
        Column("grid", "grid", units.count, priority=4),
        Column("waves", "waves", units.factor, priority=2),
        Column("resident_blocks"),
        Column("occupancy", "at most", units.share),
        Column("limiter", "limited by"),
    ]
    return Table("occupancy", "Occupancy", columns, rows)


def _where(row: Row) -> str:
    if row["line"] is None:
        return str(row["function"] or units.UNKNOWN)
    return f"{PurePosixPath(row['file']).name}:{row['line']}"


def lines(scope: Scope) -> Table:
    """When it is cut to its top rows, it keeps the lines with the most time, whatever their
    kernel."""
    rows = line_rows(scope.run)
    columns = [
        NAME,
        Column("samples", "samples", units.count, priority=3),
        Column("share", "share", units.share),
        Column("file", "at", show=_where),
        Column("line"),
        Column("function"),
        Column("reason", "mostly", priority=1),
        Column("reason_share", None, units.share),
        SOURCE_TEXT,
    ]
    lacks_lines = any(row["line"] is None and row["share"] >= 0.1 for row in rows)
    return Table("lines", "Hot lines", columns, rows, notes=[LINEINFO_HINT] * lacks_lines)
