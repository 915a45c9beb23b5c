"""The findings on recorded profiles of programs with a planted fault, and of their fixed twins."""

import lzma
import re
from pathlib import Path

import pytest
import recordings
from fault import Outcome, all_faults
from gprof_mpi import findings
from gprof_mpi.analysis.host.samples import _computed_sums, _stored_sums
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.findings.rules import find
from gprof_mpi.model.run import Run
from harness import SOURCE

FAULTS = all_faults()
NEED_REAL_COUNTERS = {"memory-bound", "compute-bound", "below-peaks"}
"""These rules describe a kernel by hardware counters, to which the stand-in gives no meaning."""


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_first_finding_names_the_fault_and_its_saving(fault, tmp_path):
    paths = [recordings.unpack(fault, is_fixed, tmp_path) for is_fixed in (False, True)]
    assert list(Outcome(fault, *paths).problems()) == []


def test_recordings_are_of_known_faults_and_name_no_folder():
    paths = list(recordings.FOLDER.iterdir())
    assert {path.name.partition(".")[0] for path in paths} == {fault.name for fault in FAULTS}
    for path in paths:
        assert not re.search(
            rb"/(usr|home|tmp|tests|build)/", lzma.decompress(path.read_bytes())
        ), path


def test_the_writers_sums_of_samples_are_those_of_the_ranks(tmp_path):
    fault = next(each for each in FAULTS if each.name == "text_output")
    run = Run.open(recordings.unpack(fault, False, tmp_path))
    assert run.file.length("sample_summary")
    (stored, stored_work), (summed, summed_work) = _stored_sums(run), _computed_sums(run)
    assert sorted(zip(*vars(stored).values(), strict=True)) == sorted(
        zip(*vars(summed).values(), strict=True)
    )
    for key in ("sum", "ranks", "max"):
        assert getattr(stored_work, key) == pytest.approx(getattr(summed_work, key), nan_ok=True)


def test_every_rule_has_a_planted_fault():
    """The rules are those of the manual, which must have all that the code names."""
    manual = (SOURCE / "doc/reference/findings.md").read_text()
    cells = re.findall(r"^\| (`[a-z-]+`(?:, `[a-z-]+`)*) \|", manual, re.M)
    rules = set(re.findall(r"[a-z-]+", " ".join(cells)))
    code = "".join(path.read_text() for path in Path(findings.__file__).parent.rglob("*.py"))
    assert set(re.findall(r'\bFinding\(\s*"([a-z-]+)"', code)) <= rules
    assert rules - NEED_REAL_COUNTERS == {fault.rule for fault in FAULTS}


@pytest.mark.parametrize(("share", "is_reported"), [(0.035, True), (0.02, False)])
def test_tiny_calls_need_half_the_usual_saving(tmp_path, monkeypatch, share, is_reported):
    """The run makes a million reductions, whose saving is capped here at that share."""
    fault = next(each for each in FAULTS if each.name == "tiny_sums")
    run = Run.open(recordings.unpack(fault, False, tmp_path))
    monkeypatch.setattr("gprof_mpi.findings.mpi.MAX_JITTER_NS", share * run.length_ns / 1e6)
    monkeypatch.setattr("gprof_mpi.findings.mpi._unexplained_part", lambda _: 0)
    assert ("tiny-reductions" in {each.rule for each in find(Scope.of(run))}) == is_reported
