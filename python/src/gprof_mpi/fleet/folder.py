"""Turns a folder into jobs: lists its files, and reads those that the cache lacks."""

from __future__ import annotations

import os
import pwd
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from gprof_mpi.fleet import reading, sharing, workers
from gprof_mpi.fleet.job import Job
from gprof_mpi.model.hdf5_reader import ProgressCallback

LEAST_SECONDS, SECONDS_PER_BYTE = 10, 5e-7
"""The CPU time after which a file is given up: over ten times what a good one takes."""
MAX_PROBLEM = 300
LASTING_PROBLEMS = ("is ", "has ")
"""How a problem starts that is the file's own, and is cached. After any other, such as an error of
the file system, the next call tries again."""


@cache
def _user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class Folder:
    """`found` has an entry for each file that has been read, or that cannot be."""

    def __init__(self, path: Path, cached: Iterable[Job], ignored: Path | None = None) -> None:
        """Raises OSError if `path` cannot be listed. `ignored` is a file to leave out."""
        self._path, self._root = path, os.path.join(path, "")
        self._status: dict[str, os.stat_result] = {}
        self.found: dict[str, Job] = {}
        seen = {(each.st_dev, each.st_ino) for each in _statuses(ignored)}
        for name, status in self._walk():
            if (status.st_dev, status.st_ino) not in seen:  # else a link to a file that is listed
                seen.add((status.st_dev, status.st_ino))
                self._status[name] = status
        self.is_cache_stale = False
        for job in cached:
            if job.file in self._status and job.stamp == _stamp(self._status[job.file]):
                self.found[job.file] = job
            else:
                self.is_cache_stale = True

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        """Hidden files, such as a profile that is being written, are left out."""
        folders = [""]
        for folder in folders:
            try:
                entries = sorted(os.scandir(self._root + folder), key=lambda entry: entry.name)
            except OSError as error:
                if not folder:
                    raise OSError(error.errno, error.strerror, str(self._path)) from error
                self.found[folder] = Job(folder, problem=str(error.strerror))
                continue
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{entry.name}/")
                elif status := self._readable(folder + entry.name):
                    yield folder + entry.name, status

    def _readable(self, name: str) -> os.stat_result | None:
        try:
            status = os.stat(self._root + name)
        except OSError as error:
            problem = str(error.strerror)
        else:
            if stat.S_ISDIR(status.st_mode):
                problem = "is a link to a folder, which is not followed"
            elif not stat.S_ISREG(status.st_mode):
                problem = "is not a regular file"
            elif not os.access(self._root + name, os.R_OK):
                problem = "Permission denied"
            else:
                return status
        self.found[name] = Job(name, problem=problem)
        return None

    @property
    def jobs(self) -> list[Job]:
        return [job for _, job in sorted(self.found.items()) if not job.problem]

    @property
    def passed_over(self) -> list[Job]:
        return [job for _, job in sorted(self.found.items()) if job.problem]

    def _accept(self, name: str, result: Job | workers.Lost) -> None:
        status = self._status[name]
        job = Job(problem=result.why) if isinstance(result, workers.Lost) else result
        if name in self.found and not job.problem.startswith(LASTING_PROBLEMS):  # an analysis
            job = replace(self.found[name], losses_json=job.losses_json)
        job.file, job.stamp = name, _stamp(status)
        job.problem = job.problem[:MAX_PROBLEM].encode(errors="backslashreplace").decode()
        if job.problem and not job.problem.startswith(LASTING_PROBLEMS):
            job.stamp = ""
        # A job may claim any name, but not another's uid. A copy has the uid of who made it.
        if not job.user or status.st_uid not in (0, os.geteuid()):
            job.user = _user_name(status.st_uid)
        self.found[name], self.is_cache_stale = job, True

    def _run(
        self,
        read: Callable[[Path], Job],
        names: list[str],
        processes: int,
        on_progress: Callable[[int, int], None],
    ) -> None:
        tasks = [
            (self._path / name, LEAST_SECONDS + SECONDS_PER_BYTE * self._status[name].st_size)
            for name in names
        ]
        for done, (at, result) in enumerate(workers.results(read, tasks, processes), 1):
            self._accept(names[at], result)
            on_progress(done, len(names))

    def read(self, processes: int, all_findings: bool, on_progress: ProgressCallback) -> None:
        new = [name for name in self._status if name not in self.found]
        self._run(reading.read_job, new, processes, lambda *at: on_progress("files", *at))
        if all_findings:
            chosen = [job for job in self.jobs if not job.losses_json]
        elif new:
            fresh = {self.found[name] for name in new}
            chosen = sharing.to_analyse(self.jobs, fresh, lambda j: self._status[j.file].st_size)
        else:
            return
        names = [job.file for job in chosen]
        self._run(reading.analyse_job, names, processes, lambda *at: on_progress("findings", *at))


def _statuses(path: Path | None) -> list[os.stat_result]:
    return [path.stat()] if path and path.exists() else []
