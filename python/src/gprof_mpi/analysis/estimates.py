"""The confidence intervals of figures that include an estimate for untimed calls."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Ints, divide, ratio, sum_by_key
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.estimates import Errors, margin_of_sum_ns, masked
from gprof_mpi.model.run import Run


@dataclass(frozen=True)
class Margins:
    """Which times of some nodes or labels are estimates, and their errors."""

    is_estimate: Flags
    errors: Errors

    @classmethod
    def of_whole_run(cls, run: Run) -> Margins:
        return cls(run.timings.is_estimate, run.estimates.errors)

    def of_self_time(self, run: Run) -> Margins:
        """From those of the nodes."""
        nodes = run.nodes

        def with_children(values: Floats) -> Floats:
            nested = np.where(nodes.is_nested, values, 0)
            return values + sum_by_key(nodes.parent % len(nodes), nested, len(nodes))

        return Margins(
            with_children(self.is_estimate.astype(float)) > 0, self.errors.map(with_children)
        )

    def of_gpu_time_beneath(self, run: Run) -> Margins:
        """From those of the nodes."""
        on_gpu, sum_beneath = run.nodes.on_gpu, run.nodes.sum_beneath
        errors = masked(self.errors, on_gpu).map(sum_beneath)
        return Margins(sum_beneath(self.is_estimate & on_gpu) > 0, errors)

    def by_label(self, run: Run) -> Margins:
        """From those of the nodes."""
        return Margins(run.labels.having(self.is_estimate), self.errors.map(run.labels.groups.sum))

    def row(self, members: int | list[int], ranks: int, prefix: str = "") -> Row:
        """For the mean over `ranks` of some entries together. `rank_margin_ns` is for one rank."""
        if not self.is_estimate[members].any():
            return {f"{prefix}estimated": False}
        errors = self.errors.map(lambda values: values[members].sum(keepdims=True).reshape(1))
        count: Ints = np.array([ranks])
        return {
            f"{prefix}estimated": True,
            f"{prefix}margin_ns": ratio(float(errors.margin_ns[0]), ranks),
            f"{prefix}rank_margin_ns": float(errors.margin_of_one_ns(count)[0]),
        }


def mean_margin_ns(run: Run, on_gpu: bool, share: float = 1) -> float | None:
    """The margin of a rank's mean time on the GPU, or else in MPI; None if that is measured. A
    window has only a `share` of the untimed calls."""
    is_wanted = run.timings.is_estimate & (run.nodes.on_gpu == on_gpu)
    if not is_wanted.any() or not share > 0:
        return None
    errors = masked(run.estimates.errors, is_wanted).map(lambda values: values * share)
    return margin_of_sum_ns(errors) / run.recorded_ranks


def window_margin_ns(run: Run, bin_mask: Flags, on_gpu: bool) -> float | None:
    if not run.file.length("estimates"):
        return None
    by_bin = run.time_bins.series("untimed_ns", run.nodes.on_gpu == on_gpu)
    return mean_margin_ns(run, on_gpu, ratio(by_bin[bin_mask].sum(), by_bin.sum()))


def gpu_margins_ns(run: Run, untimed_ns: Floats) -> Floats:
    """The margin of each rank's GPU work in a window that has so much untimed work of that rank."""
    share = np.minimum(divide(untimed_ns, run.gpu_untimed_ns), 1)
    return run.estimates.gpu_errors.map(
        lambda whole: np.where(share > 0, whole * share, 0)
    ).margin_ns
