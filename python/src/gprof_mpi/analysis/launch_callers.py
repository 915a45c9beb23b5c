"""The kernels' time by the Python function that launched them, from a sample of the launches."""

from __future__ import annotations

from pathlib import PurePosixPath

import numpy as np

from gprof_mpi._util.arrays import Floats, divide, largest_first, sum_by_key
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.hdf5_reader import Columns
from gprof_mpi.model.run import Run

UNKNOWN_CALLER = "(no Python caller known)"
LEAST_COVERAGE = 0.5
"""Samples that stand for less of a kernel's runs do not speak for the rest, which graphs ran."""


def _parts_of_kernels(run: Run, rows: Columns) -> tuple[Floats, Floats]:
    """Each row's time and launches. A kernel's totals are known, and the samples only divide them:
    its time by the times of the samples, or by their number if none was timed."""
    node, size, timings = rows["node"], len(run.nodes), run.timings
    launches, time_ns = (sum_by_key(node, rows[key], size) for key in ("launches", "time_ns"))
    coverage = np.nan_to_num(divide(launches, timings.count))
    coverage[coverage >= LEAST_COVERAGE] = 1
    of_launches = divide(rows["launches"], launches[node])
    of_time = np.where(time_ns[node] > 0, divide(rows["time_ns"], time_ns[node]), of_launches)
    return (
        np.nan_to_num(of_time * (timings.time.sum * coverage)[node]),
        np.nan_to_num(of_launches * (timings.count * coverage)[node]),
    )


def function_rows(run: Run) -> list[Row]:
    """Times are the mean of the ranks. `site` is the function's line with the most time."""
    rows = run.read(
        "launch_callers", "node", "caller", "inferred", "samples", "launches", "time_ns"
    )
    is_known = (rows["node"] >= 0) & (rows["caller"] >= 0)
    if not is_known.any():
        return []
    rows = {key: values[is_known] for key, values in rows.items()}
    sites = run.file.read("sites", "function", "file", "line")
    time_ns, launches = _parts_of_kernels(run, rows)
    parts = {"time_ns": time_ns, "inferred_ns": time_ns * rows["inferred"], "calls": launches}
    parts["samples"] = rows["samples"].astype(float)
    by_site = {
        key: sum_by_key(rows["caller"], each, len(sites["line"])) for key, each in parts.items()
    }

    functions: dict[tuple[int, int], Row] = {}
    for site in largest_first(by_site["time_ns"]):
        if by_site["samples"][site]:
            name, file, line = (int(sites[key][site]) for key in ("function", "file", "line"))
            place = PurePosixPath(run.text(file)).name + f":{line}" * (line >= 0)
            first = {"name": run.text(name), "site": place} | dict.fromkeys(parts, 0.0)
            row = functions.setdefault((name, file), first)
            row |= {key: row[key] + by_site[key][site] for key in parts}

    is_kernel = run.nodes.of_kind("gpu_kernel")
    whole_ns = float(np.nansum(run.timings.time.sum[is_kernel]))
    table = list(functions.values())
    rest = run.timings.count[is_kernel].sum() - launches.sum()
    if rest >= 1:
        table.append({"name": UNKNOWN_CALLER, "time_ns": whole_ns - time_ns.sum(), "calls": rest})
    for row in table:
        row |= {"share": row["time_ns"] / whole_ns if whole_ns else None, "estimated": True}
        row |= {key: row[key] / run.recorded_ranks for key in row if key.endswith("_ns")}
        row["calls"] = round(row["calls"])
    return sorted(table, key=lambda row: -row["time_ns"])
