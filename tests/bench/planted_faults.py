"""Runs each planted fault and its fixed twin, and prints the predicted saving beside the true one.

Run it as a test file, on an idle machine with two cores or more and Open MPI:

    pytest -s tests/bench/planted_faults.py [-k NAME]

With GPROF_MPI_BENCH_RECORD=1, the profiles replace those in tests/planted/recorded/.
"""

import os

import pytest
import recordings
from fault import Outcome, all_faults


@pytest.mark.parametrize("fault", all_faults(), ids=lambda fault: fault.name)
def test_live(build, run, fault):
    paths = {is_fixed: fault.run(build, run, is_fixed) for is_fixed in (False, True)}
    if os.environ.get("GPROF_MPI_BENCH_RECORD") == "1":
        for is_fixed, path in paths.items():
            recordings.save(fault, is_fixed, path)
    outcome = Outcome(fault, *paths.values())
    print(
        f"\n{fault.name}: of {outcome.length_ns / 1e9:.2f} s, the fix saves "
        f"{outcome.saved_ns / 1e9:.2f} s, and the first finding predicts "
        f"{outcome.predicted_ns / 1e9:.2f} s: {[each.title for each in outcome.findings]}"
    )
    assert list(outcome.problems()) == []
