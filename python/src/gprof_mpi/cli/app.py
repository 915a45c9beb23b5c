"""The entry point, which lists the commands and turns errors into one line."""

import sys

import typer

from gprof_mpi.cli import diff, export, fleet, html, ncu, report, scaling, transfers, watch
from gprof_mpi.cli.console import say
from gprof_mpi.model.hdf5_reader import ProfileError

EXIT_FAILED = 2

app = typer.Typer(
    help="Says where the time of a profiled run went, and what to try.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (report.report, transfers.transfers, html.html, diff.diff, export.export, ncu.ncu):
    app.command()(command)
app.command()(fleet.fleet)
app.command()(scaling.scaling)
app.command()(watch.watch)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="gprof-mpi")
    except ProfileError as error:
        say(str(error))
        sys.exit(EXIT_FAILED)
    except OSError as error:
        say(f"{error.filename or 'cannot write'}: {error.strerror}")
        sys.exit(EXIT_FAILED)
