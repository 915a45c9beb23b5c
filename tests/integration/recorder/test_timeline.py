"""GPROF_MPI_TIMELINE."""

from pathlib import Path

import pytest
from running_job import delay_start

ON = {"GPROF_MPI_TIMELINE": 1}
MS = 10**6


@pytest.fixture
def program(build):
    return build.compile_linked("recorder/timeline_cases.c")


def test_off_by_default(run, program):
    result = run(program, "each_kind")
    assert not result.profile.timeline
    assert not result.profile.clocks
    assert result.profile.states("timeline") == ["disabled"]
    assert "timeline " not in result.stderr


@pytest.mark.timing
def test_each_kind_of_host_event(run, program):
    profile = run(program, "each_kind", env=ON).profile
    events = profile.timeline
    outer, inner = events.one(name="never closed", event="span"), events.one(name="inner")
    section, made, freed = (
        events.one(name="section"),
        events.one(event="allocate"),
        events.one(event="free"),
    )
    times = [outer.start_ns, section.start_ns, made.start_ns, inner.start_ns]
    times += [inner.end_ns, freed.start_ns, section.end_ns, outer.end_ns]
    assert times == sorted(times)
    assert inner.end_ns - inner.start_ns == pytest.approx(
        profile.timings.one(name="inner").total_ns, rel=1e-3
    )
    assert (made.space, made.label, made.bytes, freed.bytes) == ("Host", "field", 4000, 4000)
    assert (outer.thread, inner.thread, inner.peer, inner.bytes, inner.device) == (0, 0, -1, -1, -1)
    assert sorted(event.id for event in events) == list(range(len(events)))
    assert events.where(name="MPI_Comm_rank")


@pytest.mark.parametrize(
    ("keep_last", "kept", "lost"), [(0, "first", "last"), (1, "last", "first")]
)
def test_budget(run, program, keep_last, kept, lost):
    env = ON | {"GPROF_MPI_TIMELINE_BUDGET": "1 MiB", "GPROF_MPI_TIMELINE_KEEP_LAST": keep_last}
    result = run(program, "many", env=env)
    profile = result.profile
    assert profile.timeline.where(name=kept)
    assert not profile.timeline.where(name=lost)
    assert 20_000 < len(profile.timeline) <= (1 << 20) // 48
    dropped = profile.collectors.one(name="timeline", state="partial").dropped
    assert len(profile.timeline) + dropped == profile.timings.total("timed")
    assert profile.timings.one(name="middle").timed == 100_000
    assert "GPROF_MPI_TIMELINE_BUDGET was used up" in result.stderr


def test_aggregates_keep_their_room_in_a_small_journal(run, program):
    script = 'ulimit -v 250000; exec "$0" without_mpi many'
    profile = run("sh", "-c", script, program, env=ON).profile
    assert profile.timings.one(name="last").count == 1
    assert (profile.states("recorder"), profile.states("timeline")) == (["active"], ["partial"])


def test_window(run, program):
    window = {"GPROF_MPI_TIMELINE_START": "500ms", "GPROF_MPI_TIMELINE_END": "1.5s"}
    result = run(program, "without_mpi", "ticks", env=ON | window)
    ticks = [map(int, line.split()) for line in result.stdout.splitlines()]
    ages = {f"tick {tick}": (least, most) for tick, least, most in ticks}
    # The margins are for rounding, and for the calibration of the profiler's clock.
    inside = {name for name, (least, most) in ages.items() if least > 520 and most < 1480}
    outside = {name for name, (least, most) in ages.items() if most < 480 or least > 1520}
    kept = {event.name for event in result.profile.timeline}
    assert {"straddling"} < {"straddling", *inside} <= kept
    assert outside
    assert not outside & kept


def test_chosen_ranks(run, program):
    profile = run(program, "each_kind", ranks=2, env=ON | {"GPROF_MPI_TIMELINE_RANKS": 1}).profile
    assert {event.rank for event in profile.timeline} == {1}
    assert profile.states("timeline") == ["disabled", "active"]


@pytest.mark.timing
@pytest.mark.mpi
def test_no_message_is_received_before_it_is_sent(build, run, program):
    """Rank 3, two steps down the tree, starts late and has a clock that is wrong and fast."""
    shim = build.compile("recorder/wrong_clock.c", "-shared", "-fPIC")
    late = delay_start("3", "journals/*.journal", 3, then=f"sleep 1; export LD_PRELOAD={shim}")
    profile = run(*late, program, "ring", ranks=4, preload=False, env=ON).profile
    assert profile.clocks[3].offset_ns > 500 * MS
    assert [clock.error_ns > 0 for clock in profile.clocks] == [False, True, True, True]
    for sender in range(4):
        receiver = (sender - 1) % 4
        sends = profile.timeline.where(rank=sender, name="MPI_Send", peer=receiver, bytes=8)
        receives = profile.timeline.where(rank=receiver, name="MPI_Recv", peer=sender, bytes=8)
        assert len(sends) == len(receives) == 100
        bound = profile.clocks[sender].error_ns + profile.clocks[receiver].error_ns
        assert bound < profile.clocks[3].offset_ns / 4  # so an offset left uncorrected would show
        starts, ends = sorted(e.start_ns for e in sends), sorted(e.end_ns for e in receives)
        assert all(end >= start - bound for start, end in zip(starts, ends, strict=True))


@pytest.mark.timing
def test_one_rank_asks_and_the_others_do_not(run, program):
    script = '[ "$OMPI_COMM_WORLD_RANK$PMI_RANK" = 1 ] && export GPROF_MPI_TIMELINE=1; exec "$@"'
    profile = run("sh", "-c", script, "sh", program, "each_kind", ranks=3).profile
    assert {event.rank for event in profile.timeline} == {1}
    assert profile.clocks.one().error_ns > 0


@pytest.mark.timing
def test_gpu_operations_follow_their_launches(build, run):
    program = build.compile_with_standin("device/standin_cases.c")
    events = run(program, "labelled", env=ON).profile.timeline
    kernels = sorted(events.where(event="gpu", name="axpy(double*, int)"), key=lambda e: e.start_ns)
    labels = sorted(events.where(name="axpy"), key=lambda e: e.start_ns)
    for length, (kernel, label) in enumerate(zip(kernels, labels, strict=True), start=1):
        assert label.start_ns <= kernel.launch_ns <= label.end_ns
        assert kernel.start_ns > kernel.launch_ns - 20_000
        assert kernel.end_ns - kernel.start_ns == pytest.approx(length * MS, rel=0.01)
        assert (kernel.device, kernel.stream, kernel.thread) == (0, 7, 0)
    assert events.one(name="memset").bytes == 4096


def test_transfers(build, run):
    build.need("cupti_libs")
    trace = Path(__file__).parents[1] / "device/traces/eviction.csv"
    events = run(build.folder / "uvm-replay", trace, preload=False, env=ON).profile.timeline
    moves = [(e.event, e.name, e.label, e.bytes) for e in events if e.event.startswith("uvm")]
    assert moves == [("uvm_dtoh", "sweep", "old", 4096), ("uvm_htod", "sweep", "new", 4096)]
