"""A fleet's report: its totals, its notes and its tables."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from gprof_mpi._util import units
from gprof_mpi.fleet import changes, sharing, tables
from gprof_mpi.fleet.job import Job, known
from gprof_mpi.fleet.regressions import MIN_EARLIER, Regression, regressions
from gprof_mpi.fleet.series import series_of
from gprof_mpi.fleet.slow_hardware import SlowPart, slow_hardware
from gprof_mpi.report.content import Report
from gprof_mpi.report.table import ESTIMATE_MARK, Table

MAX_DOUBTS = 3


def _sum(table: Table, key: str) -> float:
    values = [row[key] for row in table.rows if not math.isnan(row[key])]
    return sum(values) if values else math.nan


def _title(jobs: Sequence[Job]) -> str:
    users, programs = (len({getattr(job, key) for job in jobs}) for key in ("user", "program"))
    days = sorted({job.started[:10] for job in jobs} - {""})
    title = f"{units.counted(len(jobs), 'job')} of {units.counted(programs, 'program')}"
    title += f" and {units.counted(users, 'user')}"
    return title + (f", {' to '.join(dict.fromkeys([days[0], days[-1]]))}" if days else "")


def _use(facts: dict[str, float], key: str, unit: str, is_bound: bool) -> Iterator[str]:
    if (used := facts[key]) > 0:
        lost = facts[f"{key}_lost"]
        saving = "; fixes could save " + "at least " * is_bound
        saving += f"{tables.hours(lost)} ({units.share(lost / used)})"
        yield f"{tables.hours(used)} {unit} hours{saving * (not math.isnan(lost))}."


def _energy(jobs: Sequence[Job], joules: float) -> Iterator[str]:
    if joules > 0:
        unknown = sum(job.gpus > 0 and math.isnan(job.gpu_energy_j) for job in jobs)
        rest = f"; that of {units.counted(unknown, 'job')} is unknown" * bool(unknown)
        yield f"GPU energy: {units.energy(joules)} ({units.real(joules / 3.6e6)} kWh){rest}."


def _coverage(jobs: Sequence[Job], sources: dict[Job, Job]) -> Iterator[str]:
    shared = sum(job is not source for job, source in sources.items())
    lacking, whole = [job for job in jobs if job not in sources], sum(job.weight for job in jobs)
    parts = [f"{shared:,} have the findings of a job that is alike ({ESTIMATE_MARK})"] * bool(
        shared
    )
    if lacking:
        share = units.share(sum(job.weight for job in lacking) / (whole or 1))
        parts.append(
            f"those of {len(lacking):,}, with {share} of the hours, are unknown (?) and add "
            "no hours lost"
        )
    if parts:
        yield (
            f"Findings were looked for in {units.counted(len(sources) - shared, 'job')}; "
            f"{', and '.join(parts)}. --all-findings analyses every job."
        )


def _gaps(jobs: Sequence[Job]) -> Iterator[str]:
    runs = [job.run_id for job in jobs if job.run_id]
    counts = {
        "Copies of a run that is here already, and counted again": len(runs) - len(set(runs)),
        "Jobs of unknown length, whose hours are not counted": sum(
            math.isnan(job.wall_ns) for job in jobs
        ),
        "Jobs that lack some ranks, whose hours are too low": sum(job.is_partial for job in jobs),
    }
    return (f"{text}: {count:,}." for text, count in counts.items() if count)


def _other_input(found: Regression) -> str:
    job = found.later[0]
    return (
        f"{units.quoted(job.program)} of {job.user} on {units.counted(job.ranks, 'rank')} is "
        f"{units.share(found.excess)} slower from {tables.shown_name(job.file)} on, but "
        f"{changes.changed_input(found)}, so it may do other work."
    )


def _other_work(part: SlowPart) -> str:
    return (
        f"{part.name} was slow in {len(part.slow):,} of {units.counted(part.jobs, 'job')}, but "
        f"nothing else ever ran that part of {units.quoted(part.slow[0][0].program)}, so the "
        "work may be uneven."
    )


def _may_be_input(found: Regression) -> bool:
    return bool(changes.changed_input(found)) and not changes.changed_facts(found)


def build_report(jobs: Sequence[Job], passed_over: Sequence[Job]) -> Report:
    """The tables have all their rows."""
    series = series_of(jobs)
    losses = tables.Losses(sharing.sources(jobs))
    parts = slow_hardware(jobs, series)
    slow = [part for part in parts if not part.may_be_work]
    slower = regressions(series, {job for part in slow for job, _ in part.slow})
    doubtful = [each for each in slower if _may_be_input(each)]
    slower = [each for each in slower if each not in doubtful]
    doubts = [*map(_other_input, doubtful), *(_other_work(p) for p in parts if p.may_be_work)]
    if len(doubts) > MAX_DOUBTS:
        doubts[MAX_DOUBTS:] = [f"There are {len(doubts) - MAX_DOUBTS:,} more such doubtful cases."]

    of_jobs = tables.jobs_table(jobs, losses)
    keys = ("core_hours", "core_hours_lost", "gpu_hours", "gpu_hours_lost", "gpu_energy_j")
    facts = {key: _sum(of_jobs, key) for key in keys}
    is_bound = len(losses.sources) < len(jobs)
    summary = [
        *_use(facts, "core_hours", "core", is_bound),
        *_use(facts, "gpu_hours", "GPU", is_bound),
    ]
    summary += _energy(jobs, known(facts["gpu_energy_j"]))
    if jobs and not slower:
        compared = sum(len(runs) for runs in series if len(runs) > MIN_EARLIER)
        summary.append(
            f"No program was found to have become slower; {compared:,} of the jobs had enough runs "
            "of the same work to tell."
        )
    if jobs and not slow:
        summary.append("No host or GPU was found to be slow across jobs.")
    notes = [*_coverage(jobs, losses.sources), *_gaps(jobs), *doubts]
    notes += [f"{units.counted(len(passed_over), 'file')} passed over."] * bool(passed_over)
    content = [
        tables.programs_table(jobs, losses, of_jobs.rows),
        tables.causes_table(jobs, losses),
        tables.regressions_table(slower),
        tables.hardware_table(slow),
        of_jobs,
        tables.passed_over_table(passed_over),
    ]
    return Report(_title(jobs), summary, notes, content, facts)
