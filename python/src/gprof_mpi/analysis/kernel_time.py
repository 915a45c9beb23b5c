"""The estimated time of GPU kernels, untimed launches included, for choosing the hot ones."""

from __future__ import annotations

import numpy as np

from gprof_mpi._util.arrays import Floats, Numbers, divide
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.counters import counters_of
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.run import Run


@cached_per_run
def kernel_node_ns(run: Run) -> Floats:
    """For each GPU kernel's node, its time on all ranks; NaN for other nodes. A launch with no time
    is taken to last as long as the others, or failing that as those measured with counters."""
    timings = run.timings
    each = divide(timings.time.sum, timings.covered)
    if run.file.length("counters"):
        each = np.where(timings.covered > 0, each, counters_of(run).each_ns)
    return np.where(run.nodes.of_kind("gpu_kernel"), each * timings.count, np.nan)


@cached_per_run
def kernel_ns(run: Run) -> Floats:
    """For each label, the sum of kernel_node_ns over its nodes for which that is known."""
    time, labels = kernel_node_ns(run), run.labels
    return np.where(labels.having(time >= 0), labels.groups.sum(np.nan_to_num(time)), np.nan)


def kernel_rows(run: Run, columns: dict[str, Numbers]) -> list[Row]:
    """Turns columns that include a `label` and a GPU `model` into rows, hottest kernel first."""
    if not columns:
        return []
    order = np.lexsort((columns["label"], -kernel_ns(run)[columns["label"]]))
    cells = zip(*(values[order].tolist() for values in columns.values()), strict=True)
    rows = [dict(zip(columns, row, strict=True)) for row in cells]
    for row in rows:
        row |= {"name": run.labels.name[row["label"]], "gpu": run.devices.name[row["model"]]}
    return rows
