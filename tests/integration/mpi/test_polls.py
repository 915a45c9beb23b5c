"""Dense runs of polls are counted exactly and timed by sample."""

import pytest

pytestmark = pytest.mark.mpi

BURSTS, POLLS, PAUSE_NS, SLOW_NS, BYTES = 12, 20_000, 40e6, 200e6, 12  # as in polls.c


def polls(build, run, **env):
    return run(build.compile_linked("mpi/polls.c"), ranks=1, preload=False, env=env)


def whole_time(profile, *node):
    estimates = profile.estimates.where(node=node)
    return estimates[0].estimate_ns if estimates else profile.timings.one(node=node).total_ns


@pytest.mark.timing
def test_untimed_polls_are_counted_and_their_time_is_in_mpi(build, run):
    result = polls(build, run)
    profile, timings = result.profile, result.profile.timings
    bursts = timings.one(node=("bursts_and_pauses", "MPI_Iprobe"))
    assert 4096 <= bursts.timed < bursts.count == BURSTS * POLLS
    assert bursts.timed * bursts.min_ns <= 1.1 * bursts.total_ns
    estimate = profile.estimates.one(node=bursts.node)
    assert estimate.estimate_ns == bursts.total_ns + estimate.untimed_ns
    assert estimate.untimed_ns > bursts.count - bursts.timed  # no poll takes under a nanosecond

    # What the program does between polls stays its own, but for a wait for a core, which the two
    # share, and for the estimate's error.
    core_wait_ns = profile.thread_times.one(is_main_thread=1).runnable_ns
    for region, own_ns in ("bursts_and_pauses", BURSTS * PAUSE_NS), ("work_between", result.stdout):
        rest = timings.one(node=(region,)).total_ns - whole_time(profile, region, "MPI_Iprobe")
        error_ns = profile.estimates.where(node=(region, "MPI_Iprobe")).total("error_ns")
        assert rest > 0.95 * float(own_ns) - core_wait_ns - 3 * error_ns
    assert whole_time(profile, "slow_last_poll", "MPI_Test") >= SLOW_NS
    assert timings.one(node=("receives", "MPI_Irecv")).bytes_received == BURSTS * BYTES

    outermost = [row for row in timings.where(kind="mpi") if "MPI_Test" not in row.node[:-1]]
    in_mpi = sum(row.total_ns for row in outermost) + profile.estimates.total("untimed_ns")
    assert profile.ranks[0].mpi_ns == in_mpi == profile.rank_bins.total("mpi_ns")
    assert profile.node_bins.total("count", node=bursts.node) == bursts.count
    assert " +-" in result.lines[0]


@pytest.mark.parametrize(
    "env", [{"GPROF_MPI_BUDGET": 0}, {"GPROF_MPI_TIMELINE": 1, "GPROF_MPI_TIMELINE_BUDGET": "1M"}]
)
def test_all_are_timed_without_a_budget_and_for_the_timeline(build, run, env):
    profile = polls(build, run, **env).profile
    probes = profile.timings.where(name="MPI_Iprobe")
    assert probes.total("timed") == probes.total("count") == (BURSTS + 1) * POLLS
    assert not profile.estimates
