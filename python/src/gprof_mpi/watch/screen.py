"""The full-screen view, which follows the terminal's size."""

from __future__ import annotations

import os
import select
import signal
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from gprof_mpi.render import terminal
from gprof_mpi.report.content import Report
from gprof_mpi.watch.session import Session, timed_refresh
from gprof_mpi.watch.view import for_reading

MAX_ROWS = 10
DEFAULT_SIZE = 80, 24
"""For a terminal that does not know its size."""
QUIT_KEYS = b"qQ"
LOCAL_MODES, CONTROL_CHARACTERS = 3, 6
"""Indices of the list that termios.tcgetattr returns."""


def body(view: Report, console: Console, rows: int) -> list[Text]:
    """The view without the key to its tables."""
    return terminal.body_lines(for_reading(view, rows), console)


def fitted(view: Report, console: Console, height: int) -> list[Text]:
    """Tables get fewer rows, then lose the blank lines between them, and then go from the last."""
    rows = MAX_ROWS
    while len(lines := body(view, console, rows)) > height and rows > 1:
        rows = min(rows, max(len(table.rows) for table in view.tables))
        rows = max(rows - max((len(lines) - height) // len(view.tables), 1), 1)
    while len(lines) > height:
        lines = [line for line in body(view, console, rows) if line.plain]
        if len(lines) <= height or not view.tables:
            break
        view = replace(view, tables=view.tables[:-1])
    return lines[:height]


@contextmanager
def _single_keys(descriptor: int) -> Iterator[None]:
    """Keys arrive at once and unseen. Ctrl-Z is off, since it would leave the shell this screen."""
    before, wanted = termios.tcgetattr(descriptor), termios.tcgetattr(descriptor)
    wanted[LOCAL_MODES] &= ~(termios.ICANON | termios.ECHO)
    wanted[CONTROL_CHARACTERS][termios.VMIN] = 1
    wanted[CONTROL_CHARACTERS][termios.VSUSP] = os.fpathconf(descriptor, "PC_VDISABLE")
    try:
        termios.tcsetattr(descriptor, termios.TCSANOW, wanted)
        yield
    finally:
        with suppress(termios.error):  # the terminal may have hung up
            termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)


@contextmanager
def _resize_pipe() -> Iterator[int]:
    """A descriptor that becomes readable when the terminal's size changes."""
    reader, writer = os.pipe()
    before = signal.signal(signal.SIGWINCH, lambda *_: os.write(writer, b"."))
    try:
        yield reader
    finally:
        signal.signal(signal.SIGWINCH, before)
        os.close(reader)
        os.close(writer)


def run_screen(session: Session, interval_s: float | None) -> None:
    """Returns when the job ends, or the user quits."""
    console = Console()
    with ExitStack() as stack:
        inputs = [stack.enter_context(_resize_pipe())]
        if sys.stdin and sys.stdin.isatty():
            stack.enter_context(_single_keys(sys.stdin.fileno()))
            inputs.append(sys.stdin.fileno())
        screen, due = stack.enter_context(console.screen()), 0.0
        while True:
            if time.monotonic() >= due:
                due = timed_refresh(session, interval_s)
            if session.has_ended:
                return
            width, height = os.get_terminal_size(sys.stdout.fileno())
            console.size = width or DEFAULT_SIZE[0], height or DEFAULT_SIZE[1]
            view = session.view or Report("Waiting for a job", [], [session.why_no_job()], [])
            lines = fitted(view, console, console.height)
            screen.update(Text("\n", no_wrap=True, overflow="crop").join(lines))
            for ready in select.select(inputs, [], [], max(due - time.monotonic(), 0))[0]:
                keys = os.read(ready, 1024)
                if not keys or set(keys) & set(QUIT_KEYS):
                    return
