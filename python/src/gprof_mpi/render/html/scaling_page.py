"""The page of `gprof-mpi scaling`."""

from __future__ import annotations

from collections.abc import Iterable

from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scaling.study import Study
from gprof_mpi.render.html import figures, markup
from gprof_mpi.render.html.document import document, figure_box, table_box
from gprof_mpi.report.content import Report
from gprof_mpi.report.scaling.tables import FACTORS, cause_name
from gprof_mpi.report.table import Table, plain

COLOURS = ("#3b7cc0", "#ef8a4c", "#4a9e63", "#9273c4", "#c2185b", "#8c6d31")
GREY, HEIGHT = "#8a94a3", 320


def _line(
    study: Study, name: str, values: Iterable[float | None], colour: str, dash: str = ""
) -> Row:
    return {
        "type": "scatter",
        "mode": "lines" if dash else "lines+markers",
        "name": name,
        "x": [size.amount for size in study.sizes],
        "y": [plain(value) for value in values],
        "line": {"color": colour, "dash": dash or "solid"},
    }


def _by_size(study: Study, traces: list[Row], y_axis: Row) -> figures.Figure:
    ticks = sorted({x for trace in traces for x in trace["x"]})
    x_axis = figures.axis(f"{study.unit}s", type="log", tickvals=ticks, tickformat=",d")
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
    return figures.figure(
        traces, HEIGHT, xaxis=x_axis, yaxis=y_axis, legend=legend, showlegend=True
    )


def _speed_up(study: Study, sizes: Table, prediction: Row | None) -> figures.Figure:
    base_ns, rows = study.time_ns(study.base), sizes.rows

    def speed_up(amount: int, time_ns: float) -> float:
        return base_ns / time_ns * (amount / study.base.amount if study.is_weak else 1)

    name = "main loop" if study.is_of_loops else "whole run"
    traces = [
        _line(study, "perfect", (r["size"] / study.base.amount for r in rows), GREY, "dot"),
        _line(study, name, (row["speedup"] for row in rows), COLOURS[0]),
    ]
    if any(row["spread"] for row in rows):
        spreads = [row["speedup"] * (row["spread"] or 0) for row in rows]
        traces[-1]["error_y"] = {"array": spreads, "color": COLOURS[0]}
    if study.is_of_loops:
        traces.append(_line(study, "whole run", (r["whole_speedup"] for r in rows), COLOURS[2]))
    if prediction:
        at = prediction["size"]
        low, likely, high = (speed_up(at, prediction[k]) for k in ("high_ns", "time_ns", "low_ns"))
        interval = {"array": [high - likely], "arrayminus": [likely - low], "color": COLOURS[1]}
        point = _line(study, "predicted", [likely], COLOURS[1])
        traces.append(point | {"x": [at], "mode": "markers", "error_y": interval})
    return _by_size(study, traces, figures.axis("speed-up", type="log", dtick="D2", tickformat=","))


def _factors(study: Study, factors: Table) -> figures.Figure:
    traces = [
        _line(study, heading, (row.get(key) for row in factors.rows), colour)
        for (key, heading), colour in zip(FACTORS.items(), COLOURS, strict=True)
    ]
    traces = [trace for trace in traces if any(trace["y"])]
    return _by_size(study, traces, figures.axis(tickformat=".0%", rangemode="tozero"))


def _causes(study: Study, causes: Table) -> figures.Figure | None:
    if not (rows := [row for row in causes.rows if row["added_ns"] > 0][: len(COLOURS)]):
        return None
    scale, unit = figures.unit_of(rows[0]["added_ns"], is_time=True)
    names, traces = figures.labels([cause_name(row) for row in rows], 40), []
    for row, name, colour in zip(rows, names, COLOURS, strict=False):
        pairs = zip(study.sizes, row["times_ns"], strict=True)
        added = [(ns - row["base_ns"] * study.shrinking(size)) / scale for size, ns in pairs]
        traces.append(_line(study, name, added, colour))
    return _by_size(study, traces, figures.axis(f"added time, {unit}", rangemode="tozero"))


def page(study: Study, report: Report) -> str:
    sizes, factors, causes = report.tables
    speed_up = _speed_up(study, sizes, report.facts["prediction"])
    pictures = {
        "Speed-up": (
            sizes,
            "A bar is the spread of repeats, or a prediction's interval.",
            speed_up,
        ),
        "Factors": (
            factors,
            "The lowest line after overall limits most.",
            _factors(study, factors),
        ),
        "Causes": (causes, "The time that each adds over perfect scaling.", _causes(study, causes)),
    }
    sections = [
        (title, [figure_box(table.key, hint, figure), table_box(table)])
        for title, (table, hint, figure) in pictures.items()
    ]
    return document(report, [("Summary", [markup.summary(report.summary)]), *sections])
