"""How well the ranks and the GPUs were used."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import known_max, known_mean, ratio
from gprof_mpi.analysis.blame import mpi_split, polling_ns
from gprof_mpi.analysis.work import gpu_time_is_complete, waits_for_gpu
from gprof_mpi.model.run import Run


@dataclass(frozen=True)
class Efficiency:
    """The POP metrics (doc/reference/report-columns.md), from 0 to 1. NaN is unknown."""

    load_balance: float
    communication: float
    parallel: float
    gpu_load_balance: float
    gpu_parallel: float
    serialisation: float
    transfer: float
    """Its product with `serialisation` is `communication`."""


def gpu_wait_ns(run: Run) -> float:
    """The mean of a rank's recorded waiting for its GPU's work, which POP takes for useful."""
    if run.collectors.lack("gpu_time"):
        return math.nan
    waits_ns = float(np.nansum(run.timings.label_self.sum[waits_for_gpu(run)]))
    return max(waits_ns - float(run.exposed_ns.sum()), 0) / run.recorded_ranks


def efficiency(run: Run) -> Efficiency:
    useful_ns, split = np.maximum(run.useful_ns - polling_ns(run), 0), mpi_split(run)
    most, mean = float(useful_ns.max()), float(useful_ns.mean())
    moving_ns = split.latency_ns + split.transfer_ns + float(run.timings.mpi_io_ns.mean())
    ideal_ns = float(np.maximum(run.length_ns - moving_ns, most))  # were transfers to take no time
    gpu = run.gpu_work_ns[run.gpu_ns > 0] if gpu_time_is_complete(run) else np.zeros(0)
    parts = [
        ratio(mean, most),
        ratio(most, run.length_ns),
        ratio(mean, run.length_ns),
        ratio(known_mean(gpu), known_max(gpu)),
        ratio(known_mean(gpu), run.length_ns),
        ratio(most, ideal_ns),
        ratio(ideal_ns, run.length_ns),
    ]
    return Efficiency(*np.minimum(parts, 1).tolist())
