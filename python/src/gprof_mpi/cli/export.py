"""gprof-mpi export"""

from enum import Enum
from typing import Annotated

import typer

from gprof_mpi.cli.console import open_scope, output_path, say
from gprof_mpi.cli.options import File, Output, parse_ranks
from gprof_mpi.report.notes import run_notes


class Export(str, Enum):
    perfetto = "perfetto"
    pprof = "pprof"
    heatmap = "heatmap"
    matrix = "matrix"
    timeline = "timeline"


ENDINGS = {Export.perfetto: ".pftrace", Export.pprof: ".pprof"}


def export(
    what: Annotated[Export, typer.Argument(show_default=False)],
    profile: File,
    output: Output = None,
    rank: Annotated[
        range | None,
        typer.Option("--rank", "-r", parser=parse_ranks, metavar="N[-M]", help="Only these ranks."),
    ] = None,
    bins: Annotated[
        int, typer.Option(min=1, max=4096, help="The most columns of a heat map or matrix.")
    ] = 1024,
) -> None:
    """The timeline for Perfetto, samples for pprof, or a grid for ParaView."""
    from gprof_mpi.export import perfetto, pprof, vtkhdf

    if rank and what in (Export.heatmap, Export.matrix):
        raise typer.BadParameter(
            "only a timeline or samples can be cut to some ranks", param_hint="--rank"
        )
    ending = ENDINGS.get(what, f".{what.value}.hdf")
    with output_path(profile, output, ending) as path, open_scope(profile, rank) as scope:
        run, notes = scope.run, []
        if what is Export.perfetto:
            notes = perfetto.write(run, path)
        elif what is Export.pprof:
            pprof.write(run, path)
        elif what is Export.timeline:
            vtkhdf.write_timeline(run, path)
        elif what is Export.heatmap:
            vtkhdf.write_heat_map(run, path, bins)
        else:
            vtkhdf.write_matrix(run, path, bins)
        notes += run_notes(run)
    for note in notes:
        say(note)
