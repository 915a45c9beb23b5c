"""Prints what gprof_mpi costs GPU programs once the first window has passed, each beside its
baseline in one shuffled run, and how near its estimates come to a complete record.

GPROF_MPI_BENCH_CLOVERLEAF names the Kokkos build of CloverLeaf. Run it like overhead.py.
"""

import importlib.util
import sys
from collections import Counter
from statistics import median, quantiles

import pytest
import tools
from overhead import LABEL, Case, interleaved, launch, sample
from tools import HERE, NONE, OURS
from turns import clocks_in, in_turns

HOOKS, COMPLETE = "empty hooks and callback", "GPROF_MPI_BUDGET=0"
WARM_UP_ROUNDS = 6
DECK = """*clover
 state 1 density=0.2 energy=1.0
 state 2 density=1.0 energy=2.5 geometry=rectangle xmin=0.0 xmax=5.0 ymin=0.0 ymax=2.0
 x_cells={cells}
 y_cells={cells}
 xmin=0.0
 ymin=0.0
 xmax=10.0
 ymax=10.0
 initial_timestep=0.04
 timestep_rise=1.5
 max_timestep=0.04
 end_time=1000.0
 end_step={steps}
*endclover
"""


def cloverleaf(folder, cells, steps):
    program = tools.peer("CLOVERLEAF") or pytest.skip("GPROF_MPI_BENCH_CLOVERLEAF is not set")
    (folder / "clover.in").write_text(DECK.format(cells=cells, steps=steps))
    return [program, "--file", folder / "clover.in"]


def empty_hooks(build):
    flags = (*build.need("cupti_cppflags"), *build.need("cupti_libs"))
    tool = build.compile(HERE / "empty_hooks.c", *tools.SHARED, *flags)
    return tools.Tool(HOOKS, {"CUDA_INJECTION64_PATH": tool, "KOKKOS_TOOLS_LIBS": tool}, None)


def with_settings(build, name, **settings):
    return tools.Tool(name, tools.ours(build).env | settings, None)


def compare(run, title, command, contenders):
    rounds, results = in_turns(run, [tools.Tool(NONE, {}, None), *contenders], command)
    rounds = rounds[WARM_UP_ROUNDS:]
    for name, result in results.items():
        assert (name == HOOKS) == ("callbacks" in result.stderr)
    assert results[OURS].profile.estimates.total("untimed_ns") > 0
    bare = median(each[NONE] for each in rounds)
    print(f"\n{title}: a step takes {bare * 1e3:.3f} ms, in {len(rounds)} rounds")
    print("| tool | adds | quartiles |")
    for tool in contenders:
        low, middle, high = quantiles(each[tool.name] / each[NONE] - 1 for each in rounds)
        print(f"| {tool.name} | {middle:+.1%} | {low:+.1%} to {high:+.1%} |")


@pytest.mark.parametrize(("cells", "steps"), [(960, 4000), (3840, 650)])
def test_cloverleaf(build, run, cells, steps):
    contenders = [tools.ours_in_steady_state(build), empty_hooks(build)]
    compare(run, f"CloverLeaf {cells}", cloverleaf(run.folder, cells, steps), contenders)


def test_pytorch(build, run):
    if not importlib.util.find_spec("torch"):
        pytest.skip("there is no PyTorch")
    command = [sys.executable, HERE / "training.py", 3000]
    compare(run, "PyTorch", command, [tools.ours_in_steady_state(build), empty_hooks(build)])


def test_empty_launch(build, run):
    if "cu" not in build.need("kokkos_cxx"):
        pytest.skip("it needs Kokkos with the CUDA back end")
    program, case = build.compile(HERE / "kernels.cpp", "-O2"), Case("gpu", "gpu_kernel", LABEL)
    contenders = [tools.Tool(NONE, {}, tools.unchecked), tools.cupti_floor(build)]
    contenders += filter(None, [tools.ours_in_steady_state(build), tools.nsight()])
    samples = interleaved(
        {tool.name: tool for tool in contenders},
        lambda tool: sample(run, program, case, tool, 100_000),
    )
    ns = {name: median(each.ns for each in found) for name, found in samples.items()}
    bare = ns.pop(NONE)
    print(f"\nAn empty launch takes {bare:.0f} ns\n| tool | added ns | ours to it | each round |")
    for name, time in ns.items():
        each = " ".join(f"{each.ns - bare:.0f}" for each in samples[name])
        print(f"| {name} | {time - bare:.0f} | {(ns[OURS] - bare) / (time - bare):.2f} | {each} |")


def test_estimates(build, run):
    """With the default window, and so for a run that outlasts it."""
    command = cloverleaf(run.folder, 960, 3000)
    complete = with_settings(build, COMPLETE, GPROF_MPI_BUDGET=0)
    plain = tools.Tool(NONE, {}, None)
    results = [launch(run, tool, *command) for tool in (plain, complete, tools.ours(build))]
    bare, *loops = (clocks_in(each.stdout)[-1] for each in results)
    full, sampled = (result.profile for result in results[1:])
    for name, profile, seconds in zip((COMPLETE, OURS), (full, sampled), loops, strict=True):
        stated = profile.ranks.total("overhead_estimate_ns") / 1e9
        print(f"\n{name} adds {seconds - bare:.3f} s to {bare:.2f} s, and states {stated:.3f} s")
    for column in "count", "bytes":
        assert full.timings.totals(column, "node") == sampled.timings.totals(column, "node")
    print("| kernel | complete record, ms | estimate | its 95% interval | launches timed |")
    kernels = full.timings.where(kind="gpu_kernel")
    for node, ns in Counter(kernels.totals("total_ns", "node")).most_common(10):
        row, estimate = sampled.timings.one(node=node), sampled.estimates.one(node=node)
        print(
            f"| {node[-2][:40]} | {ns / 1e6:.1f} | {estimate.estimate_ns / ns - 1:+.2%} "
            f"| {1.96 * estimate.error_ns / ns:.2%} | {row.timed / row.count:.0%} |"
        )
