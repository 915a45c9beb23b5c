"""What the head of a report says of NCCL."""

from __future__ import annotations

import math

from gprof_mpi._util import units
from gprof_mpi._util.arrays import known_mean
from gprof_mpi.analysis.nccl.time import nccl_time
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.run import Run
from gprof_mpi.report.table import ESTIMATE_MARK


def lines(run: Run) -> list[str]:
    if not (time := nccl_time(run)):
        return []
    mark = ESTIMATE_MARK * time.is_estimate
    total = units.time_and_share(time.total_ns, known_mean(run.wall_ns))
    line = f"NCCL's kernels took {mark}{total}{' on the average rank' * (len(run.ranks) > 1)}."
    if not math.isnan(time.waiting_ns):
        waiting = units.share(time.waiting_ns / time.total_ns)
        line += f" Of that, {waiting} was waiting for other ranks (estimated)."
    if math.isnan(time.exposed_ns):
        return [f"{line} How much overlapped with computing is unknown, and taken as none."]
    overlapped = units.share(max(1 - time.exposed_ns / time.total_ns, 0))
    return [f"{line} Computing on the GPU overlapped with {mark}{overlapped} of it."]


def facts(run: Run) -> Row:
    time = nccl_time(run)
    return {"nccl": time._asdict() if time else None}
