"""Sums and extremes over ranks. In an array of floats, NaN stands for unknown."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Numbers = NDArray[Any]

DENSE = 8
"""With up to this many possible keys for each row, a table of all keys is faster than a sort."""


def nan_if_unknown(values: Ints) -> Floats:
    """Converts a column of the file to floats, with NaN for the file's -1."""
    return np.where(values < 0, np.nan, values)


def known_mean(values: Floats) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else math.nan


def known_max(values: Floats) -> float:
    return float(np.nanmax(values)) if np.isfinite(values).any() else math.nan


def divide(amounts: Numbers, by: Numbers | float) -> Floats:
    """NaN where `by` is 0."""
    quotients: Floats = amounts / np.where(by == 0, np.nan, by)
    return quotients


def ratio(amount: float, by: float) -> float:
    return amount / by if by else math.nan


def sum_by_key(keys: Ints, values: Numbers, size: int) -> Floats:
    """The sum of the values for each key below `size`."""
    return np.bincount(keys, values, size).astype(np.float64, copy=False)


def sum_ints_by_key(keys: Ints, values: Numbers, size: int) -> Ints:
    """Like sum_by_key, but in integers: sums of counts and bytes can exceed a float's precision."""
    sums = np.zeros(size, np.int64)
    np.add.at(sums, keys, values)
    return sums


def largest_first(values: Numbers) -> list[int]:
    """The indices that sort the values in descending order, with unknown values last."""
    return [int(index) for index in np.argsort(-values, kind="stable")]


@dataclass
class Spread:
    """For each of several figures: its sum, its maximum and the rank of that, over the ranks that
    have the figure."""

    sum: Floats
    ranks: Ints
    max: Floats
    max_rank: Ints

    @classmethod
    def empty(cls, size: int) -> Spread:
        return cls(
            np.zeros(size), np.zeros(size, np.int64), np.full(size, np.nan), np.full(size, -1)
        )

    @property
    def mean(self) -> Floats:
        return divide(self.sum, self.ranks)

    def add(self, values: Floats, present: Flags, first_rank: int) -> None:
        """Accumulates a block of ranks. `values` has a row for each figure and a column for each
        rank, and is 0 where not `present`."""
        column, ranks = values.argmax(axis=1), np.full(len(values), values.shape[1])
        partial = np.flatnonzero(~present.all(axis=1))
        column[partial] = np.where(present[partial], values[partial], -np.inf).argmax(axis=1)
        ranks[partial] = np.count_nonzero(present[partial], axis=1)
        largest = values[np.arange(len(values)), column]
        is_new = (ranks > 0) & ~(largest <= self.max)
        self.max[is_new], self.max_rank[is_new] = largest[is_new], first_rank + column[is_new]
        self.sum += values.sum(axis=1)
        self.ranks += ranks

    def merge(self, figures: Ints, later: Spread) -> None:
        """Accumulates `later`, the spread of the distinct `figures` over further ranks."""
        is_new = ~(later.max <= self.max[figures])
        self.max[figures[is_new]] = later.max[is_new]
        self.max_rank[figures[is_new]] = later.max_rank[is_new]
        self.sum[figures] += later.sum
        self.ranks[figures] += later.ranks
        self.mark_unknown(np.isnan(self.sum))

    def mark_unknown(self, unknown: Flags) -> None:
        self.sum[unknown] = self.max[unknown] = np.nan
        self.max_rank[unknown] = -1


def _unique_by_table(keys: Ints, size: int) -> tuple[Ints, Ints]:
    """np.unique's index and inverse, without a sort."""
    table = np.full(size, len(keys))
    np.minimum.at(table, keys, np.arange(len(keys)))
    used = np.flatnonzero(table < len(keys))
    first, table[used] = table[used], np.arange(len(used))
    return first, table[keys]


class Groups:
    """The rows of a table, grouped by equal keys."""

    def __init__(self, *keys: Numbers) -> None:
        combined, size = np.zeros(len(keys[0]), np.int64), 1
        for key in keys:
            width = int(key.max(initial=0)) + 2
            if size * width >= 2**62:
                combined, size = np.unique(combined, return_inverse=True)[1], len(combined)
            combined, size = combined * width + key + 1, size * width
        if size <= DENSE * len(combined) and combined.min() >= 0:
            first, of = _unique_by_table(combined, size)
        else:
            _, first, of = np.unique(combined, return_index=True, return_inverse=True)
        self.first: Ints = first
        """For each group, the index of its first row."""
        self.of: Ints = of
        """For each row, the index of its group."""

    def __len__(self) -> int:
        return len(self.first)

    def sum(self, values: Numbers) -> Floats:
        return sum_by_key(self.of, values, len(self))

    def count(self, values: Ints) -> Ints:
        """Like sum, but exact for integers."""
        return sum_ints_by_key(self.of, values, len(self))

    def heaviest(self, values: Ints, weights: Numbers) -> tuple[Ints, Floats]:
        """For each group, the value whose rows have the most weight, and that weight."""
        parts = Groups(self.of, values)
        sums, group = parts.sum(weights), self.of[parts.first]
        order = np.lexsort((-sums, group))
        best = order[np.searchsorted(group[order], np.arange(len(self)))]
        return values[parts.first[best]], sums[best]

    def spread(self, rank: Ints, values: Numbers) -> Spread:
        """Each group's spread over ranks. A rank's rows in a group are summed, and one unknown
        value makes the whole group unknown."""
        parts = Groups(self.of, rank)
        group, amounts = self.of[parts.first], parts.sum(values)
        spread = Spread.empty(len(self))
        spread.sum, spread.ranks = self.sum(values), np.bincount(group, minlength=len(self))
        np.fmax.at(spread.max, group, amounts)
        tops = np.flatnonzero(amounts == spread.max[group])[::-1]
        spread.max_rank[group[tops]] = rank[parts.first[tops]]
        spread.mark_unknown(np.isnan(spread.sum))
        return spread


class Totals:
    """A running group-by and sum, over a table that is read in blocks."""

    def __init__(self, *keys: str) -> None:
        self._keys = keys
        self._parts: list[dict[str, Numbers]] = []

    def _summed(self, columns: dict[str, Numbers]) -> dict[str, Numbers]:
        groups = Groups(*(columns[key] for key in self._keys))
        return {
            name: values[groups.first] if name in self._keys else groups.sum(values)
            for name, values in columns.items()
        }

    def _unite(self) -> None:
        if len(parts := self._parts) > 1:
            whole = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            self._parts = [self._summed(whole)]

    def add(self, columns: dict[str, Numbers]) -> None:
        self._parts.append(self._summed(columns))
        united, *waiting = (len(part[self._keys[0]]) for part in self._parts)
        if sum(waiting) >= united:  # so that many distinct keys are not sorted for every block
            self._unite()

    @property
    def rows(self) -> dict[str, Numbers]:
        """A row for each distinct value of the keys; no columns until something is added."""
        self._unite()
        return self._parts[0] if self._parts else {}


def find_rows(keys: list[Ints], wanted: list[Ints]) -> Ints:
    """A join: for each row of the `wanted` columns, the first row of `keys` that equals it; -1 for
    none."""
    size = len(keys[0])
    groups = Groups(*(np.append(a, b) for a, b in zip(keys, wanted, strict=True)))
    rows = groups.first[groups.of[size:]]
    return np.where(rows < size, rows, -1)
