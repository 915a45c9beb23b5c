"""Why a GPU has too little to do, or is shared by too many ranks."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Groups, divide
from gprof_mpi.analysis.work import gpu_time_is_complete, waits_for_gpu
from gprof_mpi.findings.base import (
    Context,
    Finding,
    argmax_among,
    assuming,
    called_from,
    label_name,
    mean_work_ns,
)
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.kinds import KOKKOS_KERNELS
from gprof_mpi.model.run import Run

# CUDA's costs are not in a profile, so these are assumed, and the evidence says so.
LAUNCH_NS = 5_000
FENCE_NS = 10_000

START_UP_NS = 5_000_000_000
"""Starting CUDA can take seconds, and cannot be told from other time outside any region."""

SHORT_KERNEL_NS = 10_000
MIN_CALLS = 1000


def _gpu_wait_ns(run: Run) -> float:
    return float(np.nansum(run.timings.label_self.sum[waits_for_gpu(run)]))


def shared(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    gpus, busy = Groups(run.gpu), np.nan_to_num(run.gpu_ns)
    sharers = np.bincount(gpus.of)
    is_shared = (sharers > 1) & (run.gpu[gpus.first] >= 0)
    if not is_shared.any():
        return
    worst = argmax_among(gpus.sum(busy), is_shared)
    ranks = np.flatnonzero(gpus.of == worst)
    rank = argmax_among(busy, gpus.of == worst)
    # Time slicing costs a rank at most the other ranks' GPU work. Any waiting beyond the work of
    # all ranks together is put down to context switches.
    waits, all_busy = _gpu_wait_ns(run.select(rank)), busy[ranks].sum()
    turns = min(all_busy - busy[rank], max(busy[rank], waits) * (1 - 1 / len(ranks)))
    saving = float(np.minimum(turns + max(waits - all_busy, 0), run.length_ns))
    if not gpu_time_is_complete(run):
        saving = math.nan
    evidence = f"{units.ranks(ranks).capitalize()} use {units.quoted(run.text(run.gpu[rank]))}"
    if is_shared.sum() > 1:
        evidence += f", one of {is_shared.sum():,} shared GPUs"
    evidence += ". Without MPS they take turns."
    if gpu_time_is_complete(run) and waits > 2 * busy[rank]:
        evidence += (
            f" Rank {rank} waits {units.time(waits)} for {units.time(busy[rank])} of GPU work."
        )
    if not math.isnan(saving):
        evidence += " " + assuming("the ranks would otherwise wait only for their own work")
    finding = Finding(
        "shared-gpu",
        f"{len(ranks):,} ranks share a GPU",
        evidence,
        "Give each rank a GPU of its own, use fewer ranks, or turn on MPS.",
        saving,
        run.text(run.gpu[rank]),
        rank,
        limit_ns=run.length_ns,
    )
    yield Claim(finding, gpu_work_ns=saving if saving > 0 else 0, is_always_reported=True)


def needless_fences(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, nodes = context.run, context.run.nodes
    count = run.timings.count / context.gpu_ranks
    is_fence = nodes.of_operation("fence")
    is_fence &= ~nodes.inside(is_fence | nodes.of_kind("kokkos_copy", "mpi", *KOKKOS_KERNELS))
    fences, kernels = count[is_fence].sum(), count[nodes.of_kind("gpu_kernel")].sum()
    sends = count[nodes.of_kind("mpi") & (run.timings.bytes > 0)].sum()
    needless = fences - sends  # each send may need a fence before it
    saving = min(needless * FENCE_NS, ledger.idle_gpu_ns)
    if (
        not run.has_added_fences
        and needless >= max(MIN_CALLS, kernels / 2)
        and context.is_significant(saving)
    ):
        node = argmax_among(count, is_fence)
        finding = Finding(
            "fences",
            "The GPU is idle after needless fences",
            f"A rank waits for the GPU {units.count(fences)} times for {units.count(kernels)} "
            f"kernels, most often by {units.quoted(nodes.name[node])} {called_from(run, node)}. "
            + assuming(f"each wait leaves the GPU idle for {units.time(FENCE_NS)}"),
            "Kernels on one stream run in order without a fence. Keep only those before the host "
            "or MPI reads a result.",
            saving,
            nodes.name[node],
            limit_ns=ledger.idle_gpu_ns,
        )
        yield Claim(finding)


def launch_bound(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, timings = context.run, context.run.timings
    count, timed = (
        timings.label_sum(timings.count) / context.gpu_ranks,
        timings.label_sum(timings.timed),
    )
    each = divide(timings.label_time.sum, timed)
    is_short = run.labels.of_kind("gpu_kernel") & (each < SHORT_KERNEL_NS)
    launches = count[is_short].sum()
    saving = min(launches * LAUNCH_NS, ledger.idle_gpu_ns)
    if launches >= MIN_CALLS and context.is_significant(saving):
        label = argmax_among(count, is_short)
        finding = Finding(
            "launch-bound",
            "The GPU is idle between kernels too short for their launch",
            f"A rank launches {units.count(launches)} kernels that average under "
            f"{units.time(SHORT_KERNEL_NS)}; {units.quoted(run.labels.name[label])} runs "
            f"{units.count(count[label])} times for {units.time(each[label])}. "
            + assuming(f"a launch costs {units.time(LAUNCH_NS)}"),
            "Fuse these kernels, give each more work, or replay them as a graph.",
            saving,
            run.labels.name[label],
            limit_ns=ledger.idle_gpu_ns,
        )
        yield Claim(finding)


def idle(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    if not context.busy_gpu_ns < run.length_ns / 2:
        return
    work = mean_work_ns(run) * ~run.labels.on_gpu
    counted = work.copy()
    counted[run.labels.outside] = max(work[run.labels.outside] - START_UP_NS, 0)
    overlapped = max(float(np.nansum(run.gpu_ns)) - _gpu_wait_ns(run), 0) / run.recorded_ranks
    saving = min(counted.sum() - overlapped, ledger.idle_gpu_ns)
    if context.is_significant(saving):
        label = int(np.argmax(counted))
        in_all = f", and works {units.time(work.sum())} in all" if saving > work[label] else ""
        finding = Finding(
            "idle-gpu",
            "The GPU is idle while the host works",
            f"A GPU is busy for {units.share(context.busy_gpu_ns / run.length_ns)} of the run. "
            f"A rank's host spends {units.time(work[label])} in {label_name(run, label)}{in_all}.",
            "Move that work to the GPU, or launch kernels before it so that the two overlap.",
            saving,
            run.labels.name[label],
            limit_ns=ledger.idle_gpu_ns,
        )
        yield Claim(finding)
