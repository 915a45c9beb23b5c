"""Which jobs the findings' rules are run on. The rules take about twenty times as long as the rest
of a job's row, and more with many ranks. So in a large fleet, jobs that are alike share the
findings of one of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from gprof_mpi.fleet.job import PARTS, Job, known

MAX_SHARE_GAP, MAX_LENGTH_RATIO = 0.05, 4
BUDGET_SECONDS, SECONDS_PER_FILE, SECONDS_PER_BYTE = 25, 0.07, 4e-8
"""The CPU time that one call may spend on the rules, and an estimate of what they take. It is not
measured, so that the output does not depend on the host's load."""


def _clusters(group: list[Job]) -> Iterator[list[Job]]:
    """The first job of each is one that has been analysed, or else the costliest."""
    if len(group) == 1:
        yield group
        return
    jobs = sorted(group, key=lambda job: (not job.losses_json, -job.weight))
    split = np.frombuffer(b"".join(job.split for job in jobs)).reshape(-1, len(PARTS))
    others = np.array([(job.gpu_busy_share, job.length_ns) for job in jobs])
    others[:, 1] = np.log(others[:, 1]) / np.log(MAX_LENGTH_RATIO) * MAX_SHARE_GAP
    traits = np.hstack([split, others])
    traits[np.isnan(traits)] = -1
    left = np.arange(len(jobs))
    while len(left):
        is_alike = abs(traits[left] - traits[left[0]]).max(axis=1) <= MAX_SHARE_GAP
        is_alike[0] = True
        yield [jobs[at] for at in left[is_alike].tolist()]
        left = left[~is_alike]


def clusters(jobs: Sequence[Job]) -> list[list[Job]]:
    """Each job is in one. Jobs share only if their ranks were even, or uneven in the same place."""
    groups: dict[object, list[Job]] = defaultdict(list)
    for job in jobs:
        places = frozenset((each.place, bool(each.host)) for each in job.suspects)
        key = job.user, job.program, job.size, known(job.cores), places
        groups[key if job.is_whole else job].append(job)
    return [cluster for group in groups.values() for cluster in _clusters(group)]


def to_analyse(
    jobs: Sequence[Job], new: Collection[Job], bytes_of: Callable[[Job], int]
) -> list[Job]:
    """Of the `new` jobs, as many as the budget allows: first one of each cluster that has no
    findings, by the hours that it tells about for its cost, and then the others."""
    wanted = []
    for cluster in clusters(jobs):
        for job in cluster:
            if job in new and not job.losses_json:
                leads = job is cluster[0]
                hours = sum(each.weight for each in cluster) if leads else job.weight
                seconds = SECONDS_PER_FILE + SECONDS_PER_BYTE * bytes_of(job)
                wanted.append(((leads, hours / seconds), seconds, job))
    chosen: list[Job] = []
    left = float(BUDGET_SECONDS)
    for _, seconds, job in sorted(wanted, key=lambda each: each[0], reverse=True):
        if seconds <= left or not chosen:
            chosen.append(job)
            left -= seconds
    return chosen


def sources(jobs: Sequence[Job]) -> dict[Job, Job]:
    """For each job that has findings, the job that they were found in."""
    return {
        job: job if job.losses_json else cluster[0]
        for cluster in clusters(jobs)
        if cluster[0].losses_json
        for job in cluster
    }
