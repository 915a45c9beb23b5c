"""The memory that a running job uses, and the health of its GPUs."""

from __future__ import annotations

import math

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Groups, largest_first, ratio
from gprof_mpi.analysis import gpu_health
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.memory_spaces import PROCESS
from gprof_mpi.model.run import Run
from gprof_mpi.watch.journals import SECOND
from gprof_mpi.watch.totals import Totals


def memory_rows(run: Run) -> list[Row]:
    """The rank with the most: of peak resident memory, and of what is allocated in each space."""
    rank, rss = run.read("ranks", "rank", "rss_peak_bytes").values()
    most = int(rss.argmax())
    rows: list[Row] = [{"space": PROCESS, "bytes": rss[most], "rank": rank[most]}]
    rank, space, size = run.read("memory_at_end", "rank", "space", "bytes").values()
    spaces = Groups(space)
    spread = spaces.spread(rank, size)
    rows += [
        {
            "space": run.text(space[spaces.first[at]]),
            "bytes": spread.max[at],
            "rank": spread.max_rank[at],
        }
        for at in largest_first(spread.max)
    ]
    return [row for row in rows if row["bytes"] >= 0]


def gpu_rows(run: Run, window: Totals, span_ns: float) -> list[Row]:
    """The most throttled first, and then the slowest. Power and throttling are those of the window.
    A profile has the other figures only for whole bins, so they cover `readings_ns`."""
    if not run.file.length("gpu_health"):
        return []
    edges = run.time_bins.edges
    ends = np.nanmin(run.wall_ns + run.read("ranks", "start_ns")["start_ns"].clip(0))
    bin_mask = edges[1:] > ends - span_ns
    rows = []
    for read in gpu_health.gpu_rows(run, bin_mask):
        row = {key: read[key] for key in ("name", "sm_mhz", "temperature_c", "memory_bytes")}
        row["ranks"] = units.ranks(read["users"]).partition(" ")[2]
        row["readings_ns"] = run.time_bins.length_ns(bin_mask)
        if window.is_difference and read["name"] in window.gpus:
            samples, *throttled, covered_ns, energy_mj = window.gpus[read["name"]].tolist()
            shares = [ratio(each, samples) for each in throttled]
            read |= dict(zip(gpu_health.THROTTLES, shares, strict=True))
            read["power_mw"] = ratio(energy_mj * SECOND, covered_ns)
        row |= {key: read[key] for key in ("power_mw", *gpu_health.THROTTLES)}
        rows.append(row)
    return sorted(
        rows,
        key=lambda row: -sum(row[key] for key in gpu_health.THROTTLES if not math.isnan(row[key])),
    )
