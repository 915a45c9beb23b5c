"""What the summary, the Python package and ParaView's grid make of NCCL's operations."""

import re

import gprof_mpi
import h5py
import numpy as np
import pytest
from gprof_mpi.analysis.rank_matrices import RankGroups, communication
from gprof_mpi.model.run import Run
from nccl_jobs import launcher, nccl_cases

pytestmark = pytest.mark.timing

MS = 10**6
ALL_TIMED = {"GPROF_MPI_BUDGET": 0}


def test_frame_tables_and_matrix(build, run):
    result = run(*launcher(2), nccl_cases(build), "tour", env=ALL_TIMED)
    assert "nccl_cases on 2 ranks" in result.stderr
    assert "NCCL, mean of a rank: 27 calls, 4.97 MiB, " in result.stderr
    profile = gprof_mpi.open(result.files[0])
    gradients = profile.nccl.query("rank == 1 and path == 'gradients > NCCL:ncclAllReduce'")
    columns = ["name", "datatype", "algorithm", "members", "count", "bytes"]
    assert sorted(map(tuple, gradients[columns].to_numpy())) == [
        ("ncclAllReduce", "float32", "RING", 2, 5, 5_000_000),
        ("ncclAllReduce", "float64", "TREE", 2, 5, 4000),
    ]
    assert len(profile.report_table("nccl")) == len(profile.nccl) == 14
    assert profile.nccl.query("members == 1")["device_ns"].isna().all()
    sends = profile.report_table("nccl-calls").query("name == 'ncclSend'").iloc[0]
    assert (sends["caller"], sends["count"], sends["bytes"]) == ("halo", 5, 100_000)

    # On 2 ranks both factors are 1. The stand-in takes 10 us and 0.1 ns a byte.
    sizes = profile.report_table("nccl-sizes").query("members == 2")
    for name, size in ("ncclAllReduce", 10**6), ("ncclAllGather", 2000):
        row = sizes[(sizes["name"] == name) & (sizes["mean_bytes"] == size)].iloc[0]
        assert row["best_bus_bytes_per_s"] == pytest.approx(size / (10e-6 + size / 1e10), rel=0.02)
        assert 0 < row["bus_bytes_per_s"] <= row["best_bus_bytes_per_s"] * 1.001

    # The sends are on a communicator that numbers the ranks the other way round.
    matrix = communication(Run.open(result.files[0]), RankGroups(2, 1))
    np.testing.assert_array_equal(matrix, [[np.nan, 50_000], [150_000, np.nan]])


def test_waiting_for_a_late_rank_is_communication_and_is_blamed_on_its_function(build, run):
    result = run(*launcher(2), nccl_cases(build), "late_rank", env=ALL_TIMED)
    early, late = result.profile.ranks
    assert early.gpu_communication_ns > late.gpu_communication_ns + 20 * 25 * MS
    assert early.gpu_communication_ns - early.gpu_exposed_ns == pytest.approx(20 * 2 * MS, rel=0.3)
    with h5py.File(result.files[0]) as file:
        exposed = file["VTKHDF/CellData/exposed_nccl_s"][:]
    assert exposed == pytest.approx([early.gpu_exposed_ns / 1e9, late.gpu_exposed_ns / 1e9])

    profile = gprof_mpi.open(result.files[0])
    useful = [rank.wall_ns - rank.gpu_exposed_ns for rank in (early, late)]
    assert profile.efficiency["load_balance"] == pytest.approx(np.mean(useful) / max(useful))
    assert profile.efficiency["gpu_parallel"] < 0.1
    (waiting,) = re.findall(
        r"of that, (?:&gt;)?(\d+)% was waiting for other ranks", profile._repr_html_(), re.I
    )
    assert int(waiting) >= 95
    # On a busy machine, another finding may come first.
    named = {(each.rule, each.rank) for each in profile.findings if "augment" in each.title}
    assert named == {("imbalance", 1), ("idle-gpu", 1)}
    (late,) = (each for each in profile.findings if each.rule == "imbalance")
    assert "wait in NCCL:ncclAllReduce" in late.evidence


def test_a_ranks_own_waiting_in_nccl_is_not_why_it_was_late(build, run):
    """Rank 0 spends most of the run in cuCtxSynchronize, and then comes late for 150 ms."""
    env = {**ALL_TIMED, "GPROF_MPI_SAMPLE_RATE": 0}
    profile = run(*launcher(2), nccl_cases(build), "late_rank", env=env).profile
    waited_ns = profile.timings.one(rank=0, name="cuCtxSynchronize").total_ns
    own_ns = max(waited_ns - profile.ranks.one(rank=0).gpu_exposed_ns, 0)
    blamed = profile.blame.where(loss="waiting", cause="gpu_work", late_rank=0)
    assert blamed.total("late_rank_ns") <= own_ns + MS < waited_ns - 500 * MS
