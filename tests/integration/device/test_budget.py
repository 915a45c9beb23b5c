"""GPROF_MPI_BUDGET, on the stand-in. tests/unit/budget.c checks the choice of launches, and that
intervals cover the truth."""

import re

import h5py
import pytest

MS = 10**6


@pytest.fixture
def case(build, run):
    program = build.compile_with_standin("device/standin_budget.c")
    short_window = {"GPROF_MPI_TEST_SHORT_WINDOW": 1, "GPROF_MPI_BUDGET": "0.2%"}

    def case(name, status=0, **env):
        env = {"LD_PRELOAD": build.standin_libcuda(), **short_window, **env}
        return run(program, name, preload=False, env=env, status=status)

    return case


def check_estimate(profile, name, truth):
    row, estimate = profile.timings.one(name=name), profile.estimates.one(name=name)
    assert estimate.estimate_ns == row.total_ns + estimate.untimed_ns
    assert 0 < estimate.bias_ns <= estimate.error_ns
    assert abs(estimate.estimate_ns - truth) < 6 * estimate.error_ns


def check_mixed(profile, steps):
    work = {
        "steady": (steps, 0),
        "uneven": (10 * steps, 0),
        "memset": (steps, 64),
        "memcpy htod pageable": (steps, 1000),
        "memcpy dtoh": (steps // 2, 8),
    }
    for name, (count, size) in work.items():
        row = profile.timings.one(name=name)
        assert (row.count, row.bytes) == (count, count * size)
        assert row.timed < row.count
        bins = profile.node_bins.where(name=name)
        assert bins.total("count") == count
        assert max(row.count for row in bins) < count / 4
    assert {(row.from_space, row.to_space, row.count) for row in profile.copies} == {
        ("pageable host", "cuda:0 device", steps),
        ("cuda:0 device", "cuda pinned", steps // 2),
        ("cuda:0 device", "pageable host", 1),
    }
    assert all(0 < row.untimed_ns < row.total_ns for row in profile.copies if row.count > 1)
    late_copy = profile.copies.one(to_space="pageable host")
    assert (late_copy.total_ns > 18 * MS, late_copy.untimed_ns) == (True, 0)
    check_estimate(profile, "steady", 20_000 * steps)
    check_estimate(profile, "uneven", 190_000 * steps)
    for name, count, ns in ("late", 1, 0.3 * MS), ("rare and long", 5, 100 * MS):
        row = profile.timings.one(name=name)
        assert (row.count, row.timed) == (count, count)
        assert row.total_ns == pytest.approx(ns, rel=0.1)
    (rank,) = profile.ranks
    assert 0 < rank.sampled_from_ns < rank.wall_ns
    assert rank.gpu_untimed_ns > 200 * MS
    assert profile.rank_bins.total("gpu_untimed_ns") > 100 * MS
    assert profile.states("cupti") == ["active"]


@pytest.mark.timing
def test_counts_are_exact_and_totals_estimated(case):
    result = case("mixed")
    profile = result.profile
    check_mixed(profile, int(result.stdout))

    (rank,), uneven = profile.ranks, profile.estimates.one(name="uneven")
    busy_ns, idle = rank.gpu_ns + rank.gpu_untimed_ns, profile.gpu_idle
    assert idle.total("estimated_ns") > 100 * MS
    assert idle.total("time_ns") == pytest.approx(rank.wall_ns - busy_ns, rel=0.01)
    assert re.search(r"~\S+ m?s \+-\S+ \(\S+\) on the GPU", result.stderr)
    assert re.search(r"uneven +\d+ +~.*\+-[\d.]+%\n", result.stderr)
    assert "not timed" not in result.stderr
    with h5py.File(profile.path) as file:
        cells = {name: values[0] for name, values in file["VTKHDF/CellData"].items()}
    assert cells["gpu_s"] == pytest.approx(busy_ns / 1e9)
    (cell,) = (name for name in cells if re.fullmatch(r"gpu_s \d uneven", name))
    assert cells[cell] == pytest.approx(uneven.estimate_ns / 1e9)
    assert cells[f"margin of {cell}"] == pytest.approx(1.96 * uneven.error_ns / 1e9)


@pytest.mark.timing
def test_estimates_survive_a_kill(case, run):
    steps = int(case("killed", status=None).stdout)
    check_mixed(run.recover("-o", "recovered.hdf").profile, steps)


def test_a_graph_brings_the_records_back_and_no_thread_loses_a_launch(case):
    result = case("threads")
    row, in_graph = (result.profile.timings.one(name=name) for name in ("k", "in graph"))
    assert row.count == int(result.stdout) > row.timed
    assert (in_graph.count, in_graph.timed, in_graph.total_ns) == (3, 3, 30)
    assert result.profile.states("cupti") == ["active"]


def test_a_handle_that_another_kernel_inherits(case):
    timings = case("reused_handle").profile.timings.where(kind="gpu_kernel")
    assert timings.totals("count", "name") == {"unloaded": 3, "loaded later": 3}


@pytest.mark.timing
def test_a_program_with_no_kernels_is_sampled_too(case):
    row = case("only_copies").profile.timings.one(name="memset")
    assert row.count - row.timed > 9000


@pytest.mark.timing
def test_events_end_with_their_context(case):
    row = case("reset").profile.timings.one(name="before a reset")
    assert row.count == 3
    assert row.timed > 1


@pytest.mark.timing
def test_a_wait_tells_of_a_long_launch_that_nothing_timed(case):
    result = case("unseen")
    check_estimate(result.profile, "steady", 20_000 * int(result.stdout) + 200 * MS)


@pytest.mark.timing
@pytest.mark.parametrize(
    ("name", "env"),
    [
        ("managed", {}),
        ("after_a_pause", {}),
        ("for_a_while", {"GPROF_MPI_TEST_SHORT_WINDOW": None}),
        ("for_a_while", {"GPROF_MPI_BUDGET": "50%"}),
        ("for_a_while", {"GPROF_MPI_BUDGET": 0}),
        ("for_a_while", {"GPROF_MPI_TIMELINE": 1}),
    ],
    ids=[
        "managed memory",
        "after a pause",
        "first window",
        "within the budget",
        "no budget",
        "timeline",
    ],
)
def test_every_launch_has_a_record_where_sampling_does_not_apply(case, name, env):
    profile = case(name, **env).profile
    row = profile.timings.one(name="k")
    assert row.total_ns == 100 * row.count
    assert not profile.estimates
    assert not profile.timings.where(name="in graph")
    assert [row.sampled_from_ns for row in profile.ranks] == [-1]


def test_records_that_cannot_be_enabled_again(case):
    profile = case("threads", STANDIN_FAIL="switch_on").profile
    assert profile.states("cupti") == ["partial"]


@pytest.mark.timing
def test_events_that_fail_leave_the_times_of_the_records(case):
    result = case("mixed", STANDIN_FAIL="events")
    steady = result.profile.estimates.one(name="steady")
    assert (steady.estimate_ns, steady.stretches) == (20_000 * int(result.stdout), 0)
    assert result.profile.timings.one(name="late").timed == 0
