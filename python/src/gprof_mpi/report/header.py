"""What heads a report: its title and a few lines of summary, and the same as facts for programs."""

from __future__ import annotations

import math
from dataclasses import asdict

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Floats, known_max, known_mean, nan_if_unknown
from gprof_mpi.analysis import threads
from gprof_mpi.analysis.efficiency import Efficiency, efficiency, gpu_wait_ns
from gprof_mpi.analysis.estimates import mean_margin_ns, window_margin_ns
from gprof_mpi.analysis.gpu_health import Energy
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.analysis.steps import Steps, why_no_steps
from gprof_mpi.analysis.window import Window
from gprof_mpi.analysis.work import gpu_time_is_complete
from gprof_mpi.model.run import Run
from gprof_mpi.report import host_summary, nccl_summary

MIN_FILE_IO_SHARE = 0.02
"""From this share of the run on, the time in MPI's calls for files is stated."""


def _job(run: Run) -> str:
    where = units.counted(len(run.file.ranks), "rank")
    if not run.has_all_ranks:
        where = f"{units.ranks(run.ranks)} of {len(run.file.ranks):,}"
    hosts = len(np.unique(run.host[run.host >= 0]))
    where += f", {units.counted(hosts, 'host')}" if hosts > 1 else ""
    return f"{units.shortened(run.program, 60)} on {where}"


def window_extent(window: Window) -> str:
    text = f"{units.moment(window.start_ns)} to {units.time(window.end_ns)}"
    if window.first_step is not None and window.step_count >= 1:
        last = window.first_step + round(window.step_count) - 1
        text += f", {units.steps(window.first_step, last)}"
    return text


def window_rounding(run: Run, window: Window) -> str:
    bins = units.counted(window.stop - window.start, "bin")
    return f"{window.asked}, rounded to {bins} of {units.time(run.time_bins.width_ns[0])}"


def window_facts(window: Window) -> Row:
    return {
        "start_ns": window.start_ns,
        "end_ns": window.end_ns,
        "first_bin": window.start,
        "last_bin": window.stop - 1,
        "first_step": window.first_step,
        "steps": window.step_count,
    }


def step_definition(steps: Steps) -> str:
    return f"A step is {units.quoted(steps.name)}, {steps.why}."


def title(scope: Scope) -> str:
    if scope.window:
        return f"{_job(scope.run)}, from {window_extent(scope.window)}"
    length = "length unknown" if math.isnan(scope.wall_ns) else units.time(scope.wall_ns)
    return f"{_job(scope.run)}, {length}"


def _means(run: Run, parts: list[str]) -> list[str]:
    who = "The average rank" if len(run.ranks) > 1 else "The program"
    return [f"{who} spent {', and '.join(parts)}."] if parts else []


def _on_other_threads(run: Run, mpi_other_ns: Floats) -> str:
    """A phrase to follow the time in MPI."""
    if not threads.others_call_mpi(run):
        return ""
    return f" on the main thread and {units.time(known_mean(mpi_other_ns))} on others"


def _what_passes_for_useful(run: Run) -> list[str]:
    """Efficiency takes all of the main thread's time outside MPI and exposed NCCL for useful."""
    parts = []
    if run.uses_gpu or (run.gpu >= 0).any():
        waits = gpu_wait_ns(run)
        amount = f" (at least {units.time(waits)} a rank)" if waits > 0 else ""
        parts.append(f"waiting for the GPU{amount}")
    if threads.others_call_mpi(run):
        parts.append("the main thread's waiting for threads that are in MPI")
    return [f"Efficiency counts as useful work: {'; and '.join(parts)}."] if parts else []


def _waiting_in_turn(figures: Efficiency) -> str:
    lost = figures.transfer - figures.communication
    if not lost >= 0.02:
        return ""
    return f" Of the last, {units.share(lost)} of the run is ranks waiting for each other in turn."


def _parallel_efficiency(figures: Efficiency) -> str:
    """The two losses and the efficiency add up to the run."""
    moving = 1 - figures.communication
    uneven = figures.communication - figures.parallel
    if uneven >= 0.01:  # so that they add up as rounded, too
        uneven = 1 - round(figures.parallel, 2) - round(moving, 2)
    return (
        f"Parallel efficiency {units.share(figures.parallel)}: "
        f"{units.share(max(uneven, 0))} of the run is lost to uneven work "
        f"(load balance {units.share(figures.load_balance)}), "
        f"and {units.share(moving)} to communication.{_waiting_in_turn(figures)}"
    )


def _gpu_share(run: Run, share: float) -> str:
    if (margin_ns := mean_margin_ns(run, on_gpu=True)) is None:
        return units.share(share)
    ends = np.clip(share + np.array([-1, 1]) * margin_ns / run.length_ns, 0, 1)
    return f"~{units.share(share)} ({' to '.join(map(units.share, ends))})"


def _run_summary(run: Run) -> list[str]:
    parts, figures, wall_ns = [], efficiency(run), known_mean(run.wall_ns)
    file_io_ns = float(run.timings.mpi_io_ns.sum()) / run.recorded_ranks
    has_file_io = file_io_ns >= MIN_FILE_IO_SHARE * wall_ns
    if known_max(run.mpi_ns) > 0:
        init = known_mean(run.timings.init_ns + 0 * run.mpi_ns)
        margin_ns = mean_margin_ns(run, on_gpu=False)
        parts.append(f"{units.time_and_share(known_mean(run.mpi_ns), wall_ns, margin_ns)} in MPI")
        parts[-1] += _on_other_threads(run, run.timings.mpi_other_ns)
        parts[-1] += f", of which {units.time(init)} to start MPI" if init else ""
        if has_file_io:
            parts[-1] += f"{' and' if init else ', of which'} {units.time(file_io_ns)} on files"
    if known_max(run.gpu_ns) > 0 and not run.collectors.stops("gpu_time"):
        least = "" if gpu_time_is_complete(run) else "at least "
        margin_ns = None if least else mean_margin_ns(run, on_gpu=True)
        on_gpu = units.time_and_share(known_mean(run.gpu_ns), wall_ns, margin_ns)
        parts.append(f"{least}{on_gpu} on the GPU")
    lines = _means(run, parts) + nccl_summary.lines(run)
    if len(run.ranks) > 1 and not math.isnan(figures.parallel):
        lines += [_parallel_efficiency(figures), *_what_passes_for_useful(run)]
        lines += ["Efficiency counts MPI's file I/O as communication."] * has_file_io
    if not math.isnan(figures.gpu_parallel):
        balance = f" (GPU load balance {units.share(figures.gpu_load_balance)})"
        idle = "idle or only communicating" if run.exposed_ns.any() else "idle"
        lines.append(
            f"GPU efficiency {_gpu_share(run, figures.gpu_parallel)}: "
            f"a rank leaves its GPU {idle} for "
            f"{units.share(1 - figures.gpu_parallel)} of the run{balance * (len(run.ranks) > 1)}."
        )
    if len(lines) > 1 and run.length_ns < 0.98 * known_max(run.wall_ns):
        lines.append("Efficiency leaves out the time to start MPI.")
    if run.uses_gpu and run.timings.label_self.mean[run.labels.outside] > 0.2 * run.length_ns:
        lines.append("Time outside any region includes starting CUDA.")
    return lines


def _window_means(run: Run, window: Window) -> list[str]:
    by_rank = window.times.by_rank
    parts, on_others = [], _on_other_threads(run, by_rank["mpi_other_ns"])
    in_mpi, on_gpu = (
        units.time_and_share(
            known_mean(by_rank[key]),
            window.length_ns,
            window_margin_ns(run, window.bin_mask, is_gpu),
        )
        for key, is_gpu in (("mpi_ns", False), ("gpu_work_ns", True))
    )
    if known_max(by_rank["mpi_ns"]) > 0 or on_others:
        parts.append(f"{in_mpi} in MPI{on_others}")
    if known_max(by_rank["gpu_work_ns"]) > 0:
        parts.append(f"{on_gpu} on the GPU")
    return _means(run, parts)


def _steps_summary(scope: Scope) -> list[str]:
    if not scope.steps:
        why = why_no_steps(scope.run.whole)
        return [f"Steps: unknown, since {why}. --step names one."] if why else []
    has_time = scope.step_count >= 1 if scope.window else not math.isnan(scope.step_ns)
    each = f", taking {units.time(scope.step_ns)} each" if has_time else ""
    return [f"Steps: {units.count(scope.step_count)}{each}. {step_definition(scope.steps)}"]


def _energy_summary(energy: Energy) -> list[str]:
    if not energy.gpus:
        return []
    line = f"GPU energy: {units.energy(energy.joules)} on {units.counted(energy.gpus, 'GPU')}"
    return [line + f"; that of {energy.unknown_gpus:,} more is unknown" * bool(energy.unknown_gpus)]


def _overhead_summary(run: Run) -> list[str]:
    # A profile that lacks this setting has only a lower bound on its overhead.
    if "GPROF_MPI_SAMPLE_RATE" not in run.metadata:
        return []
    (by_rank,) = run.read("ranks", "overhead_estimate_ns").values()
    overhead_ns = known_mean(nan_if_unknown(by_rank))
    if not overhead_ns > 0:
        return []
    line = f"Overhead of profiling (estimated): {units.time(overhead_ns)}"
    line += " a rank" * (len(run.ranks) > 1)
    share = overhead_ns / known_mean(run.wall_ns)
    return [line + f", {units.share(share)} of the run" * (share < 1)]


def summary(scope: Scope, energy: Energy) -> list[str]:
    run, window, steps = scope.run, scope.window, _steps_summary(scope)
    if window:
        lines = [f"Window: {window_rounding(run, window)}", *steps, *_window_means(run, window)]
        lines += [host_summary.NO_SAMPLES_IN_WINDOWS] * bool(run.file.length("samples"))
    else:
        lines = host_summary.split_lines(run) + _run_summary(run) + steps
        lines += host_summary.io_lines(run) + _overhead_summary(run)
    return lines + _energy_summary(energy)


def facts(scope: Scope, energy: Energy) -> Row:
    run, step = scope.run, scope.steps.name if scope.steps else None
    found: Row = {"program": run.program, "ranks": len(run.ranks), "complete": run.file.is_complete}
    found["partial"] = len(run.collectors.ranks_without_journal()) > 0
    if scope.window:
        found |= {"window": window_facts(scope.window), "step": step}
    else:
        found |= {"wall_ns": scope.wall_ns, "efficiency": asdict(efficiency(run))}
        found |= {"gpu_wait_ns": gpu_wait_ns(run)} | nccl_summary.facts(run)
        found |= {"step": step, "steps": scope.step_count} | host_summary.facts(run)
    return found | {"step_ns": scope.step_ns, "gpu_energy_j": energy.joules}
