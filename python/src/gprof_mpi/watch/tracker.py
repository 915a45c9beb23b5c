"""Follows one job from snapshot to snapshot, and says how it stands."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gprof_mpi._util.arrays import Floats
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.run import Run
from gprof_mpi.report.host_summary import part_names
from gprof_mpi.report.nccl_hangs import hang_notes
from gprof_mpi.report.notes import last_seen_notes
from gprof_mpi.watch.journals import SECOND, Job
from gprof_mpi.watch.progress import RECENT_NS, Progress, ProgressMeter
from gprof_mpi.watch.resources import gpu_rows, memory_rows
from gprof_mpi.watch.totals import Totals, totals_of
from gprof_mpi.watch.waiting import Cause, RankState, find_cause, nccl_cause, rank_states

WINDOW_NS = 4.8 * SECOND
"""The "last seconds" of the split and the tables: five snapshots a second apart."""
State = Literal["running", "slower", "busy", "stalled", "silent"]
"""A job is busy if it shows no progress while its ranks work, and stalled if they wait or sleep. It
is silent if no rank shows a sign of life."""
ASLEEP = ("idle", "thread_wait", "silent", "ended")


@dataclass(frozen=True)
class Status:
    """All that a view shows, taken from a snapshot while its file was there."""

    progress: Progress
    window: Totals
    """Of the last seconds, or of the whole run if there is just one snapshot."""
    elapsed_ns: float
    states: dict[int, RankState]
    waiting: set[int]
    """The ranks that have waited for longer than progress usually takes."""
    cause: Cause | None
    """None unless the job is stalled because ranks wait."""
    places: list[str]
    """Where the ranks are, in the words of a recovered run's report."""
    hosts: dict[int, str]
    batch_job: str
    part_names: list[str]
    has_estimates: bool
    has_pauses: bool
    """Whether the program has ever turned recording off."""
    missing_step: str | None
    memory: list[Row]
    gpus: list[Row]

    @property
    def state(self) -> State:
        progress = self.progress
        if self.cause:
            return "stalled"
        if progress.has_paused:
            is_asleep = all(each.doing in ASLEEP for each in self.states.values())
            return "stalled" if is_asleep else "busy"
        return "slower" if progress.is_slower else "running"


class Tracker:
    """For snapshots of the same processes."""

    def __init__(self, step: str | None = None) -> None:
        self._step, self._meter = step, ProgressMeter(step)
        self._history: deque[Totals] = deque()
        self._still_ns: Floats = np.zeros(0)
        self._patience_ns = RECENT_NS

    def _last(self, span_ns: float) -> Totals:
        now, *earlier = reversed(self._history)
        old_enough = (each for each in earlier if now.span_since_ns(each) >= span_ns)
        return now.since(next(old_enough, earlier[-1])) if earlier else now

    def _add(self, now: Totals) -> None:
        history = self._history
        if history and np.array_equal(history[-1].ranks, now.ranks):
            step = now.since(history[-1]).by_rank
            self._still_ns = np.where(step["calls"] > 0, 0, self._still_ns + step["wall_ns"])
            while history and now.span_since_ns(history[-1]) <= 0:  # the job has not run since
                history.pop()
        else:
            history.clear()
            self._meter, self._still_ns = ProgressMeter(self._step), np.zeros(len(now.ranks))
        history.append(now)
        while len(history) > 2 and now.span_since_ns(history[1]) >= WINDOW_NS:
            history.popleft()

    def update(self, run: Run, job: Job) -> Status:
        self._add(now := totals_of(run))
        recent, window = self._last(RECENT_NS), self._last(WINDOW_NS)
        states = rank_states(run, job, recent, self._still_ns)
        ranks_wait = any(s.waits and s.for_ns >= self._patience_ns for s in states.values())
        progress = self._meter.update(run, self._history, ranks_wait)
        self._patience_ns = progress.patience_ns
        if progress.has_paused and (not recent.is_difference or not recent.by_rank["calls"].any()):
            # The bins know of a longer standstill than the snapshots have seen.
            states = rank_states(run, job, recent, np.maximum(self._still_ns, progress.quiet_ns))
        waiting = {r for r, s in states.items() if s.waits and s.for_ns >= progress.patience_ns}
        cause = nccl_cause(run, progress.patience_ns) if progress.quiet_ns >= RECENT_NS else None
        if not progress.has_paused and cause and not cause.ranks:
            cause = None
        # A few ranks may wait by design, as I/O servers do, while the others make progress.
        most_wait = 2 * len(waiting) + (progress.quiet_ns >= RECENT_NS) > len(states)
        if not cause and waiting and (progress.has_paused or most_wait):
            cause = find_cause(states, waiting, job.size)
        return Status(
            progress=progress,
            window=window,
            elapsed_ns=now.span_ns,
            states=states,
            waiting=waiting,
            cause=cause,
            places=hang_notes(run) + last_seen_notes(run),
            hosts={rank: run.text(run.host[rank]) for rank in now.ranks.tolist()},
            batch_job=run.metadata.get("job.id", [""])[0],
            part_names=part_names(run),
            has_estimates=bool(run.timings.is_estimate[run.nodes.on_gpu].any()),
            has_pauses=run.is_paused,
            missing_step=self._step if self._meter.step_is_missing else None,
            memory=memory_rows(run),
            gpus=gpu_rows(run, window, WINDOW_NS),
        )
