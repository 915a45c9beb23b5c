"""The differential test: a program sees the same process with the profiler as without it.

Each program runs bare and profiled, and shows all the state that it can see at several points.
Every collector must pass this.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from annotated_programs import library, nvtx_include
from harness import program_source
from nccl_jobs import standin_nccl

# All that may differ, as patterns for the names in programs/process_state.c, and why.
ALLOWED = {
    "thread gprof_mpi": "our threads, which block every signal",
    "variable LD_PRELOAD": "it loads the library",
    "variable (KOKKOS_TOOLS_LIBS|NVTX_INJECTION64_PATH|CUDA_INJECTION64_PATH)": "they name it",
    "variable NCCL_PROFILER_PLUGIN": "it names the plug-in for NCCL",
    r"mapping .*/(libgprof_mpi\.so[.\d]*|gprof_mpi/[\w-]+\.so)": "the library and its plug-ins",
    r"mapping .*\.journal( \(deleted\))?": "the journal",
    r"mapping .*/libnvidia-ml\.so\.1": "NVML, which reads the health of a GPU in use",
    "children's peak memory": "Linux counts the writer's go-between, which shares our memory",
}
# What differs between any two launches by mpirun.
PER_LAUNCH = [
    "variable (OMPI|ORTE|PMIX?|PRTE|HYDRA|HYDI|MPIR|IPATH|HFI|PSM2?)_.*",
    "mapping .*(/dev/shm/|/SYSV|/ompi|/pmix|/dstor|/mpi\\d+/).*",
]

OPTIONS = {
    "GPROF_MPI_TIMELINE": 1,
    "GPROF_MPI_BUDGET": 1,
    "GPROF_MPI_SAMPLER_PROB": 50,
    "GPROF_MPI_KERNEL_LOG": 1,
    "GPROF_MPI_BARRIER": 1,
    "GPROF_MPI_BACKUP_INTERVAL": "10ms",
    "GPROF_MPI_MISSPELT": 1,
}


@pytest.fixture(scope="module")
def comma_locale(tmp_path_factory):
    if not shutil.which("localedef") or not Path("/usr/share/i18n/locales/de_DE").exists():
        pytest.skip("there are no locale sources")
    folder = tmp_path_factory.mktemp("locale")
    (folder / "source").write_text('LC_NUMERIC\ncopy "de_DE"\nEND LC_NUMERIC\n')
    # It complains of the categories that are left out, and compiles in no time.
    subprocess.run(
        ["localedef", "-c", "-i", folder / "source", folder / "comma"],
        capture_output=True,
        check=False,
    )
    return {"LOCPATH": folder, "LC_NUMERIC": "comma", "LC_ALL": None, "LANG": None}


def state_library(build):
    return library(build, "transparency/process_state.c", "-lm", "-Wl,-z,now")


def take_state(run, ignored):
    lines = set()
    for file in run.folder.glob("state.*"):
        for line in file.read_text().splitlines():
            point, name, value = line.split("\t", 2)
            if not any(re.fullmatch(pattern, name) for pattern in ignored):
                lines.add((file.name, point, name, value))
        file.unlink()
    return lines


def compare(run, *command, ranks=None, env):
    """Returns the profile, and the bare run's state."""
    ignored = [*ALLOWED, *(PER_LAUNCH if ranks else ["variable OMPI_MCA_orte_tmpdir_base"])]
    bare = run(*command, ranks=ranks, preload=False, env=env)
    # UCX leaves an error of its own behind in MPI_Init, which any later call of dlsym clears.
    expected = {
        (*line[:3], "none") if line[1:3] == ("mpi_init", "dlerror") else line
        for line in take_state(run, ignored)
    }
    profiled = run(*command, ranks=ranks, env=env)
    seen = take_state(run, ignored)
    assert len({file for file, *_ in expected}) == (ranks or 1)
    assert {"only bare": sorted(expected - seen), "only profiled": sorted(seen - expected)} == {
        "only bare": [],
        "only profiled": [],
    }
    assert profiled.stdout == bare.stdout
    return profiled.profile, expected


@pytest.fixture(
    params=[{}, {"TRAPS": 1}, {"TRAPS": 1, **OPTIONS}], ids=["flags", "traps", "options"]
)
def env(request, comma_locale):
    return {**comma_locale, "TZ": "CET-1", **request.param}


def sources(build):
    return build.compile("transparency/sources.c", state_library(build), "-lm", "-Wl,-z,now")


@pytest.mark.parametrize("source", ["api", "kokkos"])
def test_host_events(build, run, env, source):
    profile, state = compare(run, sources(build), source, env=env)
    assert profile.timings.total("count", name=source) == 20
    assert any(name == "locale" and value.endswith(",") for *_, name, value in state)


@pytest.mark.parametrize(("source", "count"), [("nvtx", 20), ("cuda", 2000)])
def test_events_of_cuda_programs(build, run, env, source, count):
    flags = "-DWITH_CUDA", nvtx_include(build), *build.standin_flags(), "-lm", "-Wl,-z,now"
    program = build.compile("transparency/sources.c", state_library(build), *flags)
    profile, _ = compare(run, program, source, env={**env, "LD_LIBRARY_PATH": build.standin_nvml()})
    assert profile.timings.total("count", name=source) == count


def test_events_of_nccl(build, run, comma_locale):
    flags = "-DWITH_CUDA", "-DWITH_NCCL", nvtx_include(build), *standin_nccl(build), "-lm"
    program = build.compile("transparency/sources.c", state_library(build), *flags, "-Wl,-z,now")
    env = {**comma_locale, "TRAPS": 1, "LD_LIBRARY_PATH": build.standin_nvml()}
    profile, _ = compare(run, program, "nccl", env=env)
    assert profile.nccl.totals("timed", "function") == {"ncclAllReduce": 20, "ncclSend": 20}


@pytest.mark.mpi
def test_mpi_job(build, run, env):
    command = sources(build), "mpi_init", "mpi", "kokkos", "mpi_finalize"
    profile, _ = compare(run, *command, ranks=2, env=env)
    assert profile.timings.total("count", name="MPI_Allreduce") == 40


@pytest.mark.mpi
def test_fortran_program(build, run, comma_locale):
    program = build.compile("transparency/from_fortran.f90", state_library(build))
    profile, _ = compare(run, program, ranks=1, env=comma_locale)
    assert profile.timings.total("count", name="MPI_Allreduce") == 20


@pytest.mark.mpi
def test_python_program(build, run, comma_locale):
    script = program_source("transparency/from_python.py")
    command = sys.executable, "-S", script, state_library(build), *build.need("mpi_library")
    profile, _ = compare(run, *command, ranks=1, env=comma_locale)
    assert profile.timings.total("count", name="MPI_Init") == 1
