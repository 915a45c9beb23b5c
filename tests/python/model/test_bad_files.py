"""Files that are not good profiles, and profiles that are nearly empty."""

import re

import h5py
import numpy as np
import pytest
from gprof_mpi.report.build import TABLES
from samples import REAL_GPU, by_name, editing, node_named

COMMANDS = [["report"], ["transfers"], ["html"], ["diff", REAL_GPU], ["export", "heatmap"]]
ALL_TABLES = [word for table in ("findings", *TABLES) for word in ("--table", table)]


def edit(change):
    def make(path):
        with editing(REAL_GPU, path) as file:
            change(file)

    return make


def shorten_a_column(file):
    del file["timings/count"]
    file["timings/count"] = [1]


BAD_FILES = {
    "No such file": lambda path: None,
    "Is a directory": lambda path: path.mkdir(),
    "not HDF5": lambda path: path.write_text("hello\n" * 1000),
    "is not a profile": lambda path: path.touch(),
    "truncated": lambda path: path.write_bytes(REAL_GPU.read_bytes()[:50_000]),
    "another program": lambda path: h5py.File(path, "w").close(),
    "format version 2": edit(lambda file: file.attrs.modify("format_version", 2)),
    "no /timings": edit(lambda file: file.pop("timings")),
    "differ in length": edit(shorten_a_column),
    "points outside": edit(lambda file: file["timings/node"].__setitem__(3, 10**6)),
    "before its parent": edit(lambda file: file["nodes/parent"].__setitem__(0, 0)),
    "order of rank": edit(lambda file: file["timings/rank"].__setitem__(1, 2)),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_one_line_names_the_cause(command, tmp_path, cause):
    BAD_FILES[cause](tmp_path / "bad.hdf")
    for words in COMMANDS:
        result = command(*words, "bad.hdf", status=2)
        (line,) = result.err.splitlines()
        assert line.startswith("gprof-mpi: bad.hdf")
        assert cause in line
        assert not result.out
    assert {path.name for path in tmp_path.iterdir()} <= {"bad.hdf"}


def test_later_additions_and_earlier_omissions(data, tmp_path):
    with editing(REAL_GPU, path := tmp_path / "other.hdf") as file:
        file["novel/rank"], file["timings/novel"] = [0], np.zeros(len(file["timings/rank"]))
        kinds = file["nodes/kind"][:]
        members = {name: 50 - value for name, value in h5py.check_enum_dtype(kinds.dtype).items()}
        kinds = 50 - kinds
        kinds[node_named(file, "refine")] = members["novel"] = 99
        del file["nodes/kind"], file["uvm"], file["waits"], file["timings/open"], file["ranks/gpu"]
        file.create_dataset("nodes/kind", data=kinds, dtype=h5py.enum_dtype(members, np.int64))
    report = data("report", path, *ALL_TABLES)
    assert by_name(report["tree"])["refine"]["kind"] == "novel"
    assert report["kernels"] == data("report", REAL_GPU)["kernels"]
    assert by_name(report["mpi"])["MPI_Allreduce"]["wait_ns"] is None


def has_nodes(table):
    return isinstance(table, h5py.Group) and any(
        column.attrs.get("index_of") == "/nodes" for column in table.values()
    )


@pytest.fixture(
    params=["no events", "no MPI calls", "recovered", "unknown_length", "a rank with no journal"]
)
def sparse_profile(request, sample, tmp_path):
    if request.param == "unknown_length":
        return request.getfixturevalue("unknown_length")
    if request.param == "no events":
        with editing(sample("host", "nothing"), tmp_path / "thin.hdf") as file:
            for table in ["nodes", *(name for name in file if has_nodes(file[name]))]:
                for column in list(file[table]):
                    empty = file[table].pop(column)[:0]
                    file[table][column] = empty
    elif request.param == "a rank with no journal":
        with editing(REAL_GPU, tmp_path / "thin.hdf") as file:
            for column in file["ranks"]:
                values = [*file["ranks"][column], 4 if column == "rank" else -1]
                attributes = dict(file["ranks"].pop(column).attrs)
                file["ranks"].create_dataset(column, data=values).attrs.update(attributes)
    else:
        return (
            sample("host", "killed", recovered=True)
            if request.param == "recovered"
            else sample("host", "nothing")
        )
    return tmp_path / "thin.hdf"


@pytest.mark.filterwarnings("error")
def test_every_command_takes_a_sparse_profile(sparse_profile, command, data, tmp_path):
    assert "(outside any region)" in command("report", sparse_profile, *ALL_TABLES).out
    shares = [row["share"] for row in data("report", sparse_profile)["tree"]]
    assert all(share is None or 0 <= share <= 1 for share in shares)
    assert not re.search(
        r"\bnan\b",
        command("diff", sparse_profile, REAL_GPU).out + command("transfers", sparse_profile).out,
    )
    command("html", sparse_profile, "-o", "page.html")
    assert 'id="findings"' in (tmp_path / "page.html").read_text()
