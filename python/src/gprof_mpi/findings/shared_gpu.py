"""Ranks that take turns on one GPU."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Groups
from gprof_mpi.analysis.gpu_idle import gpu_idle
from gprof_mpi.analysis.work import gpu_time_is_complete, waits_for_gpu
from gprof_mpi.findings.base import Context, Finding, argmax_among, assuming
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.run import Run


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
    # A rank whose turn came first then waits in MPI for as long as the others' work was queued.
    queued = gpu_idle(run).total_ns(gpu_idle(run).of("queued"))
    in_mpi = min(queued, ledger.idle_ranks_ns)
    turns = min(all_busy - busy[rank], max(busy[rank], waits + in_mpi) * (1 - 1 / len(ranks)))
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
    claimed = saving if saving > 0 else 0
    yield Claim(
        finding, idle_ranks_ns=min(in_mpi, claimed), gpu_work_ns=claimed, is_always_reported=True
    )
