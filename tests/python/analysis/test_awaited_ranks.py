"""Who waits for whom, and the pictures with which the page leads."""

import re

import numpy as np
import pytest
from gprof_mpi.analysis.awaited_ranks import waiting_matrix
from gprof_mpi.analysis.rank_matrices import RankGroups
from gprof_mpi.model.run import Run
from gprof_mpi.render.html import overview
from synthetic.builder import MS, ProfileBuilder

WALL_NS = 1000 * MS


def write_run(path, late_rank, waiting_ms):
    """Each rank also has 50 ms of latency and 100 ms of transfer."""
    out, rank, waiting_ns = ProfileBuilder(), np.arange(len(late_rank)), waiting_ms * MS
    mpi_ns = waiting_ns + 150 * MS
    node = out.node("mpi", "MPI_Allreduce")
    out.add("timings", rank=rank, node=node, count=1, timed=1, total_ns=mpi_ns)
    out.add("ranks", rank=rank, host="a", wall_ns=WALL_NS, mpi_ns=mpi_ns)
    out.add(
        "rank_waits", rank=rank, late_rank=late_rank, waiting_ns=waiting_ns, polling_ns=0,
        latency_ns=50 * MS, transfer_ns=100 * MS,
    )  # fmt: skip
    out.add("bins", bin=0, start_ns=0, end_ns=WALL_NS)
    out.add("collectors", rank=rank, name="mpi", state="active")
    out.add("metadata", key="program", value="app")
    return Run.open(out.write(path))


def lines(markup, tag):
    parts = re.findall(f"<{tag}[ >].*?</{tag}>", markup)
    return [" ".join(re.sub("<[^>]*>", " ", part).split()) for part in parts]


def test_two_ranks(tmp_path):
    run = write_run(tmp_path / "run.hdf", np.array([1, -1]), np.array([600, 0]))
    arrows = lines(overview.waiting_arrows(run, WALL_NS), "div")
    assert arrows == ["rank 0 waits ~600 ms (60%) for rank 1"]
    assert lines(overview.split_bar(run), "li") == [
        "55% outside MPI, 550 ms",
        "30% MPI: waiting for other ranks, 300 ms",
        "5% MPI: latency of small messages, 50.0 ms",
        "10% MPI: moving data, 100 ms",
    ]


def test_many_ranks_make_few_arrows(tmp_path):
    """Most wait for one rank, every tenth for another, and the last 10,000 for a neighbour."""
    rank = np.arange(100_000)
    late = np.where(rank >= 90_000, rank - 1, np.where(rank % 10, 70_001, 20))
    run = write_run(tmp_path / "run.hdf", late, np.where(np.isin(rank, (20, 70_001)), 0, 400))
    assert lines(overview.waiting_arrows(run, WALL_NS), "div") == [
        "80,999 ranks each wait ~400 ms (40%) for rank 70001",
        "8,999 ranks each wait ~400 ms (40%) for rank 20",
        "ranks 90000-99999 each wait ~400 ms (40%) for ranks 89999-99998",
    ]
    first_row = waiting_matrix(run, RankGroups.at_most(10, run))[0]
    assert np.flatnonzero(first_row > 0).tolist() == [0, 7]
    assert first_row[7] == pytest.approx(0.9 * 400 * MS)
