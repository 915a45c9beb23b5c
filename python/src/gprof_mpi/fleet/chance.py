"""The statistics that keep noise from being reported."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median

MAD_TO_DEVIATION = 1.4826
MIN_DEVIATION = 0.01
"""Runs are never taken to repeat better than this, whatever a few of them show."""


def at_least(hits: int, tries: int, chance: float) -> float:
    """The probability of `hits` or more in `tries`: the tail of the binomial distribution."""
    if hits <= tries * chance:
        return 1
    ways = math.lgamma(tries + 1) - math.lgamma(hits + 1) - math.lgamma(tries - hits + 1)
    exactly = math.exp(ways + hits * math.log(chance) + (tries - hits) * math.log1p(-chance))
    # The terms fall faster than a geometric series with the ratio of the first two.
    return min(exactly / (1 - (tries - hits) / (hits + 1) * chance / (1 - chance)), 1)


def deviation(all_series: Iterable[Sequence[float]]) -> float:
    """The standard deviation of a value, from the differences between neighbours. Neither outliers
    nor a lasting change add to it."""
    steps = [abs(b - a) for each in all_series for a, b in pairwise(each)]
    return max(MAD_TO_DEVIATION * median(steps or [0]) / math.sqrt(2), MIN_DEVIATION)
