"""What live jobs record for blame, through each kind of merge."""

import sys

import gprof_mpi
import pytest
from harness import program_source

pytestmark = [pytest.mark.mpi, pytest.mark.timing]

LATE = 2


@pytest.fixture
def program(build):
    return build.compile_linked("blame/late_members.c")


def check_reductions(profile):
    """Load lengthens the delay and the waiting alike."""
    delay_ns = profile.timings.one(name="delay").total_ns
    wait = profile.waits.one(name="MPI_Allreduce")
    assert (wait.method, wait.late_rank) == ("matching", LATE)
    rows = profile.blame.where(node=("delay",))
    assert {row.late_rank for row in rows} == {LATE}
    assert rows.total("cost_ns") > delay_ns / 2
    return wait


def test_collectives_are_matched_once_the_store_has_been_thinned(run, program):
    profile = run(program, "after_many", "reductions", ranks=3, preload=False).profile
    check_reductions(profile)
    assert profile.waits.one(name="MPI_Barrier").method == "matching"


def test_a_killed_job_has_its_blame(run, program):
    run(program, "killed", ranks=3, preload=False, status=None)
    check_reductions(run.recover().profile)


def test_collectives_that_overlap_on_threads_are_not_matched(run, program):
    profile = run(program, "overlapping", ranks=3, preload=False).profile
    assert {row.method for row in profile.waits.where(name="MPI_Allreduce")} == {"estimate"}


def test_a_rank_that_ends_last_because_it_waited_passes_the_blame_on(run, program):
    blame = run(program, "idle_manager", ranks=3, preload=False).profile.blame
    assert blame.total("cost_ns", late_rank=2) < blame.total("cost_ns", late_rank=0) / 5


def test_each_way_of_waiting_knows_its_peer(run, program):
    profile = run(program, "peers", ranks=3, preload=False).profile
    peers = {(row.name, row.peer) for row in profile.peer_waits.where(rank=0)}
    ways = ("Recv", "Wait", "Waitall", "Test", "Ssend", "Bcast")
    assert peers == {(f"MPI_{way}", LATE) for way in ways}
    assert [row.late_rank for row in profile.rank_waits][:2] == [LATE, LATE]
    assert profile.blame[0].late_rank == LATE


def test_a_comprehension_counts_as_the_function_around_it(build, run):
    pytest.importorskip("mpi4py")
    if not build.is_open_mpi:
        pytest.skip("Debian's applications need a build for Debian's Open MPI")
    (path,) = run(sys.executable, program_source("blame/uneven_script.py"), ranks=2).files
    with gprof_mpi.open(path) as profile:
        functions = set(profile.blame.function.dropna())
    assert "sum_squares" in functions
    assert not [name for name in functions if "genexpr" in name]
