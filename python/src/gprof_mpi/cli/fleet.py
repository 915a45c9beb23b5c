"""gprof-mpi fleet"""

import os
from dataclasses import replace
from enum import Enum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gprof_mpi.cli.console import emit, output_path, progress_bars, say
from gprof_mpi.cli.options import Format, Top
from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.render import json_csv
from gprof_mpi.report.content import Report

if TYPE_CHECKING:
    from gprof_mpi.fleet.folder import Folder

ENDINGS = (".csv", ".parquet", ".html")
TEXT_ROWS, PAGE_ROWS, MAX_PROCESSES = 10, 2000, 16
NEEDS_ARROW = "needs pyarrow: pip install pyarrow"


class TableName(str, Enum):
    programs = "programs"
    causes = "causes"
    regressions = "regressions"
    hardware = "hardware"
    jobs = "jobs"
    passed_over = "passed_over"


def _usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _read(path: Path, output: Path | None, processes: int, all_findings: bool) -> "Folder":
    from gprof_mpi.fleet.folder import Folder

    cache = None
    if find_spec("pyarrow"):
        from gprof_mpi.fleet.parquet import Cache

        cache = Cache(path)
    folder = Folder(path, cache.load() if cache else (), output)
    try:
        with progress_bars() as on_progress:
            folder.read(processes, all_findings, on_progress)
    finally:  # after Ctrl-C too, so that the next call goes on from there
        try:
            if cache and folder.is_cache_stale:
                cache.save([job for job in folder.found.values() if job.stamp])
        except OSError as error:
            say(f"cannot keep a cache, so the next call reads every file again: {error}")
    if not cache:
        say(f"the next call reads every file again, since a cache {NEEDS_ARROW}")
    return folder


def _write(report: Report, path: Path) -> None:
    if path.suffix.lower() == ".html":
        from gprof_mpi.fleet.page import page

        path.write_text(page(report), encoding="utf-8", errors="backslashreplace")
    elif path.suffix.lower() == ".parquet":
        from gprof_mpi.fleet.parquet import write_parquet

        write_parquet(report.tables[0], path)
    else:
        with path.open("w", encoding="utf-8", newline="") as stream:
            json_csv.write_csv(report.tables[0], stream)


def fleet(
    folder: Annotated[Path, typer.Argument(readable=False, show_default=False)],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Ends in .csv, .parquet or .html."),
    ] = None,
    table: Annotated[
        list[TableName] | None,
        typer.Option("--table", "-t", help="Only this table. CSV and Parquet hold one: jobs."),
    ] = None,
    top: Top = None,
    form: Annotated[Format, typer.Option("--format", "-f", help="Without -o.")] = Format.text,
    all_findings: Annotated[
        bool, typer.Option("--all-findings", help="Analyse every job, however long that takes.")
    ] = False,
    processes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: one a CPU, up to 16.")
    ] = None,
) -> None:
    """Where the hours of many jobs went, and what has become slow."""
    from gprof_mpi.fleet.report import build_report

    ending = output.suffix.lower() if output else ".csv" * (form is Format.csv)
    if output and ending not in ENDINGS:
        raise typer.BadParameter("the output must end in .csv, .parquet or .html")
    if ending == ".parquet" and not find_spec("pyarrow"):
        raise ProfileError(f"Parquet {NEEDS_ARROW}")
    if folder.is_file():
        raise ProfileError(f"{folder} is a file: give the folder that holds the profiles")
    found = _read(folder, output, processes or min(_usable_cpus(), MAX_PROCESSES), all_findings)
    is_one_table = ending in (".csv", ".parquet")
    for each in found.passed_over if is_one_table or not found.jobs else ():
        say(f"passed over {each.file}: {each.problem}")
    if not found.jobs:
        raise ProfileError(f"{folder} holds no profile that can be read")

    report = build_report(found.jobs, found.passed_over)
    by_key = {each.key: each for each in report.tables}
    keys = [name.value for name in table or ()] or (["jobs"] if is_one_table else by_key)
    usual = (
        PAGE_ROWS if ending == ".html" else TEXT_ROWS if form is Format.text and not output else 0
    )
    report = replace(
        report, tables=[by_key[key].top(usual if top is None else top) for key in keys]
    )
    if not output:
        emit(report, form)
        return
    with output_path(folder, output, "") as path:
        _write(report, path)
        for note in report.notes * is_one_table:
            say(note)
