"""How much of a run the rules could look into."""

from __future__ import annotations

import math

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import known_max, known_mean, ratio
from gprof_mpi.analysis.host.split import time_split
from gprof_mpi.findings.base import MIN_SHARE
from gprof_mpi.findings.lateness import waiting_for_work_ns
from gprof_mpi.model.run import Run


def looked_into(run: Run) -> float:
    """The share of the ranks' time that was sampled, or else timed in MPI and CUDA."""
    recorded = run.recorded_ranks / len(run.ranks)
    if split := time_split(run):
        return recorded * (1 - split.not_sampled / split.whole_ns)
    timed_ns = known_mean(np.nan_to_num(run.mpi_ns) + run.timings.cuda_ns)
    return float(np.minimum(recorded * ratio(timed_ns, known_mean(run.wall_ns)), 1))


def why_none(run: Run) -> str:
    """What to say in place of findings."""
    if math.isnan(share := looked_into(run)):
        return "None: the rules need the run's length."
    text = f"None: no rule sees {MIN_SHARE:.0%} of the run to save. "
    if split := time_split(run):
        text += f"They looked into {units.share(share)} of it"
        if (asleep := split.idle / split.whole_ns) >= MIN_SHARE:
            text += f", but cannot judge the {units.share(asleep)} that it slept (--table idle)"
        text += "."
        if (waiting := waiting_for_work_ns(run) / known_max(run.wall_ns)) >= MIN_SHARE:
            text += f" Ranks wait for {units.share(waiting)} of it, for no certain cause."
        return text
    return (
        f"{text}They looked into the {units.share(share)} that is in MPI and CUDA. The rest has "
        "too few stack samples, so it was only compared between ranks and over time."
    )
