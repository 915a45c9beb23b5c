"""The writer's blame for jobs whose times are exact. modelled_job.c says what they are."""

import pytest
from harness import WRITER
from large_job import merge_libraries

MS, TRANSFER_NS = 1e6, 10_000


@pytest.fixture
def job(build, run):
    program = build.compile("blame/modelled_job.c", "-O2", *merge_libraries(build))
    return lambda *words: run(program, build.libdir / WRITER, *words, preload=False)


def main_cause(profile):
    """The first row, which must have nearly all of the cost, and its function."""
    row = profile.blame[0]
    assert row.cost_ns == pytest.approx(profile.blame.total("cost_ns"), rel=0.01)
    assert row.loss == "waiting"
    return row, profile.functions[row.function].name


def test_even_ranks_do_not_wait(job):
    result = job("even", 4, 100)
    assert result.profile.blame == []
    assert {(row.waiting_ns, row.latency_ns) for row in result.profile.rank_waits} == {
        (0, 100 * TRANSFER_NS)
    }
    assert "Blame" not in result.stderr


@pytest.mark.parametrize(("case", "call"), [("heavy", "MPI_Allreduce"), ("chain", "MPI_Sendrecv")])
def test_all_waiting_goes_to_the_one_heavy_rank(job, case, call):
    result = job(case, 16, 100)
    profile = result.profile
    row, function = main_cause(profile)
    assert (row.cause, row.node, function, row.waiting_node) == (
        "work",
        ("step",),
        "extra",
        (call,),
    )
    assert (row.ranks, row.late_rank) == (1, 15)
    assert (row.cost_ns, row.late_rank_ns, row.mean_ns) == pytest.approx(
        (6000 * MS, 400 * MS, 25 * MS)
    )
    assert [each.late_rank for each in profile.rank_waits][:15] == [15] * 15
    assert [each.caused_ns for each in profile.rank_waits] == pytest.approx(
        [0] * 15 + [6000 * MS], abs=MS
    )
    wait = profile.waits.one()
    assert (wait.mean_ns, wait.latency_ns, wait.transfer_ns) == pytest.approx((375 * MS, MS, 0))
    assert (
        "Blame: ranks wait ~375 ms (47%) for work in extra under step on rank 15\n" in result.stderr
    )
    assert result.lines[-1].endswith("job.hdf")


def test_imbalance_that_moves_leaves_the_totals_even(job):
    profile = job("moving", 4, 100).profile
    assert len({row.total_ns for row in profile.timings.where(name="step")}) == 1
    row, function = main_cause(profile)
    assert (row.cause, function, row.ranks) == ("work", "extra", 4)
    assert (row.cost_ns, row.late_rank_cost_ns) == pytest.approx((1200 * MS, 300 * MS))
    assert profile.waits.one().method == "matching"


def test_a_sample_of_the_instances_has_the_rare_long_ones(job):
    profile = job("rare_io", 4, 100_000).profile
    row, function = main_cause(profile)
    assert (row.cause, function, row.ranks) == ("io", "extra", 4)
    assert row.cost_ns == pytest.approx(100 * 3 * 2000 * MS, rel=0.01)
    assert profile.waits.one().latency_ns == pytest.approx(100_000 * TRANSFER_NS, rel=0.1)
