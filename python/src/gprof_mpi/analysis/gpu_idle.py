"""Why the GPUs had no work, from /gpu_idle."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import (
    Flags,
    Floats,
    Groups,
    Ints,
    Numbers,
    Totals,
    find_rows,
    largest_first,
    sum_by_key,
)
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.host import program_code
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.work import gpu_time_is_complete
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE

KEYS, SUMS = ("cause", "node", "frame"), ("count", "time_ns", "estimated_ns")
BLOCKING = ("blocking_copy", "fence", "allocation")
IN_FUNCTIONS = ("work", "idle", "io")
LONE_SHARE = 0.9


@dataclass(frozen=True)
class GpuIdle:
    """The rows of /gpu_idle as the mean of the ranks that used a GPU."""

    cause: Numbers
    """The names of the causes."""
    node: Ints
    frame: Ints
    count: Floats
    time_ns: Floats
    estimated_ns: Floats

    def of(self, *causes: str) -> Flags:
        return np.isin(self.cause, causes)

    def total_ns(self, rows: Flags) -> float:
        return float(self.time_ns[rows].sum())

    def is_estimate(self, rows: Flags) -> bool:
        return bool((self.estimated_ns[rows] > 0).any() or (self.frame[rows] != NONE).any())

    def heaviest(self, rows: Flags, values: Ints) -> int:
        """Of a value for each row, the one whose `rows` have the most time."""
        distinct, at = np.unique(values[rows], return_inverse=True)
        return int(distinct[np.argmax(np.bincount(at, self.time_ns[rows]))])


@cached_per_run
def gpu_idle(run: Run) -> GpuIdle:
    """Has no rows if some GPU work is missing, since that would pass for idle time."""
    totals, ranks = Totals(*KEYS), 0
    totals.add(dict.fromkeys(KEYS + SUMS, np.full(1, -1)))
    if run.file.length("gpu_idle") and gpu_time_is_complete(run):
        for rows in run.file.blocks("gpu_idle", *KEYS, *SUMS, ranks=run.ranks):
            ranks += len(np.unique(rows["rank"]))
            totals.add({name: rows[name] for name in KEYS + SUMS})
    sums = {name: values[totals.rows["time_ns"] > 0] for name, values in totals.rows.items()}
    cause = np.array(run.file.names("gpu_idle", "cause", sums["cause"]), object)
    if (sums["frame"] != NONE).any():
        cause[program_code.is_importing(run)[sums["frame"]]] = "startup"
    means = (sums[name] / max(ranks, 1) for name in SUMS)
    return GpuIdle(cause, sums["node"], sums["frame"], *means)


def lone_rank(run: Run, wanted: Flags) -> int | None:
    """Of several ranks with a GPU, the one that has nearly all the time of these rows of gpu_idle.
    The others then usually wait for it, in NCCL or in MPI."""
    if np.count_nonzero(run.gpu_ns > 0) < 2:
        return None
    idle, time_ns = gpu_idle(run), np.zeros(len(run.file.ranks))
    places = [idle.node[wanted], idle.frame[wanted]]
    for rows in run.file.blocks("gpu_idle", "node", "frame", "time_ns", ranks=run.ranks):
        is_wanted = find_rows(places, [rows["node"], rows["frame"]]) >= 0
        time_ns += sum_by_key(rows["rank"], rows["time_ns"] * is_wanted, len(time_ns))
    return int(time_ns.argmax()) if time_ns.max() >= LONE_SHARE * time_ns.sum() else None


def program_frames(run: Run) -> Ints:
    """For each row of gpu_idle, the frame of the program's function that it is charged to."""
    idle = gpu_idle(run)
    if not (idle.frame != NONE).any():
        return idle.frame
    return np.where(idle.of(*IN_FUNCTIONS), program_code.program_frames(run)[idle.frame], NONE)


def idle_rows(run: Run) -> list[Row]:
    """A row for each cause and its call or function, the longest first."""
    idle, frames = gpu_idle(run), program_frames(run)
    if not len(frames):
        return []
    label = np.where(idle.of(*BLOCKING, "mpi"), run.labels.of[idle.node], run.labels.outside)
    function = run.stacks.frames.function[frames]
    groups = Groups(np.unique(idle.cause, return_inverse=True)[1], label, function)
    time_ns, rows = groups.sum(idle.time_ns), []
    is_estimate = groups.sum((idle.estimated_ns > 0) | (idle.frame != NONE)) > 0
    frame = groups.heaviest(frames, idle.time_ns)[0]
    for group in largest_first(time_ns):
        first = groups.first[group]
        call = None if label[first] == run.labels.outside else run.labels.name[label[first]]
        rows.append(
            {
                "cause": idle.cause[first],
                "name": call or program_code.site(run, frame[group]),
                "time_ns": time_ns[group],
                "share": time_ns[group] / np.nanmax(run.wall_ns),
                "estimated": bool(is_estimate[group]),
            }
        )
    return rows
