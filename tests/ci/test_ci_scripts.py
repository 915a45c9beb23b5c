"""The guards of CI: on unexpected skips, stages that fail in the background, and repeated tests."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import SOURCE


def check_skips(folder, stage, log, expected=SOURCE / ".ci/expected-skips"):
    (folder / f"{stage}.log").write_text(log)
    command = [SOURCE / ".ci/check-skips", expected, folder / f"{stage}.log"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def pytest_log(folder, statement):
    """What the project's settings make pytest print for a test with this statement."""
    (folder / "test_one.py").write_text(f"import pytest\ndef test_one(): {statement}\n")
    command = [sys.executable, "-m", "pytest", "-q", "-c", SOURCE / "tests/pytest.ini"]
    return subprocess.check_output([*command, "--noconftest", folder / "test_one.py"], text=True)


@pytest.mark.parametrize("way", ["skip", "xfail"])
def test_unexpected_skip_of_pytest_fails(tmp_path, way):
    log = pytest_log(tmp_path, f"pytest.{way}('there is no cmake')")
    result = check_skips(tmp_path, "openmpi-tests", log)
    assert result.returncode == 1
    assert "there is no cmake" in result.stdout


@pytest.mark.parametrize(("stage", "status"), [("openmpi-tests", 0), ("mpich-tests", 1)])
def test_skip_is_expected_only_in_its_own_stage(tmp_path, stage, status):
    log = "SKIPPED [1] tests/integration/mpi/test_attaching.py:96: this MPI has no sessions\n"
    assert check_skips(tmp_path, stage, log).returncode == status


@pytest.mark.parametrize(
    ("log", "status"),
    [
        ("SKIPPED: the unit tests, since there is no cmocka\n", 1),
        ("SKIP: tests/unit/plain\n", 1),
        ("PASS: tests/unit/plain\n# SKIP:  0\n", 0),
    ],
)
def test_skips_of_scripts_and_of_automake(tmp_path, log, status):
    assert check_skips(tmp_path, "unit-tests", log).returncode == status


@pytest.mark.parametrize("patterns", ["(\n", "# only a comment\n"])
def test_bad_list_excuses_nothing(tmp_path, patterns):
    (tmp_path / "list").write_text(patterns)
    assert check_skips(tmp_path, "lint", "SKIPPED: all\n", tmp_path / "list").returncode == 1


def run_stages(folder, script):
    prelude = 'set -euo pipefail; source tests/stages.sh; logs="$0"'
    command = ["bash", "-c", f"{prelude}\n{script}", folder]
    return subprocess.run(command, cwd=SOURCE, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("how", ["stage", "start_stage"])
def test_stage_stops_at_its_first_failure_and_shows_its_output(tmp_path, how):
    script = f"""
        work() {{ echo "the cause" >&2; false; echo "went on"; }}
        start_stage sound true
        {how} broken work
        finish_stages"""
    result = run_stages(tmp_path, script)
    assert result.returncode == 1
    assert "the cause\nFAILED: the stage broken\n" in result.stdout


def test_stages_that_pass_are_timed(tmp_path):
    result = run_stages(tmp_path, "start_stage one true; stage two true; finish_stages")
    assert result.returncode == 0
    assert [line.split()[1] for line in result.stdout.splitlines()] == ["two", "one"]
    assert result.stdout.count("s user") == 2


@pytest.mark.parametrize(
    ("timed", "others", "repeated"), [(2, 0, 2), (2, 1, 0), (0, 1, 0), (4, 0, 0), (0, 0, 0)]
)
def test_only_a_few_failures_of_timing_tests_are_repeated(tmp_path, timed, others, repeated):
    shutil.copy(SOURCE / "tests/conftest.py", tmp_path)
    marks = ["@pytest.mark.timing\n"] * timed + [""] * others
    tests = "".join(f"{mark}def test_{at}(): assert False\n" for at, mark in enumerate(marks))
    (tmp_path / "test_some.py").write_text(f"import pytest\n{tests}")
    listing = tmp_path / "rerun"
    listing.touch()
    env = os.environ | {"GPROF_MPI_TEST_RERUN_LIST": str(listing)}
    command = [sys.executable, "-m", "pytest", "-c", SOURCE / "tests/pytest.ini", "--rootdir=."]
    subprocess.run([*command, "test_some.py"], cwd=tmp_path, env=env, check=False)
    assert listing.read_text().split() == [
        f"{tmp_path}/test_some.py::test_{at}" for at in range(repeated)
    ]
