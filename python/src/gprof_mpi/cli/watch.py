"""gprof-mpi watch"""

import re
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from gprof_mpi.cli.console import say
from gprof_mpi.cli.options import Step

INTERVALS_S = (0.1, 86400)


class WatchFormat(str, Enum):
    text = "text"
    json = "json"
    prometheus = "prometheus"


def _run_id(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{1,16}", run := text.strip().lower()):
        raise typer.BadParameter("give an ID that gprof-mpi-recover --list shows, or its start")
    return run


def _seconds(text: str) -> float:
    units = {None: 1, "ms": 0.001, "s": 1, "min": 60, "h": 3600}
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(ms|s|min|h)?", text.strip().lower())
    if not match or not INTERVALS_S[0] <= float(match[1]) * units[match[2]] <= INTERVALS_S[1]:
        raise typer.BadParameter("give a time from 0.1s to 24h, such as 5s or 2min")
    return float(match[1]) * units[match[2]]


def watch(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[JOURNAL_DIR]",
            readable=False,
            help="A folder of journals or backups. Default: GPROF_MPI_JOURNAL_DIR, or else "
            "/dev/shm/gprof_mpi-UID.",
        ),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Print one view, and exit.")] = False,
    run: Annotated[
        str | None,
        typer.Option("--run", parser=_run_id, metavar="ID", help="Which job. Default: the newest."),
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(parser=_seconds, metavar="TIME", help="Between snapshots, such as 10s."),
    ] = None,
    step: Step = None,
    top: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Rows of a printed table, 0 for all.")
    ] = None,
    form: Annotated[
        WatchFormat,
        typer.Option("--format", "-f", help="prometheus prints once, and covers all jobs."),
    ] = WatchFormat.text,
) -> None:
    """A running job: its progress, where its time goes now, and who holds it up."""
    # The other commands also run on systems that lack POSIX's terminals and signals.
    from gprof_mpi.watch.command import Request, run_watch

    run_watch(Request(folder, once, run, interval, step, top, form.value), say)
