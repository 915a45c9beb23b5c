"""The tables of waits, message sizes and peers, on the Kokkos example: 500 steps on 4 ranks in a
row, each with one reduction of 8 bytes and 16 KiB for each neighbour."""

import pytest
from samples import REAL_GPU, by_name
from synthetic import large_run
from synthetic.tree_run import TreeRun


def test_waits_name_the_site_and_the_late_rank(data):
    first = data("report", REAL_GPU, "-t", "waits")["waits"][0]
    assert (first["name"], first["site"]) == ("MPI_Allreduce", "halo_largest at halo.h:79")
    assert (first["late_rank"], first["calls"], first["estimated"]) == (3, 2000, True)
    assert first["mean_ns"] == pytest.approx(1.5e9, rel=0.05)
    of_late_rank = data("report", REAL_GPU, "-t", "waits", "--rank", 3)["waits"]
    assert by_name(of_late_rank)["MPI_Allreduce"]["mean_ns"] < 0.1e9


def test_sizes(data, command):
    rows = data("report", REAL_GPU, "-t", "sizes")["sizes"]
    seen = {(row["name"], row["least_bytes"], row["most_bytes"]): row["calls"] for row in rows}
    assert seen["MPI_Allreduce", 8, 15] == 4 * 500
    assert seen["MPI_Isend", 16384, 32767] == 6 * 500
    assert " 16-32 KiB " in command("report", REAL_GPU, "-t", "sizes").out


def test_peers(data):
    rows = data("report", REAL_GPU, "-t", "peers")["peers"]
    assert {(row["rank"], row["peer"]): (row["count"], row["mean_bytes"]) for row in rows} == {
        (a, b): (500, 16384) for a in range(4) for b in range(4) if abs(a - b) == 1
    }
    assert [row["share"] for row in rows] == pytest.approx([1 / 6] * 6)


def test_the_peers_of_a_large_run_are_cut_and_counted(command, large_profile):
    text = command("report", large_profile, "-t", "peers", "--top", 3).out
    assert f"and {3000 * len(large_run.NEIGHBOURS) - 3:,} more" in text


def test_file_io_is_not_passed_off_as_messages(command, tmp_path):
    run = TreeRun()
    run.node("mpi", "MPI_File_sync", 400, role="io")
    text = command("report", run.write(tmp_path / "run.hdf")).out
    assert "400 ms (40%) in MPI, of which 400 ms on files" in text
    assert "counts MPI's file I/O as communication" in text
