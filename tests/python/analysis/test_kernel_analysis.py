"""Counters and hot lines, on profiles whose figures can be worked out by hand."""

import csv
import io
import math

import gprof_mpi
import pytest
from gprof_mpi.model import hdf5_reader
from samples import ODD_LABELS, by_name
from synthetic.kernel_run import GB, H100, MS, V100, KernelRun, instructions, usual_metrics

pytestmark = pytest.mark.filterwarnings("error")
TIME, BYTES = "gpu__time_duration.sum", "dram__bytes.sum"


@pytest.fixture
def report(data, tmp_path):
    return lambda profile, *words: data("report", profile.write(tmp_path / "p.hdf"), *words)


def one_kernel(metrics, count=80):
    profile = KernelRun()
    profile.counters(profile.kernel("k", count, 10), metrics)
    return profile


def has(row, **expected):
    return {key: row[key] for key in expected} == pytest.approx(expected)


def test_figures(report, command):
    content = report(one_kernel(usual_metrics(10, 17.4, d=(1e9, 2e9, 3.5e9), h=(0, 0, 1e9))))
    (row,) = content["counters"]
    assert has(row, each_ns=10 * MS, dram_bytes=17.4 * GB, dram_bytes_per_s=1740 * GB)
    assert has(row, dram_share=0.87, dram_peak_bytes_per_s=2000 * GB)
    assert has(row, fp64_ops=1e10, fp64_per_s=1e12, fp64_peak_per_s=1e13, fp64_share=0.1)
    assert has(row, fp32_ops=0, fp16_ops=4e9, fp16_peak_per_s=4e13, fp16_share=0.01)
    assert has(row, ipc=0.5, achieved_occupancy=0.8, l2_hit_rate=0.25, covers=1)
    assert not content["metrics"]
    text = command("report", "p.hdf").out
    for shown in ("1.74 TB/s (87%)", "1.00 TFLOP/s (10%)", "<=400 GFLOP/s", "tensor cores"):
        assert shown in text
    assert "FP32" not in text


@pytest.mark.parametrize(
    ("metrics", "title"),
    [
        (usual_metrics(10, 17.4), "is bound by memory at 87% of peak"),
        (usual_metrics(10, 0, f=(0, 0, 9e10)), "is bound by FP32 arithmetic at 90% of peak"),
        (usual_metrics(10, 2, d=(1e9,)), "uses 10% of peak bandwidth"),
        (usual_metrics(10, 0), "uses 0% of peak bandwidth"),
        (usual_metrics(10, 9), None),
        (usual_metrics(10, 2, h=(0, 0, 9e10)), None),
        (dict(list(usual_metrics(10, 2).items())[:3]), None),
    ],
    ids=["memory", "fp32", "neither", "nothing", "between", "an upper bound", "no arithmetic"],
)
def test_findings(report, metrics, title):
    findings = report(one_kernel(metrics))["findings"]
    assert [f["title"] for f in findings] == [f'GPU kernel "k" {title}'] * bool(title)
    assert all("tensor cores" in f["evidence"] for f in findings if f["rule"] == "below-peaks")
    assert not report(one_kernel(metrics, count=2))["findings"]


def test_call_paths_count_by_their_launches(report, monkeypatch):
    """On each rank, 30 launches move 1 GB in 1 ms, and 10 move 13 GB in 7 ms."""
    monkeypatch.setattr(hdf5_reader, "BLOCK_ROWS", 8)
    profile = KernelRun(H100, H100, H100)
    for rank in range(3):
        fine = profile.kernel("k", 10, 7, rank, "fine")
        coarse = profile.kernel("k", 30, 1, rank, "coarse")
        profile.kernel("k", 10, 1, rank, "unmeasured")
        if rank < 2:
            profile.counters(fine, usual_metrics(7, 13) | {"mine": 100 + 200 * rank}, rank)
        if rank == 1:
            profile.counters(coarse, usual_metrics(1, 1) | {"mine": 40}, rank)
    content = report(profile)
    (row,) = content["counters"]
    assert has(row, each_ns=2.5 * MS, dram_bytes=4 * GB, dram_bytes_per_s=1600 * GB, covers=0.8)
    assert has(row, dram_share=0.8, dram_peak_bytes_per_s=2000 * GB)
    assert [(row["metric"], row["value"]) for row in content["metrics"]] == [("mine", 80)]
    assert has(report(profile, "--rank", 0)["counters"][0], dram_bytes=13 * GB, covers=0.2)
    assert not report(profile, "--rank", 2)["counters"]


@pytest.mark.parametrize(
    ("ms", "is_judged", "is_noted"), [(0.1, False, True), (9, True, False), (30, True, True)]
)
def test_measured_launches_unlike_the_timed_ones(report, ms, is_judged, is_noted):
    content = report(one_kernel(usual_metrics(ms, 0)))
    assert [f["rule"] for f in content["findings"]] == ["below-peaks"] * is_judged
    assert any('"k" are of launches far from' in note for note in content["notes"]) == is_noted


def test_unlike_gpus_are_not_mixed(report, command):
    profile = KernelRun(H100, V100)
    for rank, (ms, peak) in enumerate([(5, 2), (10, 0.9)]):
        profile.counters(profile.kernel("k", 80, ms, rank), usual_metrics(ms, 8.1, peak), rank)
    content = report(profile)
    fast, slow = content["counters"]
    assert has(fast, gpu="NVIDIA H100", dram_share=0.81, dram_peak_bytes_per_s=2000 * GB)
    assert has(slow, gpu="Tesla V100", dram_share=0.9, dram_peak_bytes_per_s=900 * GB)
    (finding,) = (f for f in content["findings"] if f["rule"] == "memory-bound")
    assert "90%" in finding["title"]
    assert "Tesla V100" in finding["evidence"]
    assert "Tesla V100" in command("report", "p.hdf", "-t", "counters").out


def test_what_is_missing_is_unknown(report, command):
    profile = KernelRun()
    profile.counters(profile.kernel("whole", 10, 9), usual_metrics(9, 1, d=(1,)))
    profile.counters(profile.kernel("failed", 10, 8), {TIME: 8 * MS, BYTES: math.nan})
    profile.counters(profile.kernel("half", 10, 1, region="a"), usual_metrics(1, 1))
    profile.counters(profile.kernel("half", 10, 3, region="b"), {TIME: 3 * MS})
    rows = by_name(report(profile)["counters"])
    for name, ms in (("failed", 8), ("half", 2)):
        assert has(rows[name], each_ns=ms * MS, dram_bytes=None, fp64_ops=None, dram_share=None)
    assert "nan" not in command("report", "p.hdf").out
    values = gprof_mpi.open("p.hdf").counters.query("label == 'failed'")["value"]
    assert values.fillna(-1).tolist() == [8 * MS, -1]


@pytest.mark.parametrize("metric", usual_metrics(1, 1))
def test_any_metric_alone_is_shown(report, command, metric):
    report(one_kernel({metric: 25}))
    text = command("report", "p.hdf", "-t", "counters", "-t", "metrics").out
    assert "25" in text.splitlines()[-1]
    command("html", "p.hdf")


def test_operations_with_no_time(report, command):
    report(one_kernel(instructions("d", 1, 2, 11)))
    assert command("report", "p.hdf", "-t", "counters").out.split()[-4:] == [
        "FP64",
        "ops",
        "k",
        "25",
    ]


def sampled():
    profile = KernelRun(H100, H100)
    for rank in range(2):
        hot, cold = profile.kernel("hot", 10, 50, rank), profile.kernel("cold", 10, 1, rank)
        profile.samples(hot, "_Z3hot", "/src/a.cpp", 7, rank, long_scoreboard=30, selected=5)
        profile.samples(hot, "_Z6helper", "/src/a.cpp", 7, rank, selected=5)
        profile.samples(hot, "_Z3hot", "/src/b.cpp", 7, rank, barrier=10)
        profile.samples(cold, "_Z4cold", None, -1, rank, wait=300)
        profile.samples(cold, "_Z6helper", None, -1, rank, wait=100)
    profile.add("source_lines", rank=1, file="/src/a.cpp", line=7, text="\tx[i] = y[i];")
    return profile


def test_hot_lines(report, command):
    content = report(sampled())
    keys = ("name", "file", "line", "function", "samples", "share", "reason", "text")
    assert [tuple(row[key] for key in keys) for row in content["lines"]] == [
        ("hot", "/src/a.cpp", 7, "run<_Z3hot>", 80, 0.8, "long_scoreboard", "\tx[i] = y[i];"),
        ("hot", "/src/b.cpp", 7, "run<_Z3hot>", 20, 0.2, "barrier", None),
        ("cold", None, None, "run<_Z4cold>", 600, 0.75, "wait", None),
        ("cold", None, None, "_Z6helper", 200, 0.25, "wait", None),
    ]
    assert content["lines"][0]["reason_share"] == 0.75
    assert any("-lineinfo" in note for note in content["notes"])
    lines = command("report", "p.hdf", "-t", "lines", "--top", 2).out.splitlines()
    first, second = (" ".join(line.split()) for line in lines if ".cpp:" in line)
    assert first == "hot 80 80% a.cpp:7 long_scoreboard x[i] = y[i];"
    assert second == "hot 20 20% b.cpp:7 barrier"
    frame = gprof_mpi.open("p.hdf").select(0).pc_samples
    assert frame.groupby("text", observed=True)["samples"].sum().to_dict() == {"\tx[i] = y[i];": 40}


def test_lines_of_a_labels_kernels_count_by_their_time(report):
    profile = KernelRun()
    for symbol, line, ms, samples in [("long", 1, 19, 100), ("short", 2, 1, 300)]:
        node = profile.kernel("k", 10, ms, region=symbol, symbol=symbol)
        profile.samples(node, symbol, "a.cpp", line, wait=samples)
    rows = [(row["line"], row["samples"], row["share"]) for row in report(profile)["lines"]]
    assert rows == [(1, 100, 0.95), (2, 300, 0.05)]


@pytest.mark.parametrize("table", ["counters", "metrics", "lines", "occupancy"])
def test_texts_stay_text(command, odd_kernels, table):
    text = command("report", odd_kernels, "-t", table, "--top", 0, columns=600).out
    assert all(line.isprintable() for line in text.split("\n"))
    assert "[bold red]markup[/]" in text
    text = command("report", odd_kernels, "-t", table, "-f", "csv").out
    cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]
    assert {"'=1+1", ODD_LABELS[0]} <= set(cells)


def test_measured_launches_do_not_hide_a_hot_kernel(report):
    """Timed, they have 120, 100 and 0 ms; in all, 120, 300 and 200."""
    profile = KernelRun()
    profile.kernel("many", 10_000, 0.012)
    profile.tool_time(profile.kernel("few", 6, 50, untimed=4), 250, count=20)
    profile.counters(never := profile.kernel("never", 4, 50, untimed=4), usual_metrics(50, 90))
    profile.tool_time(never, 250)
    content = report(profile)
    assert [row["name"] for row in content["kernels"]] == ["few", "never", "many"]
    assert [(f["rule"], f["subject"]) for f in content["findings"]] == [("memory-bound", "never")]
    assert content["efficiency"]["gpu_parallel"] is None


@pytest.mark.parametrize(("late_ms", "subjects"), [(4, []), (8, [("imbalance", "k", 0)])])
def test_measuring_is_not_the_applications_fault(report, late_ms, subjects):
    """Rank 1 waits for rank 0 to measure, and for any more work that it has."""
    profile = KernelRun(H100, H100)
    profile.tool_time(profile.kernel("k", 50, late_ms, untimed=16), 400)
    profile.kernel("k", 50, 4, rank=1)
    profile.wait(0, 400 + 50 * (late_ms - 4))
    for rank, state in enumerate(("active", "disabled")):
        profile.add("collectors", rank=rank, name="counters", state=state)
    content = report(profile)
    assert [(f["rule"], f["subject"], f["rank"]) for f in content["findings"]] == subjects
    assert not any("Collector" in note for note in content["notes"])
    assert any("Measuring kernels took up to 400 ms" in note for note in content["notes"])
