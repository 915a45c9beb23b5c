"""Reports on windows of time or steps."""

import re

import pytest
from gprof_mpi.report.build import WINDOW_TABLES
from samples import MS, by_name, editing, node_named
from synthetic.builder import ProfileBuilder
from synthetic.stepped_run import SteppedRun

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--time", "10s"], "give a range of time"),
        (["--time", ""], "give a range of time"),
        (["--time", "1,5-2"], "give a range of time"),
        (["--time", "1:30"], "a colon could mean minutes"),
        (["--time", "1:30-2:00"], "give a range of time"),
        (["--time", "1e999-"], "give a range of time"),
        (["--time", "1-2 weeks"], '"weeks" is none of'),
        (["--time", "2s-500ms"], "must end after it starts"),
        (["--time", "1h-"], "it lasts 25.6 s"),
        (["--steps", "1s-2s"], "use --time"),
        (["--steps", "1.5-3"], "whole numbers"),
        (["--steps", "update"], "use --step"),
        (["--steps", "2000-"], 'only steps 0 to 1,999 of "step"'),
        (["--steps", "1-2", "--time", "1-2"], "not both"),
        (["--steps", "1-2", "--steps", "3-4"], "at most 1 window"),
        (["--step", "updat"], 'did you mean "update"?'),
        (["--step", "100-200"], "use --steps"),
        (["--time", "1-2", "-t", "memory"], "only for the whole run"),
        (["--time", "1-2", "-t", "findings"], "only for the whole run"),
        (["--time", "1-2", "-t", "tree", "-r", "1"], "only for all ranks together"),
    ],
)
def test_refusals(command, slowing, words, cause):
    result = command("report", slowing, *words, status=2)
    assert cause in result.err
    assert not result.out


@pytest.mark.parametrize("table", ["node_bins", "rank_bins", "gpu_health"])
def test_a_bin_that_does_not_exist_is_damage(command, slowing, tmp_path, table):
    with editing(slowing, tmp_path / "bad.hdf") as file:
        file[table]["bin"][3] = 64
    assert "points outside" in command("report", "bad.hdf", "--time", "1-2", status=2).err


def test_a_profile_without_bins_has_no_windows(command, tmp_path):
    out = ProfileBuilder()
    out.add("ranks", rank=0, wall_ns=5000 * MS)
    out.add("collectors", rank=0, name="recorder", state="active", provides="call_tree")
    out.add("metadata", key="program", value="app")
    out.add("timings", rank=0, node=out.node("region", "solve"), count=1, timed=1, total_ns=MS)
    result = command("report", out.write(tmp_path / "run.hdf"), "--time", "1-2", status=2)
    assert "has no figures over time" in result.err


def test_a_run_with_no_steps_has_windows_of_time(command, data, tmp_path):
    path = SteppedRun(steps=9).write(tmp_path / "run.hdf")
    assert "has no steps" in command("report", path, "--steps", "1-2", status=2).err
    assert data("diff", path, "--time", "-0.3", "--time", "0.5-")["per"] == "second"


def test_a_window_has_its_own_figures(data, slowing):
    report = data("report", slowing, "--steps", "1200-1800")
    window, tree = report["window"], {row["path"]: row for row in report["tree"]}
    steps, flux = window["steps"], by_name(report["kernels"])["flux"]
    assert window["first_step"] == pytest.approx(1200, abs=18)  # half of a bin
    assert window["first_step"] + steps == pytest.approx(1801, abs=18)
    assert tree["step"]["calls"] == 4 * steps
    assert tree["step"]["mean_ns"] == window["end_ns"] - window["start_ns"]
    assert (flux["max_rank"], flux["max_at_most"]) == (2, False)
    for figure, ms in [
        (flux["max_ns"], 11),
        (flux["mean_ns"], (3 * 6 + 11) / 4),
        (tree["step"]["self_ns"], 1),
        (report["ranks"][0]["gpu_work_ns"], 11),
        (report["ranks"][1]["mpi_ns"], 6),
    ]:
        assert figure == pytest.approx(steps * ms * MS, rel=0.005)
    assert "setup" not in tree
    assert not {"findings", "memory", "efficiency", "wall_ns"} & set(report)


def test_a_window_says_how_it_was_rounded(command, slowing):
    """A bin is 2 ** 29 ns."""
    title, rounding = command("report", slowing, "--time", "2s-4s").out.splitlines()[:2]
    assert title == "simulated on 4 ranks, from 2.15 s to 3.76 s, steps 174 to 334"
    assert rounding == "Window: 2.00 s to 4.00 s, rounded to 3 bins of 537 ms"
    assert rounding in command("report", slowing, "--time", "2s-4s", "--format", "csv").err


@pytest.mark.parametrize("step", [0, 700, 1999])
def test_one_step_gets_the_bin_that_holds_it(data, slowing, step):
    window = data("report", slowing, "--steps", step)["window"]
    assert window["first_bin"] == window["last_bin"]
    assert window["first_step"] <= step < window["first_step"] + window["steps"]


def test_a_window_of_everything_agrees_with_the_totals(sample, data):
    path = sample("host", "loops", ranks=2)
    whole, window = (
        {row["node"]: row for row in data("report", path, *words)["tree"]}
        for words in ([], ["--time", "0-"])
    )
    assert whole.keys() == window.keys()
    for node, row in whole.items():
        assert window[node]["calls"] == row["calls"]
        if row["kind"] == "region":
            assert window[node]["self_ns"] == pytest.approx(row["self_ns"], abs=1000)
            assert window[node]["max_ns"] >= row["max_ns"]
            assert window[node]["max_at_most"] or window[node]["max_ns"] == row["max_ns"]


def test_a_max_of_several_ranks_is_marked_as_a_bound(command, tmp_path):
    run = SteppedRun()
    run.ms["update"][0, :1000] += 1
    run.ms["update"][1, 1000:] += 1
    path = run.write(tmp_path / "run.hdf")
    for steps, marks in [("100-900", 0), ("100-1900", 1)]:
        text = command("report", path, "--steps", steps, "-t", "regions", "-n", "update").out
        assert text.splitlines()[-1].count("<=") == marks


def test_what_the_bins_left_out_is_marked(data, slowing, tmp_path):
    with editing(slowing, tmp_path / "edited.hdf") as file:
        rows = file["node_bins"]
        rows["bin"][rows["node"][:] == node_named(file, "update")] = -1
    report = data("report", "edited.hdf", "--time", "2-4")
    tree = by_name(report["tree"])
    assert (tree["update"]["partial"], tree["update"]["mean_ns"]) == (True, None)
    assert tree["step"]["self_ns"] is None
    assert any("kept no history over time for 1 call path" in note for note in report["notes"])


def test_a_window_of_one_rank(data, slowing):
    report = data("report", slowing, "--steps", "1200-1800", "--rank", 2)
    assert [row["rank"] for row in report["ranks"]] == [2]
    assert [row["name"] for row in report["gpus"]] == ["GPU-2"]
    assert "tree" not in report


@pytest.mark.parametrize("has_length", [True, False])
def test_every_table_of_a_window_takes_a_recovered_run(sample, unknown_length, command, has_length):
    path = sample("host", "killed", recovered=True) if has_length else unknown_length
    tables = [word for table in WINDOW_TABLES for word in ("-t", table)]
    text = command("report", path, "--time", "0-", *tables).out
    text += command("diff", path, "--time", "-10ms", "--time", "10ms-").out
    assert "! Whole run: The run did not end normally" in text
    assert "solve" in text
    assert not re.search(r"\bnan\b", text)
