"""Time spent waiting for other ranks: its estimate, its measurement, and the rank to blame."""

import pytest
from harness import SOURCE

pytestmark = [pytest.mark.mpi, pytest.mark.timing]

FLAGS = ("--size", 16, "--steps", 4, "--imbalance", 250)
REDUCTION = ("converge", "MPI_Allreduce")
MOST_TRANSFER_NS = 4 * 101_000  # what doc/guides/mpi.md allows a small message among four ranks


def check_estimate(waiter, delay):
    """All of the call but its transfer is waiting. Load lengthens the call and the delay alike."""
    least = waiter.total_ns - waiter.count * MOST_TRANSFER_NS
    assert delay / 2 < least <= waiter.wait_estimate_ns <= waiter.total_ns


@pytest.mark.parametrize(
    ("method", "column"), [("matching", "wait_estimate_ns"), ("barrier", "wait_ns")]
)
def test_the_example_names_the_late_rank_and_the_line(build, run, method, column):
    env = {"GPROF_MPI_BARRIER": int(method == "barrier")}
    program = build.compile_linked(SOURCE / "examples/halo_c.c")
    result = run(program, *FLAGS, ranks=2, preload=False, env=env)
    profile = result.profile
    delay = profile.timings.one(rank=1, node=("refine",)).total_ns
    waited = profile.timings.one(rank=0, node=REDUCTION)
    assert delay >= 4 * 250e6
    check_estimate(waited, delay)
    assert delay / 2 < getattr(waited, column) <= waited.total_ns
    assert (waited.wait_ns == -1) == (method == "matching")

    wait = max(profile.waits, key=lambda row: row.max_ns)
    assert (wait.node, wait.method, wait.late_rank) == (REDUCTION, method, 1)
    assert delay / 2 < wait.max_ns <= waited.total_ns
    assert not profile.timings.where(name="MPI_Barrier")
    cause = profile.blame.where(node=("refine",))[0]
    assert (cause.late_rank, cause.waiting_node) == (1, REDUCTION)
    (said,) = [line for line in result.stderr.splitlines() if line.startswith("Blame: ranks wait")]
    assert said.endswith("on rank 1")

    build.need("libdw")
    lines = (SOURCE / "examples/halo.h").read_text().splitlines()
    assert "MPI_Allreduce(" in lines[wait.site.line - 1]


@pytest.mark.parametrize("way", ["MPI_Recv", "MPI_Wait", "MPI_Probe"])
def test_a_sender_that_is_always_late(build, run, way):
    program = build.compile_linked("mpi/late_sender.c")
    profile = run(program, way, ranks=2, preload=False).profile
    delay = profile.timings.one(name="delay").total_ns
    check_estimate(profile.timings.one(name=way), delay)
    assert profile.waits.one(name=way).late_rank == -1


def late_collective(build, run, way, **options):
    program = build.compile_linked("mpi/late_collective.c")
    return run(program, way, ranks=4, preload=False, **options).profile


@pytest.mark.parametrize(
    ("way", "name", "waiter"),
    [("pairs", "MPI_Barrier", 2), ("gather", "MPI_Gather", 0), ("scatter", "MPI_Scatter", 0)],
)
def test_no_rank_is_blamed_where_not_all_wait_for_it(build, run, way, name, waiter):
    profile = late_collective(build, run, way)
    delay = profile.timings.one(name="delay").total_ns
    check_estimate(profile.timings.one(name=name, rank=waiter), delay)
    assert profile.waits.one(name=name).late_rank == -1


def test_the_exact_mode_names_the_late_rank_of_a_gather(build, run):
    profile = late_collective(build, run, "gather", env={"GPROF_MPI_BARRIER": 1})
    assert profile.waits.one(name="MPI_Gather").late_rank == 3


@pytest.mark.parametrize("way", ["isend", "ibcast"])
def test_a_wait_has_the_size_of_what_it_completes(build, run, way):
    sizes = late_collective(build, run, way).message_sizes.one(name="MPI_Wait", rank=2)
    assert (sizes.size_class, sizes.count) == (1 << 20, 3)


def test_a_barrier_that_only_one_rank_asks_for_is_left_out(build, run):
    program = build.compile_linked("mpi/endings.c")
    second = [":", "-n", 1, "env", "GPROF_MPI_BARRIER=1", program]
    result = run(program, *second, ranks=1, preload=False)
    assert sum("GPROF_MPI_BARRIER differs" in line for line in result.lines) == 1
    assert result.profile.waits.one(name="MPI_Allreduce").method == "matching"
