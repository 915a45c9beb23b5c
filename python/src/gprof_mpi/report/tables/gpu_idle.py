"""The table of why the GPUs had no work."""

from __future__ import annotations

from gprof_mpi._util import units
from gprof_mpi.analysis.gpu_idle import idle_rows
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.report.table import ESTIMATE_MARK, Column, Table

CAUSES = {
    "blocking_copy": "blocking copy",
    "fence": "synchronisation",
    "allocation": "allocation",
    "launching": "launching",
    "queued": "launched work had to wait",
    "work": "host code",
    "idle": "host asleep",
    "io": "I/O",
    "mpi": "MPI",
    "tool": "gprof_mpi",
    "startup": "start-up",
    "shutdown": "after the last GPU work",
}


def _name(row: Row) -> str:
    cause = CAUSES.get(row["cause"], "unknown")
    return f"{cause}: {row['name']}" if row["name"] else cause


def gpu_idle(scope: Scope) -> Table:
    rows = idle_rows(scope.run)
    columns = [
        Column("name", "", show=_name),
        Column("cause"),
        Column(
            "time_ns",
            "mean" if len(scope.run.ranks) > 1 else "time",
            units.time,
            can_be_partial=True,
        ),
        Column("share", "of run", units.share, can_be_partial=True),
        Column("estimated"),
    ]
    legend = [
        f"{ESTIMATE_MARK} marks a part that stack samples or a model of the GPU's queue gave."
    ]
    legend *= any(row["estimated"] for row in rows)
    return Table("gpu-idle", "Why the GPU was idle", columns, rows, legend=legend)
