"""The tables of memory peaks."""

from __future__ import annotations

from gprof_mpi._util import units
from gprof_mpi.analysis.memory import at_peak_rows, peak_rows, pool_owner
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.report.table import Column, Table
from gprof_mpi.report.tables.columns import spread_columns

RSS_HINT = "process (RSS) is all the main memory that a rank held."


def _pool_legend(scope: Scope) -> list[str]:
    if not (owner := pool_owner(scope.run)):
        return []
    return [
        f"GPU memory shows the pool that {owner}'s caching allocator took from the driver. "
        "The program may use much less of it."
    ]


def peaks(scope: Scope) -> Table:
    during = Column("during", "reached in", priority=2)
    columns = [Column("name", ""), *spread_columns(scope.run, "bytes"), Column("time_ns"), during]
    rows, legend = peak_rows(scope.run), _pool_legend(scope)
    return Table("memory", "Memory peaks", columns, rows, legend=legend, hints=[RSS_HINT])


def at_peak(scope: Scope) -> Table:
    columns = [
        Column("name", ""),
        Column("space", "space"),
        Column("rank", "on rank" if len(scope.run.ranks) > 1 else None, units.whole, priority=1),
        Column("allocations", "count", units.count, priority=2),
        Column("bytes", "size", units.size),
        Column("origin", "allocated in", priority=3),
    ]
    rows = at_peak_rows(scope.run)
    return Table("at-peak", "Allocated at the peak", columns, rows, legend=_pool_legend(scope))
