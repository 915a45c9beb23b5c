"""Time in MPI and outside any region, when other threads than the main one are recorded."""

import pytest
from samples import MS, REAL_GPU, by_name
from synthetic.tree_run import TreeRun

OUTSIDE = "(outside any region)"


def polling(path, **how):
    """The main thread takes 300 ms in MPI and 200 in a region. Others poll and have a region."""
    run = TreeRun(**how)
    run.node("mpi", "MPI_Recv", 300)
    run.node("region", "solve", 200)
    run.node("mpi", "MPI_Iprobe", 400, 1000, main_ms=0)
    run.node("region", "load", 50, main_ms=0)
    return run.write(path / "run.hdf")


def test_the_main_thread_is_told_from_the_others(command, data, tmp_path):
    report = data("report", path := polling(tmp_path), "-t", "tree", "-t", "ranks")
    tree = by_name(report["tree"])
    assert tree[OUTSIDE]["mean_ns"] == 500 * MS
    assert [tree[name]["other_threads_ns"] for name in ("MPI_Recv", "load")] == [0, 50 * MS]
    assert {(row["mpi_ns"], row["mpi_other_ns"]) for row in report["ranks"]} == {
        (300 * MS, 400 * MS)
    }
    text = command("report", path).out
    assert "300 ms (30%) in MPI on the main thread and 400 ms on others" in text
    assert "counts as useful work: the main thread's waiting for threads" in text
    assert by_name(data("report", path, "--time", "0.5-")["tree"])[OUTSIDE]["mean_ns"] == 250 * MS


def test_bins_cannot_split_a_region_that_threads_share(data, tmp_path):
    run = TreeRun()
    run.node("region", "task", 1800, main_ms=600)
    path = run.write(tmp_path / "run.hdf")
    assert by_name(data("report", path)["tree"])[OUTSIDE]["mean_ns"] == 400 * MS
    assert by_name(data("report", path, "--time", "0.5-")["tree"])[OUTSIDE]["mean_ns"] is None


@pytest.mark.parametrize("words", [[], ["--time", "0.5-"]])
def test_a_first_release_profile_says_what_is_unknown(command, data, tmp_path, words):
    path = polling(tmp_path, tells_threads_apart=False)
    assert by_name(data("report", path, *words)["tree"])[OUTSIDE]["mean_ns"] is None
    assert "in MPI on the main thread and " in command("report", path, *words).out


def test_a_first_release_profile_may_hide_threads(data):
    assert any(f"{OUTSIDE} is a lower bound" in line for line in data("report", REAL_GPU)["legend"])
