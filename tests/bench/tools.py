"""The tools that the benchmark compares: how each is attached, and how it shows what it recorded.

A peer takes part if its variable names an installed copy.
"""

import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SHARED = ("-O2", "-shared", "-fPIC")
NONE, FLOOR, OURS = "no tool", "floor", "gprof_mpi"


@dataclass
class Tool:
    name: str
    env: dict
    check: Callable  # takes the result, the case and the number of events
    command: tuple = ()  # what goes before the program

    @property
    def prefix(self):
        """Sets its variables for the program alone, and not for mpirun."""
        words = [f"{key}={value}" for key, value in self.env.items() if value is not None]
        return "env", *words, *self.command

    @property
    def unset(self):
        """The harness's own variables that it removes."""
        return {key: None for key, value in self.env.items() if value is None}


def unchecked(result, case, events):
    pass


def check_floor(result, case, events):
    assert int(re.search(r"ticks (\d+)", result.stderr)[1]) > events


def check_cupti_floor(result, case, events):
    assert int(re.search(r"records (\d+)", result.stderr)[1]) >= events


def check_ours(result, case, events):
    profile = result.profile
    if case.name == "views":
        assert len(profile.memory_history) > 1
        assert not profile.memory_at_end
        assert set(profile.states("recorder")) == {"active"}
    else:
        rows = profile.timings.where(rank=0, kind=case.kind)
        assert sum(row.count for row in rows if case.label in "/".join(row.node)) == events


def check_budget(result, case, events):
    rows = result.profile.timings.where(kind=case.kind)
    assert sum(row.count for row in rows if case.label in "/".join(row.node)) == events
    assert result.profile.estimates.total("untimed_ns") > 0


def check_mpip(result, case, events):
    report = Path(result.folder, re.search(r"output in \[(.*)\]", result.stdout)[1]).read_text()
    count = re.search(rf"^{case.label[4:]} +\d+ +\S+ +\S+ +\S+ +(\d+)", report, re.M)[1]
    assert int(count) == events * case.ranks


def check_caliper_mpi(result, case, events):
    assert (
        int(re.search(rf"^{case.label} +(\d+)", result.stdout + result.stderr, re.M)[1]) == events
    )


def check_caliper_kokkos(result, case, events):
    counts = re.findall(rf"{case.label}\S+ .* (\d+) *$", result.stdout + result.stderr, re.M)
    assert sum(map(int, counts)) == events


def check_space_time_stack(result, case, events):
    """It leaves out rows of under 0.1%, so the rest stand for all."""
    if case.name == "views":
        assert float(re.search(r"MAX MEMORY ALLOCATED: (\S+)", result.stdout)[1]) > 0
        return
    top_down = result.stdout.partition("BOTTOM-UP")[0]
    counts = [int(count) for count in re.findall(rf"(\d+) \S*{case.label}", top_down)]
    assert sum(counts) / len(counts) * 100 == pytest.approx(events, rel=0.1)


def check_caliper_gpu(result, case, events):
    """Its report has no counts, but a row with a time for each of the 100 labels."""
    assert len(set(re.findall(rf"({case.label}\S+) +\d", result.stdout + result.stderr))) == 100


def nsight_kernels(folder):
    """The count and the total time of each kernel, by its symbol."""
    query = """SELECT value, COUNT(*), SUM("end" - start) FROM CUPTI_ACTIVITY_KIND_KERNEL
        JOIN StringIds ON id = mangledName GROUP BY value"""
    with closing(sqlite3.connect(folder / "nsight.sqlite")) as database:
        return {symbol: (count, ns) for symbol, count, ns in database.execute(query)}


def check_nsight(result, case, events):
    assert sum(count for count, _ in nsight_kernels(result.folder).values()) >= events


def peer(variable):
    path = os.environ.get(f"GPROF_MPI_BENCH_{variable}")
    assert not path or Path(path).is_file(), f"GPROF_MPI_BENCH_{variable} names no file"
    return path


def ours(build):
    """With its journal where it is by default."""
    return Tool(OURS, {"LD_PRELOAD": build.library, "GPROF_MPI_JOURNAL_DIR": None}, check_ours)


def ours_in_steady_state(build):
    """The budget's first window is a tenth as long, so that a short run gets past it."""
    return Tool(OURS, ours(build).env | {"GPROF_MPI_TEST_SHORT_WINDOW": 1}, check_budget)


def nsight():
    flags = "-t cuda,nvtx -s none --cpuctxsw=none -f true -o nsight --export=sqlite"
    path = peer("NSYS")
    return path and Tool("Nsight Systems", {}, check_nsight, (path, "profile", *flags.split()))


def without_fences(build, tool):
    return build.compile(
        HERE / "no_fences.c", *SHARED, "-Wl,--no-as-needed", tool, f"-Wl,-rpath,{Path(tool).parent}"
    )


def for_mpi(build):
    yield Tool(NONE, {}, unchecked)
    yield Tool(FLOOR, {"LD_PRELOAD": build.compile(HERE / "floor.c", *SHARED)}, check_floor)
    yield ours(build)
    if path := peer("MPIP"):
        yield Tool("mpiP -k 0", {"LD_PRELOAD": path, "MPIP": "-k 0"}, check_mpip)
    if path := peer("CALIPER"):
        yield Tool("Caliper", {"LD_PRELOAD": path, "CALI_CONFIG": "mpi-report"}, check_caliper_mpi)


def kokkos_tool(name, path, check, **env):
    """Kokkos 3 knows only the second variable."""
    return Tool(name, {"KOKKOS_TOOLS_LIBS": path, "KOKKOS_PROFILE_LIBRARY": path, **env}, check)


def for_kokkos(build, case):
    yield Tool(NONE, {}, unchecked)
    yield kokkos_tool(FLOOR, build.compile(HERE / "floor.c", *SHARED), check_floor)
    yield ours(build)
    if (path := peer("SPACE_TIME_STACK")) and case.name != "fences":
        yield kokkos_tool("space-time-stack", path, check_space_time_stack)
    if (path := peer("CALIPER")) and case.name != "views":
        config = "runtime-report(profile.kokkos,region.count,max_column_width=80)"
        yield kokkos_tool("Caliper", path, check_caliper_kokkos, CALI_CONFIG=config)


def cupti_floor(build):
    flags = (*build.need("cupti_cppflags"), *build.need("cupti_libs"))
    floor = build.compile(HERE / "cupti_floor.c", *SHARED, *flags)
    return Tool(FLOOR, {"CUDA_INJECTION64_PATH": floor}, check_cupti_floor)


def for_gpu(build):
    yield Tool(NONE, {}, unchecked)
    yield cupti_floor(build)
    yield ours_in_steady_state(build)
    yield Tool("GPROF_MPI_BUDGET=0", ours(build).env | {"GPROF_MPI_BUDGET": 0}, check_ours)
    if tool := nsight():
        yield tool
    if path := peer("CALIPER"):
        config = "cuda-activity-report(profile.kokkos,max_column_width=80)"
        yield kokkos_tool(
            "Caliper, unfenced", without_fences(build, path), check_caliper_gpu, CALI_CONFIG=config
        )
