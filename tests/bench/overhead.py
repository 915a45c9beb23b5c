"""Prints what gprof_mpi adds to an event, beside the cheapest possible tool and any peers.

Run it as a test file, so that it finds the build: pytest -s tests/bench/overhead.py
It asserts only that each tool saw the events. Speed is for the reader to judge.
"""

import os
import random
import re
import shutil
import time
from dataclasses import dataclass
from statistics import median

import h5py
import pytest
import tools
from tools import HERE, NONE, OURS

ROUNDS = int(os.environ.get("GPROF_MPI_BENCH_ROUNDS", "21"))
BATCH = 10_000  # as in measure.h
RUN_NS = 0.5e9  # for each tool alike, and long enough to even out a shared core's spells
LABEL = "smooth_residual"


@dataclass
class Case:
    name: str
    kind: str
    label: str
    ranks: int = 1
    events: int = 0  # 0 for as many as take RUN_NS


@dataclass
class Sample:
    ns: float
    least_ns: float
    rss_mib: float
    start_ms: float
    finish_ms: float
    stated_ns: float  # the sum of overhead_estimate_ns, less the time of the writer


def interleaved(variants, once, rounds=ROUNDS):
    """What `once` gives for each of the named variants, which take turns in a shuffled order."""
    samples = {name: [] for name in variants}
    for number in range(rounds):
        for name in random.Random(number).sample(list(variants), len(variants)):
            samples[name].append(once(variants[name]))
    return samples


def launch(run, tool, *command, ranks=1, **options):
    if ranks > 1:
        options |= {"ranks": ranks, "mpirun": ("--bind-to", "core")}
    result = run(*tool.prefix, *command, preload=False, env=tool.unset, **options)
    result.folder = run.folder
    return result


def stated_before_writer_ns(result):
    """The writer's time varies by more than the events cost."""
    number, unit = re.search(r"(\S+) (m?s) of it to write", result.stderr).groups()
    writer_ns = float(number) * {"ms": 1e6, "s": 1e9}[unit]
    return sum(row.overhead_estimate_ns - writer_ns for row in result.profile.ranks)


def sample(run, program, case, tool, events):
    spawned = time.monotonic_ns()
    command = program if isinstance(program, tuple) else (program,)
    result = launch(run, tool, *command, case.name, events, ranks=case.ranks)
    ended = time.monotonic_ns()
    line = re.search(r"^measured (.*)", result.stdout, re.M)[1]
    timed, fastest, played, started, finishing, rss_kib = map(int, line.split())
    tool.check(result, case, played)
    return Sample(
        timed / events,
        fastest / BATCH,
        rss_kib / 1024,
        (started - spawned) / 1e6,
        (ended - finishing) / 1e6,
        stated_before_writer_ns(result) if tool.name == OURS else 0,
    )


def instructions(run, program, case, tool):
    """For each event. Where ranks wait for one another, or for a GPU, the count says nothing."""
    if not shutil.which("valgrind") or case.ranks > 1 or case.name == "gpu":
        return float("nan")
    events = 2 * BATCH
    callgrind = ["valgrind", "--tool=callgrind", "--toggle-collect=timed_events*"]
    result = launch(run, tool, *callgrind, program, case.name, events, timeout=900)
    return int(re.search(r"Collected : (\d+)", result.stderr)[1]) / events


def events_for(run, program, case, tool):
    ns = sample(run, program, case, tool, 5 * BATCH).least_ns
    return case.events or BATCH * round(RUN_NS / ns / BATCH)


def compare(run, program, case, contenders):
    plans = {tool.name: (tool, events_for(run, program, case, tool)) for tool in contenders}
    samples = interleaved(plans, lambda plan: sample(run, program, case, *plan))
    counts = {name: instructions(run, program, case, tool) for name, (tool, _) in plans.items()}

    def figure(name, field):
        pick = min if field == "least_ns" else median
        return pick(getattr(each, field) for each in samples[name])

    def added(name, field):
        return figure(name, field) - figure(NONE, field)

    def with_ratio(name, field):
        return f"{added(name, field):.1f} | {added(OURS, field) / added(name, field):.2f}"

    print(
        f"\n{case.name}: {figure(NONE, 'ns'):.1f} ns with no tool, at least "
        f"{figure(NONE, 'least_ns'):.1f}; {ROUNDS} rounds\n| tool | ns | ours to it | least ns "
        "| ours to it | instructions | RSS, MiB | start, ms | finish, ms |"
    )
    for name in list(plans)[1:]:
        print(
            f"| {name} | {with_ratio(name, 'ns')} | {with_ratio(name, 'least_ns')} "
            f"| {counts[name] - counts[NONE]:.0f} | {added(name, 'rss_mib'):.1f} "
            f"| {added(name, 'start_ms'):.0f} | {added(name, 'finish_ms'):.0f} |"
        )
    ours, events = plans[OURS]
    longer = sample(run, program, case, ours, 10 * events)
    stated_ns = (longer.stated_ns - figure(OURS, "stated_ns")) / (9 * events)
    print(
        f"{OURS} states {stated_ns:.1f} ns, and adds "
        f"{longer.rss_mib - figure(NONE, 'rss_mib'):.1f} MiB after ten times the events"
    )


@pytest.mark.parametrize(
    "case",
    [
        Case("allreduce", "mpi", "MPI_Allreduce"),
        Case("poll", "mpi", "MPI_Testany"),
        Case("ping_pong", "mpi", "MPI_Send", ranks=2),
    ],
    ids=lambda case: case.name,
)
def test_mpi_call(build, run, case):
    compare(run, build.compile(HERE / "calls.c", "-O2"), case, tools.for_mpi(build))


@pytest.mark.parametrize(
    "case",
    [
        Case("kernels", "kokkos_for", LABEL),
        Case("shuffled", "kokkos_for", LABEL),
        Case("fences", "kokkos_fence", LABEL),
        Case("regions", "region", LABEL),
        Case("views", "", LABEL),
    ],
    ids=lambda case: case.name,
)
def test_kokkos_event(build, run, case):
    compare(run, build.compile(HERE / "kernels.cpp", "-O2"), case, tools.for_kokkos(build, case))


def test_gpu_launch(build, run):
    if not shutil.which("nvidia-smi") or "cu" not in build.need("kokkos_cxx"):
        pytest.skip("it needs a GPU, and Kokkos with the CUDA back end")
    case = Case("gpu", "gpu_kernel", LABEL, events=200_000)
    compare(run, build.compile(HERE / "kernels.cpp", "-O2"), case, tools.for_gpu(build))


def test_timeline(build, run):
    program = build.compile(HERE / "calls.c", "-O2")
    events = 1_000_000
    # A small ring keeps the file small. Keeping all touches fresh memory throughout.
    ring = {"GPROF_MPI_TIMELINE_KEEP_LAST": 1, "GPROF_MPI_TIMELINE_BUDGET": "4M"}
    on = {"GPROF_MPI_TIMELINE": 1}

    def once(env):
        result = run(program, "allreduce", events, env={"GPROF_MPI_JOURNAL_DIR": None, **env})
        with h5py.File(result.files[0]) as file:
            assert (len(file["timeline/id"]) > 80_000) == bool(env)
        return int(result.stdout.split()[1]) / events

    times = interleaved({"off": {}, "keeping the last": on | ring, "keeping all": on}, once)
    for name in list(times)[1:]:
        print(f"\nTimeline, {name}: +{median(times[name]) - median(times['off']):.1f} ns an event")


def wall_time_added(without, with_tool):
    added = sorted(tool / none - 1 for none, tool in zip(without, with_tool, strict=True))
    return (
        f"{median(added):+.1%} to {median(without):.2f} s (median of {ROUNDS} pairs; the middle "
        f"half {added[ROUNDS // 4]:+.1%} to {added[-1 - ROUNDS // 4]:+.1%})"
    )
