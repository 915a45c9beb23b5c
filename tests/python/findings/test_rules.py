"""Each rule, on a program that has its fault and on a twin that does not."""

import pytest
from samples import MS, REAL_GPU
from synthetic.host_run import HostRun

# rule, program, case, ranks, and the finding's subject
FAULTS = [
    ("slow-gpu", "device", "slow_gpu", 2, "Stand-in GPU-00000000-0000-0000-0000-000000000001"),
    ("shared-gpu", "device", "shared_gpu", 2, "Stand-in GPU-00000000-0000-0000-0000-000000000000"),
    ("pageable", "device", "pageable", 1, "upload"),
    ("bouncing", "device", "bouncing_copies", 1, "field"),
    ("bouncing", "device", "bouncing_pages", 1, "field"),
    (
        "memory-limit",
        "device",
        "full_memory",
        1,
        "Stand-in GPU-00000000-0000-0000-0000-000000000000",
    ),
]


@pytest.fixture
def findings(data):
    return lambda path: data("report", path, "--table", "findings")["findings"]


def subjects(findings, rule):
    return [finding["subject"] for finding in findings if finding["rule"] == rule]


@pytest.mark.parametrize(
    ("rule", "program", "case", "ranks", "subject"), FAULTS, ids=[f[2] for f in FAULTS]
)
def test_rule_tells_the_fault_from_its_twin(sample, findings, rule, program, case, ranks, subject):
    assert subject in subjects(findings(sample(program, case, ranks=ranks)), rule)
    assert not subjects(findings(sample(program, case, "healthy", ranks=ranks)), rule)


@pytest.fixture
def host_findings(findings, tmp_path):
    """The rule, subject, rank and saving in ms of each finding on a HostRun."""
    return lambda run: [
        (each["rule"], each["subject"], each["rank"], pytest.approx(each["saving_ns"] / MS))
        for each in findings(run.write(tmp_path / "run.hdf"))
    ]


@pytest.mark.parametrize(
    ("refine_ms", "expected"), [([0, 800], [("imbalance", "refine", 1, 400)]), ([390, 410], [])]
)
def test_imbalance_names_rank_and_saving(host_findings, findings, tmp_path, refine_ms, expected):
    run = HostRun()
    run.region("solve", 200)
    run.region("refine", refine_ms)
    run.collective("MPI_Barrier")
    assert host_findings(run) == expected
    evidence = [each["evidence"] for each in findings(tmp_path / "run.hdf")]
    assert ["Most waiting is in MPI_Barrier" in text for text in evidence] == [True] * len(expected)


@pytest.mark.parametrize("has_barrier", [True, False])
def test_imbalance_in_each_phase_is_found(host_findings, has_barrier):
    """Both ranks have the same total. Without a barrier between the phases, nobody waits."""
    run = HostRun()
    run.region("particles", [600, 0])
    if has_barrier:
        run.collective("MPI_Barrier")
    run.region("fields", [0, 600])
    run.collective("MPI_Barrier")
    expected = [("imbalance", "fields", 1, 300), ("imbalance", "particles", 0, 300)]
    assert sorted(host_findings(run)) == expected * has_barrier


def test_imbalance_needs_no_region_and_no_mpi_call(host_findings):
    run = HostRun()
    run.region("setup", 1)
    run.unmarked([0, 600])
    assert host_findings(run) == [("imbalance", "(outside any region)", 1, 300)]


@pytest.mark.parametrize(
    ("early_ms", "expected"), [(0, [("mpi-wait", "MPI_Allreduce", None, 600)]), (295, [])]
)
def test_ranks_that_take_turns_at_being_late(host_findings, early_ms, expected):
    run = HostRun()
    for ms in [[300, early_ms], [early_ms, 300]] * 2:
        run.region("solve", ms)
        run.collective("MPI_Allreduce")
    assert host_findings(run) == expected


def test_waiting_gets_only_what_an_imbalance_leaves(host_findings):
    run = HostRun()
    for ms in ([400, 0], [0, 400]):
        run.region("solve", ms)
        run.collective("MPI_Allreduce")
    run.region("refine", [0, 1000])
    run.collective("MPI_Allreduce")
    assert host_findings(run) == [
        ("imbalance", "refine", 1, 500),
        ("mpi-wait", "MPI_Allreduce", None, 400),
    ]


def test_waiting_for_an_imbalance_is_not_a_second_finding(large_profile, findings):
    assert [finding["rule"] for finding in findings(large_profile)] == ["imbalance", "slowdown"]


def test_more_work_on_a_gpu_is_an_imbalance_of_the_kernel(sample, findings):
    assert subjects(findings(sample("device", "slow_gpu", "healthy", ranks=2)), "imbalance") == [
        "flux"
    ]


@pytest.mark.parametrize(
    ("hosts", "output_ms", "expected"),
    [
        ("aabb", [200, 200, 600, 600], ("slow-host", "b", 2, 700)),
        ("abab", [200, 200, 600, 600], ("imbalance", "output", 2, 350)),  # each has a fast rank
        ("aaaa", [200, 200, 600, 600], ("imbalance", "output", 2, 350)),
        ("aabb", 1000, ("imbalance", "solve", 2, 150)),  # only one region is slow
    ],
)
def test_slow_host(host_findings, hosts, output_ms, expected):
    run = HostRun(hosts)
    run.region("solve", [200, 200, 500, 500])
    run.region("output", output_ms)
    run.collective("MPI_Barrier")
    assert host_findings(run) == [expected]


@pytest.mark.timing
@pytest.mark.parametrize(
    ("case", "rule", "saving"),
    [
        ("pageable", "pageable", 400 * MS / 2),
        ("bouncing_copies", "bouncing", 4 * 80 * MS),
        ("bouncing_pages", "bouncing", 2 * 100 * MS),
        ("full_memory", "memory-limit", None),
    ],
)
def test_savings_follow_from_the_device_times(sample, findings, case, rule, saving):
    (found,) = (each for each in findings(sample("device", case)) if each["rule"] == rule)
    assert found["saving_ns"] == pytest.approx(saving)


def test_the_profilers_own_fences_are_not_held_against_the_program(sample, data):
    report = data("report", sample("device", "fences", GPROF_MPI_FENCES=1))
    assert not subjects(report["findings"], "fences")
    assert any("added fences" in note for note in report["notes"])


def test_real_gpu_profile(findings):
    found = findings(REAL_GPU)
    assert (found[0]["rule"], found[0]["subject"], found[0]["rank"]) == ("imbalance", "refine", 3)
    assert found[0]["saving_ns"] == pytest.approx(500 * 4 * MS * 3 / 4, rel=0.05)
    assert subjects(found, "shared-gpu")
    assert "(outside any region)" not in subjects(found, "idle-gpu")
    savings = [finding["saving_ns"] for finding in found]
    assert savings == sorted(savings, reverse=True)


def test_a_pause_is_not_taken_for_work(sample, data):
    report = data("report", sample("host", "paused", ranks=2))
    assert "(outside any region)" not in subjects(report["findings"], "imbalance")
    assert set(report["efficiency"].values()) == {None}
    assert any("paused" in note for note in report["notes"])
