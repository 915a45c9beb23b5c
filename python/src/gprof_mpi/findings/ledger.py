"""Keeps the time that one finding saves from being counted again by another.

The run's length is divided into accounts twice: by what a rank's main thread did, and by whether a
GPU had work. A saving is paid for out of both, so savings never overlap, and their sum never
exceeds the run. A slow write on one rank, for example, makes the others wait in MPI. Once the
finding on I/O has claimed that waiting, the rules on waiting see only the rest."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from gprof_mpi._util.arrays import known_mean
from gprof_mpi.analysis.host.split import time_split
from gprof_mpi.findings.base import Context, Finding


@dataclass(frozen=True)
class Claim:
    """A finding, and which parts of its saving come out of the ledger's accounts of these names.
    The rest of it comes out of `busy_ns` on the host, and out of `idle_gpu_ns` on the GPU."""

    finding: Finding
    idle_ranks_ns: float = 0
    io_ns: float = 0
    core_wait_ns: float = 0
    gpu_work_ns: float = 0
    is_always_reported: bool = False
    """Whether the finding stands even if other findings leave it little to save."""


@dataclass(frozen=True)
class Ledger:
    """The time that no finding has claimed yet, as the mean of a rank or of a GPU."""

    idle_ranks_ns: float
    """In MPI, but for its file I/O; in NCCL alone; or from the end of a rank to the last."""
    io_ns: float
    core_wait_ns: float
    """Ready to run outside MPI, with no core to run on."""
    busy_ns: float
    """All else: computing, sleeping, and waiting for the rank's own threads or GPU."""
    idle_gpu_ns: float
    gpu_work_ns: float
    """Like idle_gpu_ns, 0 if the GPUs' busy time is unknown."""
    tool_wait_ns: float
    """The most that a rank can have waited for ranks that collected counters or PC samples. It is
    the profiler's doing, so it is never part of idle_ranks_ns."""
    knows_gpu_time: bool
    explained_wait_ns: float = 0
    """What claims have taken from idle_ranks_ns."""
    findings: tuple[Finding, ...] = ()
    """Those that have been paid for."""

    @classmethod
    def opening(cls, context: Context) -> Ledger:
        """Before any claim."""
        run, timings, split = context.run, context.run.timings, time_split(context.run)
        length = float(np.nan_to_num(run.length_ns))
        in_mpi = run.mpi_ns - timings.init_ns - timings.mpi_io_ns + run.exposed_ns
        done_early = np.nan_to_num(run.length_ns - (run.measured_ns - timings.init_ns))
        idle_ranks = _within(known_mean(in_mpi + done_early), length)
        tool_wait = min(float(timings.tool_ns.max() - timings.tool_ns.mean()), idle_ranks)
        io = _within(split.io if split else timings.mpi_io_ns.mean(), length - idle_ranks)
        core_wait = _within(split.core_wait if split else 0, length - idle_ranks - io)
        return cls(
            idle_ranks_ns=idle_ranks - tool_wait,
            io_ns=io,
            core_wait_ns=core_wait,
            busy_ns=length - idle_ranks - io - core_wait,
            idle_gpu_ns=_within(length - context.busy_gpu_ns, length),
            gpu_work_ns=_within(context.busy_gpu_ns, length),
            tool_wait_ns=tool_wait,
            knows_gpu_time=not math.isnan(context.busy_gpu_ns),
        )

    @property
    def saved_ns(self) -> float:
        return float(np.nansum([finding.saving_ns for finding in self.findings]))

    def has_found(self, *rules: str) -> bool:
        return any(finding.rule in rules for finding in self.findings)

    def after(self, claim: Claim) -> Ledger:
        """Pays as much of the claim as the accounts still hold. The last of the result's `findings`
        is the claim's, with that as its saving."""
        asked = _within(claim.finding.saving_ns, math.inf)
        named = np.array([claim.idle_ranks_ns, claim.io_ns, claim.core_wait_ns], float).clip(0)
        host = np.minimum(
            np.append(named, max(asked - named.sum(), 0)),
            [self.idle_ranks_ns, self.io_ns, self.core_wait_ns, self.busy_ns],
        )
        saving, gpu_work = min(asked, float(host.sum())), min(claim.gpu_work_ns, self.gpu_work_ns)
        if self.knows_gpu_time:  # what the host does while its GPU works costs nothing
            saving = min(saving, gpu_work + self.idle_gpu_ns)
        idle_ranks, io, core_wait, busy = (host * saving / (host.sum() or 1)).tolist()
        gpu_work = min(gpu_work, saving)
        return replace(
            self,
            idle_ranks_ns=max(self.idle_ranks_ns - idle_ranks, 0),
            io_ns=max(self.io_ns - io, 0),
            core_wait_ns=max(self.core_wait_ns - core_wait, 0),
            busy_ns=max(self.busy_ns - busy, 0),
            idle_gpu_ns=max(self.idle_gpu_ns - (saving - gpu_work), 0),
            gpu_work_ns=self.gpu_work_ns - gpu_work,
            explained_wait_ns=self.explained_wait_ns + idle_ranks,
            findings=(
                *self.findings,
                replace(claim.finding, saving_ns=saving) if asked else claim.finding,
            ),
        )


def _within(time_ns: float, most_ns: float) -> float:
    """0 for a time that is unknown."""
    return float(np.clip(np.nan_to_num(time_ns), 0, most_ns))
