"""The time of a run at the next size.

Each model is a + b/p + c*g(p), for one g of GROWTHS, fitted by least squares to relative errors.
The interval spans the 95% prediction intervals of all models that fit about as well as the best."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Floats
from gprof_mpi.analysis.scaling import noise
from gprof_mpi.analysis.scaling.study import Study
from gprof_mpi.model.estimates import Z_95

GROWTHS: tuple[Callable[[Floats], Floats], ...] = (
    lambda p: p ** (-2 / 3),  # a halo in three dimensions
    lambda p: p ** (-1 / 2),
    lambda p: np.log(p) / p,
    np.log,  # a collective's tree
    np.sqrt,
    lambda p: p,  # a gather, or an all-to-all
)
TERMS, MIN_SIZES, MIN_RUNS = 3, 4, 5
MAX_STEP = 2
"""The next size is at most so many times the largest."""
MIN_SPREAD, MAX_MISFIT = 0.01, 0.05
MIN_FREEDOM, UNSURE_SPREAD = 4, 0.025
"""With fewer degrees of freedom, residuals are often small by luck, so more noise is assumed."""
MODEL_ERROR = 1.05
"""Widens the interval at either end, since a real program has more terms than a model."""
MAX_WIDTH = 2.5
"""The greatest ratio of an interval's ends."""


class Unsupported(Exception):
    """The runs support no prediction. The text is a clause that says why."""


@dataclass(frozen=True)
class Prediction:
    size: int
    time_ns: float
    low_ns: float
    high_ns: float


def _fit(
    growth: Callable[[Floats], Floats], sizes: Floats, times: Floats, at: float
) -> tuple[float, float, float]:
    """The relative standard deviation of the residuals, the time at a size, and its 95% margin."""
    p, freedom = np.append(sizes, at) / sizes.max(), len(times) - TERMS
    terms = np.column_stack([np.ones_like(p), 1 / p, growth(p)])
    solver = np.linalg.pinv(terms[:-1] / times[:, None])
    fitted = terms @ solver.sum(axis=1)
    spread = math.sqrt(((fitted[:-1] / times - 1) ** 2).sum() / freedom)
    leverage = float(np.linalg.norm(terms[-1] @ solver))
    least = MIN_SPREAD if freedom >= MIN_FREEDOM else UNSURE_SPREAD
    margin = max(noise.student(freedom) * spread, Z_95 * least)
    return spread, fitted[-1], margin * math.hypot(fitted[-1], leverage)


def extrapolate(sizes: Floats, times: Floats, at: int) -> Prediction:
    """There is a size and a time for each run. Raises Unsupported."""
    if len(np.unique(sizes)) < MIN_SIZES or len(sizes) < MIN_RUNS:
        raise Unsupported(f"it takes {MIN_RUNS} runs or more, at {MIN_SIZES} sizes or more")
    fits = sorted(_fit(growth, sizes, times, at) for growth in GROWTHS)
    (least, time_ns, _), freedom = fits[0], len(times) - TERMS
    repeats, _ = noise.pooled_spread(times[sizes == each].tolist() for each in np.unique(sizes))
    if least > np.fmax(MAX_MISFIT, 1.5 * repeats):
        raise Unsupported("the times follow no simple curve")
    limit = max(least * math.sqrt(1 + noise.student(freedom) ** 2 / freedom), MIN_SPREAD)
    ends = [ns + sign * half for spread, ns, half in fits if spread <= limit for sign in (-1, 1)]
    low_ns, high_ns = float(min(ends)) / MODEL_ERROR, float(max(ends)) * MODEL_ERROR
    if not high_ns <= MAX_WIDTH * low_ns:
        raise Unsupported("its interval would be too wide; repeats or more sizes narrow it")
    return Prediction(at, float(time_ns), low_ns, high_ns)


def predict(study: Study) -> Prediction:
    """Raises Unsupported."""
    amounts, largest = [size.amount for size in study.sizes], study.largest
    if len(set(amounts)) < len(amounts):
        raise Unsupported("runs of one size differ in their ranks, threads or GPUs")
    at = round(largest.amount * min(largest.amount / amounts[-2], MAX_STEP))
    cpus = largest.runs[0].host_cpus
    threads = largest.layout.ranks * (largest.layout.threads or 1) * at / largest.amount
    if all(run.hosts == 1 for run in study.runs) and 0 < cpus < threads:
        raise Unsupported(
            f"{units.counted(at, study.unit)} need a second host, and no run used the network"
        )
    sizes = [float(size.amount) for size in study.sizes for _ in size.runs]
    times = [study.compared_ns(run) for size in study.sizes for run in size.runs]
    return extrapolate(np.array(sizes), np.array(times), at)
