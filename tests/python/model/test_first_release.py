"""Profiles of the first release open whole, and get the columns that they lack."""

import re

import gprof_mpi
import h5py
import pytest
from gprof_mpi.report.build import TABLES, WINDOW_TABLES
from samples import FIRST_RELEASE, FIXTURES, MS, SLOWING_GPU, WITH_COUNTERS

ADDED = {"nodes": {"role", "operation", "label"}, "collectors": {"provides"}}
each_fixture = pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("format_1*.hdf")), ids=lambda path: path.stem
)


def table_options(keys):
    return [word for key in keys for word in ("--table", key)]


@each_fixture
def test_every_table_and_column_reads(path):
    with gprof_mpi.open(path) as profile, h5py.File(path) as file:
        assert len(profile.tables) == 35
        for name in profile.tables:
            frame, added = profile.table(name), ADDED.get(name, set())
            assert not added & set(file[name])
            assert frame[list(added)].notna().all(axis=None)
            for column, stored in file[name].items():
                assert len(frame[column]) == len(stored)
                if not (stored.attrs.get("index_of") or stored.dtype.metadata):  # a number
                    missing = 0 if column == "total_ns" else -1  # untimed calls have no total
                    assert frame[column].fillna(missing).tolist() == stored[:].tolist()


@each_fixture
def test_every_command_works(path, command, data, tmp_path):
    text = command("report", path, *table_options(["findings", *TABLES])).out
    text += command("report", path, "--steps", "2-8", *table_options(WINDOW_TABLES)).out
    text += command("transfers", path).out
    text += command("diff", path, "--steps", "-4", "--steps", "5-").out
    assert "Call tree" in text
    assert not re.search(r"\bnan\b", text)
    assert data("diff", path, path, "--fail-over", "1%")["over"] == 0
    command("html", path, "-o", "page.html")
    figure = "gpu-time" if path == WITH_COUNTERS else "rank-time"  # that program uses no MPI
    assert f'id="figure-{figure}"' in (tmp_path / "page.html").read_text()
    command("export", "heatmap", path)


def test_mpi_kokkos_and_the_timeline(command, data, tmp_path):
    """In each of 10 steps, the 2 ranks swap a row of 256 doubles."""
    profile = gprof_mpi.open(FIRST_RELEASE)
    assert profile.regions.query("name == 'exchange'")["count"].tolist() == [10, 10]
    assert profile.kernels.query("label == 'pack'")["count"].tolist() == [10, 10]
    assert profile.mpi.query("name == 'MPI_Allreduce'")["bytes"].tolist() == [10 * 8] * 2
    assert profile.messages["bytes"].tolist() == [10 * 256 * 8] * 2
    assert (profile.memory["bytes"] > 2 * 256 * 256 * 8).tolist() == [True, True]
    assert len(profile.timeline.query("name == 'MPI_Allreduce'")) == 20
    assert profile.node_bins.query("name == 'pack'")["count"].sum() == 20
    assert profile.rank_bins.groupby("rank")["mpi_ns"].sum().tolist() == list(profile.ranks.mpi_ns)
    assert profile.bins["steps"].sum() == data("report", FIRST_RELEASE)["steps"] == 10
    assert profile.tree.set_index("path").loc["exchange > pack", "calls"] == 20
    assert profile.uvm.empty
    assert profile.pc_samples.empty
    for what in ("perfetto", "timeline", "matrix"):
        command("export", what, FIRST_RELEASE, "-o", what)
    assert b"MPI_Allreduce" in (tmp_path / "perfetto").read_bytes()
    with h5py.File(tmp_path / "matrix") as grid:
        assert grid["VTKHDF/CellData/bytes"][:].tolist() == [10 * 256 * 8] * 2


def test_gpu_kernels_and_health(command):
    profile = gprof_mpi.open(SLOWING_GPU)
    flux = profile.kernels.query("label == 'flux'")
    assert flux["total_ns"].tolist() == [70 * 10 * MS, (50 * 10 + 20 * 200) * MS]
    assert profile.launches["count"].tolist() == [70] * 4
    assert profile.gpu_health.query("throttled_heat > 0")["rank"].max() == 1
    assert '"flux" on rank 1' in command("ncu", SLOWING_GPU, "flux").err


def test_counters():
    with gprof_mpi.open(WITH_COUNTERS) as profile:
        values = profile.counters.set_index(["path", "metric"])["value"]
        assert len(values) == 3 * 19
        assert values["relax > k", "dram__bytes.sum"] == 1015
        assert profile.step == "relax"


@pytest.mark.parametrize(
    ("path", "name", "role", "operation"),
    [
        (FIRST_RELEASE, "MPI_Init", "startup", "other"),
        (FIRST_RELEASE, "MPI_Finalize", "shutdown", "other"),
        (FIRST_RELEASE, "MPI_Isend", "communication", "send_receive"),
        (FIRST_RELEASE, "MPI_Allreduce", "communication", "all_to_all"),
        (FIRST_RELEASE, "pack", "work", "other"),
        (SLOWING_GPU, "cuCtxSynchronize", "device_wait", "fence"),
        (WITH_COUNTERS, "gprof_mpi counters", "tool", "other"),
    ],
)
def test_derived_roles(path, name, role, operation):
    nodes = gprof_mpi.open(path).table("nodes").query("name == @name")
    assert set(zip(nodes["role"], nodes["operation"], strict=True)) == {(role, operation)}
