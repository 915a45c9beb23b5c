"""Describes a job from the columns that /digest holds. They come from the digest if the profile has
one, and else from the tables themselves."""

from __future__ import annotations

import json
import math
import os
from collections import defaultdict
from functools import cache

import numpy as np

from gprof_mpi._util.arrays import (
    Flags,
    Floats,
    Ints,
    Numbers,
    known_max,
    known_mean,
    nan_if_unknown,
    ratio,
)
from gprof_mpi._util.cpu_lists import parse_cpus
from gprof_mpi.fleet import peers
from gprof_mpi.fleet.job import PARTS, Job
from gprof_mpi.model.digest import Digest
from gprof_mpi.model.hdf5_reader import Columns, ProfileFile
from gprof_mpi.model.kinds import traits_of

Source = Digest | ProfileFile
Figures = dict[str, float]
"""By the names of /job_figures."""

MIN_REPEATS, TOP_TIMES = 10, 12
MAX_NAME, MAX_FACT, MAX_COMMAND, MAX_FACTS = 150, 100, 1000, 200
NOT_FACTS = ("started", "command", "directory", "job.", "user", "GPROF_MPI_OUTPUT")
"""The starts of the keys in /metadata that tell runs apart, and not builds or settings."""


def _has(source: Source, table: str, column: str, values: Ints, *names: str) -> Flags:
    found = np.zeros(len(values), bool)
    for value, name in source.members(table, column).items():
        if name in names:
            found |= values == value
    return found


def stored_figures(source: Source) -> Figures:
    names, rows = (
        source.members("job_figures", "figure"),
        source.read("job_figures", "figure", "value"),
    )
    pairs = zip(rows["figure"].tolist(), rows["value"].tolist(), strict=True)
    return {names.get(figure, ""): float(value) for figure, value in pairs}


def _metadata(source: Source) -> dict[str, str]:
    """The first value of each key."""
    keys, values = (
        each.tolist()[::-1] for each in source.read("metadata", "key", "value").values()
    )
    return {source.strings[k]: source.strings[v] for k, v in zip(keys, values, strict=True)}


def _facts(source: Source, metadata: dict[str, str]) -> dict[str, str]:
    facts = {
        key[:MAX_FACT]: value[:MAX_FACT]
        for key, value in list(metadata.items())[-MAX_FACTS:]
        if value not in ("", "0") and not key.startswith(NOT_FACTS)
    }
    sites = (each.tolist() for each in source.read("sites", "module", "build_id").values())
    for module, build in set(zip(*sites, strict=True)):
        if build >= 0:
            name = os.path.basename(source.strings[module])
            facts[f"the build of {name}"] = source.strings[build][:8]
    return facts


@cache
def _count_cpus(lists: tuple[str, ...]) -> int:
    return len(frozenset().union(*map(parse_cpus, lists)))


def _cores(source: Source, ranks: Columns, running: float, is_batch_job: bool) -> float:
    """The CPUs that the ranks' main threads could run on, or as many as the job kept busy if that
    is more. `running` is the mean number of a rank's threads that ran. A scheduler gives a job its
    CPUs; without one, ranks that may run anywhere count only as what they used."""
    host = ranks["host"]
    bindings = defaultdict(list)
    for index, cpus in zip(host.tolist(), ranks["cpus"].tolist(), strict=True):
        bindings[index].append(source.strings[cpus])
    online = dict(zip(host.tolist(), ranks["host_cpus"].tolist(), strict=True))
    bindings.pop(-1, None)
    cores = 0
    for index, lists in bindings.items():
        allowed = _count_cpus(tuple(lists))
        if not allowed:
            allowed = len(lists)
        elif allowed == online[index] and not is_batch_job:
            allowed = min(allowed, len(lists))
        cores += allowed
    return max(cores, math.ceil(running * len(host) - 0.1)) or math.nan


def _top(time_ns: Numbers, texts: list[str], noun: str) -> dict[str, int]:
    order = np.argsort(-time_ns)[:TOP_TIMES]
    return {f"{noun} {texts[at][:MAX_NAME]}": int(time_ns[at]) for at in order if time_ns[at] > 0}


class _Calls:
    """/summary, as the mean of a rank."""

    def __init__(self, source: Source, ranks: int) -> None:
        self._source = source
        self._nodes = nodes = source.read("nodes", "parent", "kind", "role", "label", "detached")
        rows = source.read("summary", "node", "ranks", "count", "mean_ns")
        self._time_ns, self._count = np.zeros((2, len(nodes["kind"])))
        self._time_ns[rows["node"]] = rows["mean_ns"].clip(0) * (rows["ranks"] / ranks)
        self._count[rows["node"]] = rows["count"] / rows["ranks"].clip(1)
        self._traits = {at: traits_of(kind) for at, kind in source.members("nodes", "kind").items()}

    def _of_role(self, role: str) -> Flags:
        return _has(self._source, "nodes", "role", self._nodes["role"], role)

    def startup_ns(self) -> float:
        return float(self._time_ns[self._of_role("startup")].sum())

    def repeats(self) -> float:
        """Polls are left out: their number grows with the time."""
        counts = np.sort(self._count[(self._count >= MIN_REPEATS) & ~self._of_role("poll")])
        return float(counts[len(counts) // 2]) if len(counts) else math.nan

    def top_self_times(self) -> dict[str, int]:
        kind, parent, label = (self._nodes[key] for key in ("kind", "parent", "label"))
        traits = [self._traits.get(at, traits_of("")) for at in range(kind.max(initial=0) + 1)]
        nests = np.array([each.nests for each in traits])[kind] & (self._nodes["detached"] <= 0)
        in_children = np.bincount(parent + 1, self._time_ns * nests, len(kind) + 1)[1:]
        is_work = (nests | np.array([each.on_gpu for each in traits])[kind]) & (label >= 0)
        is_work &= ~self._of_role("startup") & ~self._of_role("device_wait")
        self_ns = np.bincount(label[is_work], (self._time_ns - in_children)[is_work])
        return _top(self_ns, self._source.strings, "call")


def _top_functions(source: Source, ranks: int) -> dict[str, int]:
    rows = source.read("function_summary", "function", "ranks", "mean_ns")
    name = source.read("functions", "name")["name"][rows["function"]].clip(0)
    time_ns = np.bincount(name, rows["mean_ns"] * (rows["ranks"] / ranks))
    return _top(time_ns, source.strings, "function")


def _split(figures: Figures, mpi_share: float) -> bytes:
    """Without samples, only the share of MPI is known."""
    parts = np.array([figures.get(f"{part}_ns", math.nan) for part in PARTS])
    if not parts.sum() > 0:
        return np.array([mpi_share if part == "mpi" else math.nan for part in PARTS]).tobytes()
    return bytes((parts / parts.sum()).tobytes())


def _describe_gpus(job: Job, source: Source, ranks: Columns, busy_ns: Floats) -> None:
    gpu, others = ranks["gpu"], source.read("devices", "gpu")["gpu"]
    first = gpu[gpu >= 0]
    job.gpus = len(set(first.tolist()) | set(others[others >= 0].tolist()))
    if not len(first):
        return
    job.first_gpu = source.strings[first[0]]
    job.gpu_model = job.first_gpu.rpartition(" ")[0]  # the last word is the UUID
    each_ns = np.bincount(first, busy_ns[gpu >= 0])[np.unique(first)]
    if len(each_ns) == job.gpus:  # else a rank's time is the union of several GPUs'
        job.gpu_busy_share = ratio(float(np.minimum(each_ns, job.wall_ns).mean()), job.wall_ns)


def _compare_peers(job: Job, strings: list[str], ranks: Columns, busy_ns: Floats) -> None:
    host, mpi_ns = ranks["host"], nan_if_unknown(ranks["mpi_ns"])
    exposed_ns = ranks["gpu_exposed_ns"]
    exposed_ns = np.where(exposed_ns < 0, ranks["gpu_communication_ns"], exposed_ns).clip(0)
    work_ns = busy_ns - exposed_ns  # a fast GPU waits in NCCL's kernels
    job.compared_gpus, suspects = peers.compare_gpus(
        ranks["gpu"], host, work_ns, job.wall_ns, strings
    )
    if known_max(mpi_ns) > 0:
        useful_ns = nan_if_unknown(ranks["wall_ns"]) - mpi_ns
        job.compared_hosts, hosts = peers.compare_hosts(host, useful_ns, job.wall_ns, strings)
        explained = {each.host for each in suspects}
        suspects += [each for each in hosts if each.name not in explained]
    job.suspects_json = json.dumps(suspects) if suspects else ""


def describe(source: Source, figures: Figures, knows_gpu_time: bool = True) -> Job:
    metadata, strings = _metadata(source), source.strings
    ranks = source.read(
        "ranks", "host", "pid", "wall_ns", "mpi_ns", "gpu_ns", "gpu_untimed_ns", "gpu_exposed_ns",
        "gpu_communication_ns", "rss_peak_bytes", "gpu", "cpus", "host_cpus",
    )  # fmt: skip
    host, wall_ns = ranks["host"], nan_if_unknown(ranks["wall_ns"])
    calls, is_paused = _Calls(source, len(host)), "paused" in metadata
    mean_ns = math.nan if is_paused else known_mean(wall_ns)
    first = int(np.argmax(host >= 0))  # a partial profile may lack rank 0
    job = Job(
        user=metadata.get("user", ""),
        program=metadata.get("program", ""),
        job_id=".".join(filter(None, map(metadata.get, ("job.id", "job.step")))),
        job_name=metadata.get("job.name", "")[:MAX_NAME],
        started=metadata.get("started", "")[:MAX_NAME],
        command=metadata.get("command", "")[:MAX_COMMAND],
        directory=metadata.get("directory", "")[:MAX_COMMAND],
        is_complete=source.is_complete,
        is_partial=bool(((host < 0) & np.isnan(wall_ns)).any()),
        ranks=len(host),
        hosts=len(set(host.tolist()) - {-1}),
        cpu_model=metadata.get("cpu.model", ""),
        first_host=strings[host[first]],
        wall_ns=known_max(wall_ns),
        split=_split(figures, ratio(known_mean(nan_if_unknown(ranks["mpi_ns"])), mean_ns)),
        rss_peak_bytes=known_max(nan_if_unknown(ranks["rss_peak_bytes"])),
        gpu_memory_bytes=figures.get("gpu_memory_bytes", math.nan),
        gpu_energy_j=figures.get("gpu_energy_mj", math.nan) / 1000,
        repeats=calls.repeats(),
        sent_bytes=figures.get("sent_bytes", math.nan),
        facts_json=json.dumps(_facts(source, metadata)),
        times_json=json.dumps(calls.top_self_times() | _top_functions(source, len(host))),
    )
    job.run_id = f"{job.started} {job.first_host} {ranks['pid'][first]}" * bool(job.started)
    job.length_ns = math.nan if is_paused else job.wall_ns - calls.startup_ns()
    running = figures.get("cpu_ns", 0) / job.wall_ns if job.wall_ns > 0 else 0
    job.cores = _cores(source, ranks, running, "job.id" in metadata)

    busy_ns = nan_if_unknown(ranks["gpu_ns"]) + ranks["gpu_untimed_ns"].clip(0)
    busy_ns *= 1 if knows_gpu_time and not is_paused else math.nan
    _describe_gpus(job, source, ranks, busy_ns)
    if not job.gpus and metadata.get("GPROF_MPI_GPU") == "0":
        job.gpus = math.nan
    if job.is_complete and job.length_ns > 0 and len(host) > 1:
        _compare_peers(job, strings, ranks, busy_ns)
    return job
