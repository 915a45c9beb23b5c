"""Hardware counters and the command for Nsight Compute, on a real GPU."""

import csv
import shutil
import sys
from pathlib import Path

import pytest
from harness import SOURCE

pytestmark = pytest.mark.gpu_counters
L2 = "lts__t_sector_hit_rate.pct"
DRAM, DFMA = "dram__bytes.sum", "smsp__sass_thread_inst_executed_op_dfma_pred_on.sum"


@pytest.fixture
def program(build, gpu):
    return build.compile(Path(__file__).parent / "programs/known_work.cu")


@pytest.fixture
def ncu(run):
    if not shutil.which("ncu"):
        pytest.skip("there is no ncu")

    def rows(*words):
        lines = run(
            "ncu", "--csv", "--page=raw", "--print-units=base", *words, preload=False
        ).stdout
        table = csv.DictReader(line for line in lines.splitlines() if line.startswith('"'))
        return [row for row in table if row["Kernel Name"]]

    return rows


def measured(profile, kernel, metric):
    row = profile.counters.one(name=kernel, metric=metric)
    return row.sum / row.count


@pytest.mark.gpu_alone
def test_known_work(program, run):
    result = run(program, env={"GPROF_MPI_COUNTERS": 1})
    profile = result.profile
    size, fmas, computed = map(int, result.stdout.split())
    print(result.stderr, *(f"{r.name} {r.metric} {r.sum}" for r in profile.counters), sep="\n")
    assert profile.states("counters") == profile.states("cupti") == ["active"]
    assert "GPROF_MPI_COUNTERS" not in result.stderr
    assert computed == 8 * 4096
    assert measured(profile, "triad", DRAM) == pytest.approx(size, rel=0.05)
    assert measured(profile, "fmas", DFMA) == pytest.approx(fmas, rel=0.01)
    assert 0 <= measured(profile, "triad", L2) <= 100
    triad = profile.timings.one(name="triad")
    assert (triad.count, triad.timed) == (8, 4)
    assert measured(profile, "triad", "gpu__time_duration.sum") == pytest.approx(
        triad.total_ns / 4, rel=0.02
    )
    assert measured(profile, "short_triad", "gpu__time_duration.sum") == pytest.approx(
        profile.timings.one(name="short_triad").total_ns / 4, abs=3000
    )


@pytest.mark.gpu_alone
def test_beside_nsight_compute(program, run, ncu):
    metrics = DRAM, f"{DRAM}.per_second", "lts__t_sectors.avg.pct_of_peak_sustained_elapsed", L2
    listed = ",".join(metrics)
    profile = run(program, env={"GPROF_MPI_COUNTERS": listed}).profile
    (row,) = ncu("--clock-control=none", "-k", "triad", "-c", 1, "--metrics", listed, program)
    ours = {metric: measured(profile, "triad", metric) for metric in metrics}
    theirs = {metric: float(row[metric].replace(",", "")) for metric in metrics}
    print(ours, theirs)
    assert ours == pytest.approx(theirs, rel=0.05)


@pytest.mark.gpu_alone
def test_rates_of_a_short_kernel_over_several_passes(program, run):
    counts = (
        DRAM,
        "lts__t_sectors.sum",
        "lts__t_sectors_lookup_hit.sum",
        "lts__t_sectors_op_read.sum",
    )
    listed = ",".join([L2, *counts, *(f"{count}.per_second" for count in counts)])
    profile = run(program, env={"GPROF_MPI_COUNTERS": listed}).profile
    row = profile.timings.one(name="short_triad")
    assert row.count - row.timed > 1
    seconds = [
        measured(profile, row.name, count) / measured(profile, row.name, f"{count}.per_second")
        for count in counts
    ]
    print(seconds, row)
    assert seconds == pytest.approx([row.total_ns / row.timed / 1e9] * len(counts), rel=0.2)


def test_ranks_that_share_a_gpu(program, run):
    profile = run(program, ranks=2, env={"GPROF_MPI_COUNTERS": 1}).profile
    print(profile.collectors.where(name="counters"))
    assert sorted(profile.states("counters")) == ["active", "disabled"]
    assert len({row.rank for row in profile.counters}) == 1


def test_the_printed_command_gives_a_report(program, run, ncu):
    pytest.importorskip("pandas")
    path = run(program, ranks=2).profile.path
    reader = (sys.executable, "-m", "gprof_mpi", "ncu", path, "triad")
    printed = run(*reader, preload=False, env={"PYTHONPATH": SOURCE / "python/src"}).stdout
    assert "--clock-control none" in printed
    run("sh", "-c", printed, preload=False)
    (report,) = run.folder.glob("*.ncu-rep")
    assert {row["Kernel Name"] for row in ncu("--import", report)} == {"triad"}


def test_a_linked_program_without_mpi_runs_under_ncu(build, gpu, run, ncu):
    program = build.compile(Path(__file__).parent / "programs/cases.cu", *build.pkg_config())
    flags = "--clock-control=none", "-c", 1, "--metrics", "gpu__time_duration.sum"
    (row,) = ncu(*flags, program, "no_mpi")
    assert "spin" in row["Kernel Name"]
    assert len(run.find("*.hdf")) == 1
