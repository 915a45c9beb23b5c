"""What readers make of times that were measured only for a sample of the calls."""

import gprof_mpi
import h5py
import numpy as np
import pytest
from synthetic.stepped_run import SteppedRun

MS = 10**6
KERNEL, STEP, UPDATE = 4, 2, 6
FIRST_SAMPLED_BIN, ONE_IN = 8, 20
KERNEL_NS = 2000 * 6 * MS
"""On each of 4 ranks."""


def budgeted(path, run=None, error_ms=50, bias_ms=30, node=KERNEL):
    """A run in which, from some bin on, one call of the node in ONE_IN is timed. The estimates are
    true. With no `bias_ms`, the profile is as the first release wrote it."""
    with h5py.File((run or SteppedRun()).write(path), "r+") as file:
        bins, timings = file["node_bins"], file["timings"]
        is_node = bins["node"][:] == node
        sampled, all_ns = is_node & (bins["bin"][:] >= FIRST_SAMPLED_BIN), bins["total_ns"][:]
        timed = np.maximum(bins["count"][:][sampled] // ONE_IN, 1)
        kept = timed / bins["count"][:][sampled]
        bins["timed"][sampled] = timed
        for column in ("total_ns", "max_ns"):
            bins[column][sampled] = bins[column][:][sampled] * kept
        rows = timings["node"][:] == node
        true_ns = timings["total_ns"][:][rows]
        untimed_ns = (
            true_ns * (1 - bins["total_ns"][:][is_node].sum() / all_ns[is_node].sum())
        ).astype(int)
        timings["total_ns"][rows] = true_ns - untimed_ns
        timings["timed"][rows] = bins["timed"][:][is_node].sum() // 4
        estimates = {
            "rank": range(4),
            "node": node,
            "estimate_ns": true_ns,
            "untimed_ns": untimed_ns,
        }
        estimates["error_ns"] = np.where(np.array(error_ms) < 0, -1, np.array(error_ms) * MS)
        if bias_ms is not None:
            estimates["bias_ns"] = bias_ms * MS
        for name, values in estimates.items():
            file[f"estimates/{name}"] = np.broadcast_to(values, 4)
        if node == KERNEL:
            file["ranks/gpu_ns"][:] -= untimed_ns
        if node == KERNEL and bias_ms is not None:
            by_rank = file["rank_bins"]
            file["ranks/gpu_untimed_ns"] = untimed_ns
            is_sampled = by_rank["bin"][:] >= FIRST_SAMPLED_BIN
            by_rank["gpu_untimed_ns"] = (
                by_rank["gpu_work_ns"][:] * is_sampled * (ONE_IN - 1) // ONE_IN
            )
            by_rank["gpu_work_ns"][:] -= by_rank["gpu_untimed_ns"][:]
    return path


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return budgeted(tmp_path_factory.mktemp("estimates") / "usual.hdf")


def flux(rows):
    (row,) = (row for row in rows if row["kind"] == "gpu_kernel")
    return row


def test_random_errors_add_in_quadrature_and_bias_linearly(usual, data):
    row = flux(data("report", usual, "--table", "kernels")["kernels"])
    assert (row["mean_ns"], row["calls"], row["each_ns"]) == (KERNEL_NS, 8000, 6 * MS)
    assert (row["estimated"], row["partial"]) == (True, False)
    assert row["margin_ns"] == pytest.approx(1.96 * np.hypot(40 / 2, 30) * MS)


def test_text_and_page_mark_estimates(usual, command, tmp_path):
    out = " ".join(
        command("report", usual, "-t", "tree", "-t", "kernels", "-t", "ranks").out.split()
    )
    assert "~12.0 s +-0.6%" in out.partition("on the GPU")[0]
    assert out.count("~12.0 s +-0.6%") >= 3
    assert out.count("~12.0 s +-0.9%") == 4
    assert "95% interval" in out
    assert "GPU efficiency ~59% (58% to 59%)" in out
    command("html", usual, "-o", "page.html")
    assert "~12.0 s +-0.6%" in (tmp_path / "page.html").read_text()


def test_one_unknown_error_makes_the_interval_unknown(tmp_path, command):
    path = budgeted(tmp_path / "a.hdf", error_ms=[50, 50, -1, 50])
    assert "~12.0 s +-?" in command("report", path, "--table", "kernels").out


def test_frames_keep_the_measured_total(usual):
    profile = gprof_mpi.open(usual)
    rows = profile.kernels.query("kind == 'gpu_kernel'")
    assert (rows.total_ns < KERNEL_NS / 4).all()
    assert rows.estimate_ns.tolist() == [KERNEL_NS] * 4
    assert rows.margin_ns.tolist() == pytest.approx([1.96 * 50 * MS] * 4)
    assert not profile.mpi.estimated.any()
    assert profile.mpi.estimate_ns.equals(profile.mpi.total_ns)
    bins = profile.node_bins.query("kind == 'gpu_kernel'")
    assert bins.estimate_ns.sum() == pytest.approx(4 * KERNEL_NS)
    assert bins.estimated.tolist() == (bins.bin >= FIRST_SAMPLED_BIN).tolist()
    assert profile.efficiency["gpu_parallel"] == pytest.approx(12 / 20.5)


def test_hatchet(usual):
    pytest.importorskip("hatchet")
    frame = gprof_mpi.open(usual).to_hatchet().dataframe.set_index("name")
    assert frame.loc["step", "gpu time (inc)"] == pytest.approx(12)
    assert frame.loc["run<Flux>", "estimated"]


def test_windows_and_slowdowns_follow_the_local_mean(tmp_path, data):
    run = SteppedRun()
    run.ms["flux"][2, 1000:] = 12
    path = budgeted(tmp_path / "a.hdf", run)
    for steps, mean_ms in (("500-900", 6), ("1200-1800", 7.5)):
        row = flux(data("report", path, "--steps", steps, "--table", "kernels")["kernels"])
        assert row["each_ns"] == pytest.approx(mean_ms * MS, rel=0.025)
        assert 0 < row["margin_ns"] < 1.96 * 36 * MS
    (found,) = (each for each in gprof_mpi.open(path).findings if each.rule == "slowdown")
    assert (found.subject, found.rank) == ("flux", 2)


def test_a_window_before_sampling_is_measured(usual, data):
    report = data("report", usual, "--time", "1s-3s", "--table", "kernels")
    assert not flux(report["kernels"])["estimated"]


@pytest.mark.parametrize(("error_ms", "is_change"), [(100, True), (1000, False)])
def test_diff_ignores_a_change_inside_the_intervals(tmp_path, data, error_ms, is_change):
    slower = SteppedRun()
    slower.ms["flux"] *= 1.1
    old, new = (
        budgeted(tmp_path / "a.hdf", None, error_ms),
        budgeted(tmp_path / "b.hdf", slower, error_ms),
    )
    changes = [
        row["change"] for row in data("diff", old, new)["time"] if row["kind"] == "gpu_kernel"
    ]
    assert changes == [pytest.approx(KERNEL_NS / 10)] * is_change


def test_a_sampled_host_call_leaves_its_parent_a_self_time(tmp_path, data):
    path = budgeted(tmp_path / "a.hdf", node=UPDATE)
    rows = {row["name"]: row for row in data("report", path, "--table", "bottom-up")["bottom-up"]}
    assert (rows["update"]["mean_ns"], rows["step"]["mean_ns"]) == (4000 * MS, 2000 * MS)
    assert rows["step"]["margin_ns"] == rows["update"]["margin_ns"] > 0


def test_first_release_has_no_estimate_for_a_window_or_a_rank(tmp_path, data, command):
    path = budgeted(tmp_path / "a.hdf", bias_ms=None)
    (row,) = data("report", path, "--table", "estimates")["estimates"]
    assert (row["mean_ns"], row["error_ns"]) == (KERNEL_NS, 25 * MS)
    assert "at least" in command("report", path).out
    row = flux(data("report", path, "--time", "5s-9s", "--table", "kernels")["kernels"])
    assert (row["calls"], row["partial"], row["estimated"]) == (None, True, False)
