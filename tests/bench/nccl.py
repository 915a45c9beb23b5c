"""Prints what gprof_mpi adds to an NCCL operation: on the stand-in, and with a GPU on NCCL itself.

Run it as a test file, so that it finds the build: pytest -s tests/bench/nccl.py
It asserts only that the operations were seen. Speed is for the reader to judge.
"""

import re
from pathlib import Path
from statistics import quantiles

from nccl_jobs import SOCKETS, real_nccl_with_mpi, standin_nccl
from overhead import interleaved

EVENTS, BATCH, ROUNDS = 50_000, 10_000, 15
ROUNDS_ON_A_GPU = 6
NO_PLUGIN, NO_RANGES = {"NCCL_PROFILER_PLUGIN": "none"}, {"NCCL_NVTX_DISABLE": 1}
VARIANTS = {
    "the profiler interface and NVTX ranges (default)": {},
    "the profiler interface alone": NO_RANGES,
    "NVTX ranges alone": NO_PLUGIN,
}


def test_cost_of_an_operation(build, run):
    """The kernel is launched in both runs, so the GPU collector's cost for it cancels out."""
    program = build.compile(Path(__file__).with_name("nccl_calls.c"), "-O2", *standin_nccl(build))

    def fastest_ns(env):
        result = run(program, "launch", EVENTS, env={"GPROF_MPI_BUDGET": 0, **env})
        is_off = env == NO_PLUGIN | NO_RANGES
        assert result.profile.nccl.total("count") == (0 if is_off else EVENTS + 1000)
        return int(re.search(r"^measured \d+ (\d+)", result.stdout, re.M)[1]) / BATCH

    variants = {"off": NO_PLUGIN | NO_RANGES, **VARIANTS}
    rounds = [{name: fastest_ns(env) for name, env in variants.items()} for _ in range(ROUNDS)]
    least = {name: min(each[name] for each in rounds) for name in variants}
    print("\nns added to an all-reduce, in the fastest batch")
    for name in VARIANTS:
        print(f"{least[name] - least['off']:6.0f}  {name}")


def test_cost_on_real_nccl(build, run):
    """The host's time in one call, on rank 0 of two that share a GPU. It varies by far more
    than the collector adds, so only the fastest calls are compared."""
    program = real_nccl_with_mpi(build)

    def lowest_decile_ns(env):
        result = run(program, "time", ranks=2, env={"GPROF_MPI_BUDGET": 0, **SOCKETS, **env})
        assert bool(result.profile.nccl) == (not env)
        return quantiles(map(int, re.findall(r"^call (\d+)", result.stdout, re.M)), n=10)[0]

    times = interleaved(
        {"off": NO_PLUGIN | NO_RANGES, "default": {}}, lowest_decile_ns, ROUNDS_ON_A_GPU
    )
    for name, each in times.items():
        print(f"\n{name}: ns for a call, in each round: {sorted(map(round, each))}")
    print(f"The collector adds {min(times['default']) - min(times['off']):.0f} ns in the fastest")
