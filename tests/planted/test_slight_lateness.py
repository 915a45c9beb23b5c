"""Waiting that the cores' speeds can explain is not called a load imbalance in some function."""

import gprof_mpi
import h5py
import pytest
import recordings
from fault import all_faults
from gprof_mpi.findings.coverage import why_none
from gprof_mpi.model.run import Run

MS = 10**6


@pytest.fixture
def profile_with(tmp_path):
    """Of a balanced run in which each of two ranks works for 0.8 s, with other rows of /blame. The
    times are those of a rank, in ms, and a sample stands for 12.5 ms."""

    def profile_with(cost, late, mean, ranks=1, has_function=True, cause="work"):
        fault = next(each for each in all_faults() if each.name == "heavy_rank")
        path = recordings.unpack(fault, False, tmp_path)
        with h5py.File(path, "r+") as file:
            rows = file["blame"]
            rows["cost_ns"][:] = 0
            values = {"cost_ns": 2 * cost, "late_rank_cost_ns": 2 * cost / ranks}
            for column, ms in (values | {"late_rank_ns": late, "mean_ns": mean}).items():
                rows[column][0] = ms * MS
            rows["ranks"][0] = ranks
            rows["cause"][0] = h5py.check_enum_dtype(rows["cause"].dtype)[cause]
            if not has_function:
                rows["function"][0] = rows["frame"][0] = -1
        return path

    return profile_with


@pytest.fixture
def findings_with(profile_with):
    def findings_with(**rows):
        with gprof_mpi.open(profile_with(**rows)) as profile:
            return [each for each in profile.findings if each.saving_ns > 0]

    return findings_with


def test_a_great_excess_is_an_imbalance(findings_with):
    (finding,) = findings_with(cost=300, late=900, mean=600)
    assert finding.title == "Load imbalance in uneven_part"
    assert "slower core" not in finding.evidence


def test_a_slight_excess_that_the_samples_confirm_names_both_causes(findings_with):
    (finding,) = findings_with(cost=100, late=300, mean=200)
    assert finding.title == "Load imbalance in uneven_part"
    assert "slower core" in finding.evidence


@pytest.mark.parametrize("has_function", [True, False])
def test_a_slight_excess_within_the_chance_of_samples_names_no_function(
    findings_with, has_function
):
    (finding,) = findings_with(cost=140, late=840, mean=700, has_function=has_function)
    assert finding.title == "Rank 1 is a little late, through more work or a slower core"
    assert (finding.rule, finding.subject, finding.saving_ns) == ("mpi-wait", None, 140 * MS)


def test_ranks_that_take_turns_slightly(findings_with):
    (finding,) = findings_with(cost=140, late=700, mean=700, ranks=2)
    assert finding.title == "Ranks take turns at being a little late"
    assert "most in uneven_part" in finding.evidence


def test_slight_waiting_of_unknown_cause_is_no_taking_of_turns(findings_with):
    (finding,) = findings_with(cost=140, late=0, mean=0, has_function=False, cause="unknown")
    assert finding.title == "Ranks wait for each other's results"
    assert "cores whose speed varies" in finding.evidence


def test_a_small_function_that_stands_out_is_named(findings_with):
    (finding,) = findings_with(cost=140, late=200, mean=200, ranks=2)
    assert finding.title == "Load imbalance in uneven_part that moves from rank to rank"


def test_waiting_of_no_known_cause_must_save_twice_as_much(findings_with):
    assert findings_with(cost=90, late=700, mean=700, ranks=2) == []


def test_no_findings_gives_the_waiting_that_was_left_out(profile_with):
    run = Run.open(profile_with(cost=90, late=700, mean=700, ranks=2))
    share = 90 * MS / run.wall_ns.max()
    assert why_none(run).endswith(f"Ranks wait for {share:.0%} of it, for no certain cause.")
