"""The report on what changed between two runs or two windows."""

from __future__ import annotations

import difflib
import math

import numpy as np

from gprof_mpi._util import units
from gprof_mpi.analysis.diff import compare, efficiency_changes
from gprof_mpi.analysis.host.samples import sample_totals
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.model.kinds import traits_of
from gprof_mpi.model.run import Run
from gprof_mpi.report import header
from gprof_mpi.report.build import DEFAULT_ROWS
from gprof_mpi.report.content import Report
from gprof_mpi.report.host_summary import NO_SAMPLES_IN_WINDOWS
from gprof_mpi.report.notes import run_notes, window_notes
from gprof_mpi.report.table import ESTIMATE_MARK, Column, Table

RUN_TITLES = {"time": "Self time, slowest rank", "bytes": "Bytes, largest rank"}
RUN_TITLES["functions"] = "Functions (sampled), slowest rank"
WINDOW_TITLES = RUN_TITLES | {
    "time": "Time, slowest rank of each bin",
    "self": "Self time, mean of a rank",
}
SELF_HINT = (
    "Self time is without the calls inside. The slowest rank differs from row to row, so the rows "
    "need not add up to the run."
)
MAX_COMMAND_LENGTH, MAX_WORD_CHANGES = 300, 4


def _relative(row: Row) -> str:
    if math.isnan(row["change"]):
        return units.UNKNOWN
    if row["relative"] is None:
        return "new" if row["after"] else ""
    if row["relative"] >= 99:
        return f"x{row['relative'] + 1:,.0f}"
    return f"{row['relative']:+.1%}" if row["after"] else "gone"


def _name(row: Row) -> str:
    mark = "peak memory: " if row["kind"] == "peak" else "[GPU] " * traits_of(row["kind"]).on_gpu
    return f"{mark}{row['name']}"


def _table(key: str, title: str, rows: list[Row]) -> Table:
    number = units.size if key == "bytes" else units.time

    def figure(value: float) -> str:
        return ESTIMATE_MARK * (key == "functions") + number(value) if value else number(0)

    columns = [
        Column("name", "", show=_name),
        Column("kind"),
        Column("before", "before", figure, margin="before_margin"),
        Column("after", "after", figure, margin="after_margin"),
        Column("change", "change", lambda value: "+" * bool(value > 0) + number(value), priority=1),
        Column("relative", "by", str, show=_relative),
        Column("over", "limit", show=lambda row: "OVER" * row["over"]),
    ]
    rows = sorted(
        rows, key=lambda r: (r["kind"] != "run", not r["over"], -abs(np.nan_to_num(r["change"])))
    )
    legend = ["Only changes beyond three standard errors are shown."] * (key == "functions")
    if any(row.get("margin") for row in rows):
        legend.append("A change in an estimate is shown only if it is beyond its 95% interval.")
    return Table(
        key, title, columns, rows, legend=legend, hints=[SELF_HINT] * (title == RUN_TITLES["time"])
    )


def _efficiency_table(old: Run, new: Run) -> Table:
    def points(change: float) -> str:
        return units.UNKNOWN if math.isnan(change) else f"{round(100 * change):+d} points"

    columns = [
        Column("name", ""),
        Column("before", "before", units.share),
        Column("after", "after", units.share),
        Column("change", "change", points),
    ]
    return Table("efficiency", "Efficiency", columns, efficiency_changes(old, new), leads=True)


def _commands(run: Run) -> list[str]:
    """Several if the ranks differ."""
    return sorted(run.metadata.get("command", []))


def word_changes(before: str, after: str) -> str:
    old, new, changes = before.split(), after.split(), []
    for tag, *at in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        was, now = (
            units.quoted(" ".join(words)) for words in (old[at[0] : at[1]], new[at[2] : at[3]])
        )
        texts = {
            "insert": f"adds {now}",
            "delete": f"drops {was}",
            "replace": f"has {now} for {was}",
        }
        changes += [texts[tag]] if tag in texts else []
    return ", ".join(changes[:MAX_WORD_CHANGES] + ["and more"] * (len(changes) > MAX_WORD_CHANGES))


def _command_lines(old: Run, new: Run) -> list[str]:
    before, after = _commands(old), _commands(new)
    if not before or not after:
        return []
    if before == after:
        return [f"Both ran: {units.shortened(before[0], MAX_COMMAND_LENGTH)}"]
    # Where the ranks ran several commands, one that the other run lacks stands for them.
    was = next((each for each in before if each not in after), before[0])
    now = next((each for each in after if each not in before), after[0])
    changes = word_changes(was, now)
    return [
        f"Command before: {units.shortened(was, MAX_COMMAND_LENGTH)}",
        f"Command after:  {units.shortened(now, MAX_COMMAND_LENGTH)}",
        *[f"The command now {changes}."] * bool(changes),
    ]


def _describe_runs(old: Scope, new: Scope) -> Report:
    sides = {"Before": old, "After": new}
    return Report(
        f"{old.run.file.path.name} -> {new.run.file.path.name}",
        [f"{when + ':':7} {header.title(scope)}" for when, scope in sides.items()]
        + _command_lines(old.run, new.run),
        [f"{when}: {note}" for when, scope in sides.items() for note in run_notes(scope.run)],
        [],
        {"ranks_before": len(old.run.ranks), "ranks_after": len(new.run.ranks)}
        | {"command_before": _commands(old.run), "command_after": _commands(new.run)},
    )


def _describe_windows(old: Scope, new: Scope, per: str) -> Report:
    runs = list(dict.fromkeys((old.run, new.run)))
    title = " -> ".join(run.file.path.name for run in runs)
    report, masks = Report(title, [], [], [], is_of_windows=True), []
    for when, scope in (("Before", old), ("After", new)):
        assert scope.window
        extent = header.window_extent(scope.window)
        rounding = header.window_rounding(scope.run, scope.window)
        report.summary.append(f"{when + ':':7} {extent} ({rounding})")
        report.notes += [f"{when}: {note}" for note in window_notes(scope)]
        report.facts[f"window_{when.lower()}"] = header.window_facts(scope.window)
        masks.append(scope.window.bin_mask)
    report.facts["per"] = per
    report.summary.append(
        f"Figures are for one step. {header.step_definition(old.steps)}"
        if per == "step" and old.steps
        else "Figures are for one second, since the windows have no known steps in common."
    )
    if any(run.file.length("samples") for run in runs):
        report.summary.append(NO_SAMPLES_IN_WINDOWS)
    if per == "second":
        report.notes.append(
            "Without steps, a time is a share of its window: what slowed everything alike shows "
            "no change, and passes --fail-over. --step names a step."
        )
    if len(runs) == 1 and (shared := int((masks[0] & masks[1]).sum())):
        report.notes.append(f"The windows share {units.counted(shared, 'bin')}.")
    for run in runs:
        report.notes += [f"Whole run of {run.file.path.name}: {note}" for note in run_notes(run)]
    return report


def build_diff(old: Scope, new: Scope, limit: float | None, top: int | None) -> tuple[Report, bool]:
    """The report, and whether anything grew by more than the fraction `limit`."""
    comparison = compare(old, new, limit)
    if old.window:
        report, titles = _describe_windows(old, new, comparison.per), WINDOW_TITLES
    else:
        report, titles = _describe_runs(old, new), RUN_TITLES
        has_samples = any(sample_totals(scope.run).are_enough for scope in (old, new))
        if has_samples and "functions" not in comparison.changes:
            report.summary.append("Functions are not compared: one run has too few samples.")
    if limit is not None:
        figures = units.counted(comparison.over, "figure")
        report.summary.append(f"{figures} grew by more than {limit * 100:g}%.")
    report.facts["over"] = comparison.over
    report.tables = [
        _table(key, titles[key], rows).top(DEFAULT_ROWS if top is None else top)
        for key, rows in comparison.changes.items()
    ]
    if not old.window:  # last, since CSV holds the first table
        report.tables.append(_efficiency_table(old.run, new.run))
    return report, comparison.over > 0
