"""The findings on recorded profiles of programs with a planted fault, and of their fixed twins."""

import lzma
import re

import pytest
import recordings
from fault import Outcome, all_faults

FAULTS = all_faults()


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_first_finding_names_the_fault_and_its_saving(fault, tmp_path):
    paths = [recordings.unpack(fault, is_fixed, tmp_path) for is_fixed in (False, True)]
    assert list(Outcome(fault, *paths).problems()) == []


def test_recordings_are_of_known_faults_and_name_no_folder():
    paths = list(recordings.FOLDER.iterdir())
    assert {path.name.partition(".")[0] for path in paths} == {fault.name for fault in FAULTS}
    for path in paths:
        assert not re.search(rb"/(usr|home|tmp|lib)/", lzma.decompress(path.read_bytes())), path
