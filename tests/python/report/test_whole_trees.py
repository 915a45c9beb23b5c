"""Every view of the call tree has the parent of each row."""

import json
import re

import gprof_mpi
import pytest
from synthetic.tree_run import TreeRun


@pytest.fixture
def path(tmp_path):
    """Has parents that views leave out when they have no children."""
    run = TreeRun()
    run.node("mpi", "MPI_Comm_free", 5, parent=run.node("mpi", "MPI_Finalize", None))
    run.node("region", "in a section", 5, parent=run.node("region", "section", 9, detached=1))
    run.node("region", "in the unknown", 5, parent=run.node("later_kind", "unknown", 9))
    for calls, name in ((3, "setup"), (5, "solve")):
        run.node("region", "exchange", 10, calls, run.node("region", name, 100, calls))
    for calls in (2, 7):
        run.node("mpi", "MPI_Barrier", 10, calls, site=run.site("main"))
    return run.write(tmp_path / "run.hdf")


@pytest.mark.parametrize(
    "words", [[], ["--rank", 1], ["--time", "0.5-"], ["--name", "free"], ["--top", 4]]
)
def test_tables(data, path, words):
    rows = data("report", path, "-t", "tree", *words)["tree"]
    parents = {row["parent"] for row in rows if row["depth"]}
    assert parents
    assert parents <= {row["node"] for row in rows}


def test_the_page(command, path):
    command("html", path, "-o", page := path.with_suffix(".html"))
    figure = re.search(r'id="figure-tree"></div><script[^>]*>(.*?)</script>', page.read_text())[1]
    (boxes,) = json.loads(figure)["data"]
    assert set(boxes["parents"]) <= {"", *boxes["ids"]}
    assert {"MPI_Comm_free", "MPI_Barrier in main #2"} <= set(boxes["labels"])


def test_hatchet_adds_and_subtracts_every_figure(path):
    pytest.importorskip("hatchet")
    tree = gprof_mpi.open(path).to_hatchet()
    finalize = tree.dataframe.set_index("name").loc["MPI_Finalize"]
    assert [finalize["time"], finalize["time (inc)"]] == pytest.approx([0, 0.005])
    merged = tree.filter(lambda row: row["name"] == "exchange", squash=True, num_procs=1).dataframe
    assert merged[["calls", "time"]].to_numpy().tolist() == [[2 * 8, pytest.approx(0.02)]]
    assert sorted(tree.squash().dataframe.query("name == 'MPI_Barrier'")["calls"]) == [4, 14]
    assert not (tree - tree).dataframe[["calls", "time", "calls (inc)"]].any(axis=None)
