"""The functions whose self time differs, between runs or ranks, by more than sampling explains."""

from __future__ import annotations

import math

import numpy as np

from gprof_mpi._util.arrays import Floats, sum_by_key
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, sample_totals
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.call_tree import ROOT
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import file_name

STANDARD_ERRORS = 3


def _is_beyond_noise(times_ns: tuple[float, float], periods_ns: tuple[float, float]) -> bool:
    """Counts of samples are taken to follow a Poisson distribution."""
    pairs = list(zip(times_ns, periods_ns, strict=True))
    error_ns = math.sqrt(sum(time * period for time, period in pairs))
    has_enough = any(time >= MIN_SAMPLES * period for time, period in pairs)
    return has_enough and abs(times_ns[1] - times_ns[0]) > STANDARD_ERRORS * error_ns


def _greatest_times(run: Run) -> dict[str, float]:
    """By name. The module does not count, since a program is often renamed between builds, but a
    Python function's file does."""
    functions, most, found = run.stacks.functions, sample_totals(run).work.max, dict[str, float]()
    for at in np.flatnonzero(most > 0).tolist():
        name = functions.name[at]
        if functions.kind[at] == "python":
            name += f" ({file_name(functions.module[at])})"
        found[name] = found.get(name, 0) + float(most[at])
    return found


def function_changes(old: Run, new: Run) -> list[Row] | None:
    """Self time on the rank with the most. None unless both runs have enough samples."""
    totals = sample_totals(old), sample_totals(new)
    if not all(each.are_enough for each in totals):
        return None
    before, after, rows = _greatest_times(old), _greatest_times(new), []
    for name in before | after:
        was, now = before.get(name, 0), after.get(name, 0)
        if _is_beyond_noise((was, now), (totals[0].period_ns, totals[1].period_ns)):
            row: Row = {"kind": "function", "name": name, "before": was, "after": now}
            rows.append(row | {"change": now - was, "relative": now / was - 1 if was else None})
    return rows


def _outside_regions(run: Run) -> tuple[Floats, Floats]:
    """Each function's time and samples on the main threads. Sleeping counts: it delays too."""
    samples, size = sample_totals(run).samples, len(run.stacks.functions)
    samples = samples[samples.is_main_thread & (samples.node == ROOT) & ~samples.doing(run, "tool")]
    owner = samples.owners(run)
    return sum_by_key(owner, samples.time_ns, size), sum_by_key(owner, samples.count, size)


def longer_outside_regions(run: Run, late: Run) -> tuple[str, float, float] | None:
    """The function outside any region in which the one rank `late` is furthest above the mean of
    `run`, with its time and that mean."""
    (late_ns, count), (all_ns, _) = _outside_regions(late), _outside_regions(run)
    others = sample_totals(run).ranks - 1
    mean_ns = all_ns / (others + 1)
    at = int(np.argmax(late_ns - mean_ns))
    if not others or count[at] < MIN_SAMPLES or late_ns[at] <= mean_ns[at]:
        return None
    others_ns, period_ns = (all_ns[at] - late_ns[at]) / others, late_ns[at] / count[at]
    if not _is_beyond_noise((late_ns[at], others_ns), (period_ns, period_ns / others)):
        return None
    return run.stacks.functions.label[at], float(late_ns[at]), float(mean_ns[at])
