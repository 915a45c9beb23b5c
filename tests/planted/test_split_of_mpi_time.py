"""Waiting, latency and transfer in the recorded profiles, and the tables that show blame."""

import gprof_mpi
import pytest
import recordings
from fault import all_faults

FAULTS = {fault.name: fault for fault in all_faults()}


@pytest.fixture
def profile(tmp_path):
    return lambda name: gprof_mpi.open(recordings.unpack(FAULTS[name], False, tmp_path))


def test_matching_finds_the_waiting_that_a_barrier_measures(profile):
    waits = [profile(name).table("waits") for name in ("moving_load", "measured_load")]
    assert [list(each["method"]) for each in waits] == [["matching"], ["barrier"]]
    assert waits[0]["mean_ns"][0] == pytest.approx(waits[1]["mean_ns"][0], rel=0.1)


@pytest.mark.parametrize(
    ("name", "factor", "expected"),
    [
        ("heavy_rank", "load_balance", 8 / 12),
        ("polled_sender", "load_balance", 50 / 90),
        ("moving_load", "serialisation", 9 / 13),
        ("one_after_another", "serialisation", 1 / 2),
        ("transposes", "transfer", None),
    ],
)
def test_each_fault_lowers_one_factor_of_the_efficiency(profile, name, factor, expected):
    figures = profile(name).efficiency
    factors = {key: figures[key] for key in ("load_balance", "serialisation", "transfer")}
    lowered = factors.pop(factor)
    assert lowered == pytest.approx(expected, abs=0.1) if expected else lowered < 0.8
    assert min(factors.values()) > 0.9
    assert figures["serialisation"] * figures["transfer"] == pytest.approx(figures["communication"])


def test_the_frame_of_blame(profile):
    first = profile("heavy_rank").blame.iloc[0]
    assert (first["function"], first["cause"], first["late_rank"]) == ("uneven_part", "work", 1)
    assert first["site"].startswith("uneven_part at waiting.c:")
    assert first["waiting_in"].startswith("MPI_Allreduce")
    assert first["cost_ns"] == pytest.approx(100 * 8e6, rel=0.15)
