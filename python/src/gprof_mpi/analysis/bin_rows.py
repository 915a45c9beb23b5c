"""The run over time, with a row for each bin."""

from __future__ import annotations

import numpy as np

from gprof_mpi._util.arrays import Floats, divide, ratio, sum_by_key
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.estimates import mean_margin_ns
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.model import rank_bins
from gprof_mpi.model.run import Run

TIMES = ("mpi_ns", "gpu_work_ns", "gpu_untimed_ns", *rank_bins.THREAD_TIMES, "io_ns")
AMOUNTS = ("copied_bytes", "uvm_bytes", *rank_bins.IO_AMOUNTS)


@cached_per_run
def figures_by_bin(run: Run) -> dict[str, Floats]:
    """For each bin: mean times, total bytes and the greatest peak, of the ranks that know them."""
    size = len(run.time_bins)
    sums, ranks = ({name: np.zeros(size) for name in TIMES + AMOUNTS} for _ in range(2))
    rss = np.full(size, np.nan)
    for _, bins, values in rank_bins.blocks(run, *sums, rank_bins.RSS):
        for name in sums:
            sums[name] += sum_by_key(bins, np.nan_to_num(values[name]), size)
            ranks[name] += sum_by_key(bins, np.isfinite(values[name]), size)
        np.fmax.at(rss, bins, values[rank_bins.RSS])
    return (
        {name: divide(sums[name], ranks[name]) for name in TIMES}
        | {name: np.where(ranks[name] > 0, sums[name], np.nan) for name in AMOUNTS}
        | {rank_bins.RSS: np.fmax.accumulate(rss)}
    )


def bin_rows(scope: Scope, figures: dict[str, Floats]) -> list[Row]:
    """The scope's bins, with their steps and their values of `figures`."""
    time_bins, steps = scope.run.time_bins, scope.steps
    rows: list[Row] = [
        {"bin": at, "start_ns": time_bins.edges[at], "end_ns": time_bins.edges[at + 1]}
        | {name: values[at] for name, values in figures.items()}
        for at in range(len(time_bins))
    ]
    for row in rows:
        if row.get("gpu_untimed_ns", 0) > 0:
            share = ratio(row["gpu_untimed_ns"], np.nansum(figures["gpu_untimed_ns"]))
            row["gpu_margin_ns"] = mean_margin_ns(scope.run, on_gpu=True, share=share)
    if steps:
        for at, (row, step_ns) in enumerate(zip(rows, steps.step_ns_by_bin, strict=True)):
            row |= {"first_step": int(steps.done[at]), "steps": steps.ended[at]}
            row["step_ns"] = None if np.isnan(step_ns) else step_ns

    return [row for row in rows if scope.bin_mask is None or scope.bin_mask[row["bin"]]]
