"""The table of the bins of time."""

from __future__ import annotations

from gprof_mpi._util import units
from gprof_mpi.analysis import threads
from gprof_mpi.analysis.bin_rows import bin_rows, figures_by_bin
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.model import rank_bins
from gprof_mpi.report.table import Column, Table
from gprof_mpi.report.tables.columns import host_columns, work_columns


def bins(scope: Scope) -> Table:
    figures = figures_by_bin(scope.run)
    columns = [
        Column("bin", "", show=lambda row: f"bin {row['bin']}"),
        Column("start_ns", "from", units.time),
        Column("end_ns", "to", units.time, priority=5),
        Column("first_step", "at step", "{:,.0f}".format),
        Column("steps", "steps", units.count, priority=3),
        Column("step_ns", "per step", units.time),
        *work_columns(figures, copied_priority=4, uvm_priority=2),
        Column(rank_bins.RSS, "peak memory", units.size, priority=1),
        *host_columns(figures),
        Column("io_ns", None, units.time),
    ]
    legend = ["Time in MPI is the main thread's."] * threads.others_call_mpi(scope.run)
    return Table("bins", "Bins of time", columns, bin_rows(scope, figures), legend=legend)
