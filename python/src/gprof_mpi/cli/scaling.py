"""gprof-mpi scaling"""

import re
from pathlib import Path
from typing import Annotated

import typer

from gprof_mpi.analysis.scaling.reading import Choices, open_study
from gprof_mpi.analysis.scaling.study import MIN_EFFICIENCY
from gprof_mpi.cli.console import emit, output_path, progress_bars
from gprof_mpi.cli.options import Form, Format, Step, Top, parse_percentage, row_limit
from gprof_mpi.export import extrap
from gprof_mpi.report.scaling.build import build_scaling

PAGE, EXTRAP = ".html", ".jsonl"


def _sizes(text: str | None) -> list[int] | None:
    if text is not None and not re.fullmatch(r"\s*[0-9]{1,9}([\s,]+[0-9]{1,9})*[\s,]*", text):
        raise typer.BadParameter("give numbers such as 1,2,4", param_hint="--sizes")
    return [int(each) for each in re.findall("[0-9]+", text or "")] or None


def scaling(
    profiles: Annotated[
        list[Path], typer.Argument(metavar="PROFILE...", readable=False, show_default=False)
    ],
    is_weak: Annotated[
        bool | None,
        typer.Option(
            "--weak/--strong",
            show_default=False,
            help="Whether the problem grew with the size. Default: read from a rank's work.",
        ),
    ] = None,
    min_efficiency: Annotated[
        float | None,
        typer.Option(
            parser=parse_percentage,
            metavar="PERCENT",
            help=f"The least that is worth paying for. Default: {MIN_EFFICIENCY:.0%}.",
        ),
    ] = None,
    whole_run: Annotated[
        bool, typer.Option("--whole-run", help="Compare whole runs, and not their main loops.")
    ] = False,
    sizes: Annotated[
        str | None,
        typer.Option(metavar="N,N...", help="Each profile's cores. Default: from the profiles."),
    ] = None,
    same_program: Annotated[
        bool, typer.Option("--same-program", help="Accept programs whose names or code differ.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help=f"Also write a page ({PAGE}) or for Extra-P ({EXTRAP})."
        ),
    ] = None,
    top: Top = None,
    step: Step = None,
    form: Form = Format.text,
) -> None:
    """Speed-up over several sizes of one program, and what limits it."""
    if output and output.suffix.lower() not in (PAGE, EXTRAP):
        raise typer.BadParameter(f"give a name that ends in {PAGE} or {EXTRAP}", param_hint="-o")
    least = MIN_EFFICIENCY if min_efficiency is None else min_efficiency
    if not 0.01 <= least <= 1:
        raise typer.BadParameter("give a percentage from 1% to 100%", param_hint="--min-efficiency")
    choices = Choices(is_weak, _sizes(sizes), step, whole_run, same_program)
    with progress_bars() as on_progress:
        study = open_study(profiles, choices, on_progress)
    emit(build_scaling(study, least, row_limit(top, form)), form)
    if output:
        with output_path(profiles[0], output, output.suffix) as path:
            if path.suffix.lower() == EXTRAP:
                extrap.write(study, path)
            else:
                from gprof_mpi.render.html.scaling_page import page

                path.write_text(page(study, build_scaling(study, least, 0)), encoding="utf-8")
