"""Regions that are misused, or that do not nest."""

import pytest
from annotated_programs import nvtx_include

STACKED = ["api", "kokkos", "nvtx"]
UNSTACKED = ["sections", "nvtx_ranges", "nvtx_domains"]
WORK = ("kernel", "deep_copy Host to Host", "MPI_Barrier")
MAX_DEPTH, MAX_RUNNING, LEAKS = 256, 65536, 1_000_000


@pytest.fixture
def case(build, run, kind):
    flags = build.pkg_config()
    if build.found["cuda_home"] or kind.startswith("nvtx"):
        flags += ["-DWITH_NVTX", nvtx_include(build)]
    program = build.compile("recorder/region_cases.c", *flags)
    return lambda name, **options: run(program, name, kind, preload=False, **options)


def rows_named(profile, letter):
    return [row for row in profile.timings if row.name in (letter, f"{letter}:")]


@pytest.mark.parametrize("kind", STACKED)
def test_a_pop_too_many(case):
    result = case("pop_too_many")
    counts = result.profile.timings.totals("count", "node")
    assert (counts["first",], counts["second",]) == (1, 1)
    recorder = result.profile.collectors.one(name="recorder")
    assert (recorder.state, recorder.dropped) == ("partial", 1)
    assert "popped when none was open" in recorder.reason
    assert recorder.reason in result.stderr


@pytest.mark.timing
@pytest.mark.parametrize("kind", STACKED)
def test_a_region_left_open_on_one_rank(case):
    rows = case("left_open", ranks=3).profile.timings.where(node=("phase",))
    assert [(row.count, row.open) for row in rows] == [(1, 0), (1, 1), (1, 0)]
    assert all(row.total_ns > 19e6 for row in rows)


@pytest.mark.parametrize("kind", STACKED)
def test_a_push_leaked_a_million_times(case):
    profile = case("leaked").profile
    assert profile.timings.total("count", name="leak") == MAX_DEPTH
    recorder = profile.collectors.one(name="recorder")
    assert (recorder.state, recorder.dropped) == ("partial", LEAKS - MAX_DEPTH)
    assert "is a pop missing?" in recorder.reason
    for name in WORK:
        row = profile.timings.one(name=name)
        assert (row.node, row.timed, row.open) == (("leak",) * MAX_DEPTH + (name,), 2, 0)


@pytest.mark.parametrize("kind", ["sections", "nvtx_ranges"])
def test_a_start_leaked_a_million_times(case):
    profile = case("never_stopped").profile
    assert profile.timings.one(name="leak").open == MAX_RUNNING
    assert profile.collectors.one(name="recorder").dropped == LEAKS - MAX_RUNNING
    assert [profile.timings.one(node=(name,)).count for name in WORK] == [1, 1, 1]


@pytest.mark.timing
@pytest.mark.parametrize("kind", UNSTACKED)
def test_overlapping_ranges_each_have_their_true_time(case):
    result = case("overlapping")
    a_least, a_most, b_least, b_most = map(float, result.stdout.split())
    (a,), (b,) = rows_named(result.profile, "A"), rows_named(result.profile, "B")
    assert 0.99 * a_least < a.total_ns < 1.01 * a_most
    assert 0.99 * b_least < b.total_ns < 1.01 * b_most
    assert result.profile.timings.one(name="kernel").node == ("kernel",)
    assert result.profile.states("recorder") == ["active"]


@pytest.mark.parametrize("kind", UNSTACKED)
def test_ranges_that_always_overlap_are_all_counted(case):
    profile = case("leapfrog").profile
    assert sum(row.count for row in rows_named(profile, "A")) == 1001
    assert sum(row.count for row in rows_named(profile, "B")) == 1000
    assert profile.timings.one(name="kernel").node == ("kernel",)
    assert profile.states("recorder") == ["active"]
