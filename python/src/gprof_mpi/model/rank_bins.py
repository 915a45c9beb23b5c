"""Reads /rank_bins in blocks, since it has a row for each rank and bin."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Ints, nan_if_unknown
from gprof_mpi.model.run import Run

RSS = "rss_peak_bytes"
THREAD_TIMES = ("cpu_ns", "runnable_ns", "blocked_ns", "other_cpu_ns")
IO_AMOUNTS = ("read_bytes", "written_bytes", "read_calls", "write_calls")
"""Columns of /ranks too."""
OUTSIDE_MPI = "outside_mpi_ns"
"""A column that is computed on reading: a rank's wall time in the bin, less mpi_ns."""


def blocks(run: Run, *columns: str) -> Iterator[tuple[Ints, Ints, dict[str, Floats]]]:
    """Yields the rank, the bin and the columns of each block of rows, with NaN for unknown.
    gpu_work_ns includes the estimate for untimed work."""
    stored = {"mpi_ns" if name == OUTSIDE_MPI else name for name in columns}
    stored |= {"gpu_untimed_ns"} if "gpu_work_ns" in columns else set()
    for rows in run.file.blocks("rank_bins", "bin", *stored, ranks=run.ranks):
        values = {name: nan_if_unknown(rows[name]) for name in stored}
        if "gpu_untimed_ns" in values:
            values["gpu_untimed_ns"] = np.nan_to_num(values["gpu_untimed_ns"])
        if "gpu_work_ns" in columns:
            values["gpu_work_ns"] += values["gpu_untimed_ns"]
        if OUTSIDE_MPI in columns:
            alive = run.time_bins.alive_ns(rows["rank"], rows["bin"])
            values[OUTSIDE_MPI] = np.maximum(alive - values["mpi_ns"], 0)
        yield rows["rank"], rows["bin"], {name: values[name] for name in columns}


def weighted(run: Run, weights: Floats, *columns: str) -> dict[str, Floats]:
    """For each of the run's ranks, the sum of each column times the weight of its bin."""
    sums = {name: np.zeros(len(run.ranks)) for name in columns}
    for rank, bins, values in blocks(run, *columns):
        used = weights[bins] != 0
        at, weight = rank[used] - run.ranks.start, weights[bins[used]]
        for name, total in sums.items():
            total += np.bincount(at, values[name][used] * weight, len(total))
    return sums


def rss_peaks(run: Run, bin_mask: Flags) -> Floats:
    """Each rank's peak resident memory, from its start to the last of the given bins."""
    peaks, last = np.full(len(run.ranks), np.nan), np.flatnonzero(bin_mask)[-1]
    for rank, bins, values in blocks(run, RSS):
        np.fmax.at(peaks, rank[bins <= last] - run.ranks.start, values[RSS][bins <= last])
    return peaks
