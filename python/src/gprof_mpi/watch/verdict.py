"""The sentences that say how a job stands."""

from __future__ import annotations

import math
import shlex

from gprof_mpi._util import units
from gprof_mpi.watch.journals import SECOND, Job
from gprof_mpi.watch.progress import Progress
from gprof_mpi.watch.tracker import State, Status
from gprof_mpi.watch.waiting import Cause

DOING = {
    "computing": "computing",
    "io": "reading or writing files",
    "device_wait": "waiting for the GPU",
    "communication": "communicating",
    "waiting": "making MPI calls",
    "polling": "polling",
    "thread_wait": "waiting for threads",
    "idle": "asleep",
    "silent": "dead or stopped",
    "ended": "past the end of the program",
}
MAX_CYCLE = 6


def duration(ns: float) -> str:
    seconds = ns / SECOND
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    if minutes < 120:
        return f"{minutes} min"
    hours = round(minutes / 60)
    return (
        f"{minutes // 60} h {minutes % 60} min" if hours < 48 else f"{hours // 24} d {hours % 24} h"
    )


def state_of(job: Job, status: Status) -> State:
    return "silent" if not job.is_live and not job.has_backups else status.state


def stalled_ns(status: Status) -> float:
    """For how long the job has stood still, at least; 0 if it has not."""
    if status.state not in ("stalled", "busy"):
        return 0
    waited_ns = min((status.states[rank].for_ns for rank in status.waiting), default=0)
    return max(status.progress.quiet_ns, waited_ns if status.cause else 0)


def rate_per_s(status: Status) -> float:
    progress = status.progress
    if progress.has_paused or (status.cause and progress.quiet_ns):
        return 0 if progress.done else math.nan
    return progress.recent * SECOND / progress.span_ns if progress.span_ns else math.nan


def _what_is_counted(progress: Progress) -> str:
    marker = progress.marker
    if marker.is_step:
        done = units.count(math.floor(progress.done))
        return f"{done} steps so far; a step is {units.quoted(marker.name)}."
    if marker.name:
        return f"Steps are unknown; these are calls of {units.quoted(marker.name)}."
    return "Steps are unknown; these are all calls, regions and kernels but polls."


def progress_lines(job: Job, status: Status) -> list[str]:
    progress, state = status.progress, state_of(job, status)
    if state == "silent" and job.has_ended:
        return [f"The job got to its end {duration(job.age_ns)} ago, and left its journals."]
    if state == "silent":
        return [f"No sign of life for {duration(job.age_ns)}: the job has died or is stopped."]
    usual = SECOND / progress.usual_period_ns
    unit = "steps/s" if progress.marker.is_step else "calls/s"
    usually = "" if math.isnan(usual) else f"; usually {units.count(usual)} {unit}"
    if state == "stalled":
        what = "no progress" if progress.quiet_ns else "most ranks have waited"
        return [f"Stalled: {what} for at least {duration(stalled_ns(status))}{usually}."]
    if state == "busy":
        what = "step" if progress.marker.is_step else "call, region or kernel"
        if progress.marker.name and not progress.marker.is_step:
            what = f"call of {units.quoted(progress.marker.name)}"
        return [f"Busy: no {what} has ended for at least {duration(progress.quiet_ns)}{usually}."]
    rate = rate_per_s(status)
    text = f"{units.count(rate)} {unit} in the last {duration(progress.span_ns)}"
    if state == "slower":
        text = f"Slower: {text}, {units.share(rate / usual)} of the usual {units.count(usual)}."
    else:
        text = f"Running: {text}{usually.removesuffix(' ' + unit)}."
    return [text, _what_is_counted(progress)]


def _doing(status: Status, ranks: list[int]) -> str:
    """ "rank 1 is asleep; ranks 2-3 are computing"."""
    groups: dict[str, list[int]] = {}
    for rank in ranks:
        groups.setdefault(DOING.get(status.states[rank].doing, "outside MPI"), []).append(rank)
    return "; ".join(
        f"{units.ranks(members)} {'are' if len(members) > 1 else 'is'} {doing}"
        for doing, members in groups.items()
    )


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _may_be_healthy(status: Status, ranks: list[int]) -> str:
    doing = {status.states[rank].doing for rank in ranks}
    if "device_wait" in doing:
        return " A long kernel and one that never ends look alike."
    return " A long phase and an endless loop look alike." * bool(doing & {"computing", "io"})


def _with_hosts(status: Status, ranks: list[int]) -> str:
    hosts = {status.hosts.get(rank, "") for rank in ranks}
    is_telling = len(hosts) == 1 and "" not in hosts and len(set(status.hosts.values())) > 1
    return units.ranks(ranks) + f" on {units.shortened(min(hosts), 80)}" * is_telling


def _cause(job: Job, status: Status, cause: Cause) -> str:
    ranks, waiting = cause.ranks, status.waiting
    named = _with_hosts(status, ranks) if ranks else ""
    wait = f"{units.ranks(waiting)} {'wait' if len(waiting) > 1 else 'waits'}"
    if cause.reason == "nccl":
        return f"Held up by {named}, in NCCL." if ranks else "An operation of NCCL does not end."
    if cause.reason == "not_waiting":
        text = f"Held up by {named}: {wait}, and {_doing(status, ranks)}."
        is_partial = len(status.states) < job.size
        return (
            text + _may_be_healthy(status, ranks) + " Ranks elsewhere may be late too." * is_partial
        )
    if cause.reason == "elsewhere":
        whom = named or "ranks"
        return _sentence(
            f"{wait} for {whom} whose journal{'s are' if len(ranks) != 1 else ' is'} not here"
        )
    if cause.reason == "cycle":
        shown = [*map(str, ranks[1:MAX_CYCLE]), *["..."] * (len(ranks) > MAX_CYCLE), str(ranks[0])]
        return f"Deadlock: rank {ranks[0]} waits for " + ", which waits for ".join(shown) + "."
    if cause.reason == "odd_call":
        calls = " or ".join(
            sorted({status.states[rank].call or "a polling loop" for rank in ranks})
        )
        verb = "are" if len(ranks) > 1 else "is"
        text = f"Held up by {named}, which {verb} in {calls}, unlike the others."
        return f"{text} All ranks wait, as in a deadlock."
    return "All ranks wait, and none stands out: a deadlock, or a very long transfer."


def diagnosis(job: Job, status: Status) -> list[str]:
    """Why there is no progress, and where the ranks are."""
    state, everyone = state_of(job, status), sorted(status.states)
    if state == "silent":
        command = shlex.join(["gprof-mpi-recover", "--run", job.run, job.folder])
        return [f"{command} makes its profile.", *status.places]
    if status.cause:
        return [_cause(job, status, status.cause), *status.places]
    if state in ("stalled", "busy"):
        text = f"No rank here waits long for another: {_doing(status, everyone)}."
        return [text + _may_be_healthy(status, everyone), *status.places]
    lines = []
    if silent := [rank for rank in everyone if status.states[rank].doing == "silent"]:
        lines.append(_sentence(_doing(status, silent)))
    if status.waiting:
        least_ns = min(status.states[rank].for_ns for rank in status.waiting)
        lines.append(f"Waiting for {duration(least_ns)} or more: {units.ranks(status.waiting)}.")
    return lines


def coverage(job: Job, status: Status) -> list[str]:
    """What the view lacks, and how old it is."""
    lines = []
    if ages := [each.age_ns for each in job.processes if each.is_backup]:
        newest, oldest = duration(min(ages)), duration(max(ages))
        age = newest if newest == oldest else f"{newest} to {oldest}"
        lines.append(f"From backups that are {age} old: all figures are of that time.")
    if len(status.states) < job.size:
        lines.append(
            f"Figures cover only {units.ranks(status.states)}, of {job.size:,}: "
            + ("the others have no backup here." if ages else "a host sees its own ranks alone.")
        )
    if status.has_pauses:
        lines.append("The program pauses the profiler, and a pause looks like a lack of progress.")
    if status.missing_step:
        lines.append(f"Nothing named {units.quoted(status.missing_step)} has been counted so far.")
    return lines
