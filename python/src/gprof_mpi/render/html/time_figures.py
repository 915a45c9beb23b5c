"""The pictures of the run over time. They share one axis and margins, so that they line up."""

from __future__ import annotations

from typing import Any

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Floats, divide, known_max, nan_if_unknown
from gprof_mpi.analysis import gpu_health, rank_matrices
from gprof_mpi.analysis.bin_rows import figures_by_bin
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.findings.base import Finding
from gprof_mpi.model import rank_bins
from gprof_mpi.model.run import Run
from gprof_mpi.render.html.figures import (
    HEAT,
    MAX_RANK_GROUPS,
    Figure,
    axis,
    figure,
    label,
    rank_axis,
    unit_of,
)
from gprof_mpi.report.table import Table

MAX_GPUS, MAX_SPACES = 5, 8
LINES = ("#e8963f", "#3b7cc0", "#58a86d", "#8d6cc4", "#7a8494")
ALARM = "#c62828"
PANELS = {  # column: title, size of its unit
    "sm_mhz": ("clock, MHz", 1),
    "power_mw": ("power, W", 1000),
    "temperature_c": ("temp., \u00b0C", 1),
    "memory_bytes": ("memory, GiB", 1 << 30),
}
STATES = {
    "cpu_ns": ("running", "#9ec3e6"),
    "runnable_ns": ("waiting for a core", "#ef9a9a"),
    "blocked_ns": ("blocked", "#d5d9e0"),
}
LEGEND_ON_TOP: Row = {
    "showlegend": True,
    "legend": {"orientation": "h", "y": 1.01, "yanchor": "bottom"},
}


def _plain(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else float(f"{value:.5g}") for value in values.tolist()]


def _seconds(run: Run) -> Floats:
    return run.time_bins.edges / 1e9


def _length(run: Run) -> float:
    """In seconds. An early profile has no bins."""
    return float(_seconds(run)[-1] or np.nan_to_num(known_max(run.wall_ns)) / 1e9)


def _over_time(run: Run, traces: list[Row], height: int, **layout: Any) -> Figure:
    """The side margins are fixed, or each figure's labels would move its axis."""
    time = axis("seconds", range=[0, _length(run)], showgrid=False, ticks="outside")
    margin = {"l": 76, "r": 88, "t": 8, "b": 8}
    for key in layout:
        if key.startswith("yaxis"):
            layout[key]["automargin"] = False
    look = {"xaxis": time | layout.pop("xaxis", {}), "margin": margin, "showlegend": False}
    return figure(traces, height, meta="over time", **(look | layout))


def _blanks(run: Run, start: float, end: float, before: str, after: str) -> dict[str, list[Row]]:
    """Shades the time before `start` and after `end`, and says why a plot has nothing there."""
    length, shapes, annotations = _length(run), list[Row](), list[Row]()
    for left, right, why in ((0, start, before), (end, length, after)):
        if right > left:
            place = {"type": "rect", "x0": left, "x1": right, "yref": "paper", "y0": 0, "y1": 1}
            shapes.append(place | {"fillcolor": "#8884", "line": {"width": 0}, "layer": "below"})
        if right - left > length / 40:
            place = {"x": (left + right) / 2, "yref": "paper", "y": 0.5, "showarrow": False}
            annotations.append(
                place | {"text": why, "textangle": -90 * bool(right - left < length / 4)}
            )
    return {"shapes": shapes, "annotations": annotations}


def _step_ticks(done: Floats, seconds: Floats) -> Row:
    """Ticks at the times when round numbers of steps were reached, without those that would
    overlap."""
    power = 10 ** max(int(np.log10(done[-1] / 10)), 0)
    apart = next(power * each for each in (1, 2, 5, 10) if power * each * 12 >= done[-1])
    ticks: dict[int, float] = {}
    for step in range(0, int(done[-1]) + 1, apart):
        moment = float(np.interp(step, done, seconds))
        if not ticks or moment - max(ticks.values()) > seconds[-1] / 16:
            ticks[step] = moment
    return {"tickvals": list(ticks.values()), "ticktext": [f"{step:,}" for step in ticks]}


def step_time(scope: Scope, findings: list[Finding]) -> Figure | None:
    run, steps = scope.run, scope.steps
    if not steps or len(edges := steps.pool_edges) < 2:
        return None
    step_ns, seconds = steps.step_ns_between(edges), _seconds(run)
    scale, unit = unit_of(known_max(step_ns), True)
    hover = [
        f"{units.steps(steps.done[start], steps.done[stop] - 1)}: {units.time(each)} each"
        for start, stop, each in zip(edges[:-1], edges[1:], step_ns, strict=True)
    ]
    trace = {
        "x": np.repeat(seconds[edges], 2)[1:-1].tolist(),
        "y": _plain(np.repeat(step_ns / scale, 2)),
        "text": np.repeat(hover, 2).tolist(),
        "hoverinfo": "text",
        "mode": "lines",
        "line": {"color": LINES[1]},
    }
    counting = slice(steps.first, int(np.argmax(steps.done)) + 1)
    done, reached = steps.done[counting], seconds[counting]
    on_top = {"overlaying": "x", "matches": "x", "side": "top", "tickangle": 0, "ticks": "outside"}
    marks = [
        {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
        | {"line": {"color": ALARM, "dash": "dot", "width": 1.5}}
        for x in (float(np.interp(f.step, done, reached)) for f in findings if f.step is not None)
    ]
    blanks = _blanks(run, seconds[edges[0]], seconds[edges[-1]], "start-up", "after the steps")
    return _over_time(
        run,
        [trace, {"x": [], "y": [], "xaxis": "x2"}],  # an axis shows only if a trace uses it
        290,
        xaxis2=axis("step", range=[0, seconds[-1]], **on_top, **_step_ticks(done, reached)),
        yaxis=axis(f"{unit} for each step", range=[0, 1.1 * known_max(step_ns) / scale]),
        shapes=marks + blanks["shapes"],
        annotations=blanks["annotations"],
    )


def rank_by_time(run: Run) -> dict[str, Figure]:
    """Heat maps of rank against time, by column: the share of each bin in which a rank was outside
    MPI, and in which its GPU worked."""
    groups, time_bins = rank_matrices.RankGroups.at_most(MAX_RANK_GROUPS, run), run.time_bins
    columns = [rank_bins.OUTSIDE_MPI] * (known_max(run.mpi_ns) > 0) + ["gpu_work_ns"] * run.uses_gpu
    cells = {name: np.full(len(groups) * len(time_bins), np.nan) for name in columns}
    for rank, bins, values in rank_bins.blocks(run, *columns):
        cell = rank // groups.width * len(time_bins) + bins
        for name in columns:
            np.fmax.at(cells[name], cell, 100 * divide(values[name], time_bins.width_ns[bins]))

    def picture(percent: Floats) -> Figure:
        near = "around " * (groups.width > 1)
        trace = {
            "type": "heatmap",
            "x": _seconds(run).tolist(),
            "y": [*(groups.first - 0.5).tolist(), groups.ranks - 0.5],
            "z": [_plain(row.round(1)) for row in percent.reshape(len(groups), -1)],
            "zmin": 0,
            "zmax": max(known_max(percent), 100),
            "colorscale": HEAT,
            "colorbar": {"ticksuffix": "%", "thickness": 14, "outlinewidth": 0, "xpad": 2},
            "hoverongaps": False,
            "ygap": 1 if len(groups) <= 32 else 0,
            "hovertemplate": f"%{{z}}%<br>{near}rank %{{y:,d}} at %{{x:.4g}} s<extra></extra>",
        }
        height = 70 + min(max(20 * len(groups), 100), 400)
        return _over_time(
            run, [trace], height, yaxis=rank_axis("rank", groups, autorange="reversed")
        )

    return {name: picture(each) for name, each in cells.items() if np.isfinite(each).any()}


def _by_bin(run: Run, name: str, values: Floats, colour: str, **more: Any) -> Row:
    return {
        "x": np.repeat(_seconds(run), 2)[1:-1].tolist(),
        "y": _plain(np.repeat(values, 2)),
        "name": name,
        "mode": "lines",
        "line": {"color": colour, "width": 1.5},
    } | more


def thread_states(run: Run) -> Figure | None:
    figures, width_ns = figures_by_bin(run), run.time_bins.width_ns
    if not (figures["cpu_ns"] > 0).any():
        return None
    percent = {key: 100 * divide(values, width_ns) for key, values in figures.items()}
    traces = [
        _by_bin(run, name, percent[key], colour, stackgroup="main", line={"width": 0})
        | {"fillcolor": colour}
        for key, (name, colour) in STATES.items()
    ]
    if np.nansum(figures["other_cpu_ns"]) > 0.01 * np.nansum(figures["cpu_ns"]):
        traces.append(_by_bin(run, "other threads running", percent["other_cpu_ns"], "#8d6cc4"))
    return _over_time(
        run, traces, 260, yaxis=axis("% of a core", rangemode="tozero"), **LEGEND_ON_TOP
    )


def io_rates(run: Run) -> Figure | None:
    figures, seconds = figures_by_bin(run), run.time_bins.width_ns / 1e9
    rates = {name: divide(figures[f"{name}_bytes"], seconds) for name in ("read", "written")}
    if not (most := known_max(np.concatenate(list(rates.values())))) > 0:
        return None
    scale, unit = unit_of(most, False)
    traces = [
        _by_bin(run, name, values / scale, colour)
        for (name, values), colour in zip(rates.items(), LINES, strict=False)
    ]
    return _over_time(
        run, traces, 220, yaxis=axis(f"{unit}/s", rangemode="tozero"), **LEGEND_ON_TOP
    )


def _gpu_traces(run: Run, gpu: Row, colour: str) -> list[Row]:
    rows = run.select(gpu["rank"]).read("gpu_health", "gpu", "bin", *PANELS, *gpu_health.THROTTLES)
    rows = {name: values[rows["gpu"] == gpu["text"]] for name, values in rows.items()}
    middle = (_seconds(run)[rows["bin"]] + _seconds(run)[rows["bin"] + 1]) / 2
    name = label(f"GPU of rank {gpu['ranks']}", 30)
    traces: list[Row] = [
        {
            "x": middle.tolist(),
            "y": _plain(np.where(rows[column] < 0, np.nan, rows[column] / size)),
            "yaxis": f"y{panel}".replace("y1", "y"),
            "name": name,
            "legendgroup": gpu["text"],
            "showlegend": panel == 1,
            "mode": "lines+markers",
            "line": {"color": colour, "width": 1.5},
            "marker": {"size": 3},
        }
        for panel, (column, (_, size)) in enumerate(PANELS.items(), 1)
    ]
    reasons = [
        " and ".join(why for column, why in gpu_health.THROTTLES.items() if rows[column][row] > 0)
        for row in range(len(middle))
    ]
    if hit := [row for row, why in enumerate(reasons) if why]:
        marks = {
            "x": middle[hit].tolist(),
            "y": [traces[0]["y"][row] for row in hit],
            "text": [f"{name}: throttled {reasons[row]}" for row in hit],
            "hoverinfo": "text",
            "legendgroup": gpu["text"],
            "showlegend": False,
            "mode": "markers",
            "marker": {"symbol": "x-thin", "size": 7, "line": {"color": ALARM, "width": 1.5}},
        }
        traces.append(marks)
    return traces


def health_panels(run: Run, gpus: Table) -> Figure | None:
    """Plots the first GPUs of the table, which are the worst, and its last for comparison."""
    shown = gpus.rows[: MAX_GPUS - 1] + gpus.rows[MAX_GPUS - 1 :][-1:]
    if not shown:
        return None
    traces = [t for gpu, c in zip(shown, LINES, strict=False) for t in _gpu_traces(run, gpu, c)]
    panels = {
        f"yaxis{panel + 1}".replace("s1", "s"): axis(
            title,
            domain=[1 - (panel + 0.88) / len(PANELS), 1 - panel / len(PANELS)],
            rangemode="tozero",
        )
        for panel, (title, _) in enumerate(PANELS.values())
    }
    below = {"anchor": f"y{len(PANELS)}"}
    read, edges = [x for trace in traces for x in trace["x"]], _seconds(run)
    first, last = np.searchsorted(edges, [min(read), max(read)])
    blanks = _blanks(run, edges[first - 1], edges[last], "no reading yet", "no reading")
    return _over_time(run, traces, 560, xaxis=below, **LEGEND_ON_TOP, **panels, **blanks)


def _levels(run: Run, space: str) -> tuple[Floats, Floats]:
    """Of one rank: seconds on the axis of the bins, and the bytes from then on. NaN once the space
    was no longer watched."""
    rows = run.read("memory_history", "space", "time_ns", "bytes")
    is_here = [run.text(text) == space for text in rows["space"]]
    start_ns = max(run.read("ranks", "start_ns")["start_ns"][0], 0)
    time, level = (
        (start_ns + rows["time_ns"][is_here]) / 1e9,
        nan_if_unknown(rows["bytes"][is_here]),
    )
    if len(level) > 1 and np.isnan(level[-1]):
        return np.append(time, time[-1]), np.append(level[:-1], [level[-2], np.nan])
    end = time.max(initial=_length(run))
    return np.concatenate([[0], time, [end]]), np.concatenate([[0], level, level[-1:]])


def memory_history(run: Run, peaks: Table) -> Figure | None:
    """Each memory space on the rank whose peak was the highest, and the peak of any process."""
    spaces = [row for row in peaks.rows if "time_ns" in row and row["max_bytes"] > 0][:MAX_SPACES]
    lines = {
        f"{label(row['name'], 30)}, rank {row['max_rank']}": _levels(
            run.select(row["max_rank"]), row["name"]
        )
        for row in spaces
    }
    if np.isfinite(resident := figures_by_bin(run)[rank_bins.RSS]).any():
        so_far = np.fmax.accumulate(resident)
        lines["largest process, peak so far"] = _seconds(run), np.append(so_far, so_far[-1])
    if not lines:
        return None
    scale, unit = unit_of(max(known_max(level) for _, level in lines.values()), False)
    look = {"mode": "lines", "line": {"shape": "hv"}}
    look["hovertemplate"] = f"%{{y:.4g}} {unit} at %{{x:.4g}} s"
    traces = [
        {"x": time.tolist(), "y": _plain(level / scale), "name": name} | look
        for name, (time, level) in lines.items()
    ]
    end = min(time[-1] for time, _ in lines.values())
    blanks = _blanks(run, 0, end, "", "not all watched")
    return _over_time(
        run, traces, 300, yaxis=axis(unit, rangemode="tozero"), **LEGEND_ON_TOP, **blanks
    )
