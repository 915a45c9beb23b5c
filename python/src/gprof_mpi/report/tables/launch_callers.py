"""The table of GPU time by Python function."""

from __future__ import annotations

from gprof_mpi._util import units
from gprof_mpi.analysis.launch_callers import function_rows
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.report.table import ESTIMATE_MARK, Column, Table

ESTIMATE_LEGEND = f"{ESTIMATE_MARK} marks an estimate from a sample of each kernel's launches."
INFERRED_LEGEND = "inferred is the part that another thread launched while the function waited."


def _inferred(row: Row) -> str:
    return ESTIMATE_MARK + units.time(row["inferred_ns"]) if row.get("inferred_ns") else ""


def gpu_functions(scope: Scope) -> Table:
    rows = function_rows(scope.run)
    heading = "mean" if len(scope.run.ranks) > 1 else "time"
    columns = [
        Column("name", "", is_function=True),
        Column("calls", "launches", units.count, priority=3, can_be_partial=True),
        Column("time_ns", heading, units.time, can_be_partial=True),
        Column("share", "share", units.share, priority=1, can_be_partial=True),
        Column("inferred_ns", "inferred", units.time, show=_inferred),
        Column("samples", "samples", units.count, priority=5),
        Column("site", "mostly at", priority=2),
        Column("estimated"),
    ]
    legend = [ESTIMATE_LEGEND] + [INFERRED_LEGEND] * any(map(_inferred, rows))
    return Table("gpu-functions", "Kernel time by Python function", columns, rows, legend=legend)
