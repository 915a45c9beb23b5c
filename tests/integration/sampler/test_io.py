"""The program's I/O: the kernel's counts, what samples take for I/O, and the busiest files."""

import subprocess
from pathlib import Path

import gprof_mpi
import pytest
from harness import SOURCE, program_source

MIB = 2**20
COUNTS = "read_bytes", "written_bytes", "read_calls", "write_calls"
OFTEN = {"GPROF_MPI_SAMPLE_RATE": 1000}


@pytest.fixture
def io_kinds(build):
    return build.compile_linked("sampler/io_kinds.c", "-lutil")


def counts(row):
    return tuple(getattr(row, name) for name in COUNTS)


def main_activity(profile):
    """The activity that has most of the sampled time of the region "case"."""
    times = profile.samples.where(is_main_thread=1, node=("case",)).totals("time_ns", "activity")
    activity = max(times, key=times.get)
    assert times[activity] > 0.75 * sum(times.values()), times
    return activity


def files_by_name(profile):
    return {Path(row.path).name: row for row in profile.files}


def test_counts_are_the_programs_alone(run, io_kinds):
    """The journal is backed up and a warning is printed. The shell does I/O before its exec."""
    settings = {"GPROF_MPI_BACKUP_INTERVAL": 1, "GPROF_MPI_TIMELINE": "nonsense"}
    script = 'cat "$0" > copy; exec "$0" counted'
    result = run("sh", "-c", script, io_kinds, preload=False, env=settings)
    assert any("GPROF_MPI_TIMELINE" in line for line in result.lines)
    profile = result.profile
    assert counts(profile.ranks[0]) == (3 * MIB, 10 * MIB, 3, 10)
    assert tuple(profile.rank_bins.total(name) for name in COUNTS) == (3 * MIB, 10 * MIB, 3, 10)
    last_write = max(row.bin for row in profile.rank_bins if row.written_bytes)
    assert last_write < min(row.bin for row in profile.rank_bins if row.read_bytes)


def test_counts_are_unknown_without_the_sampler(run, io_kinds):
    profile = run(io_kinds, "brief", preload=False, env={"GPROF_MPI_SAMPLE_RATE": 0}).profile
    assert {counts(row) for row in [*profile.ranks, *profile.rank_bins]} == {(-1, -1, -1, -1)}
    assert {row.io_ns for row in profile.rank_bins} == {-1}


@pytest.mark.parametrize(
    ("case", "activity"),
    [
        ("to_file", "io"),
        ("to_string", "computing"),
        ("on_file_lock", "io"),
        ("on_pipe", "idle"),
        ("on_fifo", "idle"),
        ("on_terminal", "idle"),
        ("on_child", "idle"),
    ],
)
def test_activity_in_c(run, io_kinds, case, activity):
    profile = run(io_kinds, case, preload=False).profile
    assert main_activity(profile) == activity
    sampled_ns = profile.samples.total("time_ns", activity="io", is_main_thread=1)
    assert profile.rank_bins.total("io_ns") == sampled_ns
    assert ("locked" in files_by_name(profile)) == (case == "on_file_lock")


def assert_only_the_file_is_io(run, program):
    assert main_activity(run(program, "to_file", preload=False).profile) == "io"
    assert main_activity(run(program, "to_string", preload=False).profile) == "computing"


def test_cpp_streams(build, run):
    source, program = program_source("sampler/io_streams.cc"), run.folder / "io_streams"
    command = [*build.need("cxx"), f"-I{SOURCE / 'src'}", source, *build.pkg_config()]
    subprocess.run([*command, "-o", program], check=True)
    assert_only_the_file_is_io(run, program)


def test_fortran_write(build, run):
    build.need("mpi_fortran")
    assert_only_the_file_is_io(run, build.compile_linked("sampler/io_write.f90"))


@pytest.mark.timing
def test_files_that_share_a_descriptor(run, io_kinds):
    files = files_by_name(run(io_kinds, "reused_descriptor", preload=False, env=OFTEN).profile)
    assert set(files) == {"input", "output"}
    assert files["input"].read_ns > files["input"].write_ns
    assert (files["output"].read_ns, files["output"].write_ns) == (0, files["output"].time_ns)


@pytest.mark.timing
def test_a_late_series_of_files_is_found_among_many(run, io_kinds):
    profile = run(io_kinds, "many_files", preload=False, env=OFTEN).profile
    assert len(profile.files) <= 128 + 1
    named = [row for row in profile.files if row.path != "(overflow)"]
    assert Path(max(named, key=lambda row: row.time_ns).path).name == "dump.*"
    assert profile.files.total("time_ns") <= profile.samples.total("time_ns", activity="io")


@pytest.mark.timing
@pytest.mark.mpi
def test_mpi_file(run, io_kinds):
    profile = run(io_kinds, "mpi_file", ranks=2, preload=False).profile
    assert {row.activity for row in profile.samples.where(name="MPI_File_write_at")} == {"io"}
    for rank in profile.ranks:
        assert profile.files.one(rank=rank.rank, path=str(run.folder / "shared")).write_ns > 0
        written = profile.timings.total("bytes", rank=rank.rank, name="MPI_File_write_at")
        # UCX fills its shared memory by writing to it.
        assert written <= rank.written_bytes < written + 16 * MIB


@pytest.mark.timing
def test_the_finding_names_the_caller_of_a_stripped_library(build, run):
    flags = "-DLIBRARY", "-shared", "-fPIC", "-s"
    library = build.compile("sampler/io_library.c", *flags, name="libfields.so")
    (path,) = run(build.compile("sampler/io_library.c", library), ranks=1).files
    with gprof_mpi.open(path) as profile:
        (finding,) = (each for each in profile.findings if each.rule == "io")
    assert finding.title == "File I/O through MPI_File_write_at under save_fields"
