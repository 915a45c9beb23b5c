"""The time that GPUs spent communicating, as the mean of a rank."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gprof_mpi._util.arrays import known_mean, nan_if_unknown
from gprof_mpi.model.run import Run


class NcclTime(NamedTuple):
    """NaN is unknown."""

    total_ns: float
    exposed_ns: float
    """The part that no other work on the GPU overlapped."""
    waiting_ns: float
    """The part that was waiting for other ranks, in the collectives that could be matched."""
    is_estimate: bool


def nccl_time(run: Run) -> NcclTime | None:
    """None if no GPU is known to have communicated."""
    rows = run.read("ranks", "gpu_communication_ns", "gpu_exposed_ns", "sampled_from_ns")
    if not (rows["gpu_communication_ns"] > 0).any():
        return None
    is_known = rows["gpu_communication_ns"] >= 0
    total_ns = known_mean(nan_if_unknown(rows["gpu_communication_ns"]))
    exposed_ns = float(nan_if_unknown(rows["gpu_exposed_ns"])[is_known].mean())
    waits = run.wait_ns[run.nodes.on_gpu & run.nodes.of_role("communication")]
    waiting_ns = float(np.nansum(waits)) / is_known.sum() if np.isfinite(waits).any() else math.nan
    is_estimate = bool((rows["sampled_from_ns"] >= 0).any())
    return NcclTime(total_ns, exposed_ns, float(np.minimum(waiting_ns, total_ns)), is_estimate)
