"""Finds the hosts and GPUs that are slow across jobs. doc/guides/fleets.md has the tests."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median

import numpy as np

from gprof_mpi.fleet import chance, peers
from gprof_mpi.fleet.job import Job, Suspect
from gprof_mpi.fleet.series import per_repeat

MIN_JOBS, MIN_SHARE_OF_JOBS = 3, 0.5
FALSE_ALARMS = 0.01
"""The chance that any healthy host or GPU of a fleet is reported."""
NEIGHBOURS, SEARCHED = 6, 40
MIN_DEVIATIONS = 3
HASH_BYTES = 4


@dataclass(slots=True)
class _Trial:
    """A job in which some hosts or GPUs were compared with peers."""

    job: Job
    kind: Hashable
    """Trials of one kind have the same chance of a false suspect."""
    members: bytes
    suspects: list[Suspect]


@dataclass(frozen=True)
class SlowPart:
    name: str
    host: str
    """That of a GPU; empty for a host."""
    slow: list[tuple[Job, Suspect]]
    """The jobs in which it was slow, in order of start."""
    jobs: int
    """How many jobs it was compared in, from the first of those."""
    may_be_work: bool
    """Whether it alone ever had that part of that work, so that the work may be what is slow."""


def _within_jobs(jobs: Sequence[Job], of_gpus: bool) -> Iterator[_Trial]:
    for job in jobs:
        if members := job.compared_gpus if of_gpus else job.compared_hosts:
            suspects = [each for each in job.suspects if bool(each.host) == of_gpus]
            yield _Trial(job, (job.program, job.ranks, len(members)), members, suspects)


def _between_runs(
    runs: list[Job], name_of: Callable[[Job], str], time_of: Callable[[Job], float], of_gpus: bool
) -> Iterator[_Trial]:
    """A job on one host or GPU has as its peers the nearest runs of its series that ran elsewhere.
    Its `place` numbers the stretches of consecutive runs on the same one."""
    if len(runs) <= MIN_JOBS:
        return
    names, logs = list(map(name_of, runs)), [math.log(per_repeat(time_of(j), j)) for j in runs]
    least = max(math.log1p(peers.MIN_EXCESS), MIN_DEVIATIONS * chance.deviation([logs]))
    stretch = [n for n, (_, same) in enumerate(groupby(names)) for _ in same]
    for at, job in enumerate(runs if stretch[-1] else ()):
        others = []
        for gap in range(1, SEARCHED):
            near = (each for each in (at - gap, at + gap) if 0 <= each < len(runs))
            others += [logs[each] for each in near if names[each] != names[at]]
            if len(others) >= NEIGHBOURS or gap >= len(runs):
                break
        if len(others) >= MIN_JOBS:
            excess = math.expm1(logs[at] - median(others))
            lost = time_of(job) * excess / (1 + excess) / job.wall_ns
            suspect = Suspect(names[at], job.first_host * of_gpus, -1 - stretch[at], excess, lost)
            is_slow = excess >= math.expm1(least) and lost >= peers.MIN_LOST_SHARE
            yield _Trial(job, id(runs), peers.hashes([names[at]]), [suspect] * is_slow)


class _Judge:
    def __init__(self, trials: list[_Trial]) -> None:
        self._trials = trials = sorted(trials, key=lambda each: (each.job.started, each.job.file))
        self._jobs, self._slots, self._hits = (
            Counter[Hashable](),
            Counter[Hashable](),
            Counter[Hashable](),
        )
        self._by_name: dict[str, dict[int, Suspect]] = defaultdict(dict)
        for at, trial in enumerate(trials):
            self._jobs[trial.kind] += 1
            self._slots[trial.kind] += len(trial.members) // HASH_BYTES
            for suspect in trial.suspects:
                self._hits.update([trial.kind, (trial.kind, suspect.place)])
                self._by_name[suspect.name][at] = suspect
        self._members = np.frombuffer(b"".join(each.members for each in trials), np.uint32)
        self._starts = np.cumsum([0, *(len(each.members) // HASH_BYTES for each in trials)])

    def _appearances(self, names: list[str]) -> Iterator[list[tuple[int, int]]]:
        """For each name, the trials that it was in, with its place in each."""
        codes = np.frombuffer(peers.hashes(names), np.uint32)
        is_wanted = np.zeros(1 << 16, bool)  # a first sieve, by the hashes' low bits
        is_wanted[codes.astype(np.uint16)] = True
        found = np.flatnonzero(is_wanted[self._members.astype(np.uint16)])
        found = found[np.argsort(self._members[found], kind="stable")]
        ordered = self._members[found]
        for code in codes:
            own = found[np.searchsorted(ordered, code) : np.searchsorted(ordered, code, "right")]
            trial = np.searchsorted(self._starts, own, "right") - 1
            yield list(zip(trial.tolist(), (own - self._starts[trial]).tolist(), strict=True))

    def _chances(self, hits: dict[int, Suspect], seen: list[tuple[int, int]]) -> list[float]:
        """For each appearance, how often others were suspects in such jobs, or in that place."""
        own_hits, own = Counter[Hashable](), Counter[Hashable]()
        for at, place in seen:
            keys = [self._trials[at].kind, (self._trials[at].kind, place)]
            own.update(keys)
            own_hits.update(keys * (at in hits))
        slots = len(self._members) - len(seen)
        overall = (sum(map(len, self._by_name.values())) - len(hits) + 0.5) / (slots + 1)
        chances = []
        for at, place in seen:
            kind = self._trials[at].kind
            anywhere = (self._hits[kind] - own_hits[kind] + 1) / (self._slots[kind] - own[kind] + 2)
            if self._hits[kind] == own_hits[kind]:
                anywhere = min(anywhere, overall)
            there = self._hits[kind, place] - own_hits[kind, place]
            chances.append(max(anywhere, there / (self._jobs[kind] - own[kind, place] + 1)))
        return chances

    def _may_be_work(self, slow: dict[int, Suspect], seen: list[tuple[int, int]]) -> bool:
        for at, suspect in slow.items():
            kind = self._trials[at].kind
            own = sum(self._trials[each].kind == kind and p == suspect.place for each, p in seen)
            if suspect.place >= 0 and self._jobs[kind] - own >= MIN_JOBS:
                return False  # others have had that place
        return len({(self._trials[at].job.program, each.place) for at, each in slow.items()}) == 1

    def _verdict(self, name: str, seen: list[tuple[int, int]], level: float) -> SlowPart | None:
        """A part may have been healthy at first, so each suspect job is tried as the start."""
        hits = self._by_name[name]
        starts = [n for n, (at, _) in enumerate(seen) if at in hits]
        counts = [
            (len(starts) - n, first)
            for n, first in enumerate(starts)
            if len(starts) - n >= max(MIN_JOBS, MIN_SHARE_OF_JOBS * (len(seen) - first))
        ]
        if not counts:
            return None
        to_end = np.cumsum(self._chances(hits, seen)[::-1])[::-1].tolist()
        odds, first = min(
            (chance.at_least(count, len(seen) - n, to_end[n] / (len(seen) - n)), n)
            for count, n in counts
        )
        if odds * len(counts) > level:
            return None
        slow = {at: hits[at] for at, _ in seen[first:] if at in hits}
        jobs = [(self._trials[at].job, suspect) for at, suspect in slow.items()]
        may_be_work = self._may_be_work(slow, seen)
        return SlowPart(name, jobs[-1][1].host, jobs, len(seen) - first, may_be_work)

    def slow_parts(self) -> list[SlowPart]:
        names = [name for name, hits in self._by_name.items() if len(hits) >= MIN_JOBS]
        if not names:
            return []
        level = FALSE_ALARMS / len(np.unique(self._members[:1_000_000]))
        pairs = zip(names, self._appearances(names), strict=True)
        return [part for name, seen in pairs if (part := self._verdict(name, seen, level))]


def slow_hardware(jobs: Sequence[Job], series: list[list[Job]]) -> list[SlowPart]:
    gpus, hosts = list(_within_jobs(jobs, True)), list(_within_jobs(jobs, False))
    on_one_gpu = [[j for j in runs if j.gpus == 1 and j.gpu_busy_share > 0] for runs in series]
    for runs in on_one_gpu:
        gpus += _between_runs(
            runs, lambda j: j.first_gpu, lambda j: j.gpu_busy_share * j.wall_ns, True
        )
    slow_gpus = _Judge(gpus).slow_parts()
    explained = {job for part in slow_gpus for job, _ in part.slow}
    on_one_host = [[j for j in runs if j.hosts == 1 and j not in explained] for runs in series]
    for runs in on_one_host:
        hosts += _between_runs(runs, lambda j: j.first_host, lambda j: j.length_ns, False)
    return slow_gpus + _Judge(hosts).slow_parts()
