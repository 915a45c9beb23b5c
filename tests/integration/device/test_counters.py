"""GPROF_MPI_COUNTERS on the stand-in, and with it the choice of launches for any probe."""

import pytest
from fault_injection import Tree
from harness import SHORT_TIMEOUTS

PASSES = 4  # of the default metrics on a GH100
DRAM, L2 = "dram__bytes.sum", "lts__t_sector_hit_rate.pct"


@pytest.fixture
def case(build, run):
    program = build.compile_with_standin("device/standin_probed.c")
    if not (build.libdir / "gprof_mpi/counters.so").exists():
        pytest.skip("this CUDA has no range profiler")
    driver = {"DRIVER": build.standin_libcuda()}

    def case(name, counters="1", env=None, **options):
        env = {"GPROF_MPI_COUNTERS": counters, "GPROF_MPI_QUIET": 1, **driver, **(env or {})}
        return run(program, name, preload=False, env=env, **options)

    case.program, case.driver = program, driver
    return case


def launches(profile, *node):
    row = profile.timings.one(node=node)
    return row.count, row.timed


def test_each_label_has_its_counters(case, run):
    result = case("solver")
    profile = result.profile
    assert not result.lines
    for node in [("relax", "k"), ("norm", "k"), ("plain",)]:
        values = {row.metric: row.sum / row.count for row in profile.counters.where(node=node)}
        assert len(values) == 19
        assert values == {metric: 1000 * len(node[-1]) + len(metric) for metric in values}
        assert launches(profile, *node) == (10, 10 - PASSES)
        assert profile.timings.one(node=node).total_ns == 1000 * (10 - PASSES)
        assert launches(profile, *node[:-1], "gprof_mpi counters") == (1 + PASSES, 1 + PASSES)
    assert len(profile.counters) == 3 * 19
    assert launches(profile, "relax") == (10, 10 - PASSES)
    assert launches(profile, "fill", "once") == (1, 1)
    assert launches(profile, "ncclDevKernel_AllReduce") == (10, 10)
    assert not profile.timings.where(name="cuCtxSynchronize")
    assert profile.states("counters") == profile.states("cupti") == ["active"]
    assert not list(run.journals.iterdir())


@pytest.mark.parametrize("chip", ["TU104", "GA100", "AD102", "GB100"])
def test_other_chips_have_the_default_metrics(case, chip):
    result = case("solver", env={"STANDIN_CHIP": chip})
    assert not result.lines
    assert len(result.profile.counters.where(node=("plain",))) == 19


@pytest.mark.parametrize("off", [None, "0", " Off\r"])
def test_counters_module_is_loaded_only_on_request(case, off):
    result = case("print_maps", off)
    assert "cupti.so" in result.stdout
    assert "counters.so" not in result.stdout
    assert "pc_sampling.so" not in result.stdout
    assert result.profile.states("counters") == []
    assert not result.lines


@pytest.mark.parametrize(
    ("typed", "metrics", "passes"),
    [
        (DRAM, 1, 1),
        (f" {DRAM.upper()} ,, sm__inst_executed.sum,\r\n", 2, 1),
        (f"{DRAM} {L2}", 2, 2),
        ("Default,sm__inst_executed.sum", 20, PASSES + 1),
    ],
)
def test_named_metrics(case, typed, metrics, passes):
    profile = case("solver", typed).profile
    assert len(profile.counters.where(node=("plain",))) == metrics
    assert profile.counters.one(node=("plain",), metric=DRAM).sum == 5000 + len(DRAM)
    assert launches(profile, "plain") == (10, 10 - passes)


def test_times_and_rates_are_the_kernels_and_not_the_ranges(case):
    metrics = (
        "dram__bytes.sum.per_second",
        "fbpa__dram_cycles_elapsed.avg.per_second",
        "sm__cycles_elapsed.max",
        "sm__cycles_elapsed.avg.per_second",
        "sm__inst_executed.avg.peak_sustained_elapsed",
        "sm__inst_executed.avg.per_cycle_active",
        "sm__inst_executed.avg.per_cycle_elapsed",
    )
    rows = case("solver", ",".join(metrics)).profile.counters.where(node=("plain",))
    assert rows.totals("sum", "metric") == {metric: 5000 + len(metric) for metric in metrics}


def test_an_unknown_rate_costs_no_launch(case):
    profile = case("solver", "default,no_such.sum.per_second").profile
    assert launches(profile, "plain") == (10, 10 - PASSES)


def test_the_flag_needs_no_value(build, case, run):
    result = run(
        build.bindir / "gprof-mpi-run",
        "--counters",
        case.program,
        "solver",
        preload=False,
        env=case.driver,
    )
    assert result.profile.counters.where(metric=DRAM)


def test_an_unknown_metric_is_named_and_left_out(case):
    result = case("solver", f"dram__bytes,{DRAM}")
    (line,) = result.lines
    assert "GH100 has no metric dram__bytes; a name needs a suffix" in line
    assert {row.metric for row in result.profile.counters} == {DRAM}
    assert result.profile.states("counters") == ["partial"]


def test_metric_without_a_value_has_no_row(case):
    counters = case("solver", env={"STANDIN_FAIL": L2}).profile.counters
    assert len(counters) == 3 * 18
    assert not counters.where(metric=L2)


def test_filter(case, tmp_path):
    (tmp_path / "filter").write_text("rel.*\n")
    profile = case("solver", env={"GPROF_MPI_KERNEL_FILTER": "filter"}).profile
    assert len(profile.counters) == len(profile.counters.where(node=("relax", "k"))) == 19
    assert launches(profile, "norm", "k") == launches(profile, "plain") == (10, 10)


@pytest.mark.parametrize(
    ("name", "count", "timed_ns"),
    [
        ("shapes", 21, 1 + 100 * 10 + 10000 * (10 - PASSES)),
        ("v_cycles", 30, 1 * 10 + 100 * 10 + 10000 * (10 - PASSES)),
        ("one_large_launch", 11, 250 + 100 * (10 - PASSES)),
    ],
)
def test_passes_are_of_the_shape_with_the_most_work(case, name, count, timed_ns):
    row = case(name).profile.timings.one(name="k")
    assert (row.count, row.total_ns) == (count, timed_ns)


def test_a_failed_launch_gives_no_counters(case):
    profile = case("failed_launch").profile
    assert not profile.counters.where(metric=DRAM)
    assert profile.counters.where(metric=L2)
    assert launches(profile, "k") == (9, 9 - (PASSES - 1))
    assert profile.states("counters") == ["partial"]


def test_captures_and_pauses_are_left_alone(case):
    profile = case("capture").profile
    assert len(profile.counters) == len(profile.counters.where(node=("k",))) == 19


def test_other_threads_do_not_launch_during_a_measured_launch(case):
    profile = case("threads").profile
    measured = profile.counters.one(metric=DRAM)
    assert (measured.count, measured.sum) == (4, 4 * (1000 + len(DRAM)))
    assert launches(profile, "k") == (4000, 4000 - 4 * PASSES)


def test_a_thread_that_stays_in_a_launch_is_not_waited_for_again_and_again(case):
    result = case("blocked_thread")
    (line,) = result.lines
    assert "is off: other threads stay inside launch calls" in line
    assert launches(result.profile, "k") == (1000, 1000)


def test_exit_waits_for_a_measured_launch(case):
    result = case("exit_while_measuring")
    assert result.profile.counters.one(node=("held",), metric=DRAM).sum == 4000 + len(DRAM)
    assert result.profile.states("cupti") == ["active"]


def test_finalize_times_out_on_a_measured_launch(case):
    profile = case("finalize_while_measuring", env=SHORT_TIMEOUTS).profile
    assert "still being measured" in profile.collectors.one(name="cupti").reason
    assert launches(profile, "plain") == (10, 10 - PASSES)


@pytest.mark.parametrize("failure", [None, "early_flush"])
def test_one_rank_for_each_gpu(case, failure):
    result = case("ranks", ranks=2, env={"STANDIN_FAIL": failure})
    assert {row.rank for row in result.profile.counters} == {1}
    assert result.profile.states("counters") == ["disabled", "active"]
    assert result.profile.timings.one(rank=0, name="plain").timed == 10
    assert not result.lines


def test_a_kill_keeps_the_counters_and_frees_the_gpu(case, run):
    case("killed", status=None)
    assert len(run.recover("-o", "recovered.hdf").profile.counters) == 3 * 19
    assert case("solver").profile.states("counters") == ["active"]


def test_limit_on_kernels(case):
    result = case("many", DRAM)
    assert len(result.profile.counters) == 500
    (line,) = result.lines
    assert "--kernel-filter" in line


def test_a_kernel_that_never_ends(case):
    result = case("never_ends", env=SHORT_TIMEOUTS)
    assert any("did not end within 10 s" in line for line in result.lines)
    assert launches(result.profile, "k") == (10, 10)


@pytest.mark.parametrize("probe", [{}, {"GPROF_MPI_COUNTERS": None, "GPROF_MPI_PC_SAMPLING": 1}])
@pytest.mark.parametrize(
    ("name", "waiters", "releases"),
    [
        ("always_waits", [(10, 10)], (11, 11)),
        ("waits_when_measured", [(11, 10)], (11, 10)),
        ("earlier_work_waits", [], (2, 2)),
    ],
)
def test_work_that_waits_for_the_host_is_given_up_on(case, probe, name, waiters, releases):
    """The stand-in aborts at any call that would block, and if its counter data has been freed."""
    spoil_freed = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165"}
    result = case(name, env=SHORT_TIMEOUTS | probe | spoil_freed)
    profile = result.profile
    assert sum("did not end within 10 s" in line for line in result.lines) == 1
    assert [(row.count, row.timed) for row in profile.timings.where(name="waiter")] == waiters
    assert launches(profile, "release") == releases
    assert launches(profile, "k") == (10, 10 - PASSES)
    assert {row.name for row in profile.counters} == (set() if probe else {"k"})
    assert profile.states("pc_sampling" if probe else "counters") == ["partial"]


def test_exit_while_a_measured_kernel_waits(case):
    assert launches(case("exit_while_waiting", env=SHORT_TIMEOUTS).profile, "waiter") == (2, 1)


@pytest.mark.parametrize(
    ("name", "timed"), [("reset_after_waiting", 10 - PASSES), ("reset_while_waiting", 10)]
)
def test_reset_of_a_context_with_a_kernel_that_was_given_up_on(case, name, timed):
    result = case(name, env=SHORT_TIMEOUTS)
    assert launches(result.profile, "k") == (10, timed)
    assert ("destroyed a context" in result.stderr) == (timed == 10)


def test_a_gpu_that_stays_busy_is_not_waited_for_again_and_again(case):
    result = case("all_wait", env=SHORT_TIMEOUTS)
    assert "is off: GPU work keeps waiting for the host" in result.lines[-1]
    assert result.profile.timings.one(name="gprof_mpi counters").count == 5


def test_a_measured_launch_that_blocks_lets_other_threads_go_on(case):
    result = case("blocked_measured_launch", env={"GPROF_MPI_TEST_TIMEOUT_SCALE": 3})
    (line,) = result.lines
    assert "a measured launch did not return" in line
    assert not result.profile.counters.where(name="held")


def test_a_driver_that_cannot_tell_whether_the_gpu_is_idle(build, case):
    result = case("solver", env={"DRIVER": build.standin_libcuda("-DSTANDIN_OLD_DRIVER")})
    (line,) = result.lines
    assert "older than CUDA 12.5" in line
    assert launches(result.profile, "plain") == (10, 10)


BEFORE_THE_LAUNCH = [
    "ProfilerInitialize",
    "DeviceGetChipName",
    "RangeProfilerEnable",
    "RangeProfilerGetCounterDataSize",
    "RangeProfilerCounterDataImageInitialize",
    "RangeProfilerSetConfig",
    "RangeProfilerStart",
    "RangeProfilerPushRange",
]


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"STANDIN_FAIL": "permission"}, "NVreg_RestrictProfilingToAdminUsers=0"),
        ({"STANDIN_CHIP": "GK110"}, "cuptiProfilerHostInitialize"),
        ({"GPROF_MPI_PC_SAMPLING": 1}, "make a run for each"),
        ({"GPROF_MPI_COUNTERS": "a;b"}, "is not 1, 0 or a list"),
        ({"GPROF_MPI_COUNTERS": ","}, "names no metric"),
        ({"GPROF_MPI_COUNTERS": "a," * 101}, "more than 100"),
        *(({"STANDIN_FAIL": call}, f"cupti{call}") for call in BEFORE_THE_LAUNCH),
    ],
)
def test_a_refusal_is_one_line_and_an_ordinary_profile(case, env, cause):
    result = case("solver", env=env)
    (line,) = result.lines
    assert cause in line
    assert not result.profile.counters
    assert {row.count - row.timed for row in result.profile.timings.where(kind="gpu_kernel")} == {0}
    assert result.profile.states("counters") in ([], ["unavailable"])
    assert result.profile.states("cupti") == ["active"]


@pytest.mark.parametrize(
    "call", ["PopRange", "Stop", "DecodeData", "GetCounterDataInfo", "Disable"]
)
def test_a_failure_after_the_launch(case, call):
    result = case("solver", env={"STANDIN_FAIL": f"RangeProfiler{call}"})
    (line,) = result.lines
    assert f"cuptiRangeProfiler{call}" in line
    assert launches(result.profile, "relax", "k") == (10, 9)
    assert launches(result.profile, "norm", "k") == (10, 10)


def test_launches_that_cupti_did_not_measure(case):
    result = case("solver", env={"STANDIN_FAIL": "no_range"})
    (line,) = result.lines
    assert "did not measure some launches" in line
    assert not result.profile.counters


def test_nothing_to_measure(case):
    (line,) = case("once").lines
    assert "launched twice" in line


def test_a_process_that_only_starts_cuda_says_nothing(case):
    result = case("no_kernels")
    assert not result.lines
    assert result.profile.states("counters") == ["unused"]


def test_a_program_with_a_sanitizer(build, case, run):
    program = build.compile_with_standin("device/standin_probed.c", "-fsanitize=address")
    env = {"GPROF_MPI_COUNTERS": 1, "ASAN_OPTIONS": "detect_leaks=0"}
    result = run("setarch", "-R", program, "solver", preload=False, env=env)
    assert "without -fsanitize" in result.stderr
    assert launches(result.profile, "plain") == (10, 10)


def test_a_build_without_the_module(build, case, tmp_path):
    tree = Tree(build, tmp_path / "tree")
    (tree.libdir / "gprof_mpi/counters.so").unlink()
    (line,) = case("solver", env={"LD_PRELOAD": tree.libdir / "libgprof_mpi.so"}).lines
    assert "CUDA 12.6 or later" in line
