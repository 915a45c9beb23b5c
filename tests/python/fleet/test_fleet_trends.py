"""Regressions and slow hardware, in made-up centres."""

import pytest
from gprof_mpi.fleet.description import describe, stored_figures
from gprof_mpi.fleet.report import build_report
from gprof_mpi.model.digest import Digest
from harness import SEED
from synthetic.fleet import Centre, Workload


def report_of(digests):
    jobs = [describe(each, stored_figures(each)) for each in map(Digest, digests)]
    for number, job in enumerate(jobs):
        job.file = f"{number}.hdf"
    report = build_report(jobs, [])
    rows = {table.key: table.rows for table in report.tables}
    return rows["regressions"], rows["hardware"], " ".join(report.notes)


@pytest.mark.parametrize("seed", [SEED, SEED + 1])
def test_a_healthy_centre_has_nothing(seed):
    centre = Centre(seed, 24, hosts=16)
    assert report_of(centre.job() for _ in range(400))[:2] == ([], [])


def test_planted_faults_among_the_noise():
    centre = Centre(SEED, 12, hosts=16)
    centre.slow = {"c9": 1.25, "H100 GPU-g7-2": 1.25}
    planted = Workload("planted", "ada", 8, slower=1.2, slower_from=20)
    centre.workloads += [Workload("cpu", "bob", 16), Workload("gpu", "bob", 16, on_gpus=True)]
    (slower,), hardware, _ = report_of(centre.job(None if n % 10 else planted) for n in range(300))
    assert (slower["name"], slower["user"], slower["ranks"]) == ("planted", "ada", 8)
    assert slower["slower"] == pytest.approx(0.19, abs=0.05)
    assert slower["changed"] == "mpi.library: Open MPI v4.1.6 -> Open MPI v5.0.1"
    assert slower["grew"].startswith('"Solver::part0(Grid&)"')
    assert {(row["name"], row["kind"], row["host"]) for row in hardware} == {
        ("c9", "host", None),
        ("H100 GPU-g7-2", "GPU", "g7"),
    }
    assert [row["slower"] for row in hardware] == [pytest.approx(0.25, abs=0.05)] * 2


@pytest.mark.parametrize(("on_gpus", "name"), [(False, "c2"), (True, "H100 GPU-g2-0")])
def test_jobs_on_one_host_or_gpu_are_compared_with_other_runs(on_gpus, name):
    centre, work = Centre(SEED, 0, hosts=6), Workload("solo", "ada", 1, on_gpus)
    centre.slow = {name: 1.3}
    slower, hardware, _ = report_of(centre.job(work) for _ in range(80))
    assert (slower, [row["name"] for row in hardware]) == ([], [name])


def test_a_host_that_becomes_slow_is_no_regression():
    centre, work = Centre(SEED, 0, hosts=6), Workload("app", "ada", 20)
    digests = [centre.job(work) for _ in range(40)]
    centre.slow = {"c3": 1.4}
    slower, (host,), _ = report_of(digests + [centre.job(work) for _ in range(10)])
    assert (slower, host["name"]) == ([], "c3")
    assert host["jobs"] <= 12


def test_uneven_work_on_the_same_hosts_is_only_a_doubt():
    centre, work = Centre(SEED, 0, hosts=4), Workload("app", "ada", 16, is_uneven=True)
    _, hardware, notes = report_of(centre.job(work) for _ in range(20))
    assert not hardware
    assert "c1 was slow in" in notes


def test_other_arguments_are_only_a_doubt():
    centre, work = Centre(SEED, 0), Workload("app", "ada", 1, noise=0.01)
    digests = [centre.job(work) for _ in range(12)]
    work.step_s = 1.5
    for _ in range(8):
        words = centre.job(work)
        digests.append(words.copy())
        digests[-1].data.cast("B")[:] = words.tobytes().replace(b"app input", b"app finer")
    slower, _, notes = report_of(digests)
    assert not slower
    assert 'lost "input" and gained "finer"' in notes


def test_a_regression_that_was_mended_is_not_shown():
    centre, work = Centre(SEED, 0), Workload("app", "ada", 1, slower=1.5, slower_from=10)
    digests = [centre.job(work) for _ in range(30)]
    (slower,), _, _ = report_of(digests)
    assert (slower["before"], slower["after"], slower["jobs"]) == ("9.hdf", "10.hdf", 20)
    work.slower = 1
    assert not report_of(digests + [centre.job(work) for _ in range(4)])[0]
