"""Builds the report on a Scope."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from gprof_mpi._util.arrays import known_mean
from gprof_mpi.analysis import gpu_health
from gprof_mpi.analysis.host import threads
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, sample_totals
from gprof_mpi.analysis.host.split import time_split
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.findings.coverage import why_none
from gprof_mpi.findings.rules import find
from gprof_mpi.findings.slowdown.rule import not_checked
from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.model.run import Run
from gprof_mpi.report import header
from gprof_mpi.report.content import Report
from gprof_mpi.report.notes import energy_notes, run_notes, window_notes
from gprof_mpi.report.table import Table
from gprof_mpi.report.tables import (
    bins,
    blame,
    counters,
    functions,
    gpu_idle,
    gpu_kernels,
    gpus,
    host,
    launch_callers,
    memory,
    messages,
    nccl,
    time,
    transfers,
)

SAMPLED_TABLES: dict[str, Callable[[Scope], Table]] = {
    "top-functions": functions.top_functions,
    "functions": functions.by_rank,
    "source": functions.source_lines,
    "callers": functions.callers,
    "threads": host.threads,
    "io": host.io,
    "files": host.busiest_files,
    "idle": host.idle,
    "last-stacks": functions.last_stacks,
}
TABLES: dict[str, Callable[[Scope], Table]] = {
    "tree": time.tree,
    "bottom-up": time.bottom_up,
    "regions": time.regions,
    "kernels": time.kernels,
    "gpu-functions": launch_callers.gpu_functions,
    "gpu-idle": gpu_idle.gpu_idle,
    "estimates": gpu_kernels.estimates,
    "counters": counters.counters,
    "metrics": counters.metrics,
    "occupancy": gpu_kernels.occupancy,
    "lines": gpu_kernels.lines,
    "mpi": time.mpi,
    "waits": messages.waits,
    "sizes": messages.sizes,
    "peers": messages.peers,
    "nccl": nccl.by_rank,
    "nccl-calls": nccl.calls,
    "nccl-sizes": nccl.sizes,
    "blame": blame.blame,
    "memory": memory.peaks,
    "at-peak": memory.at_peak,
    "uvm": transfers.uvm,
    "views": transfers.views,
    "moves": transfers.moves,
    "ranks": time.ranks,
    "bins": bins.bins,
    "gpus": gpus.gpus,
    **SAMPLED_TABLES,
}
FINDINGS = "findings"
"""Is asked for like a table."""
RANK_WINDOW_TABLES = ("ranks", "bins", "gpus")
"""The tables of a window of some ranks. The others come from /node_bins, which has no rank."""
WINDOW_TABLES = ("tree", "bottom-up", "regions", "kernels", "mpi", *RANK_WINDOW_TABLES)

DEFAULT_ROWS = 10
NEGLIGIBLE_SHARE = 0.001
"""By default, the call tree and the MPI table leave out rows with less of the wall time."""
LEADING_FUNCTIONS, LEADING_MESSAGES = 5, 4
MIN_SAMPLED_SHARE = 0.01
"""The same for the functions at the head of a report, and for the callers of MPI."""
NOTABLE_SHARE = 0.05
"""From this share of the run on, I/O, idle time and messages get tables of their own."""
MAX_MESSAGE_ROWS = 100_000
"""A longer table of the file is slow to read, so its report table must be asked for."""


def _host_tables(scope: Scope) -> list[str]:
    run = scope.run
    keys = ["last-stacks"] * (not run.file.is_complete)
    if not sample_totals(run).are_enough:
        return keys
    keys += ["top-functions", "callers"] + ["threads"] * threads.others_work(run)
    if split := time_split(run):
        least_ns = NOTABLE_SHARE * split.whole_ns
        keys += ["io", "files"] * (split.io >= least_ns) + ["idle"] * (split.idle >= least_ns)
    return keys


def _message_tables(run: Run) -> list[str]:
    in_mpi_ns = known_mean(run.mpi_ns - run.timings.init_ns)
    if len(run.file.ranks) < 2 or not in_mpi_ns >= NOTABLE_SHARE * run.length_ns:
        return []
    sources = {"waits": "waits", "sizes": "message_sizes", "peers": "messages"}
    return [key for key, table in sources.items() if run.file.length(table) <= MAX_MESSAGE_ROWS]


def default_tables(scope: Scope, with_findings: bool) -> list[str]:
    if not scope.window:
        of_gpu_kernels = ["gpu-idle", "counters", "metrics", "lines"]
        if 0 < scope.run.file.length("launch_callers") <= MAX_MESSAGE_ROWS:
            of_gpu_kernels.insert(0, "gpu-functions")
        keys = ["tree", "kernels", *of_gpu_kernels, "mpi", *_message_tables(scope.run)]
        keys += ["nccl-calls", "nccl-sizes"] * bool(scope.run.file.length("nccl"))
        keys += [*_host_tables(scope), "memory", "uvm"]
        return [FINDINGS] * with_findings + keys
    return ["tree", "kernels", "mpi"] * scope.run.has_all_ranks + ["ranks", "gpus"]


def _check_window_has(scope: Scope, key: str) -> None:
    if key in SAMPLED_TABLES:
        raise ProfileError(f"the table {key} is only for the whole run: a window has no samples")
    if key not in WINDOW_TABLES:
        raise ProfileError(
            f"the table {key} is only for the whole run; a window has {', '.join(WINDOW_TABLES)}"
        )
    if key not in RANK_WINDOW_TABLES and not scope.run.has_all_ranks:
        raise ProfileError(
            f"a window's table {key} is only for all ranks together; "
            f"with --rank it has {', '.join(RANK_WINDOW_TABLES)}"
        )


def _worth_a_first_look(table: Table, wall_ns: float, is_alone: bool) -> Table:
    if table.key in ("tree", "mpi"):
        return table.without_negligible(NEGLIGIBLE_SHARE * wall_ns)
    if is_alone:
        return table
    if table.key == "top-functions":
        table = table.only(
            lambda row: row["samples"] >= MIN_SAMPLES and row["share"] >= MIN_SAMPLED_SHARE
        )
        return replace(table.top(LEADING_FUNCTIONS), leads=True)
    if table.key == "callers":
        least_ns = MIN_SAMPLED_SHARE * wall_ns
        return table.only(
            lambda row: row["depth"] and row["time_ns"] >= least_ns and not row["starts_mpi"]
        ).top(DEFAULT_ROWS)
    if table.key in ("waits", "sizes"):
        least_ns = MIN_SAMPLED_SHARE * wall_ns
        return table.only(lambda row: row["mean_ns"] >= least_ns).top(LEADING_MESSAGES)
    if table.key == "last-stacks":
        return table.only(lambda row: row["is_main_thread"])
    if table.key in ("io", "files", "idle"):
        return table.only(lambda row: row["samples"] >= MIN_SAMPLES).top(LEADING_FUNCTIONS)
    return table


def _table(
    scope: Scope, key: str, pattern: re.Pattern[str] | None, top: int | None, is_alone: bool
) -> Table:
    """`is_alone` is false for a sampled table that stands beside the call tree, and so is short."""
    rows = top if top is not None else 0 if key == "bins" else DEFAULT_ROWS
    if key == "functions":
        return functions.by_rank(scope, pattern, rows)
    if key == "peers" and not pattern:
        return messages.peers(scope, LEADING_MESSAGES if top is None and not is_alone else rows)
    if key == "nccl":
        return nccl.by_rank(scope, pattern, rows)
    table = TABLES[key](scope)
    if pattern:
        table = table.matching(pattern)
    elif top is None:
        table = _worth_a_first_look(table, scope.wall_ns, is_alone)
    table = table.top(2 * rows if table.is_tree else rows)
    return functions.opened(scope, table) if key == "tree" and not pattern else table


def _notes(scope: Scope, tables: list[Table], has_energy: bool) -> list[str]:
    if not scope.window:
        notes = run_notes(scope.run) + (energy_notes(scope.run) if has_energy else [])
        return notes + [note for each in tables if each.rows for note in each.notes]
    notes = window_notes(scope)
    if any(row.get("max_at_most") for table in tables for row in table.rows):
        notes.append("A max marked <= adds up the slowest of each bin, which was not one rank.")
    if has_energy and scope.wall_ns < 20e9:
        notes.append("A GPU is read once a second, so its energy covers the window only roughly.")
    return notes + [f"Whole run: {note}" for note in run_notes(scope.run)]


def build_report(
    scope: Scope, keys: Sequence[str], pattern: re.Pattern[str] | None = None, top: int | None = 0
) -> Report:
    """`keys` are of TABLES, or FINDINGS. A table keeps its `top` rows and a tree twice as many;
    0 keeps all, and None what is worth a first look."""
    if scope.window:
        for key in keys:
            _check_window_has(scope, key)
    energy = gpu_health.energy(scope.run, scope.bin_mask)
    is_alone = not {"tree", "bottom-up"} & set(keys)
    tables = [_table(scope, key, pattern, top, is_alone) for key in keys if key != FINDINGS]
    return Report(
        header.title(scope),
        header.summary(scope, energy),
        _notes(scope, tables, bool(energy.gpus)),
        tables,
        header.facts(scope, energy),
        find(scope) if FINDINGS in keys else None,
        not_checked(scope) if FINDINGS in keys else [],
        scope.wall_ns,
        is_of_windows=scope.window is not None,
        why_no_findings=why_none(scope.run.whole) if FINDINGS in keys else "",
    )
