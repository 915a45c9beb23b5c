import fcntl
import hashlib
import json
import os
import shutil
import sys
from types import SimpleNamespace

import browser
import pytest
from gprof_mpi.cli.app import main
from harness import Runner
from samples import MIB, MS, ODD_LABELS, PROGRAMS, editing
from synthetic import large_run, sampled_run
from synthetic.kernel_run import KernelRun, usual_metrics
from synthetic.stepped_run import SteppedRun


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Calls make(path) once for each key, among all of xdist's workers, and returns the path."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "profiles"
    folder.mkdir(exist_ok=True)

    def made_once(name, key, make):
        path = folder / f"{name}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:12]}.hdf"
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                make(unfinished := path.with_suffix(".part"))
                unfinished.rename(path)
        return path

    return made_once


@pytest.fixture(scope="session")
def sample(build, made_once, tmp_path_factory):
    """The profile of a case of programs/host.c or device.c. Tests must not change it."""

    def sample(program, case, *words, ranks=1, recovered=False, **settings):
        def make(path):
            source, run = PROGRAMS / f"{program}.c", Runner(build, tmp_path_factory.mktemp(case))
            link = build.compile_with_standin if program == "device" else build.compile_linked
            env = dict(settings)
            if "GPROF_MPI_BUDGET" in env:
                env |= {"GPROF_MPI_TEST_SHORT_WINDOW": 1, "LD_PRELOAD": build.standin_libcuda()}
            how = {"ranks": ranks, "env": env, "status": None if recovered else 0}
            result = run(link(source), case, *words, preload=False, **how)
            (made,) = (run.recover("-o", "recovered.hdf") if recovered else result).files
            shutil.copyfile(made, path)

        return made_once(case, (program, words, ranks, recovered, settings), make)

    return sample


@pytest.fixture(scope="session")
def odd_labels(sample):
    return sample("host", "labels", *ODD_LABELS, ranks=2, GPROF_MPI_TIMELINE=1)


@pytest.fixture(scope="session")
def odd_kernels(tmp_path_factory):
    """Each odd label is also a metric, a file and a line of source. Kernel n has n + 1 operations
    for each byte."""
    profile = KernelRun()
    for number, text in enumerate(ODD_LABELS):
        node = profile.kernel(text, 10, 5)
        profile.counters(node, usual_metrics(5, 4, d=((number + 1) * 4e9,)) | {text: 1})
        profile.shape(node, 128, 32)
        profile.samples(node, text, text, 1, **{text: 1})
        profile.add("source_lines", rank=0, file=text, line=1, text=text)
    profile.counters(profile.kernel("no bytes", 1, 1), usual_metrics(1, 0, d=(1,)))
    profile.counters(profile.kernel("no operations", 1, 1), usual_metrics(1, 1))
    return profile.write(tmp_path_factory.mktemp("odd") / "odd.hdf")


@pytest.fixture(scope="session")
def timeline(sample):
    return sample("device", "timeline", ranks=2, GPROF_MPI_TIMELINE=1)


@pytest.fixture(scope="session")
def unknown_length(sample, tmp_path_factory):
    """A killed run, edited so that its end is not known: what was open has no time."""
    path = tmp_path_factory.mktemp("unknown_length") / "unknown_length.hdf"
    with editing(sample("host", "killed", recovered=True), path) as file:
        file["ranks/wall_ns"][:] = -1
        for column, value in {"timed": 0, "total_ns": 0, "min_ns": -1, "max_ns": -1}.items():
            file["timings"][column][file["timings/open"][:] > 0] = value
    return path


@pytest.fixture(scope="session")
def large_profile(made_once):
    """Enough ranks to be read in several blocks, and to be shown in groups."""
    return made_once("large", (), lambda path: large_run.generate(path, 3000))


@pytest.fixture(scope="session")
def slowing(tmp_path_factory):
    """Steps of 10 ms from 0.4 s on. From step 1,000, flux takes 11 ms for 6 on rank 2."""
    run = SteppedRun()
    run.ms["flux"][2, 1000:] += 5
    return run.write(tmp_path_factory.mktemp("slowing") / "slowing.hdf")


@pytest.fixture(scope="session")
def solver(tmp_path_factory):
    """A run with samples of every activity, whose source file can be read."""
    folder = tmp_path_factory.mktemp("solver")
    (source := folder / "app.c").write_bytes(b"{\r\n\tf = a <b> c;\r\n  g = exp(f);\r\n")
    run = sampled_run.solver(str(source))
    run.out.add(
        "files", rank=[0, 1, 1], path=["/out/dump", "/out/dump", "/out/log"], count=[30, 50, 2],
        time_ns=[300 * MS, 500 * MS, 20 * MS], read_ns=0, write_ns=[300 * MS, 500 * MS, 20 * MS],
    )  # fmt: skip
    run.out.add(
        "rank_bins", rank=[[0], [1]], bin=range(10), mpi_ns=0, cpu_ns=750 * MS,
        runnable_ns=100 * MS, blocked_ns=150 * MS, read_bytes=0, written_bytes=[0] * 9 + [64 * MIB],
    )  # fmt: skip
    amounts = {"read_bytes": 0, "read_calls": 0, "written_bytes": 64 * MIB, "write_calls": 1000}
    return run.write(folder / "solver.hdf", **amounts)


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs gprof-mpi in this process and in the test's folder, and checks its exit status."""

    def command(*words, status=0, columns=200):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setattr(sys, "argv", ["gprof-mpi", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        assert ending.value.code == status, out + err
        return SimpleNamespace(out=out, err=err)

    return command


@pytest.fixture
def data(command):
    """What a subcommand gives as JSON."""
    return lambda *words, **how: json.loads(command(*words, "--format", "json", **how).out)


@pytest.fixture
def browse_page():
    if not browser.CHROMIUM:
        pytest.skip("Chromium is not installed")
    return browser.run_in_page
