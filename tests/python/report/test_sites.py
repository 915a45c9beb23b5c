"""How call sites and long names are shown."""

import random
import re

import gprof_mpi
import pytest
from gprof_mpi._util.abbreviate import abbreviated, kept_apart
from rich.cells import cell_len
from synthetic.tree_run import TreeRun

SOLVER = "physics::detail::Solver<double, Layout<Left, 3>>::exchange_halos(Field<double>&, int)"


@pytest.mark.parametrize(
    ("known", "expected"),
    [
        (("halo", "/src/grid.c", 12), "halo at grid.c:12"),
        (("halo",), "halo"),
        ((None, "/src/grid.c", 12), "grid.c:12"),
        ((), "app+0x10"),
    ],
)
def test_a_site_is_what_is_known_of_it(command, data, tmp_path, known, expected):
    run = TreeRun()
    run.node("mpi", "MPI_Barrier", 500, site=run.site(*known))
    path = run.write(tmp_path / "run.hdf")
    report = data("report", path)
    assert {report[key][0]["site"] for key in ("tree", "mpi")} == {expected}
    assert data("report", path, "--time", "0-")["mpi"][0]["site"] == expected
    word = "in" if expected.startswith("halo") else "at"
    assert f"MPI_Barrier {word} {expected}. " in report["findings"][0]["evidence"]
    assert set(gprof_mpi.open(path).mpi["site"]) == {expected}
    for table in ("tree", "mpi"):
        text = command("report", path, "-t", table, columns=100).out
        assert re.search(f"MPI_Barrier.* {re.escape(expected)}", text)


@pytest.mark.parametrize("columns", [50, 60, 80])
def test_narrow_rows_still_differ(command, tmp_path, columns):
    run = TreeRun()
    for ms in (103, 102, 101):
        run.node("mpi", "MPI_Allreduce", ms, site=run.site(SOLVER))
    for ms, tag in ((12, "TagPack"), (11, "TagUnpack")):
        run.node("kokkos_for", f"Comm<{'Kokkos::View<double**>, ' * 60}{tag}, int>", ms)
    text = command("report", run.write(tmp_path / "run.hdf"), "-t", "tree", columns=columns).out
    assert max(map(cell_len, text.splitlines())) <= columns
    for told_by, ms in {"#1": 103, "#2": 102, "#3": 101}.items():
        assert re.search(rf"{told_by}.* {ms} ms| {ms} ms.*\n +in .*{told_by}", text)
    for told_by, ms in {"TagPack": 12, "TagUnpack": 11}.items():
        assert re.search(rf"{told_by}.*(\n {{8}})?.* {ms}.0 ms", text)
    assert text.count("exchange_halos") == 3


def test_a_deep_tree_keeps_its_names(command, tmp_path):
    run, parent = TreeRun(), -1
    for depth in range(30):
        parent = run.node("region", f"level {depth}", 900 - depth, parent=parent)
    words = ("report", run.write(tmp_path / "run.hdf"), "-t", "tree", "--top", 0)
    assert re.findall(r"level (\d+) ", command(*words, columns=60).out) == [*map(str, range(30))]


@pytest.mark.parametrize(
    ("width", "expected"),
    [
        (78, "physics::detail::Solver<double, Layout<...>>::exchange_halos at grid.cpp:120"),
        (45, "Solver<...>::exchange_halos at grid.cpp:120"),
        (20, "exchange_halos:120"),
        (15, "exchange...:120"),
    ],
)
def test_the_least_telling_parts_go_first(width, expected):
    assert abbreviated(f"{SOLVER} at grid.cpp:120", width) == expected


def test_different_names_never_get_one_form():
    rng = random.Random(1)
    parts = ["a", "ns::", "View<", ">", "(", ")", ", ", "long_name_" * 3, " at f.c:1", "\u6f22"]
    for _ in range(300):
        stem, width = "".join(rng.choices(parts, k=12)), rng.randrange(8, 40)
        texts = {stem + "".join(rng.choices(parts, k=rng.randrange(6))) for _ in range(6)}
        forms = kept_apart(sorted(texts), width).values()
        assert len(set(forms)) == len(texts)
        assert max(map(cell_len, forms)) <= width
