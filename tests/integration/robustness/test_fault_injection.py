"""Each of our allocations, mappings, spawns and writes fails in turn: once, or from then on.

GPROF_MPI_TEST_FAILURE_STRIDE=1 tries every call. By default, every nth is tried, from a first that
GPROF_MPI_TEST_SEED chooses.
"""

import itertools
import random
import shutil

import pytest
from annotated_programs import nvtx_include, nvtx_tool
from fault_injection import Tree, failing
from harness import SEED, SOURCE, count_from

TIMELINE = {"GPROF_MPI_TIMELINE": 1}


@pytest.fixture
def program(build):
    return build.compile_linked("robustness/everything.c")


def each_failure(run, stride, persists, attempt):
    """Calls attempt with the shim's variables until no call is left. Returns those that failed."""
    log, names = run.folder / "failed", set()
    stride = count_from("FAILURE_STRIDE", stride)
    for turn in itertools.count(1 + random.Random(SEED).randrange(stride), stride):
        print("failing call", turn)
        result = attempt({"FROM": turn, "LOG": log, **({} if persists else {"TO": turn})})
        for file in result.files:
            assert result.profile.attributes["complete"] == 1
            file.unlink()
        shutil.rmtree(run.journals, ignore_errors=True)
        if not log.exists():
            assert result.files
            return names
        names.add(log.read_text().split(",")[1])
        log.unlink()
        assert not list(run.folder.glob(".gprof_mpi.*"))


def check_not_silent(result, variables):
    """A run leaves a profile or says why not. Under a persistent failure it may be unable to: the
    write to stderr fails too, or no thread gets its state, so that there is no event to report."""
    if not result.files and not result.lines:
        failed = variables["LOG"].read_text()
        assert "TO" not in variables
        assert ",write," in failed or failed.count(",aligned_alloc,") > 2


@pytest.mark.parametrize(
    ("persists", "stride", "expected"),
    [
        pytest.param(
            False,
            1,
            {"calloc", "mmap", "posix_fallocate", "posix_spawn", "pthread_create", "send"},
            marks=pytest.mark.slow,
        ),
        (False, 7, {"calloc"}),
        (True, 5, {"calloc"}),
    ],
)
def test_failing_calls_in_the_library(build, run, program, persists, stride, expected):
    def attempt(variables):
        shim = failing(build, "libgprof_mpi", **variables)
        # The sampler's thread makes calls at random moments, so that a count could pass one over.
        env = {**TIMELINE, "GPROF_MPI_SAMPLE_RATE": 0 if stride == 1 else None}
        result = run(*shim, program, preload=False, status=5, env=env, timeout=60)
        assert result.stdout == "0\n"
        check_not_silent(result, variables)
        return result

    assert expected < each_failure(run, stride, persists, attempt)


@pytest.mark.mpi
@pytest.mark.parametrize("persists", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("victim", [0, 1])
def test_failing_calls_on_one_rank(build, run, program, victim, persists):
    def attempt(variables):
        shims = [[], []]
        shims[victim] = failing(build, "libgprof_mpi", **variables)
        words = [word for shim in shims for word in (":", "-n", 1, *shim, program)]
        env = {**TIMELINE, "GPROF_MPI_BARRIER": 1}
        result = run(build.mpi_tool("mpirun"), *words[1:], preload=False, env=env, timeout=60)
        assert result.stdout == "160\n"
        check_not_silent(result, variables)
        return result

    assert each_failure(run, 53, persists, attempt)


@pytest.mark.parametrize(
    ("module", "calls", "stride"),
    [("gprof-mpi-writer", [], 37), ("libhdf5", ["open", "write", "pwrite", "pwrite64"], 61)],
)
def test_failing_calls_in_the_writer(build, run, program, module, calls, stride):
    tree = Tree(build, run.folder / "tree")

    def attempt(variables):
        tree.wrap_writer(failing(build, module, *calls, **variables))
        result = run(tree.launcher, program, preload=False, status=5, timeout=60)
        assert result.stdout == "0\n"
        if result.files:
            assert result.profile.timings.total("count", name="work") == 6
        else:
            assert "gprof-mpi-recover --run" in result.lines[-1]
            assert run.left_journals()
        return result

    assert each_failure(run, stride, False, attempt)


def own_output(result):
    """Without what the other NVTX tool prints."""
    return [line for line in result.stdout.splitlines() if not line.startswith("nvtx ")]


def collector_case(build, run, name):
    """A command, and its variables, that takes the paths of one collector."""
    if name == "uvm":
        build.need("cupti_libs")
        trace = SOURCE / "tests/integration/device/traces/host.csv"
        return [build.folder / "uvm-replay", trace], {"GPROF_MPI_UVM_FAULTS": 1}
    if name == "filter":
        (run.folder / "filter").write_text("w.*\nother\n")
        env = {"GPROF_MPI_KERNEL_FILTER": "filter", "GPROF_MPI_SAMPLER_SKIP": 1}
        return [build.compile_linked("output/output.c"), "plain"], {
            **env,
            "KOKKOS_TOOLS_LIBS": "libm.so.6",
        }
    if name == "backup":
        return [build.compile_linked("output/output.c"), "lingers"], {
            "GPROF_MPI_BACKUP_INTERVAL": "1ms"
        }
    if name in ("static_schemas", "julia", "dynamic_schemas"):
        flags = nvtx_include(build), *build.pkg_config()
        program = build.compile("nvtx/nvtx_cases.c", *flags)
        env = {"NVTX_INJECTION64_PATH": nvtx_tool(build), "GPROF_MPI_NVTX_OUT": 1}
        return [program, name], {**env, "OMPI_MCA_ess_singleton_isolated": 1}
    return [build.compile_with_standin("device/standin_cases.c"), name], {}


@pytest.mark.parametrize("persists", [False, True])
@pytest.mark.parametrize(
    ("module", "name"),
    [
        *(("libgprof_mpi", name) for name in ("filter", "backup", "labelled", "copies", "uvm")),
        *(("libgprof_mpi", name) for name in ("static_schemas", "julia", "dynamic_schemas")),
        *(("gprof_mpi/cupti", name) for name in ("labelled", "virtual_memory")),
    ],
)
def test_failing_calls_in_a_collector(build, run, module, name, persists):
    command, env = collector_case(build, run, name)
    expected = own_output(run(*command, preload=False, env=env))

    def attempt(variables):
        shim = failing(build, module, **variables)
        result = run(*shim, *command, preload=False, env={**TIMELINE, **env}, timeout=60)
        assert own_output(result) == expected
        return result

    assert each_failure(run, 41 if module == "libgprof_mpi" else 1, persists, attempt)


def test_a_tool_that_follows_children_does_not_see_the_writer(build, run, program):
    tool = build.compile("robustness/follow_children.c", "-shared", "-fPIC")
    result = run("env", f"LD_PRELOAD={tool}", program, preload=False, status=5)
    assert result.profile.attributes["complete"] == 1
