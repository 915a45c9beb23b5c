"""A job's status as a report, from which the screen, text, JSON and metrics are all made."""

from __future__ import annotations

from dataclasses import asdict, replace

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import divide, largest_first, ratio
from gprof_mpi.analysis.host.samples import MIN_SAMPLES
from gprof_mpi.analysis.host.split import Split, split_of
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.kinds import traits_of
from gprof_mpi.model.memory_spaces import PROCESS
from gprof_mpi.model.stacks import file_name
from gprof_mpi.report.content import Report
from gprof_mpi.report.table import ESTIMATE_MARK, Column, Table
from gprof_mpi.watch import verdict
from gprof_mpi.watch.journals import SECOND, Job
from gprof_mpi.watch.totals import Totals
from gprof_mpi.watch.tracker import Status

MAX_SPACES, MAX_OTHER_JOBS = 3, 3
LEAST_SHARE = 0.001
"""Less than this of the time may come from the calibration of the clock alone."""


def _about(part: float) -> str:
    return ESTIMATE_MARK * bool(part >= 0.005) + units.share(part)


def _split(window: Totals) -> Split | None:
    # Samples reach the journal in batches, so those of a few seconds can give only proportions.
    inputs = (
        replace(window.split, sampled=window.split.wall) if window.is_difference else window.split
    )
    return split_of(inputs, len(window.ranks))


def _span(window: Totals) -> str:
    return f"Last {verdict.duration(window.span_ns)}" if window.is_difference else "Since the start"


def _split_lines(status: Status) -> list[str]:
    if not (split := _split(status.window)):
        return []
    parts = zip(split.percents(), status.part_names, strict=True)
    return [f"{_span(status.window)}: " + ", ".join(f"{n}% {name}" for n, name in parts if n)]


def _memory_lines(status: Status) -> list[str]:
    parts = [
        f"{units.size(row['bytes'])} "
        + ("peak RSS" if row["space"] == PROCESS else f"in {units.shortened(row['space'], 40)}")
        + f" on rank {row['rank']}" * (len(status.states) > 1)
        for row in status.memory[:MAX_SPACES]
    ]
    return [f"{'Most memory' if len(status.states) > 1 else 'Memory'}: {', '.join(parts)}"] * bool(
        parts
    )


def _functions(window: Totals) -> Table:
    all_ns = sum(ns for ns, _ in window.functions.values())
    rows: list[Row] = [
        {
            "name": name,
            "module": file_name(module) or None,
            "share": ns / all_ns,
            "self_ns": ns / len(window.ranks),
            "samples": count,
        }
        for (name, module), (ns, count) in window.functions.items()
        if ns > 0 and count >= MIN_SAMPLES
    ]
    columns = [
        Column("name", "", is_function=True),
        Column("share", "of work", _about),
        Column("module", "in", priority=5),
        Column("self_ns"),
        Column("samples"),
    ]
    return Table("functions", "Functions", columns, sorted(rows, key=lambda row: -row["share"]))


def _kernels(status: Status) -> Table:
    window = status.window
    all_ns, wall_ns = sum(ns for ns, _ in window.kernels.values()), window.by_rank["wall_ns"].sum()
    rows: list[Row] = [
        {
            "name": name,
            "kind": kind,
            "share": ratio(ns, all_ns),
            "total_ns": ns / len(window.ranks),
            "calls_per_s": ratio(count * SECOND, wall_ns),
        }
        for (name, kind), (ns, count) in window.kernels.items()
        if count or ns > LEAST_SHARE * wall_ns
    ]
    on_gpu = any(traits_of(row["kind"]).on_gpu for row in rows)
    columns = [
        Column("name", ""),
        Column("kind"),
        Column("share", "of kernel time", _about if status.has_estimates else units.share),
        Column("total_ns"),
        Column("calls_per_s", "calls/s", units.count, priority=1),
    ]
    title = "GPU kernels" if on_gpu else "Kernels, by host time"
    return Table("kernels", title, columns, sorted(rows, key=lambda row: -row["total_ns"]))


def _ranks(status: Status) -> Table:
    """The slowest ranks are those that spend the least time waiting for others."""
    window = status.window
    shares = {
        key: np.minimum(divide(window.by_rank[f"{key}_ns"], window.by_rank["wall_ns"]), 1)
        for key in ("useful", "mpi", "gpu", "runnable")
    }
    if status.cause and status.cause.reason == "nccl":  # a kernel has no time until it ends
        shares["useful"][:] = shares["gpu"][:] = np.nan
    has_gpus = any(traits_of(kind).on_gpu for _, kind in window.kernels)
    rows: list[Row] = []
    for at in largest_first(shares["useful"]):
        rank = int(window.ranks[at])
        row = {"rank": rank, "host": status.hosts[rank], "doing": status.states[rank].doing}
        row |= {f"{key}_share": values[at] for key, values in shares.items()}
        if not has_gpus:
            row["gpu_share"] = None
        if status.states[rank].doing == "polling":  # the time between its polls is no work
            row["useful_share"] = 0.0
        rows.append(row)
    rows.sort(key=lambda row: row["doing"] == "polling")
    columns = [
        Column("rank", "", show=lambda row: f"rank {row['rank']}"),
        Column("useful_share", "not communicating", units.share),
        Column("mpi_share"),
        Column("gpu_share", "GPU busy", _about, priority=1),
        Column("runnable_share", "without a core", _about, priority=2),
        Column("host", "host" if len(set(status.hosts.values())) > 1 else None, priority=5),
        Column("doing"),
    ]
    return Table("slowest_ranks", "Slowest ranks", columns, rows)


def _gpus(status: Status) -> Table:
    columns = [
        Column(
            "name",
            "",
            show=lambda row: f"of rank{'s' * (not row['ranks'].isdigit())} {row['ranks']}",
        ),
        Column("ranks"),
        Column("sm_mhz", "clock", units.megahertz),
        Column("temperature_c", "hottest", units.temperature, priority=1),
        Column("memory_bytes", "memory", units.size, priority=3),
        Column("power_mw", "draw", units.power, priority=2),
        Column("throttled_heat", "throttled: heat", units.share),
        Column("throttled_power", "power", units.share),
        Column("throttled_other", "other", units.share, priority=4),
        Column("readings_ns"),
    ]
    span_ns = max((row["readings_ns"] for row in status.gpus), default=0)
    legend = [f"Clock, temperature and memory cover the last {verdict.duration(span_ns)}."]
    is_longer = span_ns > 2 * status.window.span_ns or not status.window.is_difference
    if not status.window.is_difference:
        legend = [f"These readings cover the last {verdict.duration(span_ns)}."]
    return Table("gpus", "GPUs", columns, status.gpus, legend=legend * (is_longer and span_ns > 0))


def _facts(job: Job, status: Status) -> Row:
    progress, split, cause = status.progress, _split(status.window), status.cause
    state = verdict.state_of(job, status)
    return {
        "run": job.run,
        "program": job.program,
        "batch_job": status.batch_job or None,
        "state": state,
        "ranks": job.size,
        "ranks_seen": len(status.states),
        "age_ns": max(
            (each.age_ns for each in job.processes if each.is_backup), default=job.age_ns
        ),
        "elapsed_ns": round(status.elapsed_ns),
        "progress": {
            "unit": "steps" if progress.marker.is_step else "calls",
            "name": progress.marker.name or None,
            "count": progress.done,
            "per_s": None if state == "silent" else verdict.rate_per_s(status),
            "usual_per_s": SECOND / progress.usual_period_ns,
            "span_ns": round(progress.span_ns),
            "none_for_ns": round(verdict.stalled_ns(status)),
        },
        "waiting_ranks": sorted(status.waiting),
        "held_up_by": cause.ranks if cause else [],
        "window_ns": round(status.window.span_ns),
        "split": split and {f"{part}_ns": round(ns) for part, ns in asdict(split).items()},
    }


def _other_jobs(others: list[Job]) -> list[str]:
    named = [f"{job.run} ({job.program})" for job in others[:MAX_OTHER_JOBS]]
    more = len(others) - len(named)
    text = ", ".join(named) + f" and {more:,} more" * (more > 0)
    return [f"Also here, for --run: {text}."] * bool(others)


def build_view(job: Job, status: Status, others: list[Job]) -> Report:
    """`others` are the folder's other jobs that may be running."""
    title = f"{job.program}{f', job {status.batch_job}' * bool(status.batch_job)}: "
    title += f"{units.counted(job.size, 'rank')}, {verdict.duration(status.elapsed_ns)} so far, "
    title += f"run {job.run}"
    memory = Table("memory", "", [Column(key) for key in ("space", "bytes", "rank")], status.memory)
    return Report(
        title,
        verdict.progress_lines(job, status) + _split_lines(status) + _memory_lines(status),
        verdict.coverage(job, status) + verdict.diagnosis(job, status) + _other_jobs(others),
        [_kernels(status), _functions(status.window), _ranks(status), _gpus(status), memory],
        _facts(job, status),
    )


def for_reading(view: Report, rows: int) -> Report:
    """With that many rows in each table, or all for 0, and without the tables that say nothing to a
    reader: those that are only data, and that of a single rank."""
    tables = [
        replace(table.top(rows), omitted=0)
        for table in view.tables
        if table.title and not (table.key == "slowest_ranks" and len(table.rows) < 2)
    ]
    return replace(view, tables=tables)
