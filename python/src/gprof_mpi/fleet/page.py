"""The page of a fleet."""

from __future__ import annotations

from statistics import median

from gprof_mpi._util import units
from gprof_mpi.fleet.job import known
from gprof_mpi.fleet.regressions import Regression
from gprof_mpi.fleet.series import per_repeat
from gprof_mpi.render.html import figures, markup
from gprof_mpi.render.html.document import document, figure_box, table_box
from gprof_mpi.report.content import Report
from gprof_mpi.report.table import Table

BLUE, ORANGE = "#9ec3e6", "#ef8a4c"
MAX_HISTORIES = 4


def _hours(programs: Table, key: str, unit: str) -> str:
    rows = [row for row in programs.rows if row[key] > 0]
    rows = sorted(rows, key=lambda row: -known(row[f"{key}_lost"]))[: figures.MAX_BARS][::-1]
    if not rows:
        return ""
    names, lost = figures.labels([r["name"] for r in rows]), [known(r[f"{key}_lost"]) for r in rows]
    rest = [row[key] - each for row, each in zip(rows, lost, strict=True)]
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "y": names,
            "x": x,
            "name": name,
            "marker": {"color": c},
        }
        for name, x, c in (("lost", lost, ORANGE), ("the rest", rest, BLUE))
    ]
    axes = {"xaxis": figures.axis(f"{unit} hours"), "yaxis": figures.axis(type="category")}
    picture = figures.figure(bars, 80 + 24 * len(rows), barmode="stack", **axes)
    return figure_box(key, f"{unit[0].upper()}{unit[1:]} hours by program.", picture)


def _history(number: int, found: Regression) -> str:
    usual, job = median(per_repeat(each.length_ns, each) for each in found.earlier), found.later[0]
    points = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": [figures.label(each.started) for each in runs],
            "y": [per_repeat(each.length_ns, each) / usual for each in runs],
            "text": [figures.label(each.file) for each in runs],
            "marker": {"color": colour, "size": 8},
        }
        for name, runs, colour in (("before", found.earlier, BLUE), ("after", found.later, ORANGE))
    ]
    axes = {"xaxis": figures.axis(type="date"), "yaxis": figures.axis("time", tickformat=".0%")}
    hint = (
        f"{units.quoted(job.program)} of {job.user} on {units.counted(job.ranks, 'rank')}: each "
        "run's time for the same work, against that of the earlier runs."
    )
    return figure_box(f"history-{number}", markup.text(hint), figures.figure(points, 200, **axes))


def page(report: Report) -> str:
    tables = {table.key: table for table in report.tables}
    pictures: dict[str, list[str]] = {}
    if programs := tables.get("programs"):
        pictures["programs"] = [
            _hours(programs, "core_hours", "core"),
            _hours(programs, "gpu_hours", "GPU"),
        ]
    if slower := tables.get("regressions"):
        worst = slower.rows[:MAX_HISTORIES]
        pictures["regressions"] = [_history(at, row["runs"]) for at, row in enumerate(worst)]
    sections = [
        (table.title, [*pictures.get(key, ()), table_box(table)]) for key, table in tables.items()
    ]
    return document(report, [("Totals", [markup.summary(report.summary)]), *sections])
