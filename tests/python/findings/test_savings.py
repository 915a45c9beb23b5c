"""A saving never exceeds the time of what its title names, and says what it assumes."""

import math

import gprof_mpi
import pytest
from gprof_mpi.findings.base import Finding
from samples import MS, REAL_GPU
from synthetic.host_run import HostRun
from synthetic.tree_run import TreeRun


def waits_in(*functions, ms):
    run = TreeRun()
    for function in functions:
        run.node("mpi", function, ms, site=run.site("main"))
    return run


def late_in(regions, hosts="a" * 8):
    run = HostRun(hosts)
    for number in range(regions):
        run.region(f"part {number}", [10] * (len(hosts) - 2) + [100, 100])
    run.collective("MPI_Barrier")
    return run


def test_no_finding_can_be_made_with_more():
    assert Finding("rule", "title", "", "", 9, limit_ns=4).saving_ns == 4
    assert math.isnan(Finding("rule", "title", "", "", 9).saving_ns)


@pytest.mark.parametrize(
    ("run", "title", "saving_ms"),
    [
        (waits_in("MPI_Recv", "MPI_Recv", "MPI_Bcast", ms=200), "waiting in MPI_Recv", 400),
        (waits_in("MPI_Recv", "MPI_Send", "MPI_Bcast", ms=30), "waiting in MPI", 90),
        (late_in(10), "Load imbalance on rank 6", 10 * (100 - 32.5)),
    ],
)
def test_the_title_names_all_that_is_saved(tmp_path, run, title, saving_ms):
    (finding,) = gprof_mpi.open(run.write(tmp_path / "run.hdf")).findings
    assert finding.title.endswith(title)
    assert finding.saving_ns == pytest.approx(saving_ms * MS)


def test_the_report_says_what_is_estimated_or_taken_for_useful(command):
    text = " ".join(command("report", REAL_GPU).out.split())
    assert "~wait is a high estimate" in text
    assert "counts as useful work: waiting for the GPU (at least " in text
