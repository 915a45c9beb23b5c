"""Chooses the job to show, and notices when it ends."""

from __future__ import annotations

import shlex
import time

from gprof_mpi.report.content import Report
from gprof_mpi.watch.journals import Job, JournalFolder
from gprof_mpi.watch.tracker import Status, Tracker
from gprof_mpi.watch.view import build_view

DUTY_CYCLE = 1 / 3
"""By default, snapshots are far enough apart to take no more than this share of the time,
which bounds what they take from the job on a host with no core to spare."""
DEFAULT_INTERVAL_S = 1.0
ONCE_INTERVAL_S = 2.0


def _data(job: Job) -> list[tuple[int, int, int]]:
    return [(each.rank, each.pid, each.seen_ns) for each in job.processes]


class Session:
    """Without a `run`, it follows the live job that started last. While no job is live, it shows
    the one that was seen last."""

    def __init__(self, folder: JournalFolder, run: str | None, step: str | None) -> None:
        self.folder, self._run, self._step = folder, run, step
        self.job: Job | None = None
        self.view: Report | None = None
        self.has_ended = False
        """Whether the job has ended while it was watched. `view` is then the last one."""
        self._was_running = False
        self._tracker = Tracker(step)
        self._status: Status | None = None

    def _choose(self) -> Job | None:
        jobs = self.folder.jobs
        if self.job and (self._run or self._was_running):
            return next((job for job in jobs if job.members & self.job.members), None)
        return next((job for job in jobs if job.run.startswith(self._run or "")), None)

    def _take_snapshot(self, job: Job) -> Job | None:
        """None if the job is no longer there under its run id."""
        with self.folder.snapshot(job.run) as run:
            if not run:
                return None
            job = next(each for each in self.folder.jobs if each.run == job.run)
            if not self.job or job.members != self.job.members:
                self._tracker = Tracker(self._step)
            self._status = self._tracker.update(run, job)
        return job

    def refresh(self) -> None:
        job = self._take_snapshot(self.job) if self.job and self.job.is_live else None
        if not job:
            self.folder.list_jobs()
            job = self._choose()
            while job and not (self.job and _data(job) == _data(self.job)):
                if taken := self._take_snapshot(job):
                    job = taken
                    break
                job = self._choose()
        # Ranks remove their journals one by one, or keep them if the run has no merge.
        is_shrinking = job and self.job and job.members < self.job.members
        if self._was_running and (not job or (job.has_ended and (is_shrinking or not job.is_live))):
            self.has_ended = True
            return
        self.job, self.view = job, None
        if job and self._status:
            self._was_running |= job.may_be_running and (job.is_live or not job.has_ended)
            others = [each for each in self.folder.jobs if each.may_be_running and each is not job]
            self.view = build_view(job, self._status, others)

    def why_no_job(self) -> str:
        folder = self.folder
        if self._run and folder.jobs:
            command = shlex.join(["gprof-mpi-recover", "--list", str(folder.path)])
            return f"no run {self._run} in {folder.path}; {command} shows the runs"
        skipped = [text for text in folder.messages if not text.endswith("recorded nothing")]
        if not folder.path.exists():
            skipped = ["that folder does not exist"]
        return f"no job in {folder.path}" + "".join(f": {text}" for text in skipped[:1])


def timed_refresh(session: Session, interval_s: float | None) -> float:
    """Returns when the next refresh is due, by time.monotonic."""
    start = time.monotonic()
    session.refresh()
    took_s = time.monotonic() - start
    return start + (interval_s or max(DEFAULT_INTERVAL_S, took_s / DUTY_CYCLE))


def look_once(sessions: list[Session], interval_s: float | None) -> None:
    """Takes two snapshots of each job that is live, and one of any other."""
    for session in sessions:
        session.refresh()
    if live := [each for each in sessions if each.job and each.job.is_live]:
        time.sleep(interval_s or ONCE_INTERVAL_S)
        for session in live:
            session.refresh()
