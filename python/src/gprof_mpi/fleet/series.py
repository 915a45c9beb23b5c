"""Groups jobs into series: runs of one program by one user, at one size and on one kind of
hardware, that did the same work as far as a profile tells. Only such runs can be compared."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from gprof_mpi.fleet.job import Job, known

MAX_SIZE_RATIO = 1.08
"""Runs whose memory or messages differ by more had different inputs."""


def per_repeat(amount: float, job: Job) -> float:
    return amount / (known(job.repeats) or 1)


def _alike(groups: Iterable[list[Job]], size: Callable[[Job], float]) -> Iterator[list[Job]]:
    for group in groups:
        part: list[Job] = []
        most = -1.0
        for amount, job in sorted(((known(size(j)), j) for j in group), key=lambda pair: pair[0]):
            if amount > most:
                yield from [part] * bool(part)
                part, most = [], amount * MAX_SIZE_RATIO
            part.append(job)
        yield part


def series_of(jobs: Iterable[Job]) -> list[list[Job]]:
    """Each in order of start. Jobs that were cut short or paused are in none."""
    kinds = defaultdict(list)
    for job in jobs:
        if job.is_whole:
            kinds[job.user, job.program, job.size, math.isnan(job.repeats)].append(job)
    groups = _alike(kinds.values(), lambda job: job.rss_peak_bytes)
    groups = _alike(groups, lambda job: job.gpu_memory_bytes)
    groups = _alike(groups, lambda job: per_repeat(job.sent_bytes, job))
    return [sorted(group, key=lambda job: (job.started, job.file)) for group in groups]
