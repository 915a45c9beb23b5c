"""The page's figures, as the JSON that Plotly takes. A function returns None if it has nothing to
show."""

from __future__ import annotations

import html
from typing import Any

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.abbreviate import kept_apart
from gprof_mpi._util.arrays import Floats, known_max
from gprof_mpi.analysis import awaited_ranks, rank_matrices
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.call_tree import ROOT
from gprof_mpi.model.kinds import traits_of
from gprof_mpi.model.run import Run
from gprof_mpi.report.table import Table
from gprof_mpi.report.tables.columns import name_and_site

Figure = dict[str, Any]

MAX_RANK_GROUPS, MAX_WAITING_GROUPS = 200, 50
MAX_BARS = 12
HEAT = [[0, "#f3f6fb"], [0.35, "#9ec3e6"], [0.7, "#3b7cc0"], [1, "#0d2f5e"]]
COLOURS = {  # by the family of a node's kind
    "region": "#9ec3e6",
    "unknown": "#9ec3e6",
    "inferred": "#cfe1f2",
    "mpi": "#f2b880",
    "nccl": "#f2b880",
    "gpu": "#8fcf9f",
    "kokkos": "#c3b1e1",
    "cuda": "#bfe0c6",
    "root": "#e4e7ec",
}


def labels(names: list[str], most: int = 60) -> list[str]:
    """Abbreviates names so that they still differ, and escapes them, since Plotly interprets tags
    and entities in any text."""
    texts = [units.printable(units.shortened(name, units.MAX_TEXT_LENGTH)) for name in names]
    short = kept_apart(texts, most)
    return [html.escape(short[text], quote=False) for text in texts]


def label(name: str, most: int = 60) -> str:
    return labels([name], most)[0]


def figure(traces: list[Row], height: int, **layout: Any) -> Figure:
    look = {
        "font": {"family": "system-ui, sans-serif", "size": 13},
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
    }
    return {"data": traces, "layout": look | {"height": height} | layout}


def axis(title: str = "", **more: Any) -> Row:
    return {"title": {"text": title}, "automargin": True, "zeroline": False} | more


def unit_of(largest: float, is_time: bool) -> tuple[float, str]:
    """The size and name of the unit that suits a picture's largest value."""
    step, names = (1000, units.TIME_UNITS) if is_time else (1024, units.SIZE_UNITS)
    power = min(int(np.log(max(largest, 1)) / np.log(step) + 1e-9), len(names) - 1)
    return step**power, names[power]


def icicle(run: Run, tree: Table, on_gpu: bool) -> Figure | None:
    """A box's width is its time summed over all ranks, or its children's where that is more."""
    rows, drawn = [], {ROOT}
    for row in tree.measured_rows:  # Plotly draws nothing at all if one box lacks its parent
        is_wanted = row.get("gpu_ns") if on_gpu else not traits_of(row["kind"]).on_gpu
        # Another thread's host time overlaps its parent's, but its GPU time is part of that.
        adds_up = not run.nodes.is_detached[row["node"]] or (on_gpu and row["kind"] == "inferred")
        if is_wanted and adds_up and row.get("parent", ROOT) in drawn:
            rows.append(row)
            drawn.add(row["node"])
    names = [name_and_site(row) for row in rows]
    key, beneath, widths = "gpu_ns" if on_gpu else "mean_ns", dict[int, float](), []
    for row in reversed(rows):
        total_ns = float(np.nan_to_num(row[key] * row["ranks"]))
        widths.append(max(total_ns, beneath.get(row["node"], 0) if row["node"] != ROOT else 0))
        parent = row.get("parent", ROOT)
        beneath[parent] = beneath.get(parent, 0) + widths[-1] * (1 + 1e-9)
    if not beneath.get(ROOT):
        return None

    def time(row: Row) -> str:
        mark = "*" * bool(row.get("gpu_partial" if on_gpu else "partial"))
        return mark + units.estimate(row[key], row.get("gpu_" * on_gpu + "margin_ns"))

    def hover(row: Row) -> str:
        lines = [f"<b>{label(row['name'], 120)}</b> {label(row.get('numbered_site', ''), 120)}"]
        lines.append(f"{time(row)}, mean of {units.counted(row['ranks'], 'rank')}")
        if row["max_rank"] is not None and row["ranks"] > 1 and not on_gpu:
            lines.append(f"{units.time(row['max_ns'])} on rank {row['max_rank']}")
        return "<br>".join(
            lines + ([units.counted(row["calls"], "call")] if "calls" in row else [])
        )

    trace = {
        "type": "icicle",
        "textfont": {"color": "#1c2430"},
        "ids": ["all", *(f"n{row['node']}" for row in rows)],
        "parents": [
            "",
            *("all" if row.get("parent", ROOT) == ROOT else f"n{row['parent']}" for row in rows),
        ],
        "labels": [label(run.program), *labels(names)],
        "text": ["", *map(time, rows)],
        "hovertext": ["", *map(hover, rows)],
        "values": [beneath[ROOT], *reversed(widths)],
        "marker": {
            "colors": [
                COLOURS["root"],
                *(COLOURS[traits_of(r["kind"]).family] for r in rows),
            ]
        },
        "leaf": {"opacity": 1},
        "branchvalues": "total",
        "hoverinfo": "text",
        "tiling": {"orientation": "v"},
        "textposition": "middle center",
        "maxdepth": 7,
    }
    levels = min(max(row["depth"] for row in rows) + 2, 7)
    margin = {"l": 0, "r": 0, "t": 24, "b": 0}
    return figure(
        [trace], 30 + 56 * levels, margin=margin, uniformtext={"minsize": 12, "mode": "hide"}
    )


def rank_axis(title: str, groups: rank_matrices.RankGroups, **more: Any) -> Row:
    title += f", in groups of {groups.width:,}" if groups.width > 1 else ""
    return axis(
        title,
        tickformat=",d",
        showgrid=False,
        **({"dtick": 1} if groups.ranks <= 16 else {}),
        **more,
    )


def _heat(cells: Floats, is_time: bool, **more: Any) -> Row:
    scale, unit = unit_of(known_max(cells.ravel()), is_time)
    gap = 1 if cells.shape[1] <= 64 else 0
    if cells.shape[1] <= 8:
        show = units.time if is_time else units.size
        more["text"] = [["" if np.isnan(value) else show(value) for value in row] for row in cells]
        more["texttemplate"] = "%{text}"
    return (
        {
            "type": "heatmap",
            "z": [
                [None if np.isnan(v) else float(f"{v:.4g}") for v in row] for row in cells / scale
            ],
            "zmin": 0,
            "zmax": known_max(cells.ravel()) / scale or 1,
            "colorscale": HEAT,
            "colorbar": {"ticksuffix": f" {unit}", "thickness": 14, "outlinewidth": 0},
            "hoverongaps": False,
            "xgap": gap,
            "ygap": gap,
        }
        | more
        | {"hovertemplate": f"%{{z}} {unit}<br>{more['hovertemplate']}<extra></extra>"}
    )


def _edges(groups: rank_matrices.RankGroups) -> list[float]:
    return [*(groups.first - 0.5).tolist(), groups.ranks - 0.5]


def heat_map(run: Run) -> Figure | None:
    groups = rank_matrices.RankGroups.at_most(MAX_RANK_GROUPS, run)
    names, time = rank_matrices.heat_map(run, groups)
    if not names:
        return None
    where = "rank %{x:,d}" if groups.width == 1 else "around rank %{x:,d}"
    trace = _heat(time, True, x=_edges(groups), hovertemplate="%{y}<br>" + where)
    rows = axis(
        tickvals=list(range(len(names))),
        ticktext=labels(names, 40),
        autorange="reversed",
        showgrid=False,
    )
    return figure(
        [trace], 90 + max(26 * len(names), 90), xaxis=rank_axis("rank", groups), yaxis=rows
    )


def _between_ranks(
    cells: Floats, groups: rank_matrices.RankGroups, is_time: bool, titles: tuple[str, str, str]
) -> Figure | None:
    """`titles` are those of the rows and the columns, and the verb between the two."""
    if np.isnan(cells).all():
        return None
    rows, columns, verb = titles
    near = "around " * (groups.width > 1)
    hover = f"{near}rank %{{y:,d}} {verb} %{{x:,d}}"
    return figure(
        [_heat(cells, is_time, x=_edges(groups), y=_edges(groups), hovertemplate=hover)],
        300 if len(groups) <= 4 else 480,
        meta="square",
        xaxis=rank_axis(columns, groups),
        yaxis=rank_axis(rows, groups, autorange="reversed"),
    )


def communication(run: Run) -> Figure | None:
    groups = rank_matrices.RankGroups.at_most(MAX_RANK_GROUPS, run)
    moved = rank_matrices.communication(run, groups)
    return _between_ranks(moved, groups, False, ("sender", "receiver", "to"))


def waiting(run: Run) -> Figure | None:
    """With few ranks, the arrows of overview.py say it all."""
    if len(run.ranks) <= awaited_ranks.MAX_AWAITED:
        return None
    groups = rank_matrices.RankGroups.at_most(MAX_WAITING_GROUPS, run)
    time = awaited_ranks.waiting_matrix(run, groups)
    return _between_ranks(time, groups, True, ("waiting rank", "late rank", "waits for"))


def uvm_by_view(views: list[Row]) -> Figure | None:
    ways = {
        "htod_bytes": "to the device",
        "dtoh_bytes": "to the host",
        "other_bytes": "between devices",
    }
    rows = sorted(views, key=lambda row: -sum(row[way] for way in ways))[:MAX_BARS]
    if not rows:
        return None
    scale, unit = unit_of(sum(rows[0][way] for way in ways), False)
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": [row[way] / scale for row in rows],
            "marker": {"color": colour},
            "hovertemplate": f"%{{x:.4g}} {unit}",
        }
        for (way, name), colour in zip(ways.items(), ("#3b7cc0", "#e8963f", "#58a86d"), strict=True)
        if any(row[way] for row in rows)
    ]
    names = axis(
        tickvals=list(range(len(rows))),
        ticktext=labels([row["view"] for row in rows], 40),
        autorange="reversed",
    )
    layout = {
        "barmode": "stack",
        "showlegend": True,
        "xaxis": axis(f"{unit} moved, on all ranks"),
        "yaxis": names,
    }
    return figure(traces, 110 + 30 * len(rows), **layout)
