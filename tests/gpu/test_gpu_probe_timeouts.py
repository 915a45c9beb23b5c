"""Counters and PC sampling give up on GPU work that waits for the host."""

from pathlib import Path

import pytest
from harness import SHORT_TIMEOUTS

pytestmark = pytest.mark.gpu_counters


@pytest.mark.parametrize(
    ("probe", "waiter"),
    [
        ("counters", "first_launch"),
        ("counters", "host_function"),
        ("counters", "kernel_for_flag"),
        ("counters", "kernel_for_kernel"),
        ("pc_sampling", "kernel_for_kernel"),
    ],
)
def test_program_goes_on(build, run, gpu, probe, waiter):
    program = build.compile(Path(__file__).parent / "programs/waits_for_host.cu")
    result = run(program, waiter, env={f"GPROF_MPI_{probe.upper()}": 1, **SHORT_TIMEOUTS})
    assert result.stdout == "released\n"
    assert "did not end within 10 s" in result.stderr
    assert result.profile.states(probe) == ["partial"]
    assert not result.profile.counters.where(name="wait_for")
    assert not result.profile.pc_samples.where(name="wait_for")
    release = result.profile.timings.one(name="release")
    assert release.count > 5
    assert release.timed > 1


@pytest.mark.parametrize("then", ["exit", "reset"])
def test_context_ends_after_a_measured_kernel_was_given_up_on(build, run, gpu, then):
    program = build.compile(Path(__file__).parent / "programs/waits_for_host.cu")
    result = run(program, "kernel_for_flag", then, env={"GPROF_MPI_COUNTERS": 1, **SHORT_TIMEOUTS})
    assert result.stdout == "released\n"
    assert result.profile.timings.one(name="release").count == (6 if then == "reset" else 1)
