"""The ways to watch: on a full screen, as a stream of views, once, or as metrics."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console

from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.render import json_csv
from gprof_mpi.report.content import Report
from gprof_mpi.watch import prometheus, screen
from gprof_mpi.watch.journals import STOP_SIGNALS, JournalFolder
from gprof_mpi.watch.session import Session, look_once, timed_refresh

TEXT_ROWS, MAX_JOBS_IN_METRICS = 5, 16


@dataclass(frozen=True)
class Request:
    """The command's arguments. None asks for the default."""

    folder: Path | None
    once: bool
    run: str | None
    interval_s: float | None
    step: str | None
    top: int | None
    form: str


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """The exception unwinds through what removes the snapshot and restores the terminal."""
    handlers = {
        each: signal.signal(each, lambda number, _: sys.exit(128 + number))
        for each in STOP_SIGNALS
        if signal.getsignal(each) is not signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _print(view: Report, request: Request) -> None:
    if request.form == "json":
        tables = [table.top(request.top or 0) for table in view.tables]
        json_csv.write_json(replace(view, tables=tables), sys.stdout)
    else:
        console = Console()
        for line in screen.body(view, console, TEXT_ROWS if request.top is None else request.top):
            console.print(line, soft_wrap=True)
    sys.stdout.flush()


def _print_metrics(folder: JournalFolder, request: Request) -> None:
    folder.list_jobs()
    runs = [j.run for j in folder.jobs if j.may_be_running and j.run.startswith(request.run or "")]
    sessions = [Session(folder, run, request.step) for run in runs[:MAX_JOBS_IN_METRICS]]
    look_once(sessions, request.interval_s)
    views = [each.view for each in sessions if each.view and not each.has_ended]
    prometheus.write_metrics(views, len(runs) - len(sessions) + len(views), sys.stdout)


def _print_once(session: Session, request: Request) -> None:
    look_once([session], request.interval_s)
    if session.has_ended:
        raise ProfileError("the job has ended")
    if not session.view:
        raise ProfileError(session.why_no_job())
    _print(session.view, request)


def _print_repeatedly(session: Session, request: Request, say: Callable[[str], None]) -> None:
    due = timed_refresh(session, request.interval_s)
    if not session.view:
        say(f"{session.why_no_job()}; waiting for one")
    while not session.has_ended:
        if session.view:
            _print(session.view, request)
            print(end="\n" * (request.form == "text"), flush=True)
        time.sleep(max(due - time.monotonic(), 0))
        due = timed_refresh(session, request.interval_s)


def run_watch(request: Request, say: Callable[[str], None]) -> None:
    """`say` prints a message on stderr."""
    folder = JournalFolder(request.folder)
    session = Session(folder, request.run, request.step)
    with _exit_on_signals():
        if request.form == "prometheus":
            _print_metrics(folder, request)
        elif request.once:
            _print_once(session, request)
        elif request.form == "text" and sys.stdout.isatty() and not Console().is_dumb_terminal:
            screen.run_screen(session, request.interval_s)
            if session.view:
                _print(session.view, request)
        else:
            _print_repeatedly(session, request, say)
    if session.has_ended:
        say("the job has ended")
