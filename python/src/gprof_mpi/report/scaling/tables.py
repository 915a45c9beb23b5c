"""The tables of a scaling study."""

from __future__ import annotations

from dataclasses import replace

from gprof_mpi._util import units
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scaling.causes import causes
from gprof_mpi.analysis.scaling.parts import CORE_WAIT, FUNCTION, THREAD_WAIT
from gprof_mpi.analysis.scaling.study import Study
from gprof_mpi.model.kinds import traits_of
from gprof_mpi.report.table import ESTIMATE_MARK, Column, Table

FACTORS = {
    "global_efficiency": "overall",
    "work_scaling": "work",
    "load_balance": "balance",
    "communication": "communication",
    "serialisation": "serialisation",
    "transfer": "transfer",
}
FACTOR_HINTS = [
    "overall is work x balance x communication, for the whole run. 100% is perfect.",
    "work is below 100% where the time outside communication, summed over the ranks, is more than "
    "perfect scaling gives.",
    "balance is the mean rank's time outside communication, over the slowest rank's.",
    "communication is serialisation x transfer: what is lost as ranks wait for each other in turn, "
    "and what is lost in moving data.",
]


def sizes_table(study: Study) -> Table:
    """It also has the factors, for JSON, CSV and frames."""

    def if_of_loops(heading: str) -> str | None:
        return heading if study.is_of_loops else None

    columns = [
        Column("name", "", is_code=True),
        *(Column(key) for key in ("size", "ranks", "threads", "gpus")),
        Column("runs", "runs" if len(study.runs) > len(study.sizes) else None, units.count, 2),
        Column("time_ns", "main loop" if study.is_of_loops else "time", units.time),
        Column("spread", "spread", lambda share: f"{share:.1%}", priority=1),
        Column("speedup", "speed-up", units.factor),
        Column("efficiency", "efficiency", units.share),
        Column("whole_ns", if_of_loops("whole run"), units.time, priority=3),
        Column("whole_speedup", if_of_loops("speed-up"), units.factor, priority=3),
        *(Column(key, number=units.share) for key in (*FACTORS, "parallel")),
    ]
    hints = ["spread is the standard deviation of the runs of one size, over their mean."]
    if study.is_weak:
        hints.append("speed-up is the work done in a given time, against the smallest size.")
    return Table("sizes", "Speed-up", columns, study.rows(), hints=hints)


def factors_table(study: Study) -> Table:
    columns = [Column("name", "", is_code=True)]
    columns += [Column(key, heading, units.share) for key, heading in FACTORS.items()]
    return Table("factors", "Factors of the efficiency", columns, study.rows(), hints=FACTOR_HINTS)


def cause_name(row: Row) -> str:
    if row["kind"] == THREAD_WAIT:
        return f"waiting for threads in {row['name']}"
    return "[GPU] " * traits_of(row["kind"]).on_gpu + str(row["name"])


def behaviour(row: Row) -> str:
    text: str = row.get("behaviour") or units.UNKNOWN
    if row.get("rank") is None:
        return text
    if "one rank" in text:
        return text.replace("one rank", f"rank {row['rank']}")
    return f"uneven, most on rank {row['rank']}"


def causes_table(study: Study) -> Table:
    def time(key: str, heading: str, priority: int = 0) -> Column:
        column = Column(key, heading, units.time, priority)
        return replace(column, show=lambda r: ESTIMATE_MARK * r["estimated"] + units.time(r[key]))

    columns = [
        Column("name", "", show=cause_name),
        Column("kind"),
        time("base_ns", f"at {study.base.amount:,}", 3),
        Column("ideal_ns", number=units.time),
        time("time_ns", f"at {study.largest.amount:,}", 2),
        time("added_ns", "added"),
        Column("margin_ns", number=units.time),
        Column("share", "of run", units.share, priority=1),
        Column("behaviour", "how", show=behaviour, priority=1),
        Column("site", "most from", priority=5),
        *(Column(key) for key in ("rank", "estimated")),
    ]
    rows = causes(study)
    families = {traits_of(row["kind"]).family for row in rows if row["kind"] != FUNCTION}
    legend = ["A function's time is also in that of the region or kernel around it."] * bool(
        families & {"region", "kokkos"} and any(row["kind"] == FUNCTION for row in rows)
    )
    legend += ["A GPU's time overlaps the host's."] * ("gpu" in families)
    if any(row["kind"] == CORE_WAIT for row in rows):
        legend.append("Waiting for a core is also in the time of regions and MPI calls.")
    hints = [
        "added is the time beyond perfect scaling. Work counts with the self time of its slowest "
        "rank, and an MPI call with the mean of the ranks, less the waiting for that slowest rank."
    ]
    return Table("causes", "Added time", columns, rows, legend=legend, hints=hints)
