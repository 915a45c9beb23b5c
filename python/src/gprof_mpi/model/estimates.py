"""Reads /estimates: the time of the calls that were counted and not timed, and its error. Every
figure that includes such time gets it from here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import (
    Flags,
    Floats,
    Ints,
    divide,
    find_rows,
    nan_if_unknown,
    sum_by_key,
)
from gprof_mpi.model.hdf5_reader import Columns, ProfileFile

Z_95 = 1.96
"""Half of a 95% confidence interval, in standard errors."""
PRIOR_CALLS = 0.5
"""A bin's mean is drawn towards the whole run's, as if it had this many more timed calls."""


@dataclass
class Errors:
    """The errors of some sums. NaN is unknown, and a measured sum has 0."""

    variance: Floats
    """Of the random part."""
    bias: Floats
    """The standard error of the systematic part, which all the terms of a sum share."""

    @classmethod
    def none(cls, size: int) -> Errors:
        return cls(np.zeros(size), np.zeros(size))

    @classmethod
    def of_rows(cls, rows: Columns) -> Errors:
        is_used = (rows["untimed_ns"] > 0) | (rows["error_ns"] > 0)
        bias = np.maximum(rows["bias_ns"], 0) * is_used.astype(float)
        error = np.where(is_used, nan_if_unknown(rows["error_ns"]), 0)
        return cls(np.maximum(error**2 - bias**2, 0), bias)

    def add(self, keys: Ints, terms: Errors) -> None:
        self.variance += sum_by_key(keys, terms.variance, len(self.variance))
        self.bias += sum_by_key(keys, terms.bias, len(self.bias))

    def map(self, function: Callable[[Floats], Floats]) -> Errors:
        """The errors of sums of these sums, or of a share of their sampled calls."""
        return Errors(function(self.variance), function(self.bias))

    @property
    def margin_ns(self) -> Floats:
        """Half of the 95% confidence interval of each sum."""
        margin: Floats = Z_95 * np.sqrt(self.variance + self.bias**2)
        return margin

    def margin_of_one_ns(self, ranks: Ints) -> Floats:
        """The same for a typical one of the ranks that each sum is over."""
        return self.map(lambda values: values / np.maximum(ranks, 1)).margin_ns


def read_for(file: ProfileFile, timings: Columns) -> Columns:
    """The rows of /estimates that belong to some rows of /timings, in their order. A row with no
    estimate has -1 throughout."""
    rank, columns = timings["rank"], ("untimed_ns", "error_ns", "bias_ns")
    if not len(rank) or not file.length("estimates"):
        return dict.fromkeys(columns, np.full(len(rank), -1))
    rows = file.read("estimates", "rank", "node", *columns, ranks=range(rank[0], rank[-1] + 1))
    found = find_rows([rows["rank"], rows["node"]], [rank, timings["node"]])
    return {name: np.append(rows[name], -1)[found] for name in columns}


def bins_count_untimed_calls(file: ProfileFile) -> bool:
    """The first release put a kernel's untimed launches all into the last bin."""
    return "bias_ns" in file.columns("estimates")


class Estimates:
    """Sums of /estimates over some ranks."""

    def __init__(self, file: ProfileFile, on_gpu: Flags, ranks: range) -> None:
        self.untimed_ns = np.zeros(len(on_gpu))
        self.is_known: Flags = np.zeros(len(on_gpu), bool)
        self.errors = Errors.none(len(on_gpu))
        """By node, as are the two above. The estimate for very short kernels can be 0."""
        self.gpu_errors, self.host_errors = Errors.none(len(ranks)), Errors.none(len(ranks))
        """By rank: of all its GPU work, and of all its calls on the host."""
        columns = ("node", "untimed_ns", "error_ns", "bias_ns")
        for rows in file.blocks("estimates", *columns, ranks=ranks):
            node, at = rows["node"] % len(on_gpu), rows["rank"] - ranks.start
            self.untimed_ns += sum_by_key(node, np.maximum(rows["untimed_ns"], 0), len(on_gpu))
            self.is_known[node[rows["untimed_ns"] >= 0]] = True
            errors = Errors.of_rows(rows)
            self.errors.add(node, errors)
            self.gpu_errors.add(at, masked(errors, on_gpu[node]))
            self.host_errors.add(at, masked(errors, ~on_gpu[node]))
        if not bins_count_untimed_calls(file):  # that release timed all kernels or none at a time
            self.errors = Errors(np.zeros(len(on_gpu)), np.sqrt(self.errors.variance))

    def errors_of_part(self, node: Ints, untimed_ns: Floats) -> Errors:
        """The errors of parts of some nodes' untimed time, such as those in a window."""
        share = divide(untimed_ns, self.untimed_ns[node])
        return self.errors.map(lambda whole: np.where(share > 0, whole[node] * share, 0))

    def by_bin(self, bins: Columns) -> Floats:
        """Divides each node's untimed time among its rows of /node_bins, by their untimed calls
        and the mean of their timed ones."""
        node, size = bins["node"], len(self.untimed_ns)
        calls = np.maximum(bins["count"] - bins["timed"], 0)
        usual_ns = np.nan_to_num(divide(self.untimed_ns, sum_by_key(node, calls, size)))[node]
        timed = np.maximum(bins["timed"], 0) + PRIOR_CALLS
        weight = calls * (np.maximum(bins["total_ns"], 0) + PRIOR_CALLS * usual_ns) / timed
        scale = np.nan_to_num(divide(self.untimed_ns, sum_by_key(node, weight, size)))
        shares: Floats = weight * scale[node]
        return shares


def masked(errors: Errors, is_kept: Flags) -> Errors:
    return errors.map(lambda values: np.where(is_kept, values, 0))


def margin_of_sum_ns(errors: Errors) -> float:
    return float(errors.map(lambda values: values.sum(keepdims=True)).margin_ns[0])
