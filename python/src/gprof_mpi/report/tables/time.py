"""The tables of where the time went. A window's have fewer columns, since the bins know less
than the totals."""

from __future__ import annotations

import math

from gprof_mpi._util import units
from gprof_mpi.analysis import threads
from gprof_mpi.analysis.host import files
from gprof_mpi.analysis.host import threads as thread_times
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.model.kinds import REGIONS
from gprof_mpi.report.table import ESTIMATE_MARK, PARTIAL_MARK, Column, Table
from gprof_mpi.report.tables.columns import (
    CALLS,
    ESTIMATE,
    GPU_MARGIN,
    KIND,
    MARKED_NAME,
    NAME,
    host_columns,
    share_of_run,
    spread_columns,
    work_columns,
)

EACH = Column("each_ns", "each", units.time, priority=3)
WAIT_LEGEND = "~wait is a high estimate: all time beyond the fastest call of that size."
SPREAD_HINTS = ["mean is over the ranks, max is the slowest rank's, and calls are of all ranks."]
TREE_HINTS = [
    "(outside any region) is the program's own code, less MPI and any marked regions.",
    "self is a row's time less that of the calls in it.",
    "GPU is the GPU's time in all that the row launched.",
]
INFERRED_LEGEND = (
    "(other thread, inferred) is what another thread did while the row above waited. Its GPU time "
    "counts for that row, and its host time does not."
)
COPY_HINT = "htod is a copy from the host to the GPU, and dtoh one back."


def _thread_legend(scope: Scope, has_outside: bool = False) -> list[str]:
    if threads.others_are_recorded(scope.run):
        outside = ", but (outside any region) is the main thread's" * has_outside
        return [f"Times are summed over a rank's threads{outside}."]
    if has_outside and not scope.run.timings.tells_threads_apart:
        return ["(outside any region) is a lower bound: threads were not told apart."]
    return []


def _other_threads_column() -> Column:
    def show(row: Row) -> str:
        time_ns = row.get("other_threads_ns") or 0
        return units.time(time_ns) if time_ns > 0 else ""

    return Column("other_threads_ns", "other threads", units.time, priority=1, show=show)


def _bounded_max(row: Row) -> str:
    marks = "<=" * row.get("max_at_most", False) + PARTIAL_MARK * row["partial"]
    marks += ESTIMATE_MARK * row["estimated"]
    return units.UNKNOWN if math.isnan(row["max_ns"]) else marks + units.time(row["max_ns"])


def _time_columns(scope: Scope, self_time: bool = False) -> list[Column]:
    mean, greatest, imbalance, max_rank, ranks = spread_columns(scope.run)
    slowest = [greatest, imbalance, max_rank]
    if scope.window:
        bound = Column("max_ns", greatest.heading, units.time, show=_bounded_max)
        slowest = [] if self_time else [bound, Column("max_at_most"), max_rank]
    share = Column("share", "of run", units.share, priority=1, can_be_partial=True)
    columns = [CALLS, Column("timed"), Column("partial"), share, mean, *slowest, ranks]
    columns += ESTIMATE
    return columns if scope.window or self_time else [*columns, _other_threads_column()]


def tree(scope: Scope) -> Table:
    uses_gpu = scope.times.gpu_nodes.any()

    def gpu_text(row: Row) -> str:
        if not uses_gpu or not row.get("gpu_ns"):
            return ""
        mark = PARTIAL_MARK * bool(row["gpu_partial"] and row["gpu_ns"] > 0)
        return mark + units.estimate(row["gpu_ns"], row.get("gpu_margin_ns"))

    columns = [
        MARKED_NAME,
        *map(Column, ("kind", "site", "path", "depth", "node", "parent")),
        *_time_columns(scope),
        Column(
            "self_ns", "self", units.time, priority=5, can_be_partial=True, margin="self_margin_ns"
        ),
        Column("gpu_ns", "GPU", units.time, show=gpu_text),
        GPU_MARGIN,
        Column("gpu_partial"),
    ]
    legend = _thread_legend(scope, has_outside=True)
    legend += [INFERRED_LEGEND] * bool(scope.run.nodes.of_kind("inferred").any())
    hints = SPREAD_HINTS * (len(scope.run.ranks) > 1) + TREE_HINTS
    return Table("tree", "Call tree", columns, scope.times.tree_rows(), legend=legend, hints=hints)


def bottom_up(scope: Scope) -> Table:
    columns = [MARKED_NAME, KIND, *_time_columns(scope, self_time=True)]
    if not scope.window:
        columns.append(Column("caller", "mostly in"))
    legend = _thread_legend(scope, has_outside=True)
    return Table("bottom-up", "Self time", columns, scope.times.bottom_up_rows(), legend=legend)


def regions(scope: Scope) -> Table:
    rows = scope.times.label_rows(scope.run.labels.of_kind(*REGIONS))
    columns = [MARKED_NAME, KIND, *_time_columns(scope)]
    return Table("regions", "Regions", columns, rows, legend=_thread_legend(scope))


def kernels(scope: Scope) -> Table:
    rows, title, name = scope.times.kernel_rows(), "Kernels", MARKED_NAME
    on_gpu = {bool(scope.run.labels.on_gpu[row["label"]]) for row in rows}
    if not scope.window and len(on_gpu) < 2:  # the title says where they ran, so no row is marked
        title, name = "GPU time" if True in on_gpu else "Kernels, host time", NAME
    hints = [COPY_HINT] * any(row["kind"] == "gpu_copy" for row in rows)
    return Table("kernels", title, [name, KIND, *_time_columns(scope), EACH], rows, hints=hints)


def _bytes_column(key: str, heading: str, priority: int) -> Column:
    def show(row: Row) -> str:
        return units.size_bound(row[key], row["bytes_at_most"]) if row[key] else ""

    return Column(key, heading, units.size, priority, show=show)


def mpi(scope: Scope) -> Table:
    times = _time_columns(scope)
    rows, legend = scope.times.mpi_rows(), _thread_legend(scope)
    if scope.window:
        columns = [NAME, KIND, *times]
    else:
        run = scope.run
        methods = run.file.names("waits", "method", run.read("waits", "method")["method"])
        is_estimate = any(method != "barrier" for method in methods)
        rows = [row | {"wait_estimated": is_estimate} for row in rows]
        legend += [WAIT_LEGEND] * is_estimate
        columns = [
            NAME,
            *times,
            Column("wait_ns", "~wait" if is_estimate else "wait", units.time, priority=1),
            _bytes_column("bytes_sent", "sent", 3),
            _bytes_column("bytes_received", "received", 6),
            *map(Column, ("wait_estimated", "bytes_at_most")),
        ]
    columns += [
        Column(
            "sites", "call sites" if any(row["sites"] > 1 for row in rows) else None, units.count, 7
        ),
        Column("site", "top caller", show=lambda row: row.get("numbered_site", "")),
    ]
    return Table("mpi", "MPI", columns, rows, legend=legend)


def ranks(scope: Scope) -> Table:
    columns = [
        NAME,
        Column("rank", "rank", units.whole),
        Column("wall_ns", "run time", units.time, priority=5 if scope.window else 0),
        Column("outside_mpi_ns", "outside MPI", units.time),
        share_of_run("outside_mpi_ns", scope.wall_ns),
    ]
    if scope.window:
        columns += [
            *work_columns(scope.window.times.by_rank, copied_priority=2, uvm_priority=1),
            Column("preemptions", "preempted", units.count, priority=3),
            Column("rss_so_far_bytes", "peak memory so far", units.size, priority=4),
        ]
    else:
        columns += [
            Column("mpi_ns", "in MPI", units.time, margin="mpi_margin_ns"),
            Column(
                "gpu_ns",
                "GPU" if scope.run.uses_gpu else None,
                units.time,
                can_be_partial=True,
                margin="gpu_margin_ns",
            ),
            GPU_MARGIN,
            Column("partial"),
            Column("rss_peak_bytes", "peak memory", units.size, priority=1),
        ]
    has_others = threads.others_call_mpi(scope.run)
    columns.append(Column("mpi_other_ns", "MPI, other threads" if has_others else None, units.time))
    legend = ["Time outside MPI and in MPI is the main thread's."] * has_others
    run, rows = scope.run, scope.times.rank_rows()
    if scope.window:
        on_host = scope.window.times.by_rank
    else:
        on_host = thread_times.by_rank(run) | files.amounts_by_rank(run)
        for row in rows:
            row |= {key: values[row["rank"] - run.ranks.start] for key, values in on_host.items()}
    return Table("ranks", "Ranks", columns + host_columns(on_host), rows, legend=legend)
