"""The arguments and options that several commands share."""

import re
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer

from gprof_mpi._util import range_parser, units


class Format(str, Enum):
    text = "text"
    csv = "csv"
    json = "json"


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise typer.BadParameter(f"not a regular expression: {error}") from error


def parse_ranks(text: str) -> range:
    match = re.fullmatch(r"(\d+)(?:-(\d+))?", text)
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise typer.BadParameter("give a rank such as 3, or a range such as 0-15")
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def parse_percentage(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?%?", text):
        raise typer.BadParameter("give a percentage such as 5%")
    return float(text.rstrip("%")) / 100


def _window_option(flag: str, parse: Callable[[str], range_parser.Range], meaning: str) -> Any:
    def parser(text: str) -> range_parser.Range:
        try:
            return parse(text)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from error

    return typer.Option(flag, parser=parser, metavar="FROM-TO", help=meaning)


def chosen_windows(
    time: list[range_parser.Range] | None, steps: list[range_parser.Range] | None, most: int
) -> list[range_parser.Range]:
    if time and steps:
        raise typer.BadParameter("give --time or --steps, not both")
    if len(asked := time or steps or []) > most:
        raise typer.BadParameter(f"give at most {units.counted(most, 'window')}")
    return asked


TimeWindows = Annotated[
    list[range_parser.Range] | None,
    _window_option("--time", range_parser.of_time, "A window of time, such as 10s-20s or 5min-."),
]
StepWindows = Annotated[
    list[range_parser.Range] | None,
    _window_option("--steps", range_parser.of_steps, "A window of steps, such as 100-200 or 10k-."),
]
Step = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The region that is one time step. Default: the run's GPROF_MPI_STEP, or else "
        "what plainly is the step, if anything.",
    ),
]
File = Annotated[Path, typer.Argument(metavar="PROFILE", readable=False, show_default=False)]
Ranks = Annotated[
    range | None,
    typer.Option(
        "--rank", "-r", parser=parse_ranks, metavar="N[-M]", help="Only this rank or range."
    ),
]
Pattern = Annotated[
    re.Pattern | None,  # type: ignore[type-arg]
    typer.Option("--name", "-n", parser=_pattern, metavar="REGEX", help="Only names with a match."),
]
Top = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="Rows of a table, 0 for all. Text has a few by default."),
]
Form = Annotated[Format, typer.Option("--format", "-f", help="CSV holds only the first table.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Default: the profile's name with a new ending."),
]


def row_limit(top: int | None, form: Format) -> int | None:
    """Without --top, text has a few rows and the other formats have all."""
    return top if form is Format.text else top or 0
