"""The tables of memory peaks."""

from __future__ import annotations

from gprof_mpi._util import units
from gprof_mpi.analysis.memory import at_peak_rows, peak_rows
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.report.table import Column, Table
from gprof_mpi.report.tables.columns import spread_columns

RSS_HINT = "process (RSS) is all the main memory that a rank held."


def peaks(scope: Scope) -> Table:
    during = Column("during", "reached in", priority=2)
    columns = [Column("name", ""), *spread_columns(scope.run, "bytes"), Column("time_ns"), during]
    return Table("memory", "Memory peaks", columns, peak_rows(scope.run), hints=[RSS_HINT])


def at_peak(scope: Scope) -> Table:
    columns = [
        Column("name", ""),
        Column("space", "space"),
        Column("rank", "on rank" if len(scope.run.ranks) > 1 else None, units.whole, priority=1),
        Column("allocations", "count", units.count, priority=2),
        Column("bytes", "size", units.size),
        Column("origin", "allocated in", priority=3),
    ]
    return Table("at-peak", "Allocated at the peak", columns, at_peak_rows(scope.run))
