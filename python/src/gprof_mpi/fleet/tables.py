"""The tables of a fleet's report."""

from __future__ import annotations

import math
import os
import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from gprof_mpi._util import units
from gprof_mpi.analysis.rows import Row
from gprof_mpi.fleet import changes
from gprof_mpi.fleet.job import PARTS, Job, Loss, known, weighed
from gprof_mpi.fleet.regressions import Regression
from gprof_mpi.fleet.slow_hardware import SlowPart
from gprof_mpi.report.table import ESTIMATE_MARK, Column, Table

SHARES = tuple(f"{part}_share" for part in PARTS)
FLAGS = ("complete", "partial")
"""The columns of the table of jobs that hold truth values."""
UNPACK_SPLIT = struct.Struct(f"{len(PARTS)}d").unpack


def hours(amount: float) -> str:
    return (
        units.count(amount) if not 0 < amount < 0.01 else f"{amount:.5f}".rstrip("0").ljust(3, "0")
    )


def _hours(key: str, heading: str, priority: int = 0) -> Column:
    """Empty in a row that has no such hours at all, so that a fleet without GPUs has no column."""
    whole = key.removesuffix("_lost")

    def show(row: Row) -> str:
        return "" if row.get(whole) == 0 else hours(row[key])

    return Column(key, heading, hours, priority, show=show)


def _day(key: str, heading: str, priority: int) -> Column:
    return Column(key, heading, priority=priority, show=lambda row: (row[key] or "?")[:10])


CORE_HOURS, GPU_HOURS = _hours("core_hours", "core h", 2), _hours("gpu_hours", "GPU h", 2)
LOST = [_hours("core_hours_lost", "core h lost"), _hours("gpu_hours_lost", "GPU h lost")]
JOBS = Column("jobs", "jobs", units.count, 3)
LOST_HINT = (
    "core h lost is an estimate: the hours that the findings' fixes could save. "
    "gprof-mpi report FILE says what to try."
)


def _ranked(rows: Iterable[Row]) -> list[Row]:
    return sorted(
        rows,
        key=lambda row: (
            -weighed(row["core_hours_lost"], row["gpu_hours_lost"]),
            -weighed(row["core_hours"], row["gpu_hours"]),
        ),
    )


def _lost(shares: Iterable[tuple[Job, float]]) -> Row:
    """The hours of some jobs, and the given share of each. A share may be unknown."""
    core = gpu = 0.0
    core_lost = gpu_lost = math.nan
    for job, share in shares:
        core_hours, gpu_hours = known(job.core_hours), known(job.gpu_hours)
        core, gpu = core + core_hours, gpu + gpu_hours
        if not math.isnan(share):
            core_lost = known(core_lost) + share * core_hours
            gpu_lost = known(gpu_lost) + share * gpu_hours
    return {
        "core_hours": core,
        "gpu_hours": gpu,
        "core_hours_lost": core_lost,
        "gpu_hours_lost": gpu_lost,
    }


def shown_name(file: str) -> str:
    return os.fsencode(file).decode(errors="backslashreplace")


class Losses:
    """The findings of each job, whether its own or shared."""

    def __init__(self, sources: dict[Job, Job]) -> None:
        self.sources = sources
        own = {job: job.losses for job in set(sources.values())}
        self._losses = {job: own[source] for job, source in sources.items()}
        for source, losses in own.items():
            names = {source.first_host, *(each.name for each in source.suspects)} - {""}
            own[source] = [  # another job ran on other hosts
                each._replace(title=each.rule) if any(n in each.title for n in names) else each
                for each in losses
            ]
        self._losses |= {job: own[source] for job, source in sources.items() if job is not source}

    def of(self, job: Job) -> list[Loss]:
        return self._losses.get(job, [])

    def share(self, job: Job) -> float:
        is_known = job in self._losses and job.wall_ns > 0
        return min(sum(each.share for each in self._losses[job]), 1) if is_known else math.nan


def _job_row(job: Job, losses: Losses) -> Row:
    source, share = losses.sources.get(job), losses.share(job)
    first = next(iter(losses.of(job)), None)
    texts = {
        "user": job.user, "program": job.program, "job_id": job.job_id, "job_name": job.job_name,
        "started": job.started, "gpu_model": job.gpu_model, "file": shown_name(job.file),
        "finding": first.title if first else "none" * bool(source),
        "finding_rule": first.rule if first else "none" * bool(source),
        "finding_from": shown_name(source.file) if source else "",
    }  # fmt: skip
    return {
        **{key: text or None for key, text in texts.items()},
        "complete": job.is_complete, "partial": job.is_partial, "ranks": job.ranks,
        "hosts": job.hosts, "cores": job.cores, "gpus": job.gpus, "wall_ns": job.wall_ns,
        "core_hours": job.core_hours, "gpu_hours": job.gpu_hours,
        "core_hours_lost": share * job.core_hours, "gpu_hours_lost": share * job.gpu_hours,
        **dict(zip(SHARES, UNPACK_SPLIT(job.split), strict=True)),
        "gpu_busy_share": job.gpu_busy_share, "rss_peak_bytes": job.rss_peak_bytes,
        "gpu_memory_bytes": job.gpu_memory_bytes, "gpu_energy_j": job.gpu_energy_j,
        "finding_share": first.share or math.nan if first else math.nan,
    }  # fmt: skip


def _finding(row: Row) -> str:
    is_shared = row["finding_from"] not in (None, row["file"])
    return f"{ESTIMATE_MARK * is_shared}{row['finding'] or units.UNKNOWN}"


def _if_on_gpus(column: Column) -> Column:
    return Column(
        column.key,
        column.heading,
        column.number,
        column.priority,
        show=lambda row: column.text(row) if row["gpu_hours"] else "",
    )


def jobs_table(jobs: Sequence[Job], losses: Losses) -> Table:
    headings = {"computing": ("computing", 5), "mpi": ("MPI", 5), "io": ("I/O", 7)}
    columns = [
        Column("program", "program", show=lambda row: row["program"] or units.UNKNOWN),
        Column("user", "user", priority=4),
        Column("job_id", "job", priority=8),
        Column("job_name"),
        _day("started", "started", 8),
        *map(Column, FLAGS),
        Column("ranks", "ranks", units.count, 3),
        *(Column(key, None, units.count) for key in ("hosts", "cores", "gpus")),
        Column("gpu_model"),
        Column("wall_ns", "time", units.time, 6),
        CORE_HOURS,
        GPU_HOURS,
        *LOST,
        *(
            Column(key, headings.get(part, (None,))[0], units.share, headings.get(part, (0, 0))[1])
            for part, key in zip(PARTS, SHARES, strict=True)
        ),
        _if_on_gpus(Column("gpu_busy_share", "GPU busy", units.share, 5)),
        Column("rss_peak_bytes", "RSS", units.size, 7),
        _if_on_gpus(Column("gpu_memory_bytes", "GPU memory", units.size, 9)),
        _if_on_gpus(Column("gpu_energy_j", "GPU energy", units.energy, 7)),
        Column("finding", "first finding", priority=1, show=_finding, is_code=True),
        Column("finding_rule"),
        Column("finding_share", None, units.share),
        Column("finding_from"),
        Column("file", "file", priority=1, is_code=True),
    ]
    rows = _ranked(_job_row(job, losses) for job in jobs)
    return Table("jobs", "Jobs", columns, rows, hints=[LOST_HINT])


def _mean(rows: list[Row], key: str, weight: str) -> float:
    pairs = [(row[key], row[weight]) for row in rows if row[key] >= 0 and row[weight] > 0]
    return sum(a * b for a, b in pairs) / sum(b for _, b in pairs) if pairs else math.nan


def _costliest(pairs: Iterable[tuple[str, float]]) -> str | None:
    sums: dict[str, float] = defaultdict(float)
    for name, amount in pairs:
        sums[name] += amount
    return max(sums, key=sums.__getitem__, default=None)


def programs_table(jobs: Sequence[Job], losses: Losses, job_rows: list[Row]) -> Table:
    groups, rows_of = defaultdict(list), defaultdict(list)
    for job in jobs:
        groups[job.program].append(job)
    for row in job_rows:
        rows_of[row["program"] or ""].append(row)
    rows = [
        {
            "name": program or units.UNKNOWN,
            "jobs": len(group),
            "users": len({job.user for job in group}),
            **_lost((job, losses.share(job)) for job in group),
            "computing_share": _mean(rows_of[program], "computing_share", "core_hours"),
            "mpi_share": _mean(rows_of[program], "mpi_share", "core_hours"),
            "gpu_busy_share": _mean(rows_of[program], "gpu_busy_share", "gpu_hours"),
            "cause": _costliest(
                (loss.rule, loss.share * job.weight)
                for job in group
                for loss in losses.of(job)
                if loss.share
            ),
        }
        for program, group in groups.items()
    ]
    columns = [
        Column("name", "program"),
        JOBS,
        Column("users", "users", units.count, 7),
        CORE_HOURS,
        GPU_HOURS,
        *LOST,
        Column("computing_share", "computing", units.share, 6),
        Column("mpi_share", "MPI", units.share, 6),
        _if_on_gpus(Column("gpu_busy_share", "GPU busy", units.share, 5)),
        Column("cause", "main cause", priority=1, is_code=True),
    ]
    return Table("programs", "Programs", columns, _ranked(rows), hints=[LOST_HINT])


def causes_table(jobs: Sequence[Job], losses: Losses) -> Table:
    groups = defaultdict(list)
    for job in jobs:
        for loss in losses.of(job):
            if loss.share:
                groups[loss.rule].append((job, loss))
    rows = []
    for rule, group in groups.items():
        worst, loss = max(group, key=lambda pair: pair[0].weight * pair[1].share)
        rows.append(
            {
                "name": rule,
                "jobs": len({job for job, _ in group}),
                **_lost((job, each.share) for job, each in group),
                "program": _costliest((j.program, j.weight * each.share) for j, each in group),
                "finding": loss.title,
                "file": shown_name(losses.sources[worst].file),
            }
        )
    columns = [
        Column("name", "cause", is_code=True),
        JOBS,
        *LOST,
        Column("program", "most in", priority=4),
        Column("finding", "worst case", priority=1, is_code=True),
        Column("file", "file", priority=5, is_code=True),
    ]
    return Table("causes", "Causes", columns, _ranked(rows), hints=[LOST_HINT])


def regressions_table(found: Iterable[Regression]) -> Table:
    rows = [
        {
            "name": each.later[0].program or units.UNKNOWN,
            "user": each.later[0].user,
            "ranks": each.later[0].ranks,
            "slower": each.excess,
            "since": each.later[0].started,
            "jobs": len(each.later),
            **_lost((job, each.excess / (1 + each.excess)) for job in each.later),
            "changed": "; ".join(
                [*changes.changed_facts(each), *filter(None, [changes.changed_input(each)])]
            )
            or "nothing that is recorded; perhaps an input file, or the system",
            "grew": changes.what_grew(each) or None,
            "before": shown_name(each.earlier[-1].file),
            "after": shown_name(each.later[0].file),
            "runs": each,
        }
        for each in found
    ]
    columns = [
        Column("name", "program"),
        Column("user", "user", priority=4),
        Column("ranks", "ranks", units.count, 3),
        Column("slower", "slower", units.share),
        _day("since", "since", 2),
        JOBS,
        *LOST,
        *(
            Column(key, key, priority=1, is_code=True)
            for key in ("changed", "grew", "before", "after")
        ),
    ]
    hint = (
        "before is the last fast run, and after the first slow one: gprof-mpi diff compares them."
    )
    return Table("regressions", "Slower than before", columns, _ranked(rows), hints=[hint])


def hardware_table(parts: Iterable[SlowPart]) -> Table:
    rows = [
        {
            "name": part.name,
            "kind": "GPU" if part.host else "host",
            "host": part.host or None,
            "slower": median(suspect.excess for _, suspect in part.slow),
            "slow_jobs": len(part.slow),
            "jobs": part.jobs,
            "programs": len(Counter(job.program for job, _ in part.slow)),
            "since": part.slow[0][0].started or None,
            **_lost((job, suspect.lost_share) for job, suspect in part.slow),
            "file": shown_name(part.slow[-1][0].file),
        }
        for part in parts
    ]
    columns = [
        Column("name", "name", is_code=True),
        Column("kind"),
        Column("host", "in host", priority=1, is_code=True),
        Column("slower", "slower", units.share),
        Column(
            "slow_jobs",
            "in jobs",
            units.count,
            show=lambda r: f"{r['slow_jobs']:,} of {r['jobs']:,}",
        ),
        Column("jobs", None, units.count),
        Column("programs", "programs", units.count, 6),
        _day("since", "since", 2),
        *LOST,
        Column("file", "last file", priority=5, is_code=True),
    ]
    return Table("hardware", "Slow hosts and GPUs", columns, _ranked(rows))


def passed_over_table(files: Iterable[Job]) -> Table:
    """Damaged and unreadable files come before those that are no profiles."""
    ordered = sorted(files, key=lambda each: each.problem.startswith("is not a profile"))
    rows = [{"file": shown_name(each.file), "problem": each.problem} for each in ordered]
    columns = [Column("file", "file", is_code=True), Column("problem", "why", is_code=True)]
    return Table("passed_over", "Passed over", columns, rows)
