"""What each thread did, from /thread_times, and what that says of OpenMP."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Groups, nan_if_unknown, ratio, sum_by_key
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, sample_totals
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.hdf5_reader import Columns
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE

TIMES = ("alive_ns", "cpu_ns", "runnable_ns", "blocked_ns", "computing_ns", "spinning_ns")
MIN_BUSY_SHARE = 0.01
"""Of the main threads' running time. Threads that run for less are a library's helpers."""


@cached_per_run
def thread_columns(run: Run) -> Columns:
    columns = ("rank", "thread", "is_main_thread", "threads", "name", "cpus", *TIMES)
    return run.read("thread_times", *columns)


def thread_rows(run: Run) -> list[Row]:
    """A row for each thread number, as the mean of the ranks that have it. The main thread is
    first, and the others follow by their running time."""
    rows, period_ns = thread_columns(run), sample_totals(run).period_ns
    groups = Groups(rows["is_main_thread"], rows["thread"])
    ranks, is_main = np.bincount(groups.of), rows["is_main_thread"][groups.first] > 0
    sums = {key: groups.sum(nan_if_unknown(rows[key])) for key in TIMES}
    bindings = np.bincount(groups.of[Groups(groups.of, rows["cpus"]).first])
    started, found = groups.sum(rows["threads"]), []
    for at in np.lexsort((-sums["cpu_ns"], ~is_main)).tolist():
        first = groups.first[at]
        row: Row = {key: values[at] / ranks[at] for key, values in sums.items()}
        row |= {"thread": rows["thread"][first], "is_main_thread": is_main[at], "ranks": ranks[at]}
        row |= {key: run.text(rows[key][first]) or None for key in ("name", "cpus")}
        row |= {"cpus_differ": bindings[at] > 1, "started": started[at] / ranks[at]}
        row["share"] = ratio(sums["cpu_ns"][at], sums["cpu_ns"].sum())
        for key in ("computing", "spinning"):
            row[f"{key}_samples"] = sums[f"{key}_ns"][at] / period_ns
        found.append(row)
    return found


@cached_per_run
def by_rank(run: Run) -> dict[str, Floats]:
    """For each of the run's ranks: its main thread's times, and its other threads' running."""
    rows, size = thread_columns(run), len(run.ranks)
    at, is_main = rows["rank"] - run.ranks.start, rows["is_main_thread"] > 0
    sums = {key: sum_by_key(at[is_main], nan_if_unknown(rows[key][is_main]), size) for key in TIMES}
    sums["other_cpu_ns"] = sum_by_key(at[~is_main], nan_if_unknown(rows["cpu_ns"][~is_main]), size)
    is_known = np.bincount(at[is_main], minlength=size) > 0
    return {key: np.where(is_known, values, np.nan) for key, values in sums.items()}


def others_work(run: Run) -> bool:
    """Whether other threads run for long enough beside the main one to be worth a look."""
    times = by_rank(run)
    return bool(np.nansum(times["other_cpu_ns"]) > 0.1 * np.nansum(times["cpu_ns"]))


@dataclass(frozen=True)
class OpenMp:
    """Means over the ranks that have a team."""

    threads: float
    serial_ns: float
    """The main thread's work outside parallel regions. Like the next two, NaN with too few
    samples."""
    busiest_ns: float
    """The busiest thread's computing inside them."""
    mean_ns: float
    """The team's mean of that."""
    parallel_ns: float
    """The main thread's computing and waiting for its team inside them."""


@cached_per_run
def in_parallel_regions(run: Run) -> Flags:
    """The frames beneath an OpenMP runtime. That is a library which both starts other threads and
    waits for them, so no names are needed."""
    stacks, samples = run.stacks, sample_totals(run).samples
    paths, module = stacks.paths, stacks.functions.module_text
    module_of = module[paths.function]
    is_entry = ~stacks.is_start_up & (stacks.is_start_up[paths.parent] | (paths.parent == NONE))

    def entry_modules(threads: Flags) -> set[int]:
        reached = paths.sum_beneath(samples[threads].paths(run), samples.time_ns[threads]) > 0
        return set(module_of[is_entry & reached].tolist())

    waiting = set(module[samples[samples.doing(run, "thread_wait")].owners(run)].tolist())
    runtimes = waiting & entry_modules(~samples.is_main_thread)
    runtimes -= entry_modules(samples.is_main_thread) | {NONE}
    is_beneath: Flags = stacks.frames.nearest(np.isin(module, list(runtimes))) != NONE
    return is_beneath


@cached_per_run
def open_mp(run: Run) -> OpenMp | None:
    """None if the run has no team of threads, or too few samples."""
    rows, size, is_parallel = thread_columns(run), len(run.ranks), in_parallel_regions(run)
    if not is_parallel.any() or not sample_totals(run).are_enough:
        return None
    main, at = by_rank(run), rows["rank"] - run.ranks.start
    computing_ns = np.maximum(rows["computing_ns"], 0)
    is_worker = computing_ns + rows["spinning_ns"] > MIN_BUSY_SHARE * main["cpu_ns"][at]
    is_worker &= rows["is_main_thread"] <= 0
    threads = 1 + sum_by_key(at, is_worker, size)
    if not (has_team := threads > 1).any():
        return None

    # Only sums over the ranks are read, so each main thread is taken to have the same serial share.
    totals = sample_totals(run)
    samples, teams = totals.samples, int(has_team.sum())
    is_inside, on_main = is_parallel[samples.frame], samples.is_main_thread
    computes = is_inside & samples.doing(run, "computing")
    all_ns, inside_ns = (
        main["computing_ns"][has_team].sum(),
        samples.time_ns[computes & on_main].sum(),
    )
    main_ns = np.nan_to_num(main["computing_ns"]) * min(inside_ns / (all_ns or 1), 1)
    waits = is_inside & on_main & samples.doing(run, "thread_wait")
    is_io = on_main & ~is_inside & samples.are_work(run) & samples.doing(run, "io")
    serial_ns = (all_ns - inside_ns) / teams + samples.time_ns[is_io].sum() / totals.ranks

    mean_ns = (main_ns + sum_by_key(at, computing_ns * is_worker, size)) / threads
    np.maximum.at(busiest_ns := main_ns.copy(), at[is_worker], computing_ns[is_worker])
    # The greatest of a few noisy figures is too high, so each thread needs many samples.
    has_enough = samples.count[computes].sum() >= 2 * MIN_SAMPLES * threads[has_team].sum()
    return OpenMp(
        threads=float(threads[has_team].mean()),
        serial_ns=serial_ns if serial_ns * teams >= MIN_SAMPLES * totals.period_ns else math.nan,
        busiest_ns=float(busiest_ns[has_team].mean()) if has_enough else math.nan,
        mean_ns=float(mean_ns[has_team].mean()) if has_enough else math.nan,
        parallel_ns=float(inside_ns + samples.time_ns[waits].sum()) / teams,
    )
