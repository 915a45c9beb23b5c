"""A script that only calls libraries is no place for a finding to stop at."""

import gprof_mpi
import numpy as np
import pytest
from samples import MS
from synthetic.sampled_run import SampledRun

pytestmark = pytest.mark.filterwarnings("error")

CALL = "script:7 > command"


@pytest.fixture
def findings(tmp_path):
    def findings(run):
        with gprof_mpi.open(run.write(tmp_path / "run.hdf")) as profile:
            return list(profile.findings)

    return findings


def scripted(calls_mpi=True):
    """The compiled functions lie in one file, from which MPI may be called."""
    run = SampledRun(2, "/home/drive.py")
    run.python_function("script", "<module>", "/home/drive.py")
    run.python_function("command", "command", "/lib/python3/site-packages/solver.py")
    run.timed("mpi", "MPI_Bcast", 0, "solve" if calls_mpi else None, "communication")
    return run


def blame_the_script(run, wait_ms):
    """As the writer does, at the script's line with the most time."""
    node = run.timed("mpi", "MPI_Barrier", [0, wait_ms], role="communication")
    waits = {"waiting_ns": np.multiply([0, wait_ms], MS), "latency_ns": 0, "transfer_ns": 0}
    run.out.add("rank_waits", rank=run.rank, role=0, polling_ns=0, **waits)
    run.out.add(
        "blame", loss="waiting", cause="work", function=0, frame=run.frame("script:3"), late_role=0,
        waiting_role=0, waiting_node=node, cost_ns=wait_ms * MS, ranks=1, late_rank=0,
        late_rank_cost_ns=wait_ms * MS, late_rank_ns=10_000 * MS,
        mean_ns=(10_000 - wait_ms // 2) * MS,
    )  # fmt: skip


@pytest.mark.parametrize(("calls_mpi", "name"), [(True, "dump"), (False, "command")])
def test_output_is_named_in_compiled_code_if_that_is_the_parallel_program(
    findings, calls_mpi, name
):
    run = scripted(calls_mpi)
    run.sample(f"{CALL} > solve > dump > fprintf", 7000, "io")
    run.sample(f"{CALL} > solve > flux", 3000)
    assert findings(run)[0].title == f"Writing files in {name}"


def test_a_library_with_a_small_part_of_the_work_is_not_the_program(findings):
    run = scripted()
    run.sample(f"{CALL} > solve > dump > fprintf", 4000, "io")
    run.sample("script:3 > multiply", 3000)
    run.sample("script:4 > transform", 3000)
    assert findings(run)[0].title == "Writing files in command"


def test_an_imbalance_has_the_uneven_line_and_the_function_beneath_it(findings):
    run = scripted()
    run.sample("script:3 > command > solve > prepare", 3000)
    run.sample("script:3 > command > solve > sort", 2500)
    run.sample(f"{CALL} > solve > flux", [4500, 500])
    blame_the_script(run, 4000)
    (finding,) = findings(run)
    assert finding.title == "Load imbalance in <module> drive.py, mostly in flux"
    assert finding.site == "<module> at drive.py:7"


def test_an_imbalance_that_is_spread_over_functions_names_their_caller(findings):
    run = scripted()
    run.sample("script:3 > command > solve > prepare", 5500)
    for name in "flux", "sort", "search":
        run.sample(f"{CALL} > solve > {name}", [1500, 500])
    blame_the_script(run, 3000)
    assert findings(run)[0].title == "Load imbalance in <module> drive.py, mostly in solve"


def test_a_scripts_other_functions_and_comprehensions_are_not_taken_for_a_library(findings):
    run = scripted()
    run.python_function("other", "other", "/home/drive.py")
    run.python_function("squares", "<listcomp>", "/home/drive.py")
    run.sample("script:3 > command", 3000)
    run.sample("script:5 > other", [4000, 0])
    run.sample("script:7 > squares", [3000, 0])
    blame_the_script(run, 3000)
    (finding,) = (each for each in findings(run) if each.rule == "imbalance")
    assert finding.title == "Load imbalance in <module> drive.py"
    assert finding.site == "<module> at drive.py:7"


def test_the_function_of_an_imbalance_is_not_reported_again_as_hot(findings):
    run = scripted()
    run.sample(f"{CALL} > solve > flux", [10_000, 4000])
    blame_the_script(run, 6000)
    assert [each.rule for each in findings(run)] == ["imbalance"]


def test_a_slight_imbalance_does_not_hide_that_its_function_is_hot(findings):
    run = scripted()
    run.sample(f"{CALL} > solve > flux", [10_000, 7500])
    blame_the_script(run, 2500)
    assert [each.rule for each in findings(run)] == ["imbalance", "hot-function"]
