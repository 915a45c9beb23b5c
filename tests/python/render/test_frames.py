"""gprof_mpi.open."""

import gprof_mpi
import h5py
import numpy as np
import pandas as pd
import pytest
from gprof_mpi.report.build import SAMPLED_TABLES, TABLES
from samples import MIB, MS, ODD_LABELS, REAL_GPU, editing


@pytest.fixture
def profile():
    with gprof_mpi.open(REAL_GPU) as profile:
        yield profile


def test_frames_have_names_and_paths(profile):
    assert profile.regions.groupby("name", observed=True)["count"].sum().to_dict() == dict.fromkeys(
        ("converge", "exchange", "refine"), 4 * 500
    )
    sent = profile.mpi.query("path == 'exchange > MPI_Isend'").groupby("rank")["bytes"].sum()
    assert sent.tolist() == [500 * 2048 * 8 * neighbours for neighbours in (1, 2, 2, 1)]
    pack = profile.kernels.query("label == 'pack' and rank == 0")
    assert dict(zip(pack["kind"], pack["count"], strict=True)) == {
        "kokkos_for": 500,
        "gpu_kernel": 500,
    }
    assert set(zip(profile.messages["rank"], profile.messages["peer"], strict=True)) == {
        (a, b) for a in range(4) for b in range(4) if abs(a - b) == 1
    }
    assert (profile.memory.query("space == 'Cuda'")["bytes"] > 2 * 2048 * 2048 * 8).tolist() == [
        True
    ] * 4
    assert profile.ranks["gpu"].str.startswith("NVIDIA").all()
    assert profile.timeline.empty
    assert profile.metadata["program"] == ["halo_kokkos"]


def test_uvm(sample):
    uvm = gprof_mpi.open(sample("device", "bouncing_pages")).uvm
    assert set(uvm[["label", "direction", "path", "bytes"]].itertuples(index=False)) == {
        ("field", "htod", "increment", 48 * MIB),
        ("field", "dtoh", "host touch", 48 * MIB),
    }


def test_unknown_is_missing(sample, unknown_length):
    kernels = gprof_mpi.open(sample("device", "untimed")).kernels.set_index("name")
    assert kernels.loc["never", ["total_ns", "min_ns", "wait_ns"]].isna().all()
    assert kernels.loc["half", "total_ns"] == 100 * MS
    assert gprof_mpi.open(unknown_length).ranks["wall_ns"].isna().all()


def test_frames_are_lazy(tmp_path):
    with editing(REAL_GPU, tmp_path / "broken.hdf") as file:
        file["messages/peer"][0] = 99
    profile = gprof_mpi.open(tmp_path / "broken.hdf")
    assert len(profile.ranks) == 4
    with pytest.raises(gprof_mpi.ProfileError, match="/messages/peer"):
        len(profile.messages)


def test_every_table_has_a_frame_also_while_h5py_has_the_file(profile):
    with h5py.File(REAL_GPU) as file:
        for name in profile.tables:
            frame = profile.table(name)
            assert {column: len(frame[column]) for column in file[name]} == {
                k: len(v) for k, v in file[name].items()
            }
    empty = {name for name in TABLES if profile.report_table(name).empty}
    lacking = {
        "blame",
        "gpu-functions",
        "gpu-idle",
        "estimates",
        "counters",
        "metrics",
        "lines",
        "uvm",
        "bins",
        "gpus",
    }
    assert empty == lacking | {"nccl", "nccl-calls", "nccl-sizes"} | set(SAMPLED_TABLES)


def test_a_table_from_a_later_release(tmp_path):
    with editing(REAL_GPU, tmp_path / "later.hdf") as file:
        file["novel/rank"], file["novel/offset_ns"], file["novel/real"] = (
            [0, 1],
            [-1, 5],
            [-1.0, 0.5],
        )
    frame = gprof_mpi.open(tmp_path / "later.hdf").table("novel")
    assert frame.to_dict("list") == {"rank": [0, 1], "offset_ns": [-1, 5], "real": [-1.0, 0.5]}


def test_select(large_profile):
    part = gprof_mpi.open(large_profile).select(1300, 1399)
    assert np.array_equal(part.regions["rank"], np.repeat(np.arange(1300, 1400), 18))
    assert part.tree["ranks"].max() == 100
    assert 2000 in [finding.rank for finding in part.findings]


def test_tree(profile):
    refine = profile.tree.set_index("path").loc["refine"]
    assert (refine["max_rank"], refine["gpu_ns"]) == (3, 0)
    assert refine["self_ns"] == pytest.approx(500 * 4 * MS / 4, rel=0.01)


def test_notebook_view_has_findings_and_keeps_labels_as_text(odd_labels):
    profile = gprof_mpi.open(odd_labels)
    view = profile._repr_html_()
    assert "Load imbalance in &quot;&lt;/script&gt;&lt;img" in view
    assert "<img" not in view
    assert set(ODD_LABELS[:5]) <= set(profile.regions["name"])
    assert repr(profile).startswith("<Profile of host on 2 ranks")


def test_hatchet(profile):
    pytest.importorskip("hatchet")
    graph = profile.to_hatchet()
    ours, theirs = profile.tree.set_index("path"), graph.dataframe.set_index("name")
    assert len(theirs) == len(ours)
    assert theirs.loc["exchange", "time (inc)"] == pytest.approx(
        ours.loc["exchange", "mean_ns"] / 1e9
    )
    assert "refine" in graph.tree()

    # Hatchet's own sums over the graph must give our inclusive times back.
    before = graph.dataframe[["time (inc)", "gpu time (inc)", "calls (inc)"]].copy()
    graph.update_inclusive_columns()
    pd.testing.assert_frame_equal(graph.dataframe[before.columns], before, atol=1e-5)


def test_frames_of_a_real_run_add_up_to_its_totals(sample):
    profile = gprof_mpi.open(sample("host", "loops", ranks=2), step="sweep")
    assert (profile.step, profile.bins["steps"].sum()) == ("sweep", 90)
    binned, totals = (
        frame.query("kind == 'region'").groupby("node")[["count", "total_ns"]].sum()
        for frame in (profile.node_bins, profile.regions)
    )
    assert binned.to_dict() == totals.to_dict()
    assert profile.rank_bins.groupby("rank")["mpi_ns"].sum().tolist() == list(profile.ranks.mpi_ns)
    assert set(profile.select(1).rank_bins["rank"]) == {1}


def test_health_frame(slowing):
    health = gprof_mpi.open(slowing).gpu_health
    assert set(zip(health["rank"], health["gpu"], strict=True)) == {
        (rank, f"GPU-{rank}") for rank in range(4)
    }
