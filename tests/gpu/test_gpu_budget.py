"""GPROF_MPI_BUDGET on a GPU, beside a run that has a record of everything."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu_alone


@pytest.fixture
def case(build, run, gpu):
    program = build.compile(Path(__file__).parent / "programs/budget.cu", *build.pkg_config())

    def case(name, budget="1%"):
        env = {"GPROF_MPI_BUDGET": budget, "GPROF_MPI_TEST_SHORT_WINDOW": 1}
        profile = run(program, name, preload=False, env=env).profile
        assert profile.states("cupti") == ["active"]
        return profile

    return case


def counts(profile):
    return {row.node: (row.count, row.bytes) for row in profile.timings}


def test_kernels(case):
    full, sampled = case("kernels", 0), case("kernels")
    assert counts(sampled) == counts(full)
    for region in "20", "60", "30", "beside", "per thread", "rare":
        node = (region, "spin")
        truth, estimate = full.timings.one(node=node), sampled.estimates.one(node=node)
        print(region, truth.total_ns, estimate)
        assert estimate.estimate_ns == pytest.approx(truth.total_ns, rel=0.03)
        assert (
            abs(estimate.estimate_ns - truth.total_ns)
            < 4 * estimate.error_ns + 0.005 * truth.total_ns
        )
    assert sampled.estimates.one(name="brief").untimed_ns > 0
    assert sampled.timings.one(name="late").total_ns == pytest.approx(10**6, rel=0.03)
    (rank,) = sampled.ranks
    assert rank.gpu_ns + rank.gpu_untimed_ns == pytest.approx(full.ranks.total("gpu_ns"), rel=0.1)


def test_copies_are_counted_as_their_records_would_be(case):
    def copies(profile):
        return {(r.node, r.from_space, r.to_space, r.count, r.bytes) for r in profile.copies}

    full, sampled = case("copies", 0), case("copies")
    assert sampled.estimates.one(name="memcpy dtod").untimed_ns > 0
    assert counts(sampled) == counts(full)
    assert copies(sampled) == copies(full)


def test_graphs_and_captures(case):
    profile = case("graphs")
    brief, in_graphs = profile.timings.one(name="brief"), profile.timings.one(name="late")
    assert brief.count == 480_000 > brief.timed
    assert (in_graphs.count, in_graphs.timed) == (2, 2)


def test_reset_of_the_device(case):
    brief = case("reset").timings.one(name="brief")
    assert brief.count == 480_000 > brief.timed
