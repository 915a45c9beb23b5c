"""The columns that several tables share."""

from __future__ import annotations

from collections.abc import Callable

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Floats
from gprof_mpi.analysis.host.samples import MIN_SAMPLES
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.kinds import traits_of
from gprof_mpi.model.run import Run
from gprof_mpi.report.table import ESTIMATE_MARK, PARTIAL_MARK, Column

NAME = Column("name", "")
FUNCTION = Column("function", "", is_function=True)
KIND = Column("kind")
CALLS = Column("calls", "calls", units.count, priority=4)
SOURCE_TEXT = Column(
    "text", "source", show=lambda row: " ".join((row.get("text") or "").split()), is_code=True
)
ESTIMATE = [Column("estimated"), Column("margin_ns", None, units.time)]
GPU_MARGIN = Column("gpu_margin_ns", None, units.time)
SAMPLES = Column("samples", "samples", units.count, priority=7)


def sampled_column(
    key: str,
    heading: str | None,
    number: Callable[[float], str] = units.time,
    priority: int = 0,
    count: str = "samples",
) -> Column:
    """A figure that is marked as an estimate. It is not shown if the row's `count` is too low."""

    def show(row: Row) -> str:
        if not row.get(key):
            return ""
        return ESTIMATE_MARK + number(row[key]) if row[count] >= MIN_SAMPLES else units.UNKNOWN

    return Column(key, heading, number, priority, show=show)


def share_of_run(key: str, wall_ns: float, is_sampled: bool = False) -> Column:
    """For a table whose rows have no share: it is only shown, as JSON and CSV have the times."""

    def show(row: Row) -> str:
        time_ns = row.get(key) or 0
        if not 0 < time_ns <= wall_ns or (is_sampled and row["samples"] < MIN_SAMPLES):
            return ""
        mark = ESTIMATE_MARK * is_sampled + PARTIAL_MARK * bool(row.get("partial"))
        return mark + units.share(time_ns / wall_ns)

    return Column(key, "of run", units.share, priority=1, show=show, is_only_shown=True)


def name_and_site(row: Row) -> str:
    return f"{row['name']} in {row['numbered_site']}" if row.get("numbered_site") else row["name"]


def _marked_name(row: Row) -> str:
    mark = "[GPU] " if traits_of(row["kind"]).on_gpu else "[section] " * (row["kind"] == "section")
    return mark + name_and_site(row)


MARKED_NAME = Column("name", "", show=_marked_name)
"""With the call site and a mark for GPU work and sections."""


def ranks_column(run: Run) -> Column:
    """Shown only in the rows that some ranks lack."""

    def some_ranks(row: Row) -> str:
        return f"{row['ranks']:,}" if 0 < row["ranks"] < len(run.ranks) else ""

    return Column("ranks", "ranks", units.count, show=some_ranks)


def spread_columns(run: Run, unit: str = "ns") -> list[Column]:
    """The columns of spread_row. With one rank, only the mean is shown."""
    number, is_many = units.time if unit == "ns" else units.size, len(run.ranks) > 1
    lone_heading = "time" if unit == "ns" else "bytes"
    return [
        Column(
            f"mean_{unit}",
            "mean" if is_many else lone_heading,
            number,
            can_be_partial=True,
            margin="margin_ns",
        ),
        Column(f"max_{unit}", "max" if is_many else None, number, can_be_partial=True),
        Column("imbalance", "max/mean" if is_many else None, units.factor, priority=6),
        Column("max_rank", "on rank" if is_many else None, units.whole, priority=1),
        ranks_column(run),
    ]


def gpu_model_column(rows: list[Row]) -> Column:
    """Shown only if the rows have more than one GPU model."""
    return Column("gpu", "GPU" if len({row["model"] for row in rows}) > 1 else None)


def host_columns(figures: dict[str, Floats]) -> list[Column]:
    """The main thread's states and the process's I/O, as /rank_bins has them. Each is shown only if
    there is any."""

    def column(key: str, heading: str, number: Callable[[float], str], priority: int) -> Column:
        return Column(key, heading if (figures[key] > 0).any() else None, number, priority)

    return [
        column("cpu_ns", "running", units.time, 5),
        column("runnable_ns", "no core", units.time, 4),
        column("blocked_ns", "blocked", units.time, 5),
        column("other_cpu_ns", "other threads", units.time, 6),
        column("read_bytes", "read", units.size, 6),
        column("written_bytes", "written", units.size, 6),
        Column("read_calls"),
        Column("write_calls"),
    ]


def work_columns(
    figures: dict[str, Floats], copied_priority: int, uvm_priority: int
) -> list[Column]:
    """The columns of /rank_bins. GPU work and bytes are shown only if there are any."""

    def if_any(key: str, heading: str) -> str | None:
        return heading if (figures[key] > 0).any() else None

    return [
        Column("mpi_ns", "in MPI", units.time),
        Column(
            "gpu_work_ns", if_any("gpu_work_ns", "GPU work"), units.time, margin="gpu_margin_ns"
        ),
        GPU_MARGIN,
        Column("copied_bytes", if_any("copied_bytes", "copied"), units.size, copied_priority),
        Column("uvm_bytes", if_any("uvm_bytes", "UVM"), units.size, uvm_priority),
    ]
