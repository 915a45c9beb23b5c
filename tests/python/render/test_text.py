"""Reports as terminal text, CSV and JSON."""

import csv
import io
import re

import pytest
from gprof_mpi._util.abbreviate import brief, kept_apart
from gprof_mpi.report.build import TABLES
from rich.cells import cell_len
from samples import ODD_LABELS, REAL_GPU, by_name


def test_lambdas_show_their_function(sample, command, data):
    shown = {
        "__nv_hdl_wrapper_t<false, false, false, __nv_dl_tag<void (*)(int), relax, 2>, int>": (
            "lambda 2 in relax"
        ),
        "__nv_dl_wrapper_t<__nv_dl_tag<void (Grid::*)() const, &Grid::pack, 1>>": (
            "lambda 1 in Grid::pack"
        ),
        "f(x), g(x)": "f(x), g(x)",
    }
    profile = sample("host", "labels", *shown, ranks=2)
    text = command("report", profile, "-t", "regions", "--top", "0").out
    assert all(f"  {name} " in text for name in shown.values())
    assert set(by_name(data("report", profile, "-t", "regions")["regions"])) == set(shown)


def test_csv_has_the_values_of_json(command, data):
    rows = list(
        csv.DictReader(io.StringIO(command("report", REAL_GPU, "-t", "mpi", "-f", "csv").out))
    )
    expected = data("report", REAL_GPU)["mpi"]
    assert rows == [{k: "" if v is None else str(v) for k, v in row.items()} for row in expected]
    assert by_name(rows)["MPI_Allreduce"]["bytes_sent"] == str(4 * 500 * 8)


@pytest.mark.parametrize("columns", [60, 80, 132])
def test_text_fits_the_terminal(command, odd_labels, columns):
    for path in (REAL_GPU, odd_labels):
        for words in (["report"], ["report", "--bottom-up"], ["transfers"], ["diff", path]):
            lines = command(*words, path, columns=columns).out.splitlines()
            assert max(map(cell_len, lines)) <= columns


def test_80_columns_keep_all_that_is_important(command):
    text = command("report", REAL_GPU, columns=80).out
    assert len(text.splitlines()) < 140
    assert text.index("Findings") < text.index("Call tree")
    assert re.search(r"refine +2,000 +9% +500 ms +2.00 s +3\n", text)
    assert re.search(
        r"MPI_Allreduce +2,000 +27% +1.46 s +2.02 s +0 +1.46 s +15.6 KiB\n"
        r" +top caller: halo_largest at halo.h:79\n",
        text,
    )
    assert "post deep copy fence\n" in text
    dropped = " ".join(text.split()).partition("A wider terminal also shows: ")[2]
    assert set(dropped.rstrip(".").split(", ")) == {"max/mean", "self", "call sites", "received"}


def test_the_head_says_what_was_lost(command):
    """Rank 3 alone spends 2 s of the run's 5.2 in one region."""
    prose = " ".join(command("report", REAL_GPU).out.split())
    assert "spent 1.79 s (33%) in MPI" in prose
    assert "efficiency 71%: 28% of the run is lost to uneven work" in prose
    assert "and 1% to communication" in prose


def test_no_text_says_node_for_the_call_tree(command, solver, slowing):
    for path in (REAL_GPU, solver, slowing):
        assert not re.search(r"\bnodes?\b", command("report", path, *ALL_TABLES).out)


def test_long_kernel_names_keep_what_tells_them_apart():
    def kernel(functor, vector=4):
        arguments = f"{vector}, at::native::{functor}, std::array<char*, 3ul> "
        return f"void at::native::elementwise_kernel<{arguments}>(int, at::native::{functor})"

    names = [kernel("CUDAFunctor_add<float>"), kernel("FillFunctor<float>")]
    names += [kernel(f"BinaryFunctor<float, at::native::{op}<float> >") for op in ("Mul", "Div")]
    assert list(kept_apart(names, 44).values()) == [
        "elementwise_kernel<CUDAFunctor_add, ...>",
        "elementwise_kernel<FillFunctor, ...>",
        "elementwise_kernel<Mul, ...>",
        "elementwise_kernel<Div, ...>",
    ]
    assert len(set(kept_apart([*names, kernel("FillFunctor<float>", 2)], 20).values())) == 5


ALL_TABLES = [word for table in ("findings", *TABLES) for word in ("--table", table)]


def test_labels_are_text_in_the_terminal(odd_labels, command):
    text = command("report", odd_labels, *ALL_TABLES, columns=400).out
    assert all(line.isprintable() for line in text.split("\n"))
    for shown in (
        "[bold red]markup[/]",
        r"\x1b[2Jescape\x9b\u202e",
        r"two\nlines",
        r"not \xff UTF-8",
    ):
        assert shown in text
    assert f'Load imbalance in "{ODD_LABELS[0]}"' in text


def test_labels_are_intact_in_json(odd_labels, data):
    names = set(by_name(data("report", odd_labels, "-t", "regions")["regions"]))
    assert names == {label.replace("\udcff", r"\xff") for label in ODD_LABELS}


@pytest.mark.parametrize("table", ["findings", "tree", "memory", "at-peak", "views", "moves"])
def test_labels_are_no_formulas_in_csv(odd_labels, command, table):
    text = command("report", odd_labels, "-t", table, "-f", "csv").out
    rows = list(csv.reader(io.StringIO(text)))
    cells = [cell for row in rows for cell in row if cell != "-1"]
    assert len(rows) == len(text.splitlines())
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]
    assert {"'=1+1", ODD_LABELS[0]} & set(cells)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("void swap<float>(float*)", "swap<float>"),
        ("ns::product<double, double>::type ns::sum<double>(int)", "ns::sum<double>"),
        ("Grid<int>::fill(Box<int>::iterator)", "Grid<int>::fill"),
        (
            "std::ostream& std::ostream::_M_insert<double>(double)",
            "std::ostream::_M_insert<double>",
        ),
        ("M<double>::operator V<double>() const", "M<double>::operator V<double>"),
    ],
)
def test_a_sentence_names_a_function_without_its_return_type(function, expected):
    assert brief(function, 80) == expected
