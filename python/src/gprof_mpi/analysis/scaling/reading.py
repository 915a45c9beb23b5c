"""Opens the profiles of a study, and refuses those that do not belong together."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gprof_mpi._util import units
from gprof_mpi.analysis.scaling.measurement import Measurement, measure
from gprof_mpi.analysis.scaling.parts import FUNCTION, UNMARKED
from gprof_mpi.analysis.scaling.study import Study
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.model.hdf5_reader import ProfileError, ProgressCallback
from gprof_mpi.model.kinds import traits_of
from gprof_mpi.model.run import Run

MIN_NAMED_SHARE, MIN_COMMON_SHARE = 0.5, 0.02
"""Two runs are of different programs if the first share of each has names, and names that the
other run has too cover less than the second."""
OVERRIDE = "if they are builds of one program, add --same-program"


@dataclass(frozen=True)
class Choices:
    """The options of `gprof-mpi scaling` that decide what is compared."""

    is_weak: bool | None = None
    sizes: Sequence[int] | None = None
    step: str | None = None
    is_of_whole_runs: bool = False
    is_same_program: bool = False


def _named_work(run: Measurement) -> dict[str, float]:
    return {
        name: part.time_ns / run.whole_ns
        for (kind, name), part in run.parts.items()
        if part.time_ns > 0 and (kind, name) != UNMARKED
        if kind == FUNCTION or traits_of(kind).family in ("region", "kokkos", "gpu")
    }


def _share_no_code(one: Measurement, other: Measurement) -> bool:
    """For programs of one name, such as a.out."""
    works = _named_work(one), _named_work(other)
    common = works[0].keys() & works[1].keys()
    return one.lacks == other.lacks and all(
        sum(work.values()) >= MIN_NAMED_SHARE and sum(work[n] for n in common) < MIN_COMMON_SHARE
        for work in works
    )


def _check_one_program(runs: list[Measurement]) -> None:
    first = runs[0]
    for run in runs[1:]:
        if run.program != first.program:
            raise ProfileError(
                f"these are runs of different programs: {first.path} is of "
                f"{units.quoted(first.program)}, and {run.path} of {units.quoted(run.program)}; "
                + OVERRIDE
            )
        if _share_no_code(first, run):
            raise ProfileError(
                f"these are runs of different programs: {first.path} and {run.path} spend their "
                f"time in no common region, kernel or function; {OVERRIDE}"
            )


def _check_distinct(runs: list[Measurement]) -> None:
    """A copy would pass for a repeat with no noise."""
    seen: dict[object, Measurement] = {}
    for run in runs:
        other = seen.setdefault((run.layout, run.whole_ns, str(run.metadata)), run)
        if other is not run:
            raise ProfileError(f"{other.path} and {run.path} are the same run")


def open_study(
    paths: Iterable[str | os.PathLike[str]],
    choices: Choices,
    on_progress: ProgressCallback = lambda *_: None,
) -> Study:
    """Raises ProfileError."""
    paths, runs = list(paths), list[Measurement]()
    if len(paths) < 2:
        raise ProfileError("scaling needs the profiles of two or more sizes")
    if choices.sizes and (len(choices.sizes) != len(paths) or min(choices.sizes) < 1):
        raise ProfileError(f"--sizes needs a positive number for each of the {len(paths)} profiles")
    for path in paths:
        run = Run.open(path, on_progress)
        try:
            runs.append(measure(Scope.of(run, choices.step)))
        finally:
            run.file.close()
        on_progress("profiles", len(runs), len(paths))
    _check_distinct(runs)
    if not choices.is_same_program:
        _check_one_program(runs)
    return Study(runs, choices.is_weak, choices.sizes, choices.is_of_whole_runs)
