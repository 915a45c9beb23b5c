"""What the ranks read and wrote, and the files that they spent time on."""

from __future__ import annotations

import numpy as np

from gprof_mpi._util.arrays import Floats, Groups, largest_first, nan_if_unknown
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.rank_bins import IO_AMOUNTS
from gprof_mpi.model.run import Run


def amounts_by_rank(run: Run) -> dict[str, Floats]:
    return {key: nan_if_unknown(values) for key, values in run.read("ranks", *IO_AMOUNTS).items()}


def is_mostly_read(run: Run) -> bool:
    """By time where samples found the files, and else by bytes."""
    rows = run.read("files", "read_ns", "write_ns")
    read, written = (float(each.clip(0).sum()) for each in rows.values())
    if not read + written:
        amounts = amounts_by_rank(run)
        read, written = (float(np.nansum(amounts[f"{x}_bytes"])) for x in ("read", "written"))
    return read > written


def file_rows(run: Run) -> list[Row]:
    """A row for each path, as the mean of the ranks that were seen using it."""
    rows = run.read("files", "rank", "path", "count", "time_ns", "read_ns", "write_ns")
    groups = Groups(rows["path"])
    spread, count = groups.spread(rows["rank"], rows["time_ns"]), groups.sum(rows["count"])
    sums = {key: groups.sum(nan_if_unknown(rows[key])) for key in ("read_ns", "write_ns")}
    return [
        {key: values[at] / spread.ranks[at] for key, values in sums.items()}
        | {
            "name": run.text(rows["path"][groups.first[at]]),
            "time_ns": spread.mean[at],
            "max_ns": spread.max[at],
            "max_rank": spread.max_rank[at],
            "ranks": spread.ranks[at],
            "samples": count[at],
        }
        for at in largest_first(spread.sum)
    ]
