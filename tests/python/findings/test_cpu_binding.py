"""The finding on ranks that are bound to the same cores."""

import os

import gprof_mpi
import pytest
from synthetic.stepped_run import SteppedRun

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def found(tmp_path):
    def found(run, rule):
        path = run.write(tmp_path / "run.hdf") if isinstance(run, SteppedRun) else run
        with gprof_mpi.open(path) as profile:
            return next((each for each in profile.findings if each.rule == rule), None)

    return found


@pytest.mark.parametrize(
    ("cpus", "hosts", "ranks"),
    [
        ("0 0 0 0", "aaaa", "0-3"),
        ("0 1 2 2", "aaaa", "2-3"),
        ("0-1 0-1 0-1 2-3", "aaaa", "0-2"),
        ("0 1 0-1 8", "aaaa", "0-2"),
        ("0,32 0,32 1,33 2,34", "aaaa", "0-1"),  # the two threads of one core
        ("0 1 2 3", "aaaa", None),
        ("0 1 0 1", "aabb", None),
        ("0-31 0-31 32-63 32-63", "aaaa", None),  # bound to sockets
        ("0-63 0-63 0-63 0-63", "aaaa", None),
    ],
)
def test_shared_cores(found, cpus, hosts, ranks):
    run = SteppedRun(steps=20)
    run.cpus, run.hosts = cpus.split(), list(hosts)
    finding = found(run, "shared-cores")
    assert (finding and finding.evidence.split()[1]) == ranks


def test_more_unbound_ranks_than_cores_are_not_pinned(found):
    run = SteppedRun(steps=20)
    run.cpus, run.host_cpus = ["0-1"] * 4, 2
    assert found(run, "shared-cores") is None


@pytest.mark.timing
@pytest.mark.skipif(os.cpu_count() < 2, reason="with one CPU, no rank can be pinned")
def test_really_pinned_ranks(build, run, found):
    cpu = min(os.sched_getaffinity(0))
    command = ("taskset", "-c", cpu, build.example("halo_c"), "--size", 8, "--steps", 2)
    (path,) = run(*command, ranks=2, preload=False).files
    finding = found(path, "shared-cores")
    assert finding.title == "2 ranks are pinned to the same core"
    assert f"only on CPU {cpu} " in finding.evidence
