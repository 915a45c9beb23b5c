"""What may make the runs of a scaling study unfit to compare, and what they lack."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from gprof_mpi._util import units
from gprof_mpi.analysis.scaling.measurement import Measurement
from gprof_mpi.analysis.scaling.study import Study
from gprof_mpi.report.diff import word_changes

PER_RUN_KEYS = (
    "command",
    "directory",
    "started",
    "job.",
    "mpi.cart_dims",
    "GPROF_MPI_OUTPUT",
    "user",
)
"""Metadata that starts so is expected to differ, or is compared apart."""
MAX_KEYS, MAX_VALUE_LENGTH = 4, 40
SAME_STEPS = 1.02


def _differing(
    study: Study, fact: Callable[[Measurement], object]
) -> tuple[Measurement, Measurement] | None:
    """A run of the base, and the largest run that differs from it."""
    first, *others = (run for size in study.sizes for run in size.runs)
    return next(((first, run) for run in reversed(others) if fact(run) != fact(first)), None)


def _command(run: Measurement) -> str:
    return min(run.metadata.get("command", [""]))


def _kind(study: Study) -> Iterator[str]:
    if study.is_kind_in_doubt and study.is_weak:
        yield (
            "Taken as weak scaling, since a rank's work does not shrink. If all runs solved the "
            "same problem, the program does not scale: add --strong."
        )
    elif study.is_kind_in_doubt:
        yield (
            "Taken as strong scaling, since the commands are the same, but a rank's work does not "
            "shrink. If the problem grew with the ranks, add --weak."
        )
    elif study.is_weak and study.least_work < 0.5:
        yield "A rank's work shrinks to under half, so this does not look like weak scaling."


def _inputs(study: Study) -> Iterator[str]:
    if pair := _differing(study, _command):
        changes = word_changes(*map(_command, pair)) or "differs"
        doubt = "" if study.is_weak else " If that changes the problem, the speed-up is not true."
        yield f"Against {pair[0].path}, the command of {pair[1].path} {changes}.{doubt}"
    elif not study.is_weak and _differing(study, lambda run: run.metadata.get("directory")):
        yield "The runs started in different directories, so their input files may differ."
    steps = [run.steps for run in study.runs]
    if len({run.step for run in study.runs}) == 1 and max(steps) > SAME_STEPS * min(steps) + 1:
        each = [s.mean(lambda run: study.compared_ns(run) / run.steps) for s in study.sizes]
        yield (
            f"The runs took from {min(steps):,.0f} to {max(steps):,.0f} steps, and the speed-up is "
            f"that of all steps together. One step took {', '.join(map(units.time, each))}."
        )


def _builds(study: Study) -> Iterator[str]:
    def value(run: Measurement, key: str) -> str:
        return units.shortened(", ".join(sorted(run.metadata[key])), MAX_VALUE_LENGTH)

    common = set.intersection(*(set(run.metadata) for run in study.runs))
    changes = [
        f"{key} ({value(pair[0], key)} and {value(pair[1], key)})"
        for key in sorted(common)
        if not key.startswith(PER_RUN_KEYS)
        if (pair := _differing(study, lambda run, key=key: sorted(run.metadata[key])))  # type: ignore[misc]
    ]
    if pair := _differing(study, lambda run: run.gpu_models):
        models = (", ".join(sorted(run.gpu_models)) or "none" for run in pair)
        changes.insert(0, f"the GPU ({' and '.join(models)})")
    if changes:
        more = [f"and {len(changes) - MAX_KEYS} more"] * (len(changes) > MAX_KEYS)
        yield f"The runs also differ in {', '.join(changes[:MAX_KEYS] + more)}."


def _gaps(study: Study) -> Iterator[str]:
    def some(lacks: Callable[[Measurement], bool]) -> str:
        found = [str(run.path) for run in study.runs if lacks(run)]
        if len(found) == len(study.runs):
            return "any run"
        return found[0] + f" and {len(found) - 1} more" * (len(found) > 1) if found else ""

    if where := some(lambda run: "stack_samples" in run.lacks):
        yield f"There are not enough stack samples in {where}, so functions are not ranked."
    if where := some(lambda r: r.layout.ranks > 1 and math.isnan(r.efficiency.serialisation)):
        yield f"Waiting is not told from transfer in {where}, so those two factors are unknown."
    if study.base.layout.threads is None and study.unit == "rank":
        yield "Threads are not known for all runs. If their number varied, give --sizes."


def study_notes(study: Study) -> list[str]:
    return [*_kind(study), *_inputs(study), *_builds(study), *_gaps(study)]
