"""A run that got slower, and why: in steps where those are known, and else in seconds."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Flags, Ints, known_mean
from gprof_mpi.analysis import gpu_health
from gprof_mpi.analysis.main_loop import MainLoop, Repeats
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.analysis.steps import Steps, pace
from gprof_mpi.findings.base import Context, Finding, label_name
from gprof_mpi.findings.cpu_binding import RULES as SHORT_OF_CORES
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.findings.slowdown.attribution import MIN_SHARE, Attribution, Cause
from gprof_mpi.findings.slowdown.change_point import (
    MIN_POOLS,
    WARM_UP_SHARE,
    ChangePoint,
    find_change_point,
)
from gprof_mpi.findings.slowdown.other_changes import is_new_phase, lacked_cores
from gprof_mpi.model.run import Run

MORE_THROTTLED = 0.25
"""By how much the share of throttled readings must rise. A busy GPU may be at its power limit all
the time, which explains no change."""
NOISY_FACTOR, NOISY_NS = 1.5, 30e9
"""A shared host's speed varies by up to this factor, for up to this long."""
NOISY_MPI_NS = 5e9
"""For up to this long, messages can be slower by that factor as the scheduler moves ranks."""
REMEDIES = {
    "throttled_heat": "Have that host's cooling checked, or run without it.",
    "throttled_power": "Look at the GPU's power limit with nvidia-smi -q -d POWER.",
    "throttled_other": "Have that host's power supply and cooling checked, or run without it.",
}


def _throttling(run: Run, change: ChangePoint, ranks: Ints) -> tuple[str, str] | None:
    """If the ranks' GPUs became throttled: a clause that says so, and what to try."""
    some = run.select(int(ranks.min()), int(ranks.max()))
    old, new = (
        gpu_health.readings(some, "rank", len(run.ranks), bin_mask)
        for bin_mask in (change.before, change.after)
    )
    for column, why in gpu_health.THROTTLES.items():
        hit = ranks[(new[column] - np.nan_to_num(old[column]))[ranks] >= MORE_THROTTLED]
        if not len(hit):
            continue
        whose = "GPUs were" if len(np.unique(run.gpu[hit])) > 1 else "GPU was"
        text = f", whose {whose} throttled {why}"
        if len(hit) < len(ranks):
            text = f"; on {units.ranks(hit)} the {whose} throttled {why}"
        clocks = [known_mean(each["sm_mhz"][hit]) for each in (old, new)]
        if clocks[1] < clocks[0]:
            text += f" (from {units.megahertz(clocks[0])} to {units.megahertz(clocks[1])})"
        return text, REMEDIES[column]
    return None


def _explain(run: Run, change: ChangePoint, cause: Cause, added_ns: float) -> tuple[str, str]:
    part = min(cause.added_ns / added_ns, 1)
    text = f"{'All' if part >= 0.995 else units.share(part)} of that is "
    text += label_name(run, cause.label)
    if not len(cause.ranks):
        return (
            f"{text}, and no rank's work explains it.",
            "Look at the sizes of the messages, the network and the file system.",
        )
    if len(run.ranks) > 1:
        is_everywhere = len(cause.ranks) == len(run.ranks)
        text += f" on {'all ranks' if is_everywhere else units.ranks(cause.ranks)}"
    reason = _throttling(run, change, cause.ranks) if run.labels.on_gpu[cause.label] else None
    why, remedy = reason or ("", "Look for more work there, or for another process.")
    text += why + "."
    if (rest := min(cause.other_kernels_ns / added_ns, 1 - part)) >= MIN_SHARE:
        text += f" Other GPU work there adds {units.share(rest)}."
    return text, remedy


def _rounded_step(step: int, steps_in_a_bin: float) -> int:
    """Rounds a step's number to the precision that the bins have."""
    return round(step, -max(math.floor(math.log10(steps_in_a_bin / 2)), 0)) or step


def _moment_ns(run: Run, steps: Steps, step: int) -> float:
    counting = slice(steps.first, int(np.argmax(steps.done)) + 1)
    return float(np.interp(step, steps.done[counting], run.time_bins.edges[counting]))


def _slowed_alike(run: Run, change: ChangePoint, factor: float) -> bool:
    """Whether all frequent calls of the main loop became rarer. If only some did, the program has
    changed what it does, and without steps nothing tells whether it now gets less done."""
    time_bins = run.time_bins
    old, new = (
        time_bins.sums(bin_mask).count / time_bins.length_ns(bin_mask)
        for bin_mask in (change.before, change.after)
    )
    return bool((old >= math.sqrt(factor) * new)[MainLoop(Repeats(run)).frequent()].all())


def _window_option(run: Run, steps: Steps | None, bin_mask: Flags) -> str:
    first, last = np.flatnonzero(bin_mask)[[0, -1]]
    if steps:
        return f"--steps {steps.done[first]:.0f}-{steps.done[last + 1] - 1:.0f}"
    start, end = run.time_bins.edges[[first, last + 1]] / 1e9
    return f"--time {start:.3f}s-{end:.3f}s"


def _title_in_steps(run: Run, change: ChangePoint, slower: str, step_ns: float) -> str:
    steps_in_a_bin = run.time_bins.width_ns[0] / step_ns
    step = _rounded_step(change.step, steps_in_a_bin)
    if change.end_step is not None:
        end = _rounded_step(change.end_step, steps_in_a_bin)
        return f"Steps are {slower} from about step {step:,} to step {end:,}"
    if change.is_gradual:
        return f"Steps slow down gradually, and are {slower} after step {step:,} than before"
    return f"Steps are {slower} from about step {step:,}"


def _title_in_seconds(change: ChangePoint, slower: str, start_ns: float, end_ns: float) -> str:
    start = units.time(start_ns)
    if change.is_gradual:
        return f"The run slows down gradually, and is {slower} after {start} than before"
    until = "" if change.end_step is None else f" to {units.time(end_ns)}"
    return f"The run is {slower} from about {start}{until}"


def slowdown(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, steps = context.run, context.steps
    counter = steps or pace(run)
    if not counter or not (change := find_change_point(run.time_bins, counter)):
        return
    old, new = counter.each_ns(change.before), counter.each_ns(change.after)
    end = counter.total if change.end_step is None else change.end_step
    saving = (new - old) * (end - change.step)
    if not context.is_significant(saving) or not (steps or _slowed_alike(run, change, new / old)):
        return
    if is_new_phase(run, counter, change):
        return
    if ledger.has_found(*SHORT_OF_CORES) and lacked_cores(run, counter, change, new - old):
        return
    cause = Attribution(run, counter, change).cause()
    is_slight, slow_ns = new < NOISY_FACTOR * old, new * (end - change.step)
    if cause and not len(cause.ranks) and is_slight and slow_ns < NOISY_MPI_NS:
        return
    if not cause or cause.label == run.labels.outside:
        if run.is_paused:
            return  # uncounted steps in a pause look exactly like a slowdown
        if is_slight and slow_ns < NOISY_NS:
            return
        # It may be the code that other findings name, so only what they leave can get faster.
        saving *= 1 - ledger.saved_ns / run.length_ns

    slower = f"{new / old - 1:.0%} slower" if new < 3 * old else f"{new / old:,.1f} times as slow"
    start_ns, end_ns = (_moment_ns(run, counter, round(step)) for step in (change.step, end))
    if steps:
        title, what = _title_in_steps(run, change, slower, new), "A step"
    else:
        title = _title_in_seconds(change, slower, start_ns, end_ns)
        what = (
            f"All frequent calls became rarer: the time between two of {units.quoted(counter.name)}"
        )
    why, remedy = "No one kernel or region explains it.", ""
    if cause:
        why, remedy = _explain(run, change, cause, new - old)
    windows = " ".join(_window_option(run, steps, each) for each in (change.before, change.after))
    finding = Finding(
        "slowdown",
        title,
        f"{why} {what} went from {units.time(old)} to {units.time(new)}.",
        f"{remedy} To see all that changed: gprof-mpi diff PROFILE {windows}".lstrip(),
        saving,
        run.labels.name[cause.label] if cause else None,
        int(cause.ranks[0]) if cause and len(cause.ranks) else None,
        change.step if steps else None,
        start_ns=start_ns,
        limit_ns=end_ns - start_ns,
    )
    yield _claim(run, ledger, finding, cause)


def _claim(run: Run, ledger: Ledger, finding: Finding, cause: Cause | None) -> Claim:
    """The ranks that slowed spent the added time on their work, and the others on waiting."""
    slowed = len(cause.ranks) / run.recorded_ranks if cause else 0
    waiting = min(finding.saving_ns * (1 - slowed), ledger.idle_ranks_ns)
    on_gpu = cause is None or run.labels.on_gpu[cause.label]
    gpu_work = max(finding.saving_ns * slowed, finding.saving_ns - ledger.idle_gpu_ns) * on_gpu
    return Claim(finding, idle_ranks_ns=waiting, gpu_work_ns=float(gpu_work))


def not_checked(scope: Scope) -> list[str]:
    """The changes of speed that the rule cannot see in this run."""
    run, steps = scope.run.whole, scope.steps
    counter = steps or pace(run)
    if not run.file.length("node_bins"):
        return ["Not looked for: slowdowns, since the profile has no counts over time."]
    if not counter or len(counter.pool_edges) <= 2 * MIN_POOLS:
        why = "the run has too few steps" if steps else "no call repeats often through the run"
        return [f"Not looked for: slowdowns, since {why}."]
    warm_up_ns = _moment_ns(run, counter, round(WARM_UP_SHARE * counter.total))
    spell_ns = MIN_POOLS * float(np.median(np.diff(run.time_bins.edges[counter.pool_edges])))
    unseen = (
        f"changes of speed before {units.time(warm_up_ns)}, which may be a warm-up, and slow "
        f"spells under {units.time(spell_ns)}"
    )
    without_steps = "" if steps else " Without steps, only what slows all frequent calls is seen."
    return [f"Not looked for: {unseen}. --table bins shows them.{without_steps}"]
