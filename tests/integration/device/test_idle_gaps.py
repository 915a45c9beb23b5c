"""Each gap in the GPU's work is charged to what the host did meanwhile."""

import pytest

pytestmark = pytest.mark.timing

MS = 10**6


def test_gaps_have_their_causes(build, run):
    program = build.compile_with_standin("device/standin_idle.c")
    result = run(program, "causes", preload=False, env={"GPROF_MPI_BUDGET": 0})
    assert "Blame: GPUs idle" in result.stderr
    profile = result.profile
    idle, rank = profile.gpu_idle, profile.ranks[0]
    by_cause = idle.totals("time_ns", "cause")
    assert sum(by_cause.values()) == pytest.approx(rank.wall_ns - rank.gpu_ns, rel=0.03)
    assert by_cause["startup"] >= 100 * MS
    assert by_cause["shutdown"] >= 60 * MS
    assert by_cause["queued"] >= 30 * MS
    assert idle.one(cause="blocking_copy", node=("copying", "cuMemcpy")).time_ns >= 40 * MS
    assert idle.one(cause="allocation", name="cuMemFree").time_ns >= 20 * MS
    assert idle.total("estimated_ns") == 0

    asleep = idle.where(cause="idle")
    in_input = [row.time_ns for row in asleep if "read_input" in profile.frames[row.frame].stack]
    assert sum(in_input) >= 350 * MS
    blamed = profile.blame.where(loss="gpu_idle")
    assert blamed.totals("cost_ns", "cause") == by_cause
    assert "sleep_ms" in [
        profile.functions[row.function].name for row in blamed.where(cause="idle")
    ]


def test_work_with_no_record_does_not_pass_for_idle_time(build, run):
    result = run(build.compile_with_standin("device/standin_idle.c"), "lost_record", preload=False)
    assert result.profile.gpu_idle.total("time_ns") >= 300 * MS
    assert "Blame" not in result.stderr


@pytest.mark.parametrize("budget", ["0", "0.001%"])
def test_threads_that_launch_nothing_are_not_blamed(build, run, budget):
    program = build.compile_with_standin("device/standin_idle.c")
    env = {"GPROF_MPI_BUDGET": budget, "GPROF_MPI_TEST_SHORT_WINDOW": 1}
    profile = run(program, "bystanders", preload=False, env=env).profile
    stacks = [(profile.frames[r.frame].stack, r.time_ns) for r in profile.gpu_idle if r.frame >= 0]
    assert sum(ns for stack, ns in stacks if "read_input" in stack) >= 1000 * MS
    assert all("main" in stack for stack, _ in stacks)
    assert not profile.samples.where(activity="tool", is_blocked=1, is_main_thread=0)
