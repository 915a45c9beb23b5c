"""Runs the libFuzzer targets briefly.

GPROF_MPI_TEST_FUZZ_SECONDS asks for a longer run from a random seed. An input that fails is left
in the test's folder, and the targets are in tests/sanitized/ of the build.
"""

import re
import shutil
import struct
import subprocess

import pytest
from harness import SEED, count_from


@pytest.fixture
def corpus(tmp_path):
    if not shutil.which("clang"):
        pytest.skip("libFuzzer needs clang")
    (tmp_path / "corpus").mkdir()
    return tmp_path / "corpus"


def fuzz(build, corpus, target, runs):
    """Returns the functions that the fuzzer has reached."""
    program = build.make(f"tests/sanitized/fuzz_{target}")
    seconds = count_from("FUZZ_SECONDS", 0)
    length = [f"-max_total_time={seconds}"] if seconds else [f"-runs={runs}", f"-seed={SEED}"]
    command = [program, *length, "-timeout=60", "-print_coverage=1", corpus]
    result = subprocess.run(
        command, cwd=corpus.parent, capture_output=True, errors="replace", check=False
    )
    assert result.returncode == 0, result.stderr.partition("COVERAGE:")[0][-5000:]
    print(*re.findall(r"^#\d+\s+DONE.*", result.stderr, re.M))
    return set(re.findall(r"^COVERED_FUNC: .* (\w+) \S+$", result.stderr, re.M))


@pytest.mark.slow
def test_journal_reader(build, run, corpus):
    for timeline in (0, 1):
        env = {"GPROF_MPI_MERGE": 0, "GPROF_MPI_TIMELINE": timeline}
        run(build.compile_linked("robustness/everything.c"), ranks=1, preload=False, env=env)
    for journal in run.left_journals():
        data = journal.read_bytes()
        (corpus / journal.name).write_bytes(data[: struct.unpack_from("I", data, 12)[0]])
    reached = fuzz(build, corpus, "journal", runs=3000)
    assert {"finish_table", "write_event", "add_group", "gpm_write_stack_rows"} <= reached


@pytest.mark.slow
def test_payload_decoder(build, corpus):
    assert "check_field" in fuzz(build, corpus, "payload", runs=5000)
