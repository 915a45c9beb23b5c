"""gprof-mpi diff"""

from pathlib import Path
from typing import Annotated

import typer

from gprof_mpi.analysis.scope import Scope
from gprof_mpi.cli.console import emit, progress_bars
from gprof_mpi.cli.options import (
    Form,
    Format,
    Step,
    StepWindows,
    TimeWindows,
    Top,
    chosen_windows,
    parse_percentage,
    row_limit,
)
from gprof_mpi.model.run import Run
from gprof_mpi.report.diff import build_diff

EXIT_GREW = 1


def diff(
    before: Annotated[Path, typer.Argument(readable=False)],
    after: Annotated[Path | None, typer.Argument(readable=False, show_default=False)] = None,
    fail_over: Annotated[
        float | None,
        typer.Option(
            parser=parse_percentage,
            metavar="PERCENT",
            help="Exit with 1 if the run, a kernel, a region or a memory peak grew by more.",
        ),
    ] = None,
    top: Top = None,
    time: TimeWindows = None,
    steps: StepWindows = None,
    step: Step = None,
    form: Form = Format.text,
) -> None:
    """What got slower or bigger, between two runs or two windows.

    For two windows of one run, give its profile, and --time or --steps twice."""
    asked = chosen_windows(time, steps, 2)
    if not after and len(asked) < 2:
        raise typer.BadParameter("give two profiles, or one with --time or --steps twice")
    with progress_bars() as on_progress:
        old = Scope.of(Run.open(before, on_progress), step)
        new = Scope.of(Run.open(after, on_progress), step) if after else old
        if asked:
            old, new = old.during(asked[0]), new.with_steps_like(old).during(asked[-1])
        content, has_grown = build_diff(old, new, fail_over, row_limit(top, form))
    emit(content, form)
    raise typer.Exit(EXIT_GREW if has_grown else 0)
