"""The threaded programs, on a library that is built with ThreadSanitizer."""

import shutil

import pytest
from annotated_programs import nvtx_include
from fault_injection import Tree
from harness import SHORT_TIMEOUTS

TSAN = "-fsanitize=thread"
# MPI and the stand-in are not instrumented, so their own locking is invisible.
OPTIONS = "ignore_noninstrumented_modules=1 die_after_fork=0 atexit_sleep_ms=0"


@pytest.fixture(scope="module")
def tree(build, tmp_path_factory):
    tree = Tree(build, tmp_path_factory.mktemp("sanitized") / "tree")
    shutil.copy(build.make("tests/sanitized/libgprof_mpi.so"), tree.libdir)
    plugin = tree.libdir / f"gprof_mpi/mpi-{build.found['mpi_family']}.so"
    shutil.copy(build.make("tests/sanitized/mpi.so"), plugin)
    if build.found["cupti_libs"]:
        shutil.copy(build.make("tests/sanitized/cupti.so"), tree.libdir / "gprof_mpi")
    return tree


@pytest.fixture
def checked(run, tree):
    def run_checked(program, *words, env=None, **options):
        env = {"TSAN_OPTIONS": OPTIONS, "GPROF_MPI_BACKUP_INTERVAL": "50ms", **(env or {})}
        library = tree.libdir / "libgprof_mpi.so.0"
        # Older runtimes cannot cope with the address layout of newer kernels.
        command = ["setarch", "-R", "env", f"LD_PRELOAD={library}", program, *words]
        result = run(*command, preload=False, env=env, status=None, **options)
        assert "ThreadSanitizer" not in result.stderr, result.stderr
        assert result.status == 0, result.stderr
        return result.profile

    return run_checked


def test_sanitizer_detects_a_race_inside_the_library(build, checked):
    with pytest.raises(AssertionError, match=r"(?s)data race.* kokkosp_begin_parallel_for"):
        checked(build.compile_linked("recorder/processes.c", TSAN), "shared_id")


@pytest.mark.parametrize("timeline", [0, 1])
def test_short_lived_threads(build, checked, timeline):
    program = build.compile_linked("recorder/processes.c", TSAN, "-DTHREADS=400")
    profile = checked(program, "short_threads", env={"GPROF_MPI_TIMELINE": timeline})
    assert profile.timings.one(name="work").count == 800


def test_children(build, checked):
    profile = checked(build.compile_linked("recorder/processes.c", TSAN), "children")
    assert profile.timings.one(name="parent").count == 20


def test_mpi_calls(build, checked):
    profile = checked(build.compile("mpi/threads.c", TSAN), ranks=2)
    assert profile.states("mpi") == ["active"] * 2


def test_api(build, checked):
    profile = checked(build.compile("recorder/api_cases.c", TSAN), "threads")
    assert profile.timings.one(name="work").count == 3


def test_nvtx(build, checked):
    profile = checked(build.compile("nvtx/nvtx_cases.c", nvtx_include(build), TSAN), "threads")
    assert profile.states("nvtx") == ["active"]


def test_cupti(build, checked):
    profile = checked(build.compile_with_standin("device/standin_cases.c", TSAN), "threads")
    assert profile.timings.one(name="k").count == 4000


def test_hand_over_to_the_programs_profiler(build, checked):
    program = build.compile_with_standin("attach/own_gpu_profiler.c", TSAN)
    profile = checked(program, "busy", "linked", "subscriber", env=SHORT_TIMEOUTS)
    assert profile.timings.one(name="after waiting").node == ("after waiting",)


def test_budget(build, checked):
    driver = build.standin_libcuda()
    flags = "-Wl,--no-as-needed", driver, f"-Wl,-rpath,{driver.parent}"
    program = build.compile_with_standin("device/standin_budget.c", TSAN, *flags)
    env = {"GPROF_MPI_BUDGET": 0.1, "GPROF_MPI_TEST_SHORT_WINDOW": 1}
    row = checked(program, "threads", env=env).timings.one(name="k")
    assert row.count > row.timed


def test_probe(build, tree, checked):
    program = build.compile_with_standin("device/standin_probed.c", TSAN)
    probe = build.compile("device/empty_probe.c", TSAN, "-shared", "-fPIC")
    shutil.copy(probe, tree.libdir / "gprof_mpi/counters.so")
    row = checked(program, "threads", env={"GPROF_MPI_COUNTERS": 1}).counters.one()
    assert row.count >= 10  # a thread that ends hands its nodes to the next
    assert row.sum == sum(range(row.count + 1))


def test_gpu_health(build, checked):
    program = build.compile_with_standin("device/standin_over_time.c", TSAN)
    profile = checked(program, "two_gpus", env={"LD_LIBRARY_PATH": build.standin_nvml()})
    assert profile.states("nvml") == ["active"]
