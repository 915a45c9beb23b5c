"""What changed between two scopes.

Between whole runs, each figure is that of the rank with the most: it is what the others wait for
and what has to fit, and it means the same for any number of ranks. Windows may differ in length,
so their figures are for one step, or for one second where they have no steps in common."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gprof_mpi._util.arrays import known_max
from gprof_mpi.analysis import memory
from gprof_mpi.analysis.efficiency import efficiency
from gprof_mpi.analysis.estimates import Margins
from gprof_mpi.analysis.host.changes import function_changes
from gprof_mpi.analysis.messages import collective_bytes
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.analysis.window import Window
from gprof_mpi.analysis.work import is_work
from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.model.kinds import Capability, traits_of
from gprof_mpi.model.memory_spaces import PROCESS, is_cuda_space
from gprof_mpi.model.run import Run

WHOLE_RUN, WINDOW_WALL = ("run", "whole run, less MPI_Init"), ("run", "wall time")
ALL_COLLECTIVES = "sent in collectives"
WINDOW_SIZES = {"copied_bytes": ("copies", "copied"), "uvm_bytes": ("uvm", "moved by UVM")}
SIZES_RECORDED_WITH: dict[str, Capability] = {
    "peak": "kokkos_events",
    "messages": "mpi_calls",
    "collectives": "mpi_calls",
    "copies": "copies",
    "uvm": "uvm_transfers",
}
"""By the `kind` of a row of bytes."""
NOISE = 0.01
"""A change of less than this share of the run is neither shown nor judged."""


@dataclass(frozen=True)
class Figure:
    value: float
    is_judged: bool = True
    """Whether --fail-over applies. Waiting is exempt: it shifts whenever work does, and it shows in
    the whole run's time anyway."""
    margin: float | None = None
    """Half of the 95% confidence interval of an estimate."""


Figures = dict[tuple[str, str], Figure]
"""By kind and name."""


@dataclass(frozen=True)
class Comparison:
    changes: dict[str, list[Row]]
    """The rows of "time" and "bytes", and for windows also of "self" time. Runs with samples
    also have "functions", which the limit does not judge."""
    over: int
    """How many figures grew by more than the limit."""
    per: Literal["run", "step", "second"]
    """What each figure is for."""


def _run_times(run: Run) -> Figures:
    labels, timings = run.labels, run.timings
    times = np.where(timings.label_is_well_timed, timings.label_self.max, np.nan)
    occurs = (timings.label_sum(timings.covered) > 0) | labels.having(timings.is_partial)
    occurs[labels.outside] = True
    figures = {WHOLE_RUN: Figure(run.length_ns)}
    margins = Margins.of_whole_run(run).of_self_time(run).by_label(run)
    for label in np.flatnonzero(occurs):
        is_judged = bool(is_work(run)[label]) and label != labels.outside
        margin = margins.row(int(label), timings.label_self.ranks[label]).get("rank_margin_ns")
        figures[str(labels.kind[label]), labels.name[label]] = Figure(
            times[label], is_judged, margin
        )
    return figures


def _run_sizes(run: Run) -> Figures:
    figures = {("peak", row["name"]): Figure(row["max_bytes"]) for row in memory.peak_rows(run)}
    for table, name in (
        ("messages", "sent point to point"),
        ("copies", "copied"),
        ("uvm", "moved by UVM"),
    ):
        moved = np.zeros(len(run.ranks))
        for rows in run.file.blocks(table, "bytes"):
            moved += np.bincount(rows["rank"], np.maximum(rows["bytes"], 0), len(moved))
        if moved.any():
            figures[table, name] = Figure(known_max(moved), is_judged=False)
    by_function, in_all = collective_bytes(run)
    sent = {ALL_COLLECTIVES: in_all} | {
        f"sent in {name}": each for name, each in by_function.items()
    }
    for name, amount in sent.items() if in_all else ():
        figures["collectives", name] = Figure(amount, is_judged=False)
    return {
        key: Figure(math.nan, figure.is_judged) if _is_cut_short(run, *key) else figure
        for key, figure in figures.items()
    }


def _is_cut_short(run: Run, kind: str, name: str) -> bool:
    """Whether a figure of bytes covers only the time until its collector had to stop."""
    is_cuda = kind == "peak" and is_cuda_space(name)
    return bool(run.collectors.stops("gpu_memory" if is_cuda else SIZES_RECORDED_WITH[kind]))


def _window_times(run: Run, window: Window, divisor: float, self_time: bool) -> Figures:
    """Inclusive time is judged only where nothing is nested in it, since that may be waiting."""
    labels, figures = run.labels, {}
    is_judged = is_work(run) & (self_time | ~labels.having(run.nodes.with_children()))
    is_judged[labels.outside] = False
    for row in window.times.label_rows(self_time | ~labels.of_kind("root"), self_time):
        is_covered = not row["partial"] or 0 < 0.99 * row["calls"] <= row["covered"] < row["calls"]
        value = row["mean_ns" if self_time else "max_ns"] / divisor if is_covered else np.nan
        margin = (
            row["margin_ns" if self_time else "rank_margin_ns"] / divisor
            if row["estimated"]
            else None
        )
        figures[row["kind"], row["name"]] = Figure(value, bool(is_judged[row["label"]]), margin)
    return figures


def _figures(scope: Scope, per: str) -> tuple[dict[str, Figures], float]:
    """The figures of each table, and the time of the run, step or second that they are for."""
    run, window = scope.run, scope.window
    if not window:
        return {"time": _run_times(run), "bytes": _run_sizes(run)}, run.length_ns
    divisor = window.step_count if per == "step" else window.length_ns / 1e9
    length_ns = window.length_ns / divisor
    wall = {WINDOW_WALL: Figure(length_ns)} if per == "step" else {}
    sizes = {
        key: Figure(most / divisor, is_judged=False)
        for column, key in WINDOW_SIZES.items()
        if (most := known_max(window.times.by_rank[column])) > 0
    }
    slowest, self_times = (_window_times(run, window, divisor, each) for each in (False, True))
    return {"time": wall | slowest, "self": self_times, "bytes": sizes}, length_ns


def _if_absent(run: Run, kind: str, name: str) -> Figure:
    """The value of a figure that a run lacks: 0 if the run would have recorded it, and else
    unknown."""
    needed: set[Capability] = {"call_tree"}
    needed.add(SIZES_RECORDED_WITH.get(kind) or traits_of(kind).recorded_with)
    if kind == "peak" and is_cuda_space(name):
        needed.add("gpu_memory")
    is_unseen = name == PROCESS or any(map(run.collectors.lack, needed))
    return Figure(math.nan if is_unseen else 0)


def _changes(runs: tuple[Run, Run], old: Figures, new: Figures) -> list[Row]:
    rows = []
    for key in old | new:
        before, after = (
            old.get(key) or _if_absent(runs[0], *key),
            new.get(key) or _if_absent(runs[1], *key),
        )
        change = after.value - before.value
        margin = math.hypot(before.margin or 0, after.margin or 0)
        rows.append(
            {
                "kind": key[0],
                "name": key[1],
                "before": before.value,
                "after": after.value,
                "change": change,
                "relative": change / before.value if before.value else None,
                "judged": before.is_judged and after.is_judged and not math.isnan(margin),
                "before_margin": before.margin,
                "after_margin": after.margin,
                "margin": margin,
            }
        )
    return rows


def _judge(rows: list[Row], limit: float | None, length_ns: float) -> int:
    """Marks the rows that grew by more than the fraction `limit`, and counts them."""
    for row in rows:
        # A new row has no earlier value to compare with, so new work is compared with the run.
        base = row["before"] or (math.nan if row["kind"] == "peak" else length_ns)
        is_new_space = row["kind"] == "peak" and row["before"] == 0 and row["after"] > 0
        has_grown = limit is not None and (
            is_new_space or row["change"] - row["margin"] > limit * base
        )
        row["over"] = bool(row["judged"] and has_grown)
    return sum(row["over"] for row in rows)


def _without_minor_collectives(rows: list[Row]) -> list[Row]:
    """The largest row of collectives is that of all together."""
    sent = [np.fmax(row["before"], row["after"]) for row in rows if row["kind"] == "collectives"]
    most = max(sent, default=0)
    return [
        row
        for row in rows
        if row["kind"] != "collectives"
        or row["name"] == ALL_COLLECTIVES
        or not abs(row["change"]) < NOISE * most
    ]


def _efficiencies(run: Run) -> dict[str, float]:
    figures = efficiency(run)
    return {
        "parallel efficiency": figures.parallel,
        "load balance": figures.load_balance,
        "lost to uneven work": figures.communication - figures.parallel,
        "lost to communication": 1 - figures.communication,
        "GPU efficiency": figures.gpu_parallel,
        "GPU load balance": figures.gpu_load_balance,
    }


def efficiency_changes(old: Run, new: Run) -> list[Row]:
    """Fractions of 1. Two runs on one rank have only the GPU's efficiency."""
    before, after = _efficiencies(old), _efficiencies(new)
    is_parallel = len(old.ranks) > 1 or len(new.ranks) > 1
    return [
        {"name": name, "before": was, "after": after[name], "change": after[name] - was}
        for name, was in before.items()
        if (is_parallel or name == "GPU efficiency")
        and not (math.isnan(was) and math.isnan(after[name]))
    ]


def _common_unit(old: Scope, new: Scope) -> Literal["run", "step", "second"]:
    if not old.window:
        return "run"
    has_same_step = old.steps and new.steps and old.steps.name == new.steps.name
    return "step" if has_same_step and old.step_count >= 1 and new.step_count >= 1 else "second"


def compare(old: Scope, new: Scope, limit: float | None) -> Comparison:
    """Both scopes are whole runs, or both are windows. `limit` is a fraction, such as 0.05."""
    per = _common_unit(old, new)
    if per == "run" and limit is not None:
        for run in (old.run, new.run):
            if math.isnan(run.length_ns) or not run.file.is_complete:
                raise ProfileError(
                    f"{run.file.path} is of a run that did not end, so it cannot be judged"
                )
    (before, length_ns), (after, _) = _figures(old, per), _figures(new, per)
    noise_ns, changes = NOISE * np.nan_to_num(length_ns), {}
    for key in before:
        changes[key] = [
            row
            for row in _changes((old.run, new.run), before[key], after[key])
            if key == "bytes"
            or row["kind"] == "run"
            or not abs(row["change"]) < np.fmax(noise_ns, row["margin"])
        ]
    changes["bytes"] = _without_minor_collectives(changes["bytes"])
    over = sum(_judge(rows, limit, length_ns) for rows in changes.values())
    if per == "run" and (rows := function_changes(old.run, new.run)) is not None:
        changes["functions"] = [r | {"over": False} for r in rows if abs(r["change"]) >= noise_ns]
    return Comparison(changes, over, per)
