"""What watch concludes from snapshots of made-up jobs."""

import io

import numpy as np
import pytest
from gprof_mpi.model.run import Run
from gprof_mpi.watch import screen
from gprof_mpi.watch.journals import Job, Process
from gprof_mpi.watch.prometheus import write_metrics
from gprof_mpi.watch.tracker import Tracker
from gprof_mpi.watch.view import build_view
from gprof_mpi.watch.waiting import Cause, RankState, find_cause
from prometheus_client.parser import text_string_to_metric_families
from rich.console import Console
from synthetic.builder import ProfileBuilder

S = 10**9


def snapshot(
    path,
    seconds,
    steps,
    *,
    ranks=2,
    region="step",
    stuck_at=None,
    doing="computing",
    has_rarer_call=False,
):
    """A job after some seconds, with steps(t) done at time t. Until second 20, its work is in
    `early` and its GPUs draw 300 W; then it is in `late`, and the last GPU is hot and draws 100 W.
    From `stuck_at` on, all ranks but the last are in MPI_Allreduce."""
    out, rank = ProfileBuilder(), np.arange(ranks)
    if seconds % 2:  # each snapshot numbers the nodes anew
        out.node("region", "setup", role="work")
    step = out.node("region", region, role="work")
    kernel = out.node("gpu_kernel", "flux", step, role="work")
    reduce = out.node("mpi", "MPI_Allreduce", step, role="communication")
    stuck_s = 0 if stuck_at is None else seconds - stuck_at
    waits = (rank < ranks - 1) & (stuck_s > 0)
    mpi_ns = (rank < ranks - 1) * (seconds - stuck_s) * S // 5 + waits * stuck_s * S
    out.add("ranks", rank=rank, host="n1", pid=rank + 1, wall_ns=seconds * S, mpi_ns=mpi_ns,
            start_ns=0, rss_peak_bytes=(rank + 1) << 30)  # fmt: skip
    out.add("collectors", rank=rank, name="recorder", state="active", provides="call_tree")
    out.add("metadata", key="program", value="app")
    out.add("bins", bin=range(10), start_ns=(edges := np.linspace(0, seconds * S, 11))[:-1],
            end_ns=edges[1:])  # fmt: skip
    done, by_bin = steps(seconds), np.diff([steps(edge / S) for edge in edges])
    for node, is_open, ns in (
        (step, 1, seconds * S),
        (kernel, 0, done * 1000),
        (reduce, waits, mpi_ns),
    ):
        out.add("timings", rank=rank, node=node, count=done + is_open, timed=done + is_open,
                total_ns=ns, open=is_open)  # fmt: skip
        counts = by_bin * ranks
        counts[-1] += np.sum(is_open * np.ones(ranks, int))
        out.add("node_bins", node=node, bin=range(10), ranks=ranks, count=counts, timed=counts,
                total_ns=int(np.sum(ns * np.ones(ranks))) // 10)  # fmt: skip
    if has_rarer_call:
        rare = out.node("mpi", "MPI_Gather", role="communication")
        out.add("timings", rank=rank, node=rare, count=10, timed=10, total_ns=10, open=0)
        out.add(
            "node_bins", node=rare, bin=range(10), ranks=ranks, count=ranks, timed=ranks, total_ns=2
        )
    if waits.any():
        out.add("stacks", rank=rank[waits], thread=0, depth=1, node=reduce, age_ns=stuck_s * S,
                is_main_thread=1)  # fmt: skip
    out.add("functions", name=["early", "late"], module="/bin/app", kind="native")
    out.add("frames", parent=-1, function=[0, 1])
    out.add("thread_times", rank=rank, is_main_thread=1, runnable_ns=0)
    out.add("last_stacks", rank=rank, is_main_thread=1, frame=1, activity=doing)
    early_s, late_s = min(seconds, 20), max(seconds - 20, 0)
    for frame, spent_s, activity in (0, early_s, "computing"), (1, late_s, doing):
        out.add("samples", rank=rank, is_main_thread=1, is_blocked=0, node=step, frame=frame,
                activity=activity, count=100 * spent_s, time_ns=spent_s * S)  # fmt: skip
    is_hot = rank == ranks - 1
    out.add(
        "gpu_health", rank=rank, gpu=[f"GPU {each}" for each in rank], bin=9, samples=seconds,
        sm_mhz=1500, power_mw=300_000, throttled_heat=is_hot * late_s, throttled_power=0,
        throttled_other=0, energy_from_mj=0, covered_ns=seconds * S,
        energy_to_mj=300_000 * seconds - 200_000 * is_hot * late_s,
    )  # fmt: skip
    return Run.open(out.write(path / f"{seconds}.hdf"))


@pytest.fixture
def view_after(tmp_path):
    def view_after(times, steps, *, size=None, ranks=2, **how):
        processes = [Process(rank, rank + 1, 0, 0, 0, False, False) for rank in range(ranks)]
        job, tracker = Job("ab", "app", size or ranks, processes, "journals"), Tracker()
        for seconds in times:
            status = tracker.update(snapshot(tmp_path, seconds, steps, ranks=ranks, **how), job)
        return build_view(job, status, [])

    return view_after


def steady(seconds):
    return int(100 * seconds)


def stopping(seconds):
    return steady(min(seconds, 20))


def rows(view, key):
    return next(table.rows for table in view.tables if table.key == key)


def test_the_last_seconds_are_not_the_whole_run(view_after):
    view = view_after([20, 23, 25], steady, size=8)
    assert view.summary == [
        "Running: 100 steps/s in the last 2.0 s; usually 100.",
        '2,500 steps so far; a step is "step".',
        "Last 5.0 s: 90% computing, 10% MPI",
        "Most memory: 2.00 GiB peak RSS on rank 1",
    ]
    assert view.notes == ["Figures cover only ranks 0-1, of 8: a host sees its own ranks alone."]
    assert [(row["name"], row["share"]) for row in rows(view, "functions")] == [("late", 1)]
    assert [row["calls_per_s"] for row in rows(view, "kernels")] == [100]
    slowest = [(row["rank"], row["useful_share"]) for row in rows(view, "slowest_ranks")]
    assert slowest == [(1, 1), (0, 0.8)]
    gpus = [(row["name"], row["power_mw"], row["throttled_heat"]) for row in rows(view, "gpus")]
    assert gpus == [("GPU 1", 100_000, 1), ("GPU 0", 300_000, 0)]


def test_a_slowdown_shows_after_one_second(view_after):
    view = view_after([19, 20, 21], lambda t: stopping(t) + int(40 * max(t - 20, 0)))
    assert view.summary[0] == "Slower: 70 steps/s in the last 2.0 s, 70% of the usual 100."


def test_a_long_stall_leaves_the_usual_rate_alone(view_after):
    view = view_after([100], lambda t: steady(min(t, 30) + max(t - 80, 0)))
    assert view.summary[0].endswith("usually 100.")


def test_the_gap_between_long_steps_is_no_stall(view_after):
    view = view_after([1025, 1027], lambda t: int(t / 30), stuck_at=1021)
    assert view.facts["state"] == "running"
    assert view.facts["progress"]["per_s"] == pytest.approx(1 / 30, rel=0.1)


@pytest.mark.parametrize("times", [[30], [21, 28, 30]])
def test_a_rank_that_computes_is_named_but_not_called_hung(view_after, times):
    view = view_after(times, stopping, stuck_at=20, ranks=3)
    assert view.summary[0] == "Stalled: no progress for at least 10 s; usually 100 steps/s."
    assert view.notes[0] == (
        "Held up by rank 2: ranks 0-1 wait, and rank 2 is computing. "
        "A long phase and an endless loop look alike."
    )
    assert (view.facts["held_up_by"], view.facts["progress"]["per_s"]) == ([2], 0)


@pytest.mark.parametrize(("doing", "state"), [("computing", "busy"), ("idle", "stalled")])
def test_no_progress_while_nobody_waits(view_after, doing, state):
    view = view_after([28, 30], stopping, doing=doing)
    assert (view.facts["state"], view.facts["held_up_by"]) == (state, [])


def test_a_rate_that_is_not_of_steps_says_so(view_after):
    view = view_after([23, 25], steady, region="solve", has_rarer_call=True)
    assert view.summary[0].startswith("Running: 100 calls/s in the last 2.0 s")
    assert view.summary[1] == 'Steps are unknown; these are calls of "solve".'


def test_a_large_job_fits_the_screen_and_has_few_series(view_after):
    view = view_after([28, 30], stopping, stuck_at=20, ranks=500)
    for width, height in (80, 24), (50, 14), (200, 60):
        lines = screen.fitted(view, Console(width=width), height)
        assert len(lines) <= height
        assert max(line.cell_len for line in lines) <= width
        text = " ".join(" ".join(line.plain for line in lines).split())
        assert "Held up by rank 499" in text
        assert ("GPUs" in text and "Slowest ranks" in text) or height < 24
    rows(view, "functions").extend({"name": "x" * 300 + end, "share": 0.25} for end in "ab")
    write_metrics([view], 1, out := io.StringIO())
    found = [each for f in text_string_to_metric_families(out.getvalue()) for each in f.samples]
    assert len({(each.name, str(each.labels)) for each in found}) == len(found) < 200
    assert [each.labels["rank"] for each in found if each.name.endswith("holding_up")] == ["499"]


def receive(peer):
    return RankState("waiting", 9 * S, "MPI_Recv", peer)


REDUCE = RankState("waiting", 9 * S, "MPI_Allreduce", needs_all=True)
END = RankState("waiting", 9 * S, "MPI_Finalize", needs_all=True)
POLL, WORK, DEAD = RankState("polling", 9 * S), RankState("computing"), RankState("silent")


@pytest.mark.parametrize(
    ("states", "size", "cause"),
    [
        ([REDUCE, WORK, REDUCE], 3, Cause("not_waiting", [1])),
        ([receive(1), receive(2), WORK, WORK], 4, Cause("not_waiting", [2])),
        ([POLL, POLL, WORK], 3, Cause("not_waiting", [2])),
        ([REDUCE, WORK, DEAD], 3, Cause("not_waiting", [2])),
        ([receive(1), receive(3), REDUCE, receive(1)], 4, Cause("cycle", [1, 3])),
        ([REDUCE, REDUCE, receive(3), REDUCE], 4, Cause("odd_call", [2])),
        ([REDUCE, receive(2), receive(3), REDUCE], 4, Cause("odd_call", [2])),
        ([END, receive(0), receive(0), receive(1)], 4, Cause("odd_call", [0])),
        ([REDUCE, END, REDUCE], 3, Cause("odd_call", [1])),
        ([receive(1), receive(7)], 8, Cause("elsewhere", [7])),
        ([REDUCE, REDUCE], 8, Cause("elsewhere")),
        ([REDUCE, REDUCE], 2, Cause("unknown")),
        ([REDUCE, END], 2, Cause("unknown")),
    ],
)
def test_who_holds_up_whom(states, size, cause):
    waiting = {rank for rank, state in enumerate(states) if state.waits}
    assert find_cause(dict(enumerate(states)), waiting, size) == cause
