"""What the head of a report says of the host: the split of the run, and its I/O."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np

from gprof_mpi._util import units
from gprof_mpi.analysis.host import files
from gprof_mpi.analysis.host.split import time_split
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.run import Run

PARTS = (
    "computing", "MPI", "waiting for the GPU", "I/O", "idle", "waiting for threads",
    "waiting for a core", "in gprof_mpi", "not sampled",
)  # fmt: skip
"""In the order of the fields of Split."""
MIN_IO_BYTES = 16 << 20
"""For each rank. Starting a process reads a few megabytes."""
NO_SAMPLES_IN_WINDOWS = "Functions are known only for the whole run, not for a window."


def part_names(run: Run) -> list[str]:
    """PARTS, with communication named after the libraries that the run used."""
    if not run.file.length("nccl"):
        return list(PARTS)
    name = "MPI and NCCL calls" if (run.mpi_ns > 0).any() else "NCCL calls"
    return [name if part == "MPI" else part for part in PARTS]


def split_lines(run: Run) -> list[str]:
    if not (split := time_split(run)):
        return []
    parts = zip(split.percents(), part_names(run), strict=True)
    return ["Time (sampled): " + ", ".join(f"{part}% {name}" for part, name in parts if part)]


def _io_totals(run: Run) -> dict[str, float]:
    """Of all ranks; unknown if those of a rank that left a journal are."""
    is_recorded = np.isfinite(run.wall_ns) | (run.host >= 0)
    return {key: float(each[is_recorded].sum()) for key, each in files.amounts_by_rank(run).items()}


def io_lines(run: Run) -> list[str]:
    totals = _io_totals(run)
    if not totals["read_bytes"] + totals["written_bytes"] >= MIN_IO_BYTES * run.recorded_ranks:
        return []
    return [
        f"I/O{' of all ranks' * (len(run.ranks) > 1)}, with pipes and sockets: "
        f"{units.size(totals['read_bytes'])} read in {units.count(totals['read_calls'])} calls, "
        f"{units.size(totals['written_bytes'])} written in "
        f"{units.count(totals['write_calls'])} calls"
    ]


def facts(run: Run) -> Row:
    split = time_split(run)
    by_part = {f"{part}_ns": ns for part, ns in asdict(split).items()} if split else None
    return {"split": by_part, "io_totals": _io_totals(run)}
