"""What every page is made of: sections of figures and tables, in one file that works offline."""

from __future__ import annotations

import json
from collections.abc import Iterable
from importlib import resources
from string import Template

from plotly.offline import get_plotlyjs  # type: ignore[import-untyped]

from gprof_mpi.render.html import figures, markup
from gprof_mpi.report.content import Report
from gprof_mpi.report.table import Table

LINKS = {"where": "Time", "who": "Waiting", "kernels": "Kernels", "threads": "Threads, I/O"}
"""Short titles for the bar at the top, by the first word of a section's own."""


def _asset(name: str) -> str:
    return resources.files("gprof_mpi.render.html").joinpath(name).read_text(encoding="utf-8")


def json_script(content: object) -> str:
    described = json.dumps(content, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json">{described}</script>'


def figure_box(key: str, hint: str, figure: figures.Figure | None) -> str:
    if not figure:
        return ""
    box = f'<div class="figure" id="figure-{key}"></div>'
    return f'<p class="hint">{hint}</p>{box}{json_script(figure)}'


def table_box(table: Table, is_open: bool = True) -> str:
    if not table.rows:
        return ""
    return (
        f'<details id="table-{table.key}"{" open" * is_open}>'
        f"<summary>{markup.text(table.title)}</summary>"
        '<input type="search" placeholder="Search" aria-label="Search">'
        f'<div class="scroll">{markup.table(table)}</div></details>'
    )


def document(report: Report, sections: Iterable[tuple[str, list[str]]]) -> str:
    """The report gives the title and the notes. A section is a title and pieces of HTML, and is
    left out if those are empty. The titles' first words must differ."""
    shown = [
        (title.split()[0].lower(), title, "".join(parts)) for title, parts in sections if any(parts)
    ]
    return Template(_asset("page.html")).substitute(
        title=markup.text(report.title),
        lead=markup.notes(report),
        links="".join(f'<a href="#{key}">{LINKS.get(key, title)}</a>' for key, title, _ in shown),
        sections="".join(
            f'<section id="{key}"><h2>{title}</h2>{body}</section>' for key, title, body in shown
        ),
        style=_asset("page.css"),
        plotly=get_plotlyjs(),
        script=_asset("page.js"),
        flame=_asset("flame.js"),
    )
