"""How much runs of one size differ."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

ASSUMED_SPREAD = 0.02
"""The relative standard deviation of a time, where no run is repeated."""
STUDENT_975 = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 7: 2.36, 10: 2.23, 20: 2.09, 60: 2.0}


def student(freedom: int) -> float:
    """Half of a 95% interval, in standard errors that have so many degrees of freedom."""
    return float(np.interp(freedom, list(STUDENT_975), list(STUDENT_975.values())))


def pooled_spread(groups: Iterable[Sequence[float]]) -> tuple[float, int]:
    """The relative standard deviation within groups of repeats, and its degrees of freedom. NaN
    without repeats."""
    repeated = [np.array(each) / np.mean(each) - 1 for each in groups if np.mean(each) > 0]
    freedom = sum(len(each) - 1 for each in repeated)
    squares = sum(float((each**2).sum()) for each in repeated)
    return math.sqrt(squares / freedom) if freedom else math.nan, freedom
