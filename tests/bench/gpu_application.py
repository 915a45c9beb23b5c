"""Prints what gprof_mpi costs a GPU application, and how near its kernel times come to others.

GPROF_MPI_BENCH_APPLICATION is the command line, with absolute paths. Run it like overhead.py.
"""

import os
import shlex
import time
from collections import Counter

import pytest
import tools
from overhead import interleaved, launch, wall_time_added
from tools import FLOOR, NONE, OURS


@pytest.fixture
def command():
    return shlex.split(os.environ.get("GPROF_MPI_BENCH_APPLICATION", "")) or pytest.skip(
        "GPROF_MPI_BENCH_APPLICATION is not set"
    )


def by_symbol(profile, column):
    symbols = {node.path: node.symbol for node in profile.nodes.where(kind="gpu_kernel")}
    totals = Counter()
    for row in profile.timings.where(kind="gpu_kernel"):
        totals[symbols[row.node]] += getattr(row, column)
    assert totals
    return totals


def test_wall_time(build, run, command):
    def once(tool):
        start = time.monotonic()
        result = launch(run, tool, *command)
        seconds = time.monotonic() - start
        if tool.name == FLOOR:
            tool.check(result, None, 1)
        elif tool.name != NONE:
            assert result.profile.timings.total("count", kind="gpu_kernel")
        return seconds

    plain = tools.Tool(NONE, {}, tools.unchecked)
    contenders = [plain, tools.cupti_floor(build), tools.ours(build)]
    times = interleaved({tool.name: tool for tool in contenders}, once)
    for name in list(times)[1:]:
        print(f"\n{name} adds {wall_time_added(times[NONE], times[name])}")


def test_beside_nsight(build, run, command):
    launch(run, tools.nsight() or pytest.skip("GPROF_MPI_BENCH_NSYS is not set"), *command)
    theirs = tools.nsight_kernels(run.folder)
    profile = launch(run, tools.ours(build), "env", "GPROF_MPI_BUDGET=0", *command).profile
    counts, totals = (by_symbol(profile, name) for name in ("count", "total_ns"))
    assert counts == {symbol: count for symbol, (count, _) in theirs.items()}
    print(f"\n| kernel | launches | Nsight's mean, us | {OURS} |")
    for symbol, ns in totals.most_common():
        count, their_ns = theirs[symbol]
        print(
            f"| {symbol[:60]} | {count} | {their_ns / count / 1e3:.2f} | {ns / their_ns - 1:+.2%} |"
        )
