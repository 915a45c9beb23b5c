"""The table of what made ranks wait, or GPUs idle."""

from __future__ import annotations

from gprof_mpi._util import units
from gprof_mpi._util.arrays import known_max, ratio
from gprof_mpi.analysis.blame import Cause, causes
from gprof_mpi.analysis.blame_sites import function_name
from gprof_mpi.analysis.host import program_code
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.model.run import Run
from gprof_mpi.report.table import ESTIMATE_MARK, Column, Table

LOSSES = {"waiting": "ranks wait", "gpu_idle": "GPU idle"}
CAUSES = {"io": "I/O", "no_cpu": "no CPU", "gpu_work": "GPU work", "mpi": "MPI", "idle": "asleep"}
LEGEND = "Each row is a cause, and not the place of waiting. Its cost is the mean of all ranks."


def _known(value: int) -> int | None:
    return value if value >= 0 else None


def _row(run: Run, cause: Cause) -> Row:
    nodes, node, waiting_node = run.nodes, cause.node, cause.waiting_node
    function = run.stacks.functions.name[cause.function] if cause.function >= 0 else None
    label = run.labels.name_of(node) if node >= 0 else None
    shown = [function_name(run, cause.function) if function else None, label]
    site = program_code.site(run, cause.frame) or nodes.site(node)
    return {
        "name": " under ".join(filter(None, shown)) or "(no one place)",
        "loss": cause.loss,
        "cause": cause.cause,
        "function": function,
        "path": nodes.path(node) if node >= 0 else None,
        "site": site or None,
        "cost_ns": cause.cost_ns,
        "mean_cost_ns": cause.cost_ns / run.recorded_ranks,
        "share": ratio(cause.cost_ns / run.recorded_ranks, known_max(run.wall_ns)),
        "ranks": cause.ranks,
        "late_rank": _known(cause.late_rank),
        "late_rank_cost_ns": cause.late_rank_cost_ns,
        "late_rank_ns": _known(cause.late_rank_ns),
        "mean_ns": _known(cause.mean_ns),
        "late_role": _known(cause.late_role),
        "waiting_role": _known(cause.waiting_role),
        "waiting_in": nodes.call(waiting_node) if waiting_node >= 0 else None,
    }


def _cause(row: Row) -> str:
    cause = CAUSES.get(row["cause"]) or str(row["cause"]).replace("_", " ")
    return cause + " (other role)" * bool(row["late_role"] != row["waiting_role"])


def blame(scope: Scope) -> Table:
    run = scope.run.whole
    rows = [_row(run, cause) for cause in causes(run)]
    has_several_losses = len({row["loss"] for row in rows}) > 1
    is_many = run.recorded_ranks > 1
    columns = [
        Column("name", "", is_function=True),
        Column(
            "loss",
            "loss" if has_several_losses else None,
            show=lambda row: str(LOSSES.get(row["loss"], row["loss"])),
        ),
        Column("cause", "cause", show=_cause),
        Column("mean_cost_ns", "cost", lambda ns: ESTIMATE_MARK + units.time(ns)),
        Column("share", "of run", units.share),
        Column("late_rank", "most by rank" if is_many else None, units.whole, priority=1),
        Column("ranks", "ranks" if is_many else None, units.count, priority=2),
        Column("waiting_in", "felt in", priority=3),
        *map(Column, ("function", "path", "site", "cost_ns", "late_rank_cost_ns")),
        *map(Column, ("late_rank_ns", "mean_ns", "late_role", "waiting_role")),
    ]
    losses = " and ".join(
        title
        for loss, title in (("waiting", "waiting"), ("gpu_idle", "idle GPUs"))
        if any(row["loss"] == loss for row in rows)
    )
    title = f"Blame for {losses or 'waiting'}" + ", on all ranks" * (not scope.run.has_all_ranks)
    return Table("blame", title, columns, rows, legend=[LEGEND])
