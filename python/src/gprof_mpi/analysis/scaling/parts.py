"""What each region, kernel, function and MPI call adds to the length of one run.

Work counts with its slowest rank, since the others wait for that. So an MPI call counts without
the waiting that uneven work explains: else a serial part would be found in the collective behind
it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import Ints, known_max, known_mean, ratio, sum_by_key
from gprof_mpi.analysis.estimates import Margins
from gprof_mpi.analysis.host.samples import Samples, sample_totals
from gprof_mpi.analysis.times.totals import TotalTimes
from gprof_mpi.analysis.work import communicates, is_work
from gprof_mpi.model.call_tree import OUTSIDE
from gprof_mpi.model.estimates import Z_95
from gprof_mpi.model.kinds import Capability, traits_of
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE

FUNCTION, THREAD_WAIT, CORE_WAIT = "function", "thread_wait", "core_wait"
SAMPLED_KINDS = (FUNCTION, THREAD_WAIT, CORE_WAIT)
UNMARKED = "root", OUTSIDE

Key = tuple[str, str]
"""A part's kind and name."""


@dataclass(frozen=True)
class Part:
    """Self time. NaN is unknown."""

    time_ns: float
    mean_ns: float
    """The mean of all ranks, without the waiting for other ranks."""
    error_ns: float = 0
    """The standard error of an estimate; 0 for what was measured."""
    rank: int | None = None
    """The slowest, for work."""
    site: str | None = None


def _self_times(run: Run) -> dict[int, Part]:
    """By label, for those that occurred, with the time of the slowest rank."""
    labels, timings, spread = run.labels, run.timings, run.timings.label_self
    is_known = np.where(timings.label_is_well_timed, 1, np.nan)
    occurs = timings.label_sum(timings.count) > 0
    occurs[labels.outside] = True
    most, mean = spread.max * is_known, spread.sum * is_known / run.recorded_ranks
    errors = Margins.of_whole_run(run).of_self_time(run).by_label(run).errors
    # An estimate from too few calls to tell its error may be wrong by all of its size.
    error = np.nan_to_num(np.fmin(errors.margin_of_one_ns(spread.ranks) / Z_95, most))
    return {
        at: Part(most[at], mean[at], error[at], int(spread.max_rank[at]))
        for at in np.flatnonzero(occurs).tolist()
    }


def _timed_parts(run: Run) -> dict[Key, Part]:
    nodes, labels, parts = run.nodes, run.labels, {}
    is_call = labels.of_kind("mpi") & ~labels.having(nodes.of_role("startup", "shutdown"))
    sites = {row["label"]: row.get("site") or None for row in TotalTimes(run).mpi_rows()}
    waits = labels.groups.sum(np.nan_to_num(run.wait_ns)) / run.recorded_ranks * is_call
    uneven_ns = known_max(run.outside_mpi_ns) - known_mean(run.outside_mpi_ns)
    explained = float(np.nan_to_num(min(ratio(uneven_ns, float(waits.sum())), 1)))
    for label, part in _self_times(run).items():
        key = str(labels.kind[label]), labels.name[label]
        if is_work(run)[label]:
            parts[key] = part
        elif is_call[label] or communicates(run)[label]:
            wait_ns = min(waits[label], part.mean_ns)
            times = part.mean_ns - explained * wait_ns, part.mean_ns - wait_ns
            parts[key] = Part(*times, part.error_ns, site=sites.get(label))
    return parts


def _waiting_functions(run: Run, waits: Samples) -> Ints:
    """The caller of the library in which a thread waits, such as OpenMP's, if it has one."""
    stacks, owners = run.stacks, waits.owners(run)
    module = stacks.functions.module_text
    frame = stacks.frames.nearest(stacks.functions.is_own & ~np.isin(module, module[owners]))
    return np.where(frame[waits.frame] == NONE, owners, stacks.frames.function[frame[waits.frame]])


def _sampled_parts(run: Run) -> dict[Key, Part]:
    """From the main threads, whose time is the run's: the sum over threads hides a serial part."""
    totals, functions, parts = sample_totals(run), run.stacks.functions, dict[Key, Part]()
    samples, ranks = totals.samples, totals.ranks
    period_ns = float(np.nan_to_num(totals.period_ns))
    names, name_of = np.unique(functions.label, return_inverse=True)

    def means(some: Samples, owners: Ints | None = None) -> list[float]:
        owners = some.owners(run) if owners is None else owners
        sums = sum_by_key(name_of[owners], some.time_ns, len(names))
        return [float(each) / ranks for each in sums]

    on_main = samples[samples.is_main_thread & ~run.nodes.of_kind("mpi")[samples.node]]
    working = means(on_main[on_main.are_work(run)])
    on_all = means(samples[samples.are_work(run)])
    idle, waits = (on_main[on_main.doing(run, each)] for each in ("idle", "thread_wait"))
    asleep, waiting = means(idle), means(waits, _waiting_functions(run, waits))
    slowest = {int(name_of[at]): at for at in np.argsort(np.nan_to_num(totals.work.max)).tolist()}
    for at, name in enumerate(names.tolist()):
        if mean_ns := working[at] + asleep[at]:
            most_ns = totals.work.max[slowest[at]] * ratio(working[at], on_all[at]) + asleep[at]
            # The greatest of many ranks' counts of samples is so far above their mean by chance.
            by_chance = math.sqrt(2 * math.log(ranks)) + 2
            if most_ns - mean_ns > by_chance * (math.sqrt(mean_ns * period_ns) + period_ns):
                rank = int(totals.work.max_rank[slowest[at]])
                part = Part(most_ns, mean_ns, math.sqrt(most_ns * period_ns), rank)
            else:
                part = Part(mean_ns, mean_ns, math.sqrt(mean_ns * period_ns / ranks))
            parts[FUNCTION, name] = part
        if mean_ns := waiting[at]:
            parts[THREAD_WAIT, name] = Part(
                mean_ns, mean_ns, math.sqrt(mean_ns * period_ns / ranks)
            )
    if mean_ns := totals.runnable_ns / ranks:
        parts[CORE_WAIT, "waiting for a core"] = Part(mean_ns, mean_ns)
    return parts


def parts_of(run: Run) -> dict[Key, Part]:
    return _timed_parts(run) | (_sampled_parts(run) if sample_totals(run).are_enough else {})


def recorded_with(kind: str) -> Capability:
    """A run that lacks this may have had parts of the kind without recording them."""
    return "stack_samples" if kind in SAMPLED_KINDS else traits_of(kind).recorded_with
