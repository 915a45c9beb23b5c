"""Finds the series whose last runs are slower than their earlier ones. doc/guides/fleets.md has the
tests."""

from __future__ import annotations

import bisect
import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from statistics import median

import numpy as np

from gprof_mpi.fleet import chance
from gprof_mpi.fleet.job import Job
from gprof_mpi.fleet.series import per_repeat

MIN_EARLIER, MAX_EARLIER = 3, 30
MIN_EXCESS, MIN_DEVIATIONS = 0.1, 5
FALSE_ALARMS = 0.05
"""The chance that runs which are slow by accident pass for a regression anywhere in a fleet."""
MEDIAN_ERROR = 1.25
"""The standard error of a median over that of a mean."""
SAME_REPEATS, NEIGHBOURS = 1.05, 3


@dataclass(frozen=True)
class Regression:
    earlier: list[Job]
    later: list[Job]
    excess: float
    """The median of the later runs' time for a repeat over that of the earlier runs, less 1."""


def _logs(runs: list[Job]) -> list[float]:
    return [math.log(per_repeat(job.length_ns, job)) for job in runs]


def _outliers(logs: list[float]) -> list[float]:
    """How far each run is above its neighbours."""
    return [
        value - median(logs[max(at - NEIGHBOURS, 0) : at] + logs[at + 1 : at + 1 + NEIGHBOURS])
        for at, value in enumerate(logs)
    ]


def _change_point(logs: list[float]) -> int:
    """The first of the later runs, where the means differ most significantly. A run counts as the
    median of itself and its neighbours, so that an outlier does not move the point."""
    values = np.array(
        [logs[0], *map(median, zip(logs, logs[1:], logs[2:], strict=False)), logs[-1]]
    )
    before = np.arange(MIN_EARLIER, len(values))
    sums, after = values.cumsum()[before - 1], len(values) - before
    rise = (values.sum() - sums) / after - sums / before
    return int(before[np.argmax(rise * np.sqrt(before * after))])


def _with_fair_repeats(earlier: list[Job], later: list[Job]) -> tuple[list[Job], list[Job]]:
    """Start-up weighs more on each step of a short run, so no later run may have fewer steps
    than an earlier one."""
    if math.isnan(middle := median(job.repeats for job in later)):
        return earlier, later
    return (
        [job for job in earlier if job.repeats <= middle * SAME_REPEATS],
        [job for job in later if job.repeats >= middle / SAME_REPEATS],
    )


class _Noise:
    """How much runs of the same work differ, by program and over the fleet."""

    def __init__(self, series: list[list[Job]], logs: list[list[float]]) -> None:
        by_program = defaultdict(list)
        for runs, values in zip(series, logs, strict=True):
            by_program[runs[0].program].append(values)
        self.deviation = {name: chance.deviation(each) for name, each in by_program.items()}
        self.outliers = list(map(_outliers, logs))
        self._all = sorted(value for each in self.outliers for value in each)

    def chance_of(self, excess: float, left_out: list[float]) -> float:
        """That a run is so much slower than its neighbours, among all but the runs `left_out`."""
        above = len(self._all) - bisect.bisect_left(self._all, excess)
        above -= sum(value >= excess for value in left_out)
        return (above + 0.5) / (len(self._all) - len(left_out) + 1)


def regressions(all_series: list[list[Job]], explained: Collection[Job]) -> list[Regression]:
    """The `explained` jobs, which slow hardware held up, are left out."""
    series = [[job for job in runs if job.started and job not in explained] for runs in all_series]
    series = [runs for runs in series if len(runs) > MIN_EARLIER]
    all_logs = list(map(_logs, series))
    noise, found = _Noise(series, all_logs), []
    for runs, logs, outliers in zip(series, all_logs, noise.outliers, strict=True):
        if max(logs[-3:]) - min(logs) < math.log1p(MIN_EXCESS):
            continue
        at = _change_point(logs)
        earlier, later = _with_fair_repeats(runs[:at], runs[at:])
        if len(earlier := earlier[-MAX_EARLIER:]) < MIN_EARLIER:
            continue
        before, after = _logs(earlier), _logs(later)
        rises = sorted(value - median(before) for value in after)
        rise, low = median(rises), rises[len(rises) // 5]
        deviation = max(noise.deviation[runs[0].program], chance.deviation([before, after]))
        error = MEDIAN_ERROR * deviation * math.sqrt(1 / len(before) + 1 / len(after))
        has_recovered = median(after[-3:]) - median(before) < rise / 2
        if rise < max(math.log1p(MIN_EXCESS), MIN_DEVIATIONS * error) or has_recovered:
            continue
        by_accident = noise.chance_of(low, outliers[at:])
        odds = chance.at_least(len(rises) - len(rises) // 5, len(rises), by_accident)
        if odds * len(series) <= FALSE_ALARMS:
            found.append(Regression(earlier, runs[at:], math.expm1(rise)))
    return found
