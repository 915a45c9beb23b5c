"""What changed between two runs or two windows."""

import pytest
from samples import MS, REAL_GPU, by_name, editing, node_named
from synthetic.host_run import HostRun
from synthetic.stepped_run import SteppedRun


def test_diff_across_rank_counts(data, tmp_path):
    for name, refine_ms in {"before": [0, 800], "after": [200] * 4}.items():
        run = HostRun("a" * len(refine_ms))
        run.region("refine", refine_ms)
        run.write(tmp_path / f"{name}.hdf")
    report = data("diff", "before.hdf", "after.hdf")
    refine = by_name(report["time"])["refine"]
    assert (report["ranks_before"], report["ranks_after"]) == (2, 4)
    assert (refine["before"], refine["after"], refine["relative"]) == (800 * MS, 200 * MS, -0.75)


def test_diff_shows_efficiency_collectives_and_the_command(data, command, tmp_path):
    with editing(REAL_GPU, tmp_path / "fixed.hdf") as file:
        file["ranks/mpi_ns"][:] = file["ranks/wall_ns"][:] - 4000 * MS
        is_reduction = file["timings/node"][:] == node_named(file, "MPI_Allreduce")
        file["timings/bytes"][is_reduction] = 1000
        strings, (keys, values) = file["strings"], (file["metadata"][k] for k in ("key", "value"))
        at = next(v for k, v in zip(keys, values, strict=True) if strings[k] == b"command")
        strings[at] = strings[at] + b" --balance 1"
    report = data("diff", REAL_GPU, "fixed.hdf")
    balance = by_name(report["efficiency"])["load balance"]
    assert (balance["before"], balance["after"]) == pytest.approx((0.71, 1), abs=0.01)
    for name in ("sent in MPI_Allreduce", "sent in collectives"):
        row = by_name(report["bytes"])[name]
        assert (row["before"], row["after"]) == (500 * 8, 1000)
    assert report["command_after"] == [report["command_before"][0] + " --balance 1"]
    assert 'The command now adds "--balance 1".' in command("diff", REAL_GPU, "fixed.hdf").out
    assert command("diff", REAL_GPU, "fixed.hdf", "-f", "csv").out.startswith('"name","kind"')


def grow_refine(file):
    total = file["timings/total_ns"]
    is_refine = file["timings/node"][:] == node_named(file, "refine")
    total[is_refine] = total[is_refine] * 1.1


def grow_wall(file):
    file["ranks/wall_ns"][:] = file["ranks/wall_ns"][:] * 1.1


def grow_memory(file):
    file["ranks/rss_peak_bytes"][:] = file["ranks/rss_peak_bytes"][:] * 1.1


@pytest.mark.parametrize(
    ("grow", "name"),
    [
        (grow_refine, "refine"),
        (grow_wall, "whole run, less MPI_Init"),
        (grow_memory, "process (RSS)"),
    ],
)
def test_fail_over(command, data, tmp_path, grow, name):
    with editing(REAL_GPU, grown := tmp_path / "grown.hdf") as file:
        grow(file)
    report = data("diff", REAL_GPU, grown, "--fail-over", "5%", status=1)
    assert [row["name"] for row in report["time"] + report["bytes"] if row["over"]] == [name]
    command("diff", REAL_GPU, grown, "--fail-over", "15%")
    command("diff", grown, REAL_GPU, "--fail-over", "5%")
    command("diff", REAL_GPU, grown)


def test_diff_does_not_take_untraced_for_gone(sample, data):
    traced, untraced = sample("device", "host_work"), sample("device", "host_work", GPROF_MPI_GPU=0)
    flux = by_name(data("diff", traced, untraced)["time"])["flux"]
    assert (flux["before"], flux["after"], flux["change"]) == (20 * MS, None, None)


def test_diff_of_unequal_windows_is_for_one_step(data, command, slowing):
    words = ("diff", slowing, "--steps", "100-900", "--steps", "1200-1500")
    report = data(*words, "--fail-over", "10%", status=1)
    rows = {(row["kind"], row["name"]): row for row in report["time"]}
    for key, ms in {("run", "wall time"): (10, 15), ("gpu_kernel", "flux"): (6, 11)}.items():
        assert (rows[key]["before"] / MS, rows[key]["after"] / MS) == pytest.approx(ms, rel=0.01)
    assert {row["name"] for row in report["time"] if row["over"]} == {"wall time", "flux"}
    assert ("region", "update") not in rows
    command("diff", slowing, "--steps", "100-400", "--steps", "500-900", "--fail-over", "5%")


def test_diff_of_one_window_in_two_runs(data, slowing, tmp_path):
    steady = SteppedRun().write(tmp_path / "steady.hdf")
    wall = data("diff", steady, slowing, "--steps", "1200-1800")["time"][0]
    assert wall["relative"] == pytest.approx(0.5, abs=0.01)


def test_two_runs_are_compared_by_the_same_step(data, slowing, tmp_path):
    """With no region for the step, the reader takes the longest part, which may change."""
    run = SteppedRun()
    run.ms["update"] -= 1
    run.ms["flux"] += 11
    for name, source in {"old": slowing, "new": run.write(tmp_path / "run.hdf")}.items():
        with editing(source, tmp_path / f"{name}.hdf") as file:
            step, parent = node_named(file, "step"), file["nodes/parent"]
            parent[parent[:] == step] = -1
            file["node_bins/count"][file["node_bins/node"][:] == step] = 0
    assert data("report", "old.hdf")["step"] != data("report", "new.hdf")["step"]
    report = data("diff", "old.hdf", "new.hdf", "--steps", "100-900", "--fail-over", "5%", status=1)
    assert report["per"] == "step"
    assert report["time"][0]["relative"] == pytest.approx(1, abs=0.01)


def test_diff_needs_two_of_something(command, slowing):
    for words in ([], ["--time", "1-2"]):
        assert "give two profiles, or one" in command("diff", slowing, *words, status=2).err
    assert "share 1 bin" in command("diff", slowing, "--time", "1-1.1", "--time", "1.01-1.05").out


def test_the_slowdowns_advice_can_be_typed(data, slowing):
    advice = data("report", slowing)["findings"][0]["next_step"]
    wall = data("diff", slowing, *advice.split("PROFILE")[1].split())["time"][0]
    assert wall["relative"] == pytest.approx(0.5, abs=0.01)
