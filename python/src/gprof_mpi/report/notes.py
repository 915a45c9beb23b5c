"""The notes at the head of a report: everything that makes a figure less than the whole truth."""

from __future__ import annotations

from pathlib import PurePosixPath

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.abbreviate import brief
from gprof_mpi.analysis import gpu_health
from gprof_mpi.analysis.last_seen import (
    StackTop,
    live_allocations,
    open_nodes,
    ranks_by_call,
    telling_caller,
)
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.model.call_tree import ROOT
from gprof_mpi.model.collectors import CollectorStatus
from gprof_mpi.model.kinds import Capability
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE
from gprof_mpi.report.nccl_hangs import hang_notes
from gprof_mpi.report.table import ESTIMATE_MARK

MAX_NOTES = 5
MAX_CALLS = 8
MAX_PEERS = 4
ON_SOME_RANKS: set[Capability] = {"timeline", "gpu_counters", "pc_samples"}
"""Collectors of these run on chosen ranks only, so being disabled elsewhere needs no note."""
RECORDS: dict[Capability, str] = {
    "mpi_calls": "MPI's figures",
    "gpu_time": "GPU times",
    "kokkos_events": "Kokkos's kernels and regions",
    "uvm_transfers": "Transfers of unified memory",
    "nvtx_ranges": "NVTX ranges",
    "nccl_calls": "NCCL's operations",
    "timeline": "The timeline's events",
    "gpu_health": "The GPUs' clocks and power",
    "gpu_counters": "GPU counters",
    "pc_samples": "Source lines of GPU kernels",
    "stack_samples": "The times of functions",
}
"""What a reader knows a collector by: the first of these that it provides. The job's summary has
the same words."""


def _first_few(notes: list[str], what: str) -> list[str]:
    more = len(notes) - MAX_NOTES
    return notes[:MAX_NOTES] + [f"There are {more:,} more {what}."] * (more > 0)


def _what_is_affected(collector: CollectorStatus) -> str:
    titles = [title for word, title in RECORDS.items() if word in collector.provides]
    verb = "are incomplete" if collector.state == "partial" else "were not recorded"
    return f"{titles[0]} {verb}. " if titles else ""


def _collector_notes(run: Run) -> list[str]:
    return [
        _what_is_affected(each)
        + f"Collector {each.name} is {each.state} on {units.ranks(each.ranks)}"
        + (f": {units.shortened(each.reason, 200)}" if each.reason else "")
        + (f" ({units.counted(each.dropped, 'event')} lost or coarsened)." if each.dropped else ".")
        for each in run.collectors
        if each.state not in ("active", "unused")
        and not (each.state == "disabled" and each.provides & ON_SOME_RANKS)
        and not (each.state == "unavailable" and "call_tree" in each.provides)
    ]


def _gpu_stop_notes(run: Run) -> list[str]:
    if not (stops := run.collectors.stops("gpu_time")):
        return []
    first, last = min(stops.values()), max(stops.values())
    when = units.time(first) + " or later" * (last > first)
    return [
        f"GPU times, copies and memory are missing after {when} on {units.ranks(stops)}. "
        "Their counts, bytes and peaks, and the times marked *, cover only what came before. "
        "Later waiting for the GPU is counted as the host's own work."
    ]


def _shared_gpu_notes(run: Run) -> list[str]:
    gpus, users = np.unique(run.whole.gpu, return_counts=True)
    is_sharing = np.isin(run.gpu, gpus[(users > 1) & (gpus >= 0)])
    if not is_sharing.any():
        return []
    return [
        f"GPU times may be too high on {units.counted(int(is_sharing.sum()), 'rank')}: "
        "on a shared GPU, a kernel's time includes the turns of other ranks."
    ]


def _peers(top: StackTop) -> str:
    ends = (("to", top.destination), ("from", top.source))
    return "".join(f" {way} {rank}" for way, rank in ends if rank >= 0)


def _frame(run: Run, word: str, frame: int, with_line: bool = True) -> str:
    if frame == NONE:
        return ""
    stacks = run.stacks
    text = f" {word} {brief(stacks.functions.name[stacks.frames.function[frame]], 80)}"
    if with_line and stacks.line[frame] > 0:
        file = PurePosixPath(run.text(stacks.file_text[frame])).name
        text += f" at {units.shortened(file, 80)}:{stacks.line[frame]}"
    return text


def _last_seen(run: Run, group: dict[int, StackTop], others: list[StackTop]) -> str:
    nodes, first = run.nodes, group[min(group)]
    note = f"Last seen: {units.ranks(group)}"
    caller = _frame(run, "from", telling_caller(run, first, others))
    is_in_function = first.frame != NONE and nodes.kind[first.node] != "mpi"
    if is_in_function:
        if first.callee != NONE:
            note += f" in {brief(run.stacks.functions.name[first.callee], 80)}"
        note += _frame(run, "in", first.frame, first.is_on_one_line > 0) + caller
    if first.node == ROOT:
        return f"{note}." if is_in_function else f"{note} outside any call or region."
    note += ", within" if is_in_function else " in"
    has_one_path = all(top.node == first.node for top in group.values())
    name = nodes.path(first.node) if has_one_path else nodes.name[first.node]
    note += f" {name if len(name) <= 200 else '...' + name[-197:]}"
    note += _peers(first) if len(group) == 1 else ""
    note += nodes.at_site(first.node) + caller * (not is_in_function)
    age_ns = min(top.age_ns for top in group.values())
    note += f" for {units.time(age_ns)}" if age_ns >= 0 else ""
    peers = [f"{rank}{_peers(top)}" for rank, top in group.items() if _peers(top)]
    if peers and len(group) > 1:
        note += f" ({', '.join(peers[:MAX_PEERS] + ['...'] * (len(peers) > MAX_PEERS))})"
    return note + "."


def _still_allocated(run: Run, row: Row) -> str:
    """For a run that may have been killed for lack of memory."""
    note = f"Alive at the end: {units.size(row['max_bytes'])}"
    note += f" of {units.quoted(row['label'])}" if row["label"] else ""
    note += f" in {units.shortened(row['space'], 80) or 'an unknown space'}"
    note += f" on rank {row['max_rank']}" if len(run.file.ranks) > 1 else ""
    note += f" (the most of {row['ranks']:,} ranks)" if row["ranks"] > 1 else ""
    if row["origin"] != ROOT:
        note += f", allocated in {units.shortened(run.nodes.path(row['origin']), 200)}"
    return note + "."


def last_seen_notes(run: Run) -> list[str]:
    is_known = run.file.length("stacks") or run.file.length("last_places")
    groups = ranks_by_call(run) if is_known else []
    firsts = [group[min(group)] for group in groups]
    seen = [_last_seen(run, group, firsts) for group in groups[:MAX_CALLS]]
    if more := len(groups[MAX_CALLS:]):
        seen.append(f"There are {more:,} more places in /stacks.")
    return seen


def _recovery_notes(run: Run) -> list[str]:
    """The diagnosis that gprof-mpi-recover prints."""
    allocated = [_still_allocated(run, row) for row in live_allocations(run)]
    return last_seen_notes(run) + _first_few(allocated, "labels in /memory_at_end")


def _open_notes(run: Run) -> list[str]:
    nodes = run.nodes
    return [
        f"Still open at the end on {units.ranks(ranks)}: {units.shortened(nodes.path(node), 200)}"
        + f"{nodes.at_site(node)}."
        for node, ranks in open_nodes(run)
    ]


def _warnings(run: Run) -> list[str]:
    rank, text = run.read("warnings", "rank", "text").values()
    reasons = {each.reason for each in run.collectors if each.reason}
    return [
        f"Warning on {units.ranks(rank[text == each])}: {units.shortened(run.text(each), 200)}."
        for each in np.unique(text)
        if not run.text(each).endswith(tuple(reasons))
    ]


def _estimate_notes(run: Run) -> list[str]:
    is_estimate, on_gpu = run.timings.is_estimate, run.nodes.on_gpu
    sampled = ["GPU work"] * bool(is_estimate[on_gpu].any())
    sampled += ["empty MPI polls"] * bool(is_estimate[~on_gpu].any())
    if not sampled:
        return []
    return [
        f"To keep the profiler cheap, only a sample of the {' and '.join(sampled)} was timed. "
        f"Counts are exact; {ESTIMATE_MARK} marks an estimated time, and +- its 95% interval."
    ]


def run_notes(run: Run) -> list[str]:
    timings, lines = run.timings, hang_notes(run)
    if len(missing := run.collectors.ranks_without_journal()):
        lines.append(
            f"The profile is partial: it has no measurements of {units.ranks(missing)}. "
            "Figures cover the other ranks."
        )
    if not run.file.is_complete:
        lines.append("The run did not end normally: times run to each rank's last sign of life.")
        lines += _recovery_notes(run)
        if (timings.is_partial & run.nodes.of_kind("gpu_kernel")).any():
            lines.append(
                "If a kernel was still running, later kernels have no times, and later copies, "
                "memsets and graphs are missing, even those that had finished on other streams."
            )
    if run.is_paused:
        lines.append("Measuring was paused for part of the run; wall time includes the pauses.")
    lines += _gpu_stop_notes(run) + _shared_gpu_notes(run)
    lines += _first_few(_collector_notes(run), "states of collectors")
    if run.collectors.lack("gpu_time") and run.collectors.states("kokkos_events") & {
        "active",
        "partial",
    }:
        lines.append("The host time of a Kokkos kernel that runs on a GPU is only its launch.")
    measuring = timings.tool_ns.max()
    if untimed := int((timings.count - timings.covered)[timings.is_partial].sum()):
        lines.append(
            f"Counted but not timed: {units.counted(untimed, 'call')}. "
            "A time marked * covers only the timed ones"
            + ("." if measuring else ", and the findings leave it out.")
        )
    if measuring:
        lines.append(
            f"Measuring kernels took up to {units.time(measuring)} on a rank, and their measured "
            "launches are not timed. Wall time, efficiency and waiting in MPI include it."
        )
    lines += _estimate_notes(run)
    if run.has_added_fences and run.uses_gpu:
        lines.append("The profiler added fences, so less overlaps than in a normal run.")
    rank, error = run.read("clocks", "rank", "error_ns").values()
    if run.file.length("timeline") and (error < 0).any():
        lines.append(f"The timeline of {units.ranks(rank[error < 0])} may be off from rank 0's.")
    if "gpu_work.untied" in run.metadata:
        lines.append(
            "Some GPU work could not be tied to one launch. It is listed under an enclosing "
            "region or at the top, so the GPU time of the region that launched it is too low."
        )
    if "gpu_ns.estimated" in run.metadata:
        lines.append("A rank's total time on the GPU is an estimate.")
    return (
        lines
        + _first_few(_open_notes(run), "open regions and calls")
        + _first_few(_warnings(run), "warnings")
    )


def energy_notes(run: Run) -> list[str]:
    enough_ns = 0.95 * run.length_ns
    span_ns = gpu_health.energy_span_ns(run.select(run.ranks[0]))
    if span_ns < enough_ns:  # else one rank spares reading the rows of all
        span_ns = gpu_health.energy_span_ns(run)
    if not 0 < span_ns < enough_ns:
        return []
    return [
        f"GPU energy covers {units.time(span_ns)} of the run: a GPU is read from just after "
        "its first use."
    ]


def window_notes(scope: Scope) -> list[str]:
    """What a window's figures lack, beyond the notes on its whole run."""
    if not (window := scope.window):
        return []
    time_bins, lines = scope.run.time_bins, []
    if scope.steps and window.step_count >= 1 and (window.bin_mask & ~scope.steps.inner).any():
        lines.append(
            "The window reaches the first or last step, so it may hold some of what came "
            "before or after the steps."
        )
    if unbinned := int(time_bins.is_unbinned.sum()):
        lines.append(
            f"Some ranks kept no history over time for {units.counted(unbinned, 'call path')}. "
            "A time marked * lacks those ranks."
        )
    if sampled := int(time_bins.is_misplaced.sum()):
        lines.append(
            f"Of {units.counted(sampled, 'GPU kernel')}, the bins place only the launches that "
            "were timed, so a window's calls are unknown."
        )
    return lines
