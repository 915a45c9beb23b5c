"""What is kept of one file of a fleet. It is flat, since it is also a row of the cache."""

from __future__ import annotations

import json
from dataclasses import dataclass, fields
from functools import cache
from math import isnan, nan
from typing import NamedTuple

from gprof_mpi.analysis.host.split import Split

PARTS = tuple(part.name for part in fields(Split))
HOUR_NS = 3600e9
CORES_FOR_A_GPU = 32
"""Where core hours and GPU hours are ranked together, a GPU counts as this many cores."""


class Loss(NamedTuple):
    """A finding, with its saving as a share of the wall time: 0 if it predicts none."""

    rule: str
    title: str
    share: float


class Suspect(NamedTuple):
    """A host or GPU that was slower in one job than its peers."""

    name: str
    host: str
    """That of a GPU; empty for a host."""
    place: int
    """Among the hosts or GPUs that were compared, in order of their first ranks."""
    excess: float
    """Its time over that of its peers, less 1."""
    lost_share: float
    """Of the job's wall time."""


@dataclass(slots=True, eq=False)
class Job:
    """An unknown number is NaN, and an unknown text is empty."""

    file: str = ""
    """Relative to the fleet's folder."""
    stamp: str = ""
    """Changes whenever the file does. Empty if the outcome of reading it is not to be cached."""
    problem: str = ""
    """Why the file was passed over. If it is not empty, nothing below is known."""
    user: str = ""
    program: str = ""
    job_id: str = ""
    job_name: str = ""
    started: str = ""
    command: str = ""
    directory: str = ""
    run_id: str = ""
    """The same in all profiles of one run."""
    is_complete: bool = True
    is_partial: bool = False

    ranks: int = 0
    hosts: int = 0
    cores: float = nan
    gpus: float = nan
    cpu_model: str = ""
    gpu_model: str = ""
    first_host: str = ""
    first_gpu: str = ""

    wall_ns: float = nan
    length_ns: float = nan
    """Without starting MPI. Unknown if measuring was paused."""
    split: bytes = b""
    """The shares of PARTS, as doubles."""
    gpu_busy_share: float = nan
    rss_peak_bytes: float = nan
    gpu_memory_bytes: float = nan
    gpu_energy_j: float = nan
    repeats: float = nan
    """How often a rank typically made each of its repeated calls: a measure of the steps."""
    sent_bytes: float = nan

    compared_hosts: bytes = b""
    compared_gpus: bytes = b""
    """Those that had peers in this job, as 32-bit hashes of their names."""
    suspects_json: str = ""
    facts_json: str = ""
    """Versions, builds and settings, by name."""
    times_json: str = ""
    """The time of a rank in the top functions, regions, kernels and MPI calls, by name."""
    losses_json: str = ""
    """Empty until the findings' rules have been run on this job."""

    @property
    def is_whole(self) -> bool:
        """Whether all of its ranks were measured from start to end."""
        return self.is_complete and not self.is_partial and self.length_ns > 0

    @property
    def size(self) -> tuple[int, int, float, str, str]:
        return self.ranks, self.hosts, known(self.gpus), self.cpu_model, self.gpu_model

    @property
    def core_hours(self) -> float:
        return self.cores * self.wall_ns / HOUR_NS

    @property
    def gpu_hours(self) -> float:
        return self.gpus * self.wall_ns / HOUR_NS

    @property
    def weight(self) -> float:
        return known(weighed(self.cores, self.gpus) * self.wall_ns / HOUR_NS)

    @property
    def suspects(self) -> list[Suspect]:
        return _suspects(self.suspects_json)

    @property
    def losses(self) -> list[Loss]:
        return [Loss(*each) for each in json.loads(self.losses_json or "[]")]


@cache
def _suspects(text: str) -> list[Suspect]:
    return [Suspect(*each) for each in json.loads(text or "[]")]


def known(hours: float) -> float:
    return 0 if isnan(hours) else hours


def weighed(core_hours: float, gpu_hours: float) -> float:
    return known(core_hours) + CORES_FOR_A_GPU * known(gpu_hours)
