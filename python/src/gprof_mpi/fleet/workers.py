"""Calls a function on many files in worker processes. HDF5 can crash or loop on a damaged file, and
a file system can hang, so a worker may be lost; concurrent.futures would then give up all files."""

from __future__ import annotations

import multiprocessing
import signal
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")
Task = tuple[Path, float]
"""A file, and the seconds of CPU time that it may take."""

WALL_PER_CPU_SECOND = 6
QUEUED = 4
"""Tasks that a worker has at once, so that it never waits for the next."""


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task that ended its worker."""

    why: str


def _lost(exit_code: int | None) -> Lost:
    if exit_code == -signal.SIGPROF:
        return Lost("is damaged: reading it does not end")
    if exit_code == -signal.SIGALRM:
        return Lost("took too long to read")
    if exit_code == -signal.SIGKILL:
        return Lost("got its reader killed, perhaps for lack of memory")
    return Lost("is damaged: reading it crashed")


def _serve(
    pipe: Connection,
    parents_ends: list[Connection],
    call: Callable[[Path], Result],
    tasks: Sequence[Task],
) -> None:
    for end in parents_ends:  # so that the parent's death ends every worker
        end.close()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for deadly in (signal.SIGPROF, signal.SIGALRM, signal.SIGPIPE):
        signal.signal(deadly, signal.SIG_DFL)
    while True:
        try:
            path, seconds = tasks[pipe.recv()]
        except (EOFError, ConnectionError):
            return
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds * WALL_PER_CPU_SECOND)
        result = call(path)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        pipe.send(result)


class _Worker:
    def __init__(
        self, others: list[Connection], call: Callable[[Path], Result], tasks: Sequence[Task]
    ) -> None:
        context = multiprocessing.get_context("fork")
        self.pipe, far_end = context.Pipe()
        arguments = far_end, [*others, self.pipe], call, tasks
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        far_end.close()
        self.queue: deque[int] = deque()

    def give(self, task: int) -> None:
        self.queue.append(task)
        try:
            self.pipe.send(task)
        except ConnectionError:
            return  # its death is noticed when its pipe is read

    def stop(self) -> int | None:
        self.pipe.close()
        self.process.kill()
        self.process.join(1)  # one that waits for a file system may not die
        return self.process.exitcode


def results(
    call: Callable[[Path], Result], tasks: Sequence[Task], processes: int
) -> Iterator[tuple[int, Result | Lost]]:
    """Yields the number and the result of each task, as they come."""
    waiting, workers = deque(range(len(tasks))), dict[Connection, _Worker]()
    try:
        while waiting or any(worker.queue for worker in workers.values()):
            while waiting and len(workers) < min(processes, len(tasks)):
                started = _Worker(list(workers), call, tasks)
                workers[started.pipe] = started
            for length in range(QUEUED if len(waiting) > QUEUED * processes else 1):
                for worker in workers.values():
                    if waiting and len(worker.queue) == length:
                        worker.give(waiting.popleft())
            ready = wait([pipe for pipe, worker in workers.items() if worker.queue])
            for worker in [workers[pipe] for pipe in workers if pipe in ready]:
                task = worker.queue.popleft()
                try:
                    result = worker.pipe.recv()
                except (EOFError, OSError):
                    waiting.extendleft(workers.pop(worker.pipe).queue)
                    result = _lost(worker.stop())
                yield task, result
    finally:
        for worker in workers.values():
            worker.stop()
