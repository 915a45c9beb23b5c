"""GPROF_MPI_BUDGET, on the stand-in. tests/unit/budget.c checks the odds and the errors."""

import re

import pytest

LAUNCHES = 200_000


@pytest.fixture
def case(build, run):
    program = build.compile_with_standin("device/standin_budget.c")

    def case(name, status=0, **env):
        env = {"GPROF_MPI_BUDGET": "1%", **env}
        return run(program, name, preload=False, env=env, status=status)

    return case


def check_mixed(profile):
    timings, estimates = profile.timings, profile.estimates
    for name in ("steady", "uneven"):
        row, estimate = timings.one(name=name), estimates.one(name=name)
        assert row.count == LAUNCHES > 2 * row.timed
        assert estimate.estimate_ns == row.total_ns + estimate.untimed_ns
        assert estimate.stretches > 20
    assert timings.one(name="steady").total_ns == 100 * timings.one(name="steady").timed
    assert estimates.one(name="steady").estimate_ns == 100 * LAUNCHES
    uneven = estimates.one(name="uneven")
    assert abs(uneven.estimate_ns - 1450 * LAUNCHES) < 6 * uneven.error_ns < 0.05 * 1450 * LAUNCHES

    long_ns = sum(5_000_000 + i for i in range(0, LAUNCHES, 5000))
    for name, count, total in [("once", 1, 77), ("long", 40, long_ns), ("in_graph", 80, 1200)]:
        row, estimate = timings.one(name=name), estimates.one(name=name)
        assert (row.count, row.timed, row.total_ns) == (count, count, total)
        assert (estimate.estimate_ns, estimate.untimed_ns, estimate.error_ns) == (total, 0, 0)
    assert timings.one(name="memset").timed == 40
    assert {row.gpu_work_ns for row in profile.rank_bins} == {-1}
    assert profile.states("cupti") == ["active"]


def test_counts_are_exact_and_totals_estimated(case):
    result = case("mixed")
    check_mixed(result.profile)
    assert re.search(r"steady .* of 200000 timed; mean of all about 20.0 ms\)", result.stderr)
    assert re.search(r"at least [\d.]+ m?s( \(\S+\))? on the GPU", result.stderr)


def test_estimates_survive_a_kill(case, run):
    case("killed", status=None)
    check_mixed(run.recover("-o", "recovered.hdf").profile)


def test_threads_do_not_switch_off_the_records_of_others(case):
    profile = case("threads").profile
    row = profile.timings.one(name="k")
    assert row.count == LAUNCHES > row.timed
    assert profile.estimates.one(name="k").estimate_ns == 100 * LAUNCHES
    assert profile.timings.one(name="in_graph").count == 400


@pytest.mark.parametrize(
    ("name", "env"),
    [
        ("few", {}),
        ("managed", {}),
        ("threads", {"GPROF_MPI_TIMELINE": 1}),
        ("threads", {"GPROF_MPI_BUDGET": 0}),
        ("threads", {"STANDIN_FAIL": "switch_off"}),
    ],
)
def test_every_launch_is_timed_where_the_budget_does_not_apply(case, name, env):
    result = case(name, **env)
    row = result.profile.timings.one(name="k")
    assert row.count == row.timed
    assert not any(row.untimed_ns for row in result.profile.estimates)
    assert "at least" not in result.stderr
    assert ("BUDGET has no effect" in result.stderr) == ("STANDIN_FAIL" in env)


def test_kernel_records_that_cannot_be_enabled_again(case):
    profile = case("mixed", STANDIN_FAIL="switch_on").profile
    assert profile.states("cupti") == ["partial"]
    assert profile.timings.one(name="steady").count == LAUNCHES
    assert profile.timings.one(name="once").timed == 0
    assert not profile.estimates.where(name="once")
