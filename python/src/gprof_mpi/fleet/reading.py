"""Reads one file of a fleet. This runs in a worker process."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from gprof_mpi.analysis.gpu_health import energy
from gprof_mpi.analysis.host.split import time_split
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.analysis.work import gpu_time_is_complete
from gprof_mpi.findings.rules import find
from gprof_mpi.fleet.description import Figures, describe, stored_figures
from gprof_mpi.fleet.job import Job, Loss
from gprof_mpi.model import integrity
from gprof_mpi.model.digest import read_digest
from gprof_mpi.model.hdf5_reader import ProfileError, is_profile
from gprof_mpi.model.memory_spaces import DEVICE_SPACE
from gprof_mpi.model.run import Run

MAX_FOREIGN_BYTES = 64 << 20
"""A larger file is searched for damage only if it has a profile's attributes."""


def _computed_figures(run: Run) -> Figures:
    """What /job_figures holds, for a profile that lacks it or has been edited."""
    split = time_split(run)
    figures = {f"{part}_ns": ns for part, ns in asdict(split).items()} if split else {}
    sent = run.timings.bytes[run.nodes.of_role("communication")].sum(dtype=float)
    cpu_ns = run.read("thread_times", "cpu_ns")["cpu_ns"].clip(0).sum(dtype=float)
    space, peak = run.read("memory_peaks", "space", "bytes").values()
    on_gpu = [at for at in np.unique(space).tolist() if DEVICE_SPACE.fullmatch(run.text(at))]
    return figures | {
        "cpu_ns": float(cpu_ns) / len(run.ranks),
        "sent_bytes": float(sent) / len(run.ranks),
        "gpu_memory_bytes": float(peak[np.isin(space, on_gpu)].max(initial=0)) or math.nan,
        "gpu_energy_mj": energy(run).joules * 1000,
    }


def _losses_json(run: Run, wall_ns: float) -> str:
    return json.dumps(
        [
            Loss(
                each.rule, each.title, min(each.saving_ns / wall_ns, 1) if each.saving_ns > 0 else 0
            )
            for each in find(Scope.of(run))
        ]
    )


def _from_tables(path: Path, with_findings: bool) -> Job:
    run = Run.open(path)
    try:
        counts_untimed = run.file.has_column("ranks", "gpu_untimed_ns")
        job = describe(
            run.file, _computed_figures(run), counts_untimed or gpu_time_is_complete(run)
        )
        job.losses_json = _losses_json(run, job.wall_ns) if with_findings else ""
        return job
    finally:
        run.file.close()


def _quickly(path: Path) -> Job:
    if digest := read_digest(path):
        return describe(digest, stored_figures(digest))
    with path.open("rb") as stream:
        if stream.read(len(integrity.SIGNATURE)) != integrity.SIGNATURE:
            why = "it is not HDF5" if stream.tell() else "it is empty"
            raise ProfileError(f"is not a profile: {why}")
        is_large = stream.seek(0, os.SEEK_END) > MAX_FOREIGN_BYTES
    if is_large and not is_profile(path):
        raise ProfileError("is not a profile, or is truncated")
    return _from_tables(path, with_findings=False)


def _guarded(read: Callable[[], Job], path: Path) -> Job:
    try:
        return read()
    except ProfileError as error:
        return Job(problem=str(error).removeprefix(str(path)).lstrip(": "))
    except OSError as error:
        return Job(problem=error.strerror or str(error))
    except Exception as error:
        return Job(problem=f"cannot be read: {type(error).__name__}: {error}")


def read_job(path: Path) -> Job:
    """Without its findings. If the file gives no job, the result has only a `problem`."""
    return _guarded(lambda: _quickly(path), path)


def analyse_job(path: Path) -> Job:
    """The same with its findings, for which all of the file is checked and much of it read."""
    return _guarded(lambda: _from_tables(path, with_findings=True), path)
