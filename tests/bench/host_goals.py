"""Prints the host's headline costs, each beside its baseline and its goal.

Run it as a test file: pytest -s tests/bench/host_goals.py
It takes about 100 s on 16 cores, where the applications' runs go side by side, and 6 minutes on 2.
"""

import importlib.util
import os
import random
import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count
from pathlib import Path
from statistics import mean, median

import pytest
import tools
from harness import Runner
from overhead import BATCH, LABEL, Case, interleaved, sample
from tools import FLOOR, HERE, NONE, OURS

ROUNDS = int(os.environ.get("GPROF_MPI_BENCH_ROUNDS", "5"))
LAMMPS_SECONDS = 20
CORES = sorted(os.sched_getaffinity(0))
PAIRS_OF_CORES = [CORES[at : at + 2] for at in range(0, len(CORES) - 1, 2)]


def show(work, baseline, ours, figure, goal, stated_to_measured):
    print(
        f"\n| {work} | {baseline} | {ours} | {figure} | goal {goal} "
        f"| stated overhead / measured overhead {stated_to_measured:.2f} |"
    )


def compare_events(run, program, case, contenders, work, goal):
    contenders = {tool.name: tool for tool in contenders if tool.name in (NONE, FLOOR, OURS)}
    samples = interleaved(
        contenders, lambda tool: sample(run, program, case, tool, case.events), ROUNDS
    )
    ns = {name: median(each.ns for each in found) for name, found in samples.items()}
    floor, ours = ns[FLOOR] - ns[NONE], ns[OURS] - ns[NONE]
    # A run of few events states the cost of the start.
    fixed = sample(run, program, case, contenders[OURS], BATCH).stated_ns
    stated = (median(each.stated_ns for each in samples[OURS]) - fixed) / (case.events - BATCH)
    stated /= case.ranks
    # A shared core changes its speed by more than a tool adds, which the fastest batches escape.
    least = {name: min(each.least_ns for each in found) for name, found in samples.items()}
    least_floor, least_ours = least[FLOOR] - least[NONE], least[OURS] - least[NONE]
    show(
        work,
        f"{ns[NONE]:.0f} ({least[NONE]:.0f}) ns bare, floor {floor:+.1f} ({least_floor:+.1f})",
        f"{ours:+.1f} ({least_ours:+.1f}) ns",
        f"{ours / floor:.2f} x floor ({least_ours / least_floor:.2f} x in the fastest batches)",
        goal,
        stated / ours,
    )


@pytest.mark.parametrize(
    ("case", "work", "goal"),
    [
        (Case("poll", "mpi", "MPI_Testany", events=5_000_000), "an empty MPI poll", "0.5 x"),
        (Case("ping_pong", "mpi", "MPI_Send", 2, 400_000), "an MPI round trip", "1.8 x"),
        (Case("allreduce", "mpi", "MPI_Allreduce", events=2_000_000), "a reduction", "none"),
    ],
    ids=["poll", "round_trip", "reduction"],
)
def test_mpi_call(build, run, case, work, goal):
    program = build.compile(HERE / "calls.c", "-O2")
    compare_events(run, program, case, tools.for_mpi(build), work, goal)


@pytest.mark.parametrize(
    ("case", "work", "goal"),
    [
        (Case("kernels", "kokkos_for", LABEL, events=1_500_000), "a Kokkos kernel", "1.7 x"),
        (Case("fences", "kokkos_fence", LABEL, events=1_500_000), "a Kokkos fence", "none"),
        (Case("copies", "kokkos_copy", "deep_copy", events=200_000), "a deep copy", "none"),
    ],
    ids=["kernel", "fence", "copy"],
)
def test_kokkos_event(build, run, case, work, goal):
    program = build.compile(HERE / "kernels.cpp", "-O2")
    compare_events(run, program, case, tools.for_kokkos(build, case), work, goal)


def test_mpi4py_call(build, run):
    if not importlib.util.find_spec("mpi4py"):
        pytest.skip("there is no mpi4py")
    case = Case("barriers", "mpi", "MPI_Barrier", events=1_000_000)
    program = (sys.executable, HERE / "barriers.py")
    compare_events(run, program, case, tools.for_mpi(build), "a barrier in mpi4py", "none")


def run_job(run, command, is_profiled, cores):
    """The wall time of mpirun on two ranks, and the overhead that a rank states, in seconds."""
    preload = [f"LD_PRELOAD={run.build.library}"] * is_profiled
    command = ["taskset", "-c", ",".join(map(str, cores)), "env", *preload, *command]
    start = time.monotonic()
    result = run(*command, ranks=2, preload=False, env={"GPROF_MPI_JOURNAL_DIR": None})
    seconds = time.monotonic() - start
    ranks = result.profile.ranks if is_profiled else []
    assert len(ranks) == 2 * is_profiled
    return seconds, sum(row.overhead_estimate_ns for row in ranks) / 2e9, result


def compare_jobs(pairs, work, goal):
    """Each pair is a bare run and a profiled one."""
    bare = median(without[0] for without, _ in pairs)
    added = sorted(ours[0] - without[0] for without, ours in pairs)
    spread = f"{added[0] / bare:+.1%} to {added[-1] / bare:+.1%} in {len(added)} pairs"
    stated = mean(ours[1] for _, ours in pairs)
    ours = f"{median(added) * 1e3:+.0f} ms, stated {stated * 1e3:.0f}"
    figure = f"{median(added) / bare:+.1%} ({spread})"
    show(work, f"{bare:.2f} s bare", ours, figure, goal, stated / median(added))


def run_pair(run, command, cores, is_ours_first):
    order = (is_ours_first, not is_ours_first)
    runs = {is_profiled: run_job(run, command, is_profiled, cores) for is_profiled in order}
    return runs[False], runs[True]


def test_empty_job(build, run):
    """With Open MPI's own choice of transport, as a user runs it."""
    command = ["env", "-u", "OMPI_MCA_pml", build.compile(HERE / "empty_job.c", "-O2")]
    orders = [random.Random(number).random() < 0.5 for number in range(ROUNDS)]
    pairs = [run_pair(run, command, CORES[:2], order) for order in orders]
    compare_jobs(pairs, "start and finish of an empty job", "+10%")


def installed(variable, default):
    path = os.environ.get(f"GPROF_MPI_BENCH_{variable}") or shutil.which(default)
    if not path:
        pytest.skip(f"there is no {default}; GPROF_MPI_BENCH_{variable} can name it")
    return path


def pairs_side_by_side(run, command, input_name, text):
    """ROUNDS pairs or more, one at a time on each two cores. Half begin with the profiled run."""

    def in_own_folder(number, cores):
        folder = run.folder / str(number)
        folder.mkdir()
        (folder / input_name).write_text(text)
        return run_pair(Runner(run.build, folder), command, cores, number % 2 == 1)

    def on_cores(first, cores):
        numbers = range(first, max(ROUNDS, len(PAIRS_OF_CORES)), len(PAIRS_OF_CORES))
        return [in_own_folder(number, cores) for number in numbers]

    with ThreadPoolExecutor(len(PAIRS_OF_CORES)) as pool:
        return list(chain(*pool.map(on_cores, count(), PAIRS_OF_CORES)))


def test_hpcc(run):
    text = (HERE / "hpccinf.txt").read_text()
    pairs = pairs_side_by_side(run, [installed("HPCC", "hpcc")], "hpccinf.txt", text)
    compare_jobs(pairs, "HPCC", "+3%")


def test_lammps(run):
    command = [installed("LAMMPS", "lmp"), "-in", "in.fluid", "-log", "none"]
    text, trial_steps = (HERE / "in.fluid").read_text(), 300
    Path(run.folder, "in.fluid").write_text(f"{text}run {trial_steps}\n")
    output = run_job(run, command, False, CORES[:2])[2].stdout
    steps = round(LAMMPS_SECONDS * trial_steps / float(re.search(r"Loop time of (\S+)", output)[1]))
    pairs = pairs_side_by_side(run, command, "in.fluid", f"{text}run {steps}\n")
    compare_jobs(pairs, "LAMMPS", "+1%")
