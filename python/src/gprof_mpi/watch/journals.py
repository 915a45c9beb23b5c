"""Lists the jobs in a folder of journals, and takes snapshots of them. gprof-mpi-recover does the
reading, so a snapshot is an ordinary profile."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.model.run import Run

RECOVER = "gprof-mpi-recover"
SECOND = 1e9
SILENCE_NS = 3 * SECOND
"""A process has a heartbeat each second. After this long without one, it is dead or stopped."""
OLDEST_BACKUP_NS = 3600 * SECOND
"""A job with no newer backup is taken to have ended."""
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
WRONG_FLAG = 2


@dataclass(frozen=True)
class Process:
    rank: int
    pid: int
    start_ns: int
    seen_ns: int
    """Its last sign of life. Both times are since 1970."""
    age_ns: float
    """How long ago that was; 0 if it runs on this host."""
    has_ended: bool
    is_backup: bool
    is_stopped: bool = False
    """Known before its heartbeat is missed, if it is on this host."""

    @property
    def is_silent(self) -> bool:
        is_overdue = self.age_ns > SILENCE_NS and not self.is_backup and not self.has_ended
        return is_overdue or self.is_stopped


@dataclass(frozen=True)
class Job:
    run: str
    program: str
    size: int
    """Its number of ranks, of which `processes` are those with a journal in the folder."""
    processes: list[Process]
    folder: str

    @cached_property
    def members(self) -> set[tuple[int, int, int]]:
        """What identifies its processes. `run` does not, since it changes in MPI_Init."""
        return {(each.rank, each.pid, each.start_ns) for each in self.processes}

    @property
    def age_ns(self) -> float:
        return min(each.age_ns for each in self.processes)

    @property
    def is_live(self) -> bool:
        return self.age_ns <= SILENCE_NS

    @property
    def has_ended(self) -> bool:
        """Whether all its processes here got to their end, as in MPI_Finalize."""
        return all(each.has_ended for each in self.processes)

    @property
    def has_backups(self) -> bool:
        return any(each.is_backup for each in self.processes)

    @property
    def may_be_running(self) -> bool:
        return self.is_live or (self.has_backups and self.age_ns < OLDEST_BACKUP_NS)


def _is_stopped(pid: int) -> bool:
    """By a signal, or as a zombie. A tracer's stops are not counted, since they may be brief."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] in (b"T", b"Z")
    except OSError:
        return False


def parse_jobs(table: str, now_ns: int, folder: str) -> list[Job]:
    """Reads the table of `gprof-mpi-recover --snapshot`. Live jobs come first, the last to start
    ahead; then the others, the last to be seen ahead."""
    heading, *lines = table.rstrip("\n").split("\n")
    runs: dict[str, list[dict[str, str]]] = {}
    for line in lines:
        row = dict(zip(heading.split("\t"), line.split("\t"), strict=False))
        # A centre may preload the profiler into every process, and so into this one.
        if row["helper"] == "0" and not (row["live"] == "1" and int(row["pid"]) == os.getpid()):
            runs.setdefault(row["run"], []).append(row)

    def process(row: dict[str, str]) -> Process:
        rank, pid, start, seen = (int(row[key]) for key in ("rank", "pid", "start_ns", "seen_ns"))
        is_live, has_ended, is_backup = (row[key] == "1" for key in ("live", "ended", "backup"))
        age, is_stopped = 0 if is_live else max(now_ns - seen, 0), is_live and _is_stopped(pid)
        return Process(rank, pid, start, seen, age, has_ended, is_backup, is_stopped)

    def order(job: Job) -> tuple[bool, float]:
        return not job.is_live, -job.processes[0].start_ns if job.is_live else job.age_ns

    jobs = [
        Job(
            run,
            rows[0]["program"],
            max(int(r["ranks"]) for r in rows),
            list(map(process, rows)),
            folder,
        )
        for run, rows in runs.items()
    ]
    return sorted(jobs, key=order)


@contextmanager
def _signals_held() -> Iterator[None]:
    """A signal to stop takes effect after the block."""
    caught: list[int] = []
    before = [signal.signal(each, lambda number, _: caught.append(number)) for each in STOP_SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(STOP_SIGNALS, before, strict=True):
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


class JournalFolder:
    """Nothing here writes to the folder. For the main thread only."""

    def __init__(self, path: Path | None) -> None:
        default = os.environ.get("GPROF_MPI_JOURNAL_DIR") or f"/dev/shm/gprof_mpi-{os.geteuid()}"
        self.path = path or Path(default)
        self.jobs: list[Job] = []
        self.messages: list[str] = []
        """Both are from the last call of gprof-mpi-recover."""
        search = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
        if not (program := shutil.which(RECOVER, path=search)):
            raise ProfileError(f"watch needs {RECOVER}, which is not in PATH")
        self._program = program

    def _recover(self, *flags: str) -> None:
        child = None
        try:
            with _signals_held():
                child = subprocess.Popen(
                    [self._program, "--alone", "--snapshot", *flags, "--", self.path],
                    env=os.environ | {"GPROF_MPI_ENABLE": "0"},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    errors="backslashreplace",
                )
            table, errors = child.communicate()
        except BaseException:
            if child:
                with _signals_held():
                    child.kill()
                    child.communicate()  # the writer ends with its input, and this waits for it
            raise
        if child.returncode == WRONG_FLAG:
            raise ProfileError(f"{self._program} is of an earlier release than this package")
        if child.returncode < 0:
            raise ProfileError(f"{RECOVER} was ended by signal {-child.returncode}")
        self.jobs = parse_jobs(table, time.time_ns(), str(self.path))
        self.messages = [line.removeprefix("gprof_mpi: ") for line in errors.splitlines()]

    def list_jobs(self) -> None:
        self._recover("--list")

    @contextmanager
    def snapshot(self, run: str) -> Iterator[Run | None]:
        """Also renews `jobs`. None if the folder no longer has that run."""
        folder = None
        try:
            with _signals_held():
                folder = tempfile.mkdtemp(prefix="gprof-mpi-watch.")
            output = Path(folder, "snapshot.hdf")
            self._recover("--run", run, "--output", str(output).replace("%", "%%"))
            if not any(job.run == run for job in self.jobs):
                yield None
            elif not output.exists():
                raise ProfileError(f"cannot take a snapshot: {'; '.join(self.messages[-1:])}")
            else:
                opened = Run.open(output)
                with closing(opened.file):
                    yield opened
        finally:
            if folder:
                with _signals_held():
                    shutil.rmtree(folder)
