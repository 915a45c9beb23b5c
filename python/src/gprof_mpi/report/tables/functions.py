"""The tables that come from sampled call stacks."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.abbreviate import with_class
from gprof_mpi._util.arrays import Numbers, ratio
from gprof_mpi.analysis.host import branches, functions
from gprof_mpi.analysis.host.last_stacks import stack_groups
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, sample_totals
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.model.call_tree import ROOT
from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.model.kinds import REGIONS
from gprof_mpi.model.run import Run
from gprof_mpi.model.source_text import SourceText
from gprof_mpi.model.stacks import UNNAMED, file_name
from gprof_mpi.report.table import ESTIMATE_MARK, Column, Table
from gprof_mpi.report.tables.columns import (
    FUNCTION,
    SAMPLES,
    SOURCE_TEXT,
    name_and_site,
    sampled_column,
    share_of_run,
)

MAX_ROWS = 2_000_000
"""Of the table with a row for each rank, which takes about a kilobyte a row."""
MAX_LINES_WITH_TEXT = 1000
CALLERS_WIDTH = 46
FUNCTIONS_OUTSIDE, FUNCTIONS_IN_REGION = 10, 4
MIN_OPENED_SHARE, MIN_FUNCTION_SHARE = 0.05, 0.01
"""Of the wall time: a node's own time that the tree opens, and a function that it then shows."""
SELF_LEGEND = "self is a function's own work, with its calls of system libraries."
FUNCTION_HINTS = [
    f"{ESTIMATE_MARK} marks an estimate, and ? a figure that is unknown or has too few samples.",
    "of work is a function's share of all computing and I/O, without waiting.",
    "total is a function's time with all that it called.",
]
MEAN_HINT = "A function's times are those of the average rank, but for max."
UNNAMED_HINT = "A name such as app+0x4a2f is an address in a file that has no names left."
TREE_LEGEND = f"{ESTIMATE_MARK} marks sampled functions. They are part of the self time above them."
ACTIVITY_MARKS = {
    "communication": "[network] ",
    "device_wait": "[waiting] ",
    "thread_wait": "[waiting] ",
    "io": "[I/O] ",
    "idle": "[idle] ",
}
LIBRARY_VERSION = re.compile(r"(?<=\.so)[.\d]+$")
DESCRIPTION = [Column(key) for key in ("line", "first_line", "module", "code")]


def _place(row: Row) -> str:
    if not row["file"]:
        module = file_name(row.get("module") or "")
        return (
            ""
            if str(row.get("function")).startswith(f"{module}+")
            else LIBRARY_VERSION.sub("", module)
        )
    return file_name(row["file"]) + (f":{row['line']}" if row["line"] else "")


PLACE = Column("file", "in file", priority=2, show=_place)
CALLEE = Column("callee", "mostly in", priority=1)
NAMED_CALLER = Column("named_caller", "under", priority=1)
TOTAL = sampled_column("total_ns", "total", priority=5, count="total_samples")


def _named(rows: list[Row]) -> list[Row]:
    """--name looks at `name`."""
    return [row | {"name": row["function"]} for row in rows]


def top_functions(scope: Scope) -> Table:
    run, is_many = scope.run, len(scope.run.ranks) > 1
    samples = sample_totals(run).samples
    work = samples[samples.are_work(run)]
    has_threads = work.time_ns[~work.is_main_thread].sum() > 0.05 * work.time_ns.sum()
    rows = _named(functions.function_rows(run))
    columns = [
        FUNCTION,
        sampled_column("share", "of work", units.share, priority=3),
        sampled_column("self_ns", "self"),
        sampled_column("max_ns", "max" if is_many else None, priority=4),
        Column("max_rank", "on rank" if is_many else None, units.whole, priority=4),
        TOTAL,
        *(Column(key, None, units.time) for key in ("io_ns", "wait_ns")),
        SAMPLES,
        Column("total_samples"),
        CALLEE,
        NAMED_CALLER,
        PLACE if any(row["file"] for row in rows[:5]) else replace(PLACE, priority=5),
        *DESCRIPTION,
    ]
    legend = [SELF_LEGEND] + ["Times are summed over a rank's threads."] * bool(has_threads)
    has_unnamed = any(UNNAMED.search(row["function"]) for row in rows[:5])
    hints = FUNCTION_HINTS + [MEAN_HINT] * is_many + [UNNAMED_HINT] * has_unnamed
    return Table("top-functions", "Functions (sampled)", columns, rows, legend=legend, hints=hints)


def _heaviest(parts: list[dict[str, Numbers]], top: int) -> dict[str, Numbers]:
    rows = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    self_ns = rows["self_ns"]
    least_ns = np.partition(self_ns, -top)[-top] if 0 < top < len(self_ns) else 0
    heavy = np.flatnonzero(self_ns >= least_ns)
    order = heavy[np.lexsort((-rows["total_ns"][heavy], -self_ns[heavy]))[: top or None]]
    return {key: values[order] for key, values in rows.items()}


def by_rank(scope: Scope, pattern: re.Pattern[str] | None = None, top: int = 0) -> Table:
    """It is cut while it is made, since a large run has too many rows to hold."""
    run, parts, count = scope.run, [], 0
    is_wanted = np.array(
        [not pattern or bool(pattern.search(n)) for n in run.stacks.functions.name]
    )
    for block in functions.rank_function_blocks(run):
        wanted = is_wanted[block["function"]]
        count += int(wanted.sum())
        if min(count, top or count) > MAX_ROWS:
            raise ProfileError(
                f"the table functions has over {MAX_ROWS:,} rows: narrow it with --rank, --name "
                "or --top, or ask for top-functions"
            )
        parts.append(_heaviest([{key: values[wanted] for key, values in block.items()}], top))
    kept, described = _heaviest(parts, top) if parts else {}, functions.descriptions(run)
    rows = [dict(zip(kept, each, strict=True)) for each in zip(*kept.values(), strict=True)]
    for row in rows:
        row |= described[row["function"]]
    columns = [
        FUNCTION,
        Column("rank", "rank", units.whole),
        sampled_column("self_ns", "self"),
        share_of_run("self_ns", scope.wall_ns, is_sampled=True),
        replace(TOTAL, priority=0),
        Column("io_ns", None, units.time),
        Column("wait_ns", None, units.time),
        SAMPLES,
        Column("total_samples"),
        PLACE,
        *DESCRIPTION,
    ]
    title = "Functions by rank (sampled)"
    return Table("functions", title, columns, rows, count - len(rows), legend=[SELF_LEGEND])


def source_lines(scope: Scope) -> Table:
    rows, source = _named(functions.line_rows(scope.run)), SourceText(scope.run)
    for row in rows[:MAX_LINES_WITH_TEXT]:
        row["text"] = source.line(row["file"], row["line"])
    columns = [
        Column("file", "", show=_place),
        Column("line"),
        sampled_column("share", "of work", units.share, priority=3),
        sampled_column("self_ns", "self"),
        SAMPLES,
        Column("function", "function", priority=5),
        replace(CALLEE, priority=6),
        SOURCE_TEXT,
    ]
    return Table("source", "Source lines (sampled)", columns, rows)


def _callers_text(row: Row) -> str:
    if not row["depth"]:
        return name_and_site(row)
    named = [name for name in row["functions"] if not UNNAMED.search(name)]
    text, *outer = (f"from {with_class(name)}" for name in named or row["functions"])
    while outer and len(text + outer[0]) < CALLERS_WIDTH:
        text += f" {outer.pop(0)}"
    return text + " ..." * bool(outer)


def _estimate(key: str, number: Callable[[float], str]) -> Callable[[Row], str]:
    return lambda row: ESTIMATE_MARK * bool(row["depth"]) + number(row[key]) if key in row else ""


def callers(scope: Scope) -> Table:
    of_run = _estimate("time_ns", lambda ns: units.share(min(ratio(ns, scope.wall_ns), 1)))
    columns = [
        Column("name", "", show=_callers_text, is_function=True),
        *map(Column, ("depth", "call", "site", "path")),
        Column("share", "of call", units.share, show=_estimate("share", units.share)),
        Column("time_ns", "time", units.time, show=_estimate("time_ns", units.time)),
        Column("time_ns", "of run", units.share, show=of_run, is_only_shown=True),
        SAMPLES,
    ]
    legend = [
        f"An MPI call's time is measured. {ESTIMATE_MARK} marks a caller's part, from samples."
    ]
    rows = branches.caller_rows(scope.run)
    return Table("callers", "Callers of MPI", columns, rows, legend=legend)


def last_stacks(scope: Scope) -> Table:
    rows: list[Row] = [
        {
            "name": " from ".join(group.functions),
            "brief": " from ".join(map(with_class, group.functions)),
            "is_main_thread": group.is_main_thread,
            "ranks": len(group.ranks),
            "threads": group.threads,
            "which": units.ranks(group.ranks).partition(" ")[2],
        }
        for group in stack_groups(scope.run)
    ]
    columns = [
        Column("name", "", show=lambda row: row["brief"]),
        Column("is_main_thread"),
        Column(
            "threads",
            "threads",
            units.count,
            show=lambda row: "main" if row["is_main_thread"] else units.count(row["threads"]),
        ),
        Column("ranks", "ranks", units.count, priority=1),
        Column("which", "which ranks"),
    ]
    return Table("last-stacks", "Last sampled stacks", columns, rows)


def _functions_under(run: Run, row: Row, wall_ns: float) -> list[Row]:
    is_outside = row["node"] == ROOT
    if not is_outside and (row["kind"] not in REGIONS or run.nodes.is_detached[row["node"]]):
        return []
    totals = sample_totals(run)
    is_here = (totals.samples.node == row["node"]) & (
        totals.samples.is_main_thread | (not is_outside)
    )
    samples = totals.samples[is_here]
    is_short = not samples.time_ns.sum() >= MIN_OPENED_SHARE * wall_ns * totals.ranks
    if is_short or samples.count.sum() < MIN_SAMPLES:
        return []
    most = FUNCTIONS_OUTSIDE if is_outside else FUNCTIONS_IN_REGION
    all_wall_ns = float(np.nansum(run.wall_ns[totals.is_sampled]))
    return [
        {
            "name": ACTIVITY_MARKS.get(each["activity"], "") + each["name"],
            "kind": "function",
            "depth": row["depth"] + 1 + each["depth"],
            "is_sampled": True,
            "ranks": 0,
            "mean_ns": each["time_ns"] * totals.ranks / min(row["ranks"] or np.inf, totals.ranks),
            "share": each["time_ns"] * totals.ranks / all_wall_ns if row["share"] else None,
        }
        for each in branches.functions_within(run, samples, MIN_FUNCTION_SHARE * wall_ns, most)
    ]


def opened(scope: Scope, tree: Table) -> Table:
    """The call tree with the functions in which its nodes' own time went. They are only shown:
    JSON, CSV and frames keep to the measured nodes, so that no script adds the two."""
    if scope.window or not sample_totals(scope.run).are_enough:
        return tree
    rows = [
        each
        for row in tree.rows
        for each in (row, *_functions_under(scope.run, row, scope.wall_ns))
    ]
    return replace(
        tree, rows=rows, legend=tree.legend + [TREE_LEGEND] * (len(rows) > len(tree.rows))
    )
