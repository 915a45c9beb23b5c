"""What the rules share."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Flags, Floats, Numbers, known_max, known_mean
from gprof_mpi.analysis.kernel_time import kernel_ns
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.analysis.work import gpu_time_is_complete, is_work
from gprof_mpi.model.call_tree import OUTSIDE, ROOT
from gprof_mpi.model.run import Run

MIN_SHARE = 0.05
"""A finding must be able to save this share of the run."""


@dataclass(frozen=True)
class Finding:
    rule: str
    title: str
    """What is slow: the code or setting at fault, and not the place where others wait for it."""
    evidence: str
    """Why, with the figures."""
    next_step: str
    """What to try, first with what needs no change to the source; see `advice`."""
    saving_ns: float
    """An estimate of the wall time that a fix could save, which no other finding of the run counts
    too; NaN for a finding that predicts none."""
    subject: str | None = None
    """The function, region, kernel, call, View, host or GPU."""
    rank: int | None = None
    step: int | None = None
    """Where a slowdown starts, if the run's steps are known."""
    start_ns: float = field(default=math.nan, kw_only=True)
    """When a slowdown starts."""
    limit_ns: float = field(default=math.nan, kw_only=True)
    """The time of what the title names. Every finding with a saving must give it."""
    site: str | None = field(default=None, kw_only=True)
    """Where in the code: `function at file:line`, as far as it is known."""

    def __post_init__(self) -> None:
        """No fix can save more time than the thing takes."""
        object.__setattr__(self, "saving_ns", float(np.minimum(self.saving_ns, self.limit_ns)))


class Context:
    """A whole run, and the figures that several rules need. No rule changes it."""

    def __init__(self, scope: Scope) -> None:
        self.run = run = scope.run.whole
        self.steps = scope.steps
        uses_gpu = np.where(np.isnan(run.gpu_ns), run.gpu >= 0, run.gpu_ns > 0)
        self.gpu_ranks = max(int(np.count_nonzero(uses_gpu)), 1)
        self.busy_gpu_ns = _busy_time_of_gpus(run) if gpu_time_is_complete(run) else math.nan
        self._least_ns = MIN_SHARE * run.length_ns

    def is_significant(self, saving_ns: float) -> bool:
        return saving_ns > 0 and saving_ns >= self._least_ns

    def shortened_by(self, saving_ns: float) -> Context:
        """The same, but a saving is judged against a run that is so much shorter."""
        shorter = copy.copy(self)
        shorter._least_ns = MIN_SHARE * (self.run.length_ns - saving_ns)
        return shorter


def _busy_time_of_gpus(run: Run) -> float:
    """How long a GPU ran a rank's own work, as the mean of the ranks. On a shared GPU, a rank's
    host holds that rank up even while the others keep the GPU busy."""
    return known_mean(np.minimum(run.gpu_work_ns[run.gpu_work_ns > 0], run.length_ns))


def share_of_run(run: Run, time_ns: float) -> str:
    """A percentage of the longest rank's wall time, as in the title of a finding."""
    return units.share(min(time_ns / known_max(run.wall_ns), 1))


def assuming(assumption: str) -> str:
    """A sentence for the evidence of a saving that rests on a cost that profiles do not hold."""
    return f"The saving is an estimate, which assumes that {assumption}."


def advice(without_source: str, in_source: str) -> str:
    """A next step. Most users did not write the program, so what they can change comes first: the
    ranks, their binding, the input and the libraries. `in_source` starts in lower case."""
    return f"{without_source} In the source: {in_source}"


def argmax_among(values: Numbers, among: Flags) -> int:
    """The index of the largest of the flagged values."""
    return int(np.argmax(np.where(among, np.nan_to_num(values), -np.inf)))


def mean_work_ns(run: Run) -> Floats:
    """Each label's self time as the mean of all ranks; 0 for a label that is waiting, or not timed
    well enough."""
    timings = run.timings
    is_usable = is_work(run) & timings.label_is_well_timed
    work = np.where(is_usable, np.nan_to_num(timings.label_self.sum), 0)
    if run.nodes.is_tool.any():  # untimed launches would make a rank seem less loaded
        is_usable = 2 * timings.label_sum(timings.timed) >= timings.label_sum(timings.count)
        is_usable &= np.isfinite(kernel_ns(run))
        work = np.where(is_usable, kernel_ns(run), work)
    return work / run.recorded_ranks


def label_name(run: Run, label: int) -> str:
    name, kind = run.labels.name[label], str(run.labels.kind[label])
    if label == run.labels.outside:
        return "code outside any region"
    return "GPU kernel " * (kind == "gpu_kernel") + units.quoted(name)


def called_from(run: Run, node: int) -> str:
    """A phrase for where a node is called from, such as 'in "solve"'."""
    parent = int(run.nodes.parent[node])
    return OUTSIDE.strip("()") if parent == ROOT else f"in {units.quoted(run.nodes.name[parent])}"
