"""The tables of MPI's waits, message sizes and peers."""

from __future__ import annotations

from gprof_mpi._util import units
from gprof_mpi.analysis import messages
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.report.table import ESTIMATE_MARK, Column, Table
from gprof_mpi.report.tables.columns import CALLS, NAME, name_and_site, ranks_column

WAIT_HINTS = [
    "of call is the part of the call's time that is waiting.",
    "late rank is the one that waited least, in a call where all wait for all.",
]
SIZE_HINT = "Times by message size include waiting. A wait has the size of all that it completes."


def waits(scope: Scope) -> Table:
    def estimate(key: str, heading: str) -> Column:
        def show(row: Row) -> str:
            return ESTIMATE_MARK * row["estimated"] + units.time(row[key]) if key in row else ""

        return Column(key, heading, units.time, show=show)

    columns = [
        Column("name", "", show=name_and_site),
        *map(Column, ("site", "path", "estimated")),
        CALLS,
        Column("share", "of run", units.share),
        estimate("mean_ns", "mean"),
        estimate("max_ns", "max"),
        Column("share_of_call", "of call", units.share, priority=2),
        Column("late_rank", "late rank", units.whole),
        ranks_column(scope.run),
    ]
    title = "Waiting for other ranks" if scope.run.file.length("nccl") else "Waiting in MPI"
    return Table("waits", title, columns, messages.wait_rows(scope.run), hints=WAIT_HINTS)


def _size_range(row: Row) -> str:
    least, unit = int(row["least_bytes"]), 0
    if least < 2:
        return f"{least} B"
    while least >= 1024 and unit + 1 < len(units.SIZE_UNITS):
        least, unit = least // 1024, unit + 1
    return f"{least}-{2 * least - (not unit)} {units.SIZE_UNITS[unit]}"


def sizes(scope: Scope) -> Table:
    columns = [
        NAME,
        Column("least_bytes", "size", units.size, show=_size_range),
        Column("most_bytes"),
        CALLS,
        Column("share_of_calls", "of calls", units.share, priority=3),
        Column("share", "of run", units.share),
        Column("mean_ns", "mean" if len(scope.run.ranks) > 1 else "time", units.time),
        Column("each_ns", "per call", units.time, priority=2),
    ]
    rows = messages.size_rows(scope.run)
    return Table("sizes", "Message sizes", columns, rows, hints=[SIZE_HINT])


def _pair(row: Row) -> str:
    peer = "another job" if row["peer"] is None else f"rank {row['peer']}"
    return f"rank {row['rank']} to {peer}"


def peers(scope: Scope, top: int = 0) -> Table:
    """It is cut while it is made, since a large run has too many rows to hold."""
    rows, count = messages.peer_rows(scope.run, top)
    has_fetched = any(row["bytes_fetched"] > 0 for row in rows)
    columns = [
        Column("name", ""),
        *map(Column, ("rank", "peer")),
        Column("count", "messages", units.count),
        Column("bytes", "sent", units.size),
        Column("bytes_fetched", "fetched" if has_fetched else None, units.size),
        Column("share", "of bytes", units.share),
        Column("mean_bytes", "mean size", units.size, priority=1),
    ]
    rows = [row | {"name": _pair(row)} for row in rows]
    return Table("peers", "Peers, without collectives", columns, rows, count - len(rows))
