"""A team of threads that is idle: outside its parallel regions, or inside uneven ones."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import sum_by_key
from gprof_mpi.analysis.host.io_time import main_threads_computing
from gprof_mpi.analysis.host.places import Place, known_frames, main_place
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, sample_totals
from gprof_mpi.analysis.host.threads import OpenMp, in_parallel_regions, open_mp
from gprof_mpi.findings.base import Context, Finding, advice, assuming
from gprof_mpi.findings.cpu_binding import RULES as SHORT_OF_CORES
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.run import Run

UNEVEN = 1.15
"""From this factor on, the time in parallel regions exceeds the threads' mean work by more than
sampling and a runtime's usual costs explain."""
MORE_RANKS = "Use more ranks with fewer threads each (OMP_NUM_THREADS)."


def _team(context: Context) -> OpenMp | None:
    """A library's threads that hardly ever work are no team."""
    team = open_mp(context.run)
    return team if team and context.is_significant(team.mean_ns) else None


def _is_beyond_noise(context: Context, saving_ns: float) -> bool:
    totals = sample_totals(context.run)
    has_samples = saving_ns * totals.ranks >= MIN_SAMPLES * totals.period_ns
    return has_samples and context.is_significant(saving_ns)


def serial_part(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    if not (team := _team(context)):
        return
    totals = sample_totals(run)
    serial = totals.samples[
        totals.samples.is_main_thread & ~in_parallel_regions(run)[totals.samples.frame]
    ]
    serial = serial[serial.are_work(run)]
    computing = main_threads_computing(run)
    computing = computing[~in_parallel_regions(run)[computing.frame]]
    serial_ns = team.serial_ns * computing.time_ns.sum() / (serial.time_ns.sum() or 1)
    saving = serial_ns * (1 - 1 / team.threads)
    place = main_place(run, computing)
    if not place or not _is_beyond_noise(context, saving):
        return
    if any(each.subject == place.name for each in ledger.findings):
        return
    threads = units.count(team.threads)
    finding = Finding(
        "serial-openmp",
        f"Only one of {threads} threads works, {'above all ' * (place.share < 0.5)}in {place.name}",
        f"The main thread computes for {units.time(serial_ns)} outside parallel regions, "
        f"{units.share(place.share)} of it in that function. "
        + assuming(f"{threads} threads or ranks can share that work evenly"),
        advice(MORE_RANKS, f"make the loops of {place.name} parallel."),
        saving,
        place.name,
        limit_ns=serial_ns,
        site=place.site,
    )
    yield Claim(finding)


def _uneven_place(run: Run, team: OpenMp) -> Place | None:
    """The function whose time on the main thread is furthest from that on another. If all threads
    have the same totals, the one with the most time."""
    samples = sample_totals(run).samples
    samples = samples[in_parallel_regions(run)[samples.frame] & samples.doing(run, "computing")]
    if team.busiest_ns < UNEVEN * team.mean_ns:
        return main_place(run, samples)
    function = run.stacks.frames.function[known_frames(run)[samples.frame]]
    weight = np.where(samples.is_main_thread, 1, -1 / (team.threads - 1))
    difference = sum_by_key(function, samples.time_ns * weight, 0)
    return main_place(run, samples, int(np.argmax(np.abs(difference))))


def uneven_loops(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    if not (team := _team(context)) or ledger.has_found(*SHORT_OF_CORES):
        return  # a thread without a core is late whatever its work
    saving = team.parallel_ns - team.mean_ns
    if team.parallel_ns < UNEVEN * team.mean_ns or not _is_beyond_noise(context, saving):
        return
    if not (place := _uneven_place(run, team)):
        return
    evidence = (
        f"Parallel regions take {units.time(team.parallel_ns)}, and the mean of "
        f"{units.count(team.threads)} threads computes for {units.time(team.mean_ns)} of that. "
    )
    if team.busiest_ns >= UNEVEN * team.mean_ns:
        title = f"Uneven work among threads in {place.name}"
        evidence += f"The busiest computes for {units.time(team.busiest_ns)}."
        in_source = "give the loop schedule(dynamic) or schedule(static, 1)."
    else:
        title = f"Threads wait for each other in parallel regions, such as {place.name}"
        evidence += "Their totals are alike, so they take turns at being late, or loops are short."
        in_source = "merge short loops, shorten critical sections, or use schedule(dynamic)."
    next_step = advice(f"{MORE_RANKS} OMP_SCHEDULE=dynamic helps loops that obey it.", in_source)
    yield Claim(
        Finding(
            "uneven-openmp",
            title,
            evidence,
            next_step,
            saving,
            place.name,
            limit_ns=team.parallel_ns,
            site=place.site,
        )
    )
