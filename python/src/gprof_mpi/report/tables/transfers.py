"""The tables of copies and unified-memory migrations."""

from __future__ import annotations

from gprof_mpi._util import units
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.analysis.transfers import Transfers
from gprof_mpi.report.table import Column, Table
from gprof_mpi.report.tables.columns import ranks_column, share_of_run, spread_columns

WAYS = {"htod": "to GPU", "dtoh": "to host", "dtod": "GPU to GPU", "htoh": "host to host"}
VIEW_HINTS = ["A View is an array.", "lost is the time of all round trips but the first."]


def _size_column(key: str, heading: str | None, priority: int = 0) -> Column:
    def show(row: Row) -> str:
        return units.size_bound(row[key], row[f"{key}_at_most"])

    return Column(key, heading, units.size, priority, show=show)


def _moves_table(key: str, title: str, scope: Scope, rows: list[Row]) -> Table:
    mean, *rest = spread_columns(scope.run)
    columns = [
        Column("view", ""),
        Column("origin"),
        Column(
            "direction",
            "direction",
            show=lambda row: WAYS.get(row["direction"]) or row["direction"],
        ),
        Column("by", "by", priority=2),
        Column("behind", "caused by"),
        Column("count", "count", units.count, priority=6),
        _size_column("bytes", "moved"),
        Column("bytes_at_most"),
        mean,
        share_of_run("mean_ns", scope.wall_ns),
        *rest,
        Column("partial"),
    ]
    return Table(key, title, columns, rows)


def moves(scope: Scope) -> Table:
    return _moves_table("moves", "Moves", scope, Transfers(scope.run).moves())


def uvm(scope: Scope) -> Table:
    rows = Transfers(scope.run, only_uvm=True).moves()
    return _moves_table("uvm", "Unified memory", scope, rows)


def views(scope: Scope) -> Table:
    rows = Transfers(scope.run).views()
    has_other = any(row["other_bytes"] for row in rows)
    columns = [
        Column("view", ""),
        Column("origin", "allocated in", priority=2),
        Column("allocations"),
        _size_column("htod_bytes", "to GPU"),
        _size_column("dtoh_bytes", "to host"),
        _size_column("other_bytes", "other" if has_other else None, 1),
        *(Column(f"{way}_bytes_at_most") for way in ("htod", "dtoh", "other")),
        Column("round_trips", "round trips", units.count),
        Column("mean_ns", "time", units.time, can_be_partial=True),
        share_of_run("mean_ns", scope.wall_ns),
        Column("lost_ns", "lost", units.time, can_be_partial=True),
        ranks_column(scope.run),
        Column("partial"),
    ]
    return Table("views", "Views", columns, rows, hints=VIEW_HINTS)
