"""Ranks whose totals in regions or kernels are above the others', through more work or slower
hardware."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.abbreviate import brief
from gprof_mpi._util.arrays import Flags, Floats, largest_first
from gprof_mpi.analysis.host.changes import longer_outside_regions
from gprof_mpi.findings.base import Context, Finding, argmax_among, label_name, mean_work_ns
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.run import Run

MAX_FINDINGS = 3
MIN_SLOWDOWN = 1.1
"""A rank counts as slower only from this factor on. Less is noise."""
SAME_AS_DATA = "A profile cannot tell slow hardware from work that depends on the data."


def _suspects(run: Run, mean: Floats) -> list[int]:
    """The ranks worth a closer look: the busiest overall, and the slowest in each of the most
    uneven labels, since the imbalances of phases can cancel out."""
    self_time = run.timings.label_self
    uneven = largest_first(np.where(mean > 0, self_time.max - mean, np.nan))[:MAX_FINDINGS]
    ranks = [int(self_time.max_rank[label]) for label in uneven if mean[label] > 0]
    ranks += [
        argmax_among(time, time > 0) for time in (run.useful_ns, run.gpu_ns) if (time > 0).any()
    ]
    # Once a rank's GPU is no longer traced, its waiting for the GPU passes for work.
    stopped = run.collectors.stops("gpu_time")
    are_alike = len(stopped) == run.recorded_ranks
    return [rank for rank in dict.fromkeys(ranks) if are_alike or rank not in stopped]


def late_ranks(context: Context, ledger: Ledger, only_on_gpu: bool) -> Iterator[Claim]:
    run = context.run
    if run.recorded_ranks < 2 or (only_on_gpu and not run.uses_gpu):
        return
    mean = mean_work_ns(run)
    unexplained = (mean > 0) & (run.labels.on_gpu | (not only_on_gpu))
    if run.collectors.lack(
        "gpu_time"
    ):  # a rank that was not traced would pass for one with no work
        unexplained &= ~run.labels.on_gpu
    suspects = {rank: run.select(rank) for rank in _suspects(run, mean)}
    work = {rank: mean_work_ns(alone) for rank, alone in suspects.items()}
    for _ in range(min(MAX_FINDINGS, len(suspects))):
        excess = {
            r: (w - mean) * (unexplained & (w > MIN_SLOWDOWN * mean)) for r, w in work.items()
        }
        rank = max(excess, key=lambda rank: float(excess[rank].sum()))
        saving = min(float(excess[rank].sum()), ledger.idle_ranks_ns)
        if not context.is_significant(saving):
            return
        late = suspects[rank]
        on_gpu = bool(run.labels.on_gpu[np.argmax(excess[rank])])
        finding = (_slow_gpu if on_gpu else slow_host)(run, late, ledger)
        finding = finding or _imbalance(run, late, mean, excess[rank], saving)
        claim = claim_of(finding, ledger, on_gpu)
        ledger = ledger.after(claim)
        unexplained &= excess[rank] == 0
        yield claim


def _imbalance(run: Run, late: Run, mean: Floats, excess: Floats, saving: float) -> Finding:
    rank = late.ranks[0]
    first, *rest = (label for label in largest_first(excess) if excess[label] > 0.02 * excess.max())
    first_ns, has_more = mean[first] + excess[first], excess[rest].sum() > 0.1 * excess[first]
    is_spread = has_more and saving > first_ns  # then the title cannot name just the first
    where = f"in {label_name(run, first)}"
    evidence = (
        f"Rank {rank} spends {units.time(first_ns)} {where if is_spread else 'there'}, and the "
        f"mean of {run.recorded_ranks:,} ranks is {units.time(mean[first])}."
    )
    function = longer_outside_regions(run, late) if first == run.labels.outside else None
    if function:
        name, late_ns, mean_ns = function
        evidence += (
            f" By its samples, it is furthest above the mean in {brief(name, 80)}: "
            f"~{units.time(late_ns)} against ~{units.time(mean_ns)}."
        )
    if has_more:
        more = f" and {len(rest) - 1:,} more" if len(rest) > 1 else ""
        evidence += (
            f" It is another {units.time(excess[rest].sum())} above the mean in "
            f"{label_name(run, rest[0])}{more}."
        )
    waits = np.nan_to_num(run.wait_ns)
    if waits.max() > 0.25 * saving * run.recorded_ranks:
        evidence += f" Most waiting is in {run.nodes.call(int(np.argmax(waits)))}."
    next_step = f"Move some of this work from rank {rank} to the others."
    if function:
        next_step = (
            f"Move some of the work of {brief(function[0], 80)} from rank {rank} to the others."
        )
    elif first == run.labels.outside:
        next_step = "Mark the program's phases as regions, to see which work is uneven."
    return Finding(
        "imbalance",
        f"Load imbalance {f'on rank {rank}' if is_spread else where}",
        evidence,
        next_step,
        saving,
        None if is_spread else run.labels.name[first],
        rank,
        limit_ns=(mean + excess)[excess > 0].sum() if is_spread else first_ns,
    )


def _typical(run: Run, time: Floats, among: Flags) -> Run | None:
    """The rank with the median time among the flagged ones."""
    ranks = np.flatnonzero(among & (time > 0))
    return run.select(int(ranks[np.argsort(time[ranks])[len(ranks) // 2]])) if len(ranks) else None


def _slower_throughout(late: Run, typical: Run, among: Flags) -> tuple[float, float] | None:
    """The work of the late rank and of the typical one, if they make the same calls and the late
    one is evenly slower in all main labels. Slow hardware would do that."""
    ours, theirs = mean_work_ns(late) * among, mean_work_ns(typical) * among
    calls = [run.timings.label_sum(run.timings.count) for run in (late, typical)]
    main = (ours > 0.1 * ours.sum()) | (theirs > 0.1 * theirs.sum())
    factors = ours[main] / np.maximum(theirs[main], 1)
    if main.sum() < 2 or (calls[0] != calls[1])[main].any():
        return None
    is_even = factors.min() > MIN_SLOWDOWN and factors.max() < 2 * factors.min()
    return (float(ours.sum()), float(theirs.sum())) if is_even else None


def _waiting_of_the_others(run: Run, ledger: Ledger, is_slow: Flags) -> float:
    return ledger.idle_ranks_ns * run.recorded_ranks / (run.recorded_ranks - int(is_slow.sum()))


def claim_of(finding: Finding, ledger: Ledger, on_gpu: bool = False) -> Claim:
    """Replacing slow hardware saves the others' waiting, and also its own extra time."""
    waiting_ns = min(finding.saving_ns, ledger.idle_ranks_ns)
    return Claim(
        finding, idle_ranks_ns=waiting_ns, gpu_work_ns=(finding.saving_ns - waiting_ns) * on_gpu
    )


def slow_host(run: Run, late: Run, ledger: Ledger) -> Finding | None:
    host = late.host[0]
    is_here = run.host == host
    typical = _typical(run, run.useful_ns, ~is_here)
    if is_here.sum() < 2 or not typical:
        return None
    among = ~run.labels.on_gpu & ~run.labels.of_kind("root")
    times = _slower_throughout(late, typical, among)
    if not times or not run.useful_ns[is_here].min() > MIN_SLOWDOWN * typical.useful_ns[0]:
        return None
    return Finding(
        "slow-host",
        f"Host {units.quoted(run.text(host))} is slow, or its ranks have more work",
        f"All of its {units.ranks(np.flatnonzero(is_here))} are late. Rank {late.ranks[0]} makes "
        f"the same calls as rank {typical.ranks[0]} elsewhere and is slower in every main region: "
        f"{units.time(times[0])} against {units.time(times[1])}. {SAME_AS_DATA}",
        "Run without this host. If the same ranks stay late, they have more work; if not, look at "
        "the host's clock speed, binding and other processes.",
        min(times[0] - times[1], _waiting_of_the_others(run, ledger, is_here)),
        run.text(host),
        late.ranks[0],
        limit_ns=times[0],
    )


def _launch_shapes(run: Run) -> list[tuple[int, ...]]:
    sizes = [f"{part}_{axis}" for part in ("grid", "block") for axis in "xyz"]
    return sorted(zip(*run.read("launches", "node", "count", *sizes).values(), strict=True))


def _slow_gpu(run: Run, late: Run, ledger: Ledger) -> Finding | None:
    gpu = late.gpu[0]
    typical = _typical(run, run.gpu_ns, (run.gpu != gpu) & (run.gpu >= 0))
    if gpu < 0 or not typical or (run.gpu == gpu).sum() > (run.gpu == typical.gpu[0]).sum():
        return None
    times = _slower_throughout(late, typical, run.labels.of_kind("gpu_kernel"))
    if not times or _launch_shapes(late) != _launch_shapes(typical):
        return None
    return Finding(
        "slow-gpu",
        f"The GPU of rank {late.ranks[0]} is slow, or its data makes more work",
        f"It runs the same launches as the GPU of rank {typical.ranks[0]} and is slower in every "
        f"main kernel: {units.time(times[0])} against {units.time(times[1])}. It is "
        f"{units.quoted(run.text(gpu))} on {units.quoted(run.text(late.host[0]))}. {SAME_AS_DATA}",
        "Look at its clocks and throttling with nvidia-smi -q -d PERFORMANCE, or run without it. "
        "If the same rank stays late, its data makes more work.",
        min(times[0] - times[1], _waiting_of_the_others(run, ledger, run.gpu == gpu)),
        run.text(gpu),
        late.ranks[0],
        limit_ns=times[0],
    )
