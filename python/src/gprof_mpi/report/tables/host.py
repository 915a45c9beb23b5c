"""The tables of the host's threads, I/O and idle time."""

from __future__ import annotations

import math

from gprof_mpi._util import units
from gprof_mpi._util.arrays import known_mean, ratio
from gprof_mpi.analysis.host import files, functions
from gprof_mpi.analysis.host import threads as thread_times
from gprof_mpi.analysis.host.samples import sample_totals
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.model.run import Run
from gprof_mpi.report.table import ESTIMATE_MARK, Column, Table
from gprof_mpi.report.tables.columns import (
    FUNCTION,
    SAMPLES,
    ranks_column,
    sampled_column,
    share_of_run,
)

STATE_HINTS = [
    "no core is time spent ready to run while something else had the core.",
    "blocked is time spent asleep.",
    "spinning is running while waiting for other threads.",
]


def _open_mp_legend(run: Run) -> list[str]:
    if not (team := thread_times.open_mp(run)):
        return []
    text = f"OpenMP, {units.count(team.threads)} threads (sampled): "
    if math.isnan(team.serial_ns):
        text += "too little is serial to give a figure."
    else:
        share = units.share(min(ratio(team.serial_ns, known_mean(run.wall_ns)), 1))
        text += f"{ESTIMATE_MARK}{units.time(team.serial_ns)} ({share} of the run) is serial."
    if not math.isnan(imbalance := ratio(team.busiest_ns, team.mean_ns)):
        text += (
            f" In parallel regions the busiest thread computes for "
            f"{ESTIMATE_MARK}{units.time(team.busiest_ns)}, {imbalance:.1f} times the mean."
        )
    return [text]


def _thread_name(row: Row) -> str:
    several = f" ({units.count(row['started'])} in turn)" if row["started"] > 1 else ""
    return f"{'main' if row['is_main_thread'] else row['thread']} {row['name'] or ''}{several}"


def threads(scope: Scope) -> Table:
    run, rows = scope.run, thread_times.thread_rows(scope.run)
    columns = [
        Column("name", "", show=_thread_name),
        *map(Column, ("thread", "is_main_thread", "started", "cpus_differ")),
        ranks_column(run),
        Column(
            "cpus", "CPUs", show=lambda row: (row["cpus"] or "") + " ..." * int(row["cpus_differ"])
        ),
        Column("alive_ns", "alive", units.time, priority=5),
        Column("share", "of CPU", units.share, priority=2),
        Column("cpu_ns", "running", units.time),
        Column("runnable_ns", "no core", units.time),
        Column("blocked_ns", "blocked", units.time),
        sampled_column("computing_ns", "computing", priority=3, count="computing_samples"),
        sampled_column("spinning_ns", "spinning", priority=1, count="spinning_samples"),
    ]
    legend = ["CPUs with ... are those of the first rank, and others differ."] * any(
        row["cpus_differ"] for row in rows
    )
    title = "Threads" + ", mean of a rank" * (len(run.ranks) > 1)
    return Table(
        "threads", title, columns, rows, legend=legend + _open_mp_legend(run), hints=STATE_HINTS
    )


def _by_function(scope: Scope, key: str, title: str, rows: list[Row], *more: Column) -> Table:
    columns = [
        FUNCTION,
        sampled_column("time_ns", "time"),
        share_of_run("time_ns", scope.wall_ns, is_sampled=True),
        *more,
        SAMPLES,
        Column("callee", "mostly in"),
        Column("region", "region", priority=1),
    ]
    return Table(key, title, columns, [row | {"name": row["function"]} for row in rows])


def io(scope: Scope) -> Table:
    """Without MPI's calls for files, whose time is measured."""
    run, samples = scope.run, sample_totals(scope.run).samples
    rows = functions.wait_rows(run, samples[samples.doing(run, "io") & samples.are_work(run)])
    return _by_function(scope, "io", "I/O (sampled)", rows, sampled_column("blocked_ns", "blocked"))


def idle(scope: Scope) -> Table:
    samples = sample_totals(scope.run).samples
    is_idle = samples.doing(scope.run, "idle") & samples.is_main_thread
    rows = functions.wait_rows(scope.run, samples[is_idle])
    return _by_function(scope, "idle", "Idle main thread (sampled)", rows)


def _folder_last(row: Row) -> str:
    """A narrow terminal cuts the end of a text, and the file's own name says the most."""
    folder, _, name = row["name"].rpartition("/")
    return f"{name} in {folder or '/'}" if row["name"].startswith("/") else str(row["name"])


def busiest_files(scope: Scope) -> Table:
    is_many = len(scope.run.ranks) > 1
    columns = [
        Column("name", "", show=_folder_last),
        sampled_column("time_ns", "time"),
        share_of_run("time_ns", scope.wall_ns, is_sampled=True),
        sampled_column("read_ns", "reading", priority=2),
        sampled_column("write_ns", "writing", priority=2),
        sampled_column("max_ns", "max" if is_many else None, priority=5),
        Column("max_rank", "on rank" if is_many else None, units.whole, priority=6),
        ranks_column(scope.run),
        SAMPLES,
    ]
    return Table("files", "Files (sampled)", columns, files.file_rows(scope.run))
