"""The summary's split of the run's time, and its top functions."""

import re

import pytest

pytestmark = pytest.mark.timing

OFTEN = {"GPROF_MPI_SAMPLE_RATE": 500}


@pytest.fixture
def io_kinds(build):
    return build.compile_linked("sampler/io_kinds.c", "-lutil")


def split_of(result):
    line = re.search(r"^gprof_mpi: io_kinds on .*\nTime \(sampled\): (.*)", result.stderr, re.M)[1]
    parts = {name: int(percent) for percent, name in re.findall(r"(\d+)% ([^,]+)", line)}
    assert sum(parts.values()) == 100
    return parts


def functions_of(result):
    rows = re.search(r"^Functions \(sampled\) .*\n((?:  .*\n)+)", result.stderr, re.M)[1]
    return [row.split() for row in rows.splitlines()]


def percent_of(profile, ms):
    return pytest.approx(100 * ms * 1e6 / profile.ranks.total("wall_ns"), abs=6)


def test_computing_io_and_sleep(run, io_kinds):
    result = run(io_kinds, "three_phases", preload=False, env=OFTEN)
    parts = split_of(result)
    for part, ms in ("computing", 600), ("I/O", 300), ("idle", 600):
        assert parts[part] == percent_of(result.profile, ms)
    first, second, idle = functions_of(result)
    assert (first[0], second[0], second[-3:]) == ("solve", "to_file", ["(mostly", "in", "fprintf)"])
    assert idle[:2] + idle[-4:] == ["most", "idle:", "in", "usleep", "from", "pace"]
    assert result.stderr.endswith(f"gprof_mpi: wrote {result.files[0]}\n")


@pytest.mark.mpi
def test_mpi_is_measured_and_is_no_function(run, io_kinds):
    result = run(io_kinds, "late_rank", ranks=2, preload=False, env=OFTEN)
    ranks = result.profile.ranks
    measured = 100 * ranks.total("mpi_ns") / ranks.total("wall_ns")
    assert split_of(result)["MPI"] == pytest.approx(measured, abs=2)
    solve = functions_of(result)[0]
    assert (solve[0], solve[3], solve[6:]) == ("solve", "ms", ["ms", "0"])
    assert float(solve[2]) == pytest.approx(float(solve[5]) / 2, abs=1)
    assert "MPI_" not in str(functions_of(result))


@pytest.mark.mpi
def test_mpi_file_is_io(run, io_kinds):
    result = run(io_kinds, "mpi_file", ranks=1, preload=False, env=OFTEN)
    in_files = [row for row in result.profile.timings if row.name.startswith("MPI_File_")]
    file_ms = sum(row.total_ns for row in in_files) / 1e6
    assert split_of(result)["I/O"] == percent_of(result.profile, file_ms)


@pytest.mark.mpi
def test_a_pause_is_not_sampled(run, io_kinds):
    result = run(io_kinds, "paused", ranks=1, preload=False, env=OFTEN)
    assert split_of(result)["not sampled"] == percent_of(result.profile, 600)


def test_too_few_samples_give_no_figure(run, io_kinds):
    result = run(io_kinds, "to_file", preload=False, env={"GPROF_MPI_SAMPLE_RATE": 20})
    assert result.profile.samples
    assert "(sampled)" not in result.stderr
