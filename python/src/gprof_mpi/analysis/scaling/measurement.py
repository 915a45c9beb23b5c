"""What a study keeps of one run, so that only one profile is open at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from gprof_mpi._util.arrays import known_max, known_mean
from gprof_mpi.analysis.efficiency import Efficiency, efficiency
from gprof_mpi.analysis.host import threads
from gprof_mpi.analysis.host.samples import sample_totals
from gprof_mpi.analysis.scaling.loop_time import loop_times
from gprof_mpi.analysis.scaling.parts import Key, Part, parts_of, recorded_with
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.model.kinds import Capability
from gprof_mpi.model.run import Run

MIN_WORKER_SHARE = 0.05
"""Of the main thread's running time. A thread that computes for less is a library's helper."""


class Layout(NamedTuple):
    """Runs with the same layout are repeats."""

    ranks: int
    threads: int | None
    """Those that compute in one rank; None if that is unknown."""
    gpus: int | None
    """Of the whole job; None if that is unknown."""


@dataclass(frozen=True)
class Measurement:
    path: Path
    program: str
    metadata: dict[str, list[str]]
    layout: Layout
    gpu_models: frozenset[str]
    hosts: int
    host_cpus: int
    """-1 if unknown."""
    whole_ns: float
    """The whole run, less MPI_Init."""
    loop_times: dict[str, float]
    step: str | None
    steps: float
    useful_ns: float
    """The mean of a rank."""
    efficiency: Efficiency
    parts: dict[Key, Part]
    lacks: frozenset[Capability]

    def part(self, key: Key) -> Part:
        """One that did not occur has no time, if the run would have recorded it."""
        absent_ns = math.nan if recorded_with(key[0]) in self.lacks else 0
        return self.parts.get(key) or Part(absent_ns, absent_ns)


def _threads(run: Run) -> int | None:
    rows, main_ns = threads.thread_columns(run), threads.by_rank(run)["cpu_ns"]
    if not np.isfinite(main_ns).any():
        return None
    least_ns = MIN_WORKER_SHARE * main_ns[rows["rank"]]
    is_worker = (rows["is_main_thread"] <= 0) & (rows["computing_ns"] > least_ns)
    return 1 + round(float(is_worker.sum() / np.isfinite(main_ns).sum()))


def _gpus(run: Run) -> set[str]:
    """Each with its model and UUID."""
    texts = np.unique(np.append(run.read("devices", "gpu")["gpu"], run.gpu))
    return {run.text(text) for text in texts[texts >= 0].tolist()} - {""}


def measure(scope: Scope) -> Measurement:
    """Raises ProfileError for a run whose time says nothing of its size."""
    run, steps = scope.run, scope.steps
    if not run.file.is_complete or not run.length_ns > 0:
        raise ProfileError(f"{run.file.path} is of a run that did not end, so it has no speed-up")
    lacks = {each for each in get_args(Capability) if run.collectors.lack(each)}
    lacks |= set() if sample_totals(run).are_enough else {"stack_samples"}
    gpus = _gpus(run)
    return Measurement(
        path=run.file.path,
        program=run.program,
        metadata=run.metadata,
        layout=Layout(
            len(run.ranks), _threads(run), len(gpus) if gpus or not run.uses_gpu else None
        ),
        gpu_models=frozenset(each.rpartition(" ")[0] for each in gpus),
        hosts=len(np.unique(run.host[run.host >= 0])),
        host_cpus=int(known_max(run.read("ranks", "host_cpus")["host_cpus"].astype(float))),
        whole_ns=run.length_ns,
        loop_times=loop_times(scope),
        step=steps.name if steps else None,
        steps=scope.step_count,
        useful_ns=known_mean(run.useful_ns),
        efficiency=efficiency(run),
        parts=parts_of(run),
        lacks=frozenset(lacks),
    )
