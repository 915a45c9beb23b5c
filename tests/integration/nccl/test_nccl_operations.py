"""NCCL's operations, from the stand-in's calls of the plug-in and its ranges to the profile."""

import pytest
from nccl_jobs import launcher, nccl_cases

WORLD = "0xfedcba9876543210"
ALL_TIMED = {"GPROF_MPI_BUDGET": 0}
# By region and function: the data type, algorithm, calls and bytes of rank 0 in the case "tour".
TOUR = {
    ("gradients", "ncclAllReduce", 2**19): ("float32", "RING", 5, 5_000_000),
    ("gradients", "ncclAllReduce", 512): ("float64", "TREE", 5, 4000),
    ("weights", "ncclAllGather", 1024): ("bfloat16", "RING", 5, 10_000),
    ("halo", "ncclSend", 8192): ("uint8", None, 5, 50_000),
    ("halo", "ncclRecv", 16384): ("uint8", None, 5, 150_000),
    (None, "ncclBroadcast", 32): ("float32", "RING", 1, 32),
}
ALONE = "alone", "ncclAllReduce", 32


def kernel_ns(size):
    return 10_000 + size // 10


def by_call(rows):
    return {
        (row.node[0] if row.node[1:] else None, row.function, row.size_class): row for row in rows
    }


def profile_of(build, run, case, **env):
    return run(*launcher(2), nccl_cases(build), case, env={**ALL_TIMED, **env}).profile


@pytest.mark.timing
@pytest.mark.parametrize(
    ("release", "has_ranges"),
    [(29, True), (28, True), (28, False), (27, True), (27, False), (26, True), (21, True)],
)
def test_each_release_tells_what_it_can(build, run, release, has_ranges):
    profile = profile_of(
        build,
        run,
        "tour",
        STANDIN_NCCL_RELEASE=release,
        NCCL_NVTX_DISABLE=None if has_ranges else 1,
    )
    assert profile.states("nccl") == ["active"] * 2
    rows = by_call(profile.nccl.where(rank=0))
    if has_ranges:  # one member launches no kernel, and the program's next is not taken for it
        alone = rows.pop(ALONE)
        assert (alone.count, alone.bytes, alone.timed) == (1, 40, 0)
    assert rows.keys() == TOUR.keys()
    is_timed = has_ranges or release >= 28
    for key, (datatype, algorithm, count, size) in TOUR.items():
        row = rows[key]
        if release == 27 and key[1] in ("ncclAllGather", "ncclBroadcast"):
            datatype = None
        assert (row.datatype, row.algorithm) == (
            (datatype, algorithm) if release >= 27 else (None, None)
        )
        assert (row.count, row.bytes, row.timed) == (count, size, count * is_timed)
        assert row.fused == (count if key[0] == "halo" and is_timed else 0)
        assert row.communicator == (None if release < 25 else "0xb" if key[0] == "halo" else WORLD)

    sent = profile.timings.where(rank=0, node=rows["halo", "ncclSend", 8192].node).one()
    assert (sent.count, sent.bytes, sent.kind) == (5, 50_000, "nvtx" if has_ranges else "nccl")
    assert {node.role for node in profile.nodes if node.name.endswith("Send")} == {"communication"}
    if release >= 25:
        peers = {
            (row.rank, row.member, row.peer): (row.sends, row.bytes) for row in profile.nccl_peers
        }
        assert peers == {(0, 1, 0): (5, 50_000), (1, 0, 1): (5, 150_000)}
        world = profile.nccl_communicators.where(communicator=WORLD)
        assert [(row.member, row.size, row.collectives) for row in world] == [
            (0, 2, 16),
            (1, 2, 16),
        ]
        assert {row.finished for row in world} == {16 if is_timed else -1}
    assert profile.nccl_hangs == []

    if is_timed:
        kernels = [row for row in profile.timings if row.name.startswith("ncclDevKernel")]
        assert profile.nccl.total("total_ns") == pytest.approx(
            sum(row.total_ns for row in kernels), rel=0.01
        )
        # The two share a kernel, whose time goes by bytes.
        assert rows["halo", "ncclSend", 8192].total_ns == pytest.approx(
            5 * kernel_ns(40_000) / 4, rel=0.01
        )
        assert rows["halo", "ncclRecv", 16384].best_bytes_per_s == -1
        best = max(row.best_bytes_per_s for row in profile.nccl.where(size_class=2**19))
        assert best == pytest.approx(1e15 / kernel_ns(10**6), rel=0.01)


def test_other_threads_graphs_and_all_to_all(build, run):
    profile = profile_of(build, run, "unusual", CUDA_LAUNCH_BLOCKING=1)
    rows = profile.nccl.where(rank=1)
    assert sorted(
        (row.node[0], row.function, row.bytes, row.timed, row.captured) for row in rows
    ) == [
        ("exchange", "ncclAlltoAll", 4000, 1, 0),
        ("graph", "ncclAllReduce", 0, 0, 1),
        ("not blocking", "ncclAllReduce", 4000, 1, 0),
        ("two communicators", "ncclAllReduce", 4000, 1, 0),
        ("two communicators", "ncclAllReduce", 8000, 1, 0),
    ]
    assert {row.algorithm for row in rows.where(function="ncclAllReduce")} == {"TREE"}
    assert {(row.sends, row.bytes, row.bytes_received) for row in profile.nccl_peers} == {
        (1, 4000, 4000)
    }
    assert len(profile.nccl_peers) == 4
    status = profile.collectors.one(rank=1, name="nccl")
    assert (status.state, status.dropped) == ("partial", 1)
    assert "captured into CUDA graphs" in status.reason
    # Neither the captured collective nor rank 0's empty one counts as called.
    world = profile.nccl_communicators.where(communicator=WORLD)
    assert [(row.collectives, row.finished) for row in world] == [(2, 2)] * 2


def test_kernels_that_ranges_cannot_tell_apart_stay_untimed(build, run):
    profile = profile_of(build, run, "unusual", NCCL_PROFILER_PLUGIN="none")
    rows = profile.nccl.where(rank=1)
    assert sorted((row.node[0], row.count, row.timed, row.captured) for row in rows) == [
        ("exchange", 1, 1, 0),
        ("graph", 0, 0, 1),
        ("not blocking", 1, 0, 0),
        ("two communicators", 1, 0, 0),
        ("two communicators", 1, 0, 0),
    ]
    assert profile.nccl_communicators.one(rank=1, communicator="0x2").finished == -1


@pytest.mark.timing
def test_counts_stay_exact_past_the_budget_and_collectives_are_measured(build, run):
    env = {"GPROF_MPI_TEST_SHORT_WINDOW": 1, "GPROF_MPI_BUDGET": "0.2%"}
    preload = f"LD_PRELOAD={build.library}:{build.standin_libcuda()}"
    command = *launcher(2), "env", preload, nccl_cases(build), "past_the_budget"
    profile = run(*command, preload=False, env=env).profile
    for rank, kernel_ns in enumerate([400_000, 100_000]):
        reduction, broadcast = (
            profile.nccl.one(rank=rank, function=name)
            for name in ("ncclAllReduce", "ncclBroadcast")
        )
        for row in reduction, broadcast:
            assert (row.count, row.bytes, row.timed + row.estimated) == (300, 300 * 4000, 300)
        assert reduction.timed > 200 > broadcast.timed
        assert reduction.total_ns / reduction.timed == pytest.approx(kernel_ns, rel=0.25)
        assert profile.ranks.one(rank=rank).gpu_communication_ns > 200 * kernel_ns
