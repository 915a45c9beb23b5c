"""gprof-mpi report"""

from pathlib import Path
from typing import Annotated

import typer

from gprof_mpi.cli.console import emit, open_scope
from gprof_mpi.cli.options import (
    Form,
    Format,
    Pattern,
    Ranks,
    Step,
    StepWindows,
    TimeWindows,
    Top,
    chosen_windows,
    row_limit,
)
from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.report.build import FINDINGS, TABLES, build_report, default_tables


def _table(text: str) -> str:
    if text not in (FINDINGS, *TABLES):
        raise typer.BadParameter(f"choose from findings, {', '.join(TABLES)}")
    return text


def report(
    profiles: Annotated[
        list[Path], typer.Argument(metavar="PROFILE", readable=False, show_default=False)
    ],
    rank: Ranks = None,
    name: Pattern = None,
    top: Top = None,
    bottom_up: Annotated[
        bool, typer.Option("--bottom-up", help="Self time by name, in place of the call tree.")
    ] = False,
    table: Annotated[
        list[str] | None,
        typer.Option(
            "--table",
            "-t",
            parser=_table,
            metavar="NAME",
            help=f"Only this; may be repeated: findings, {', '.join(TABLES)}.",
        ),
    ] = None,
    time: TimeWindows = None,
    steps: StepWindows = None,
    step: Step = None,
    form: Form = Format.text,
) -> None:
    """Functions, findings, the call tree, kernels, MPI and memory."""
    if len(profiles) > 1:
        raise ProfileError(
            "report reads one profile. For several sizes of a program use gprof-mpi scaling, for "
            "two runs gprof-mpi diff, and for a folder of jobs gprof-mpi fleet"
        )
    asked, rows = chosen_windows(time, steps, 1), row_limit(top, form)
    if rank and FINDINGS in (table or []):
        raise typer.BadParameter("findings are about all ranks", param_hint="--rank")
    with open_scope(profiles[0], rank, step) as scope:
        if asked:
            scope = scope.during(asked[0])
        keys = table or default_tables(scope, with_findings=not (rank or name))
        keys = ["bottom-up" if bottom_up and key == "tree" else key for key in keys]
        content = build_report(scope, keys, name, rows)
    emit(content, form)
