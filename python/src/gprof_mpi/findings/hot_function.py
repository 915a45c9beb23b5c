"""One function that takes much of the run.

A profile cannot tell whether compiled code could be faster, so such a finding only says where to
look, and predicts no saving. The time of Python's interpreter can nearly always be saved."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Groups, known_max
from gprof_mpi.analysis.host.functions import main_callees
from gprof_mpi.analysis.host.io_time import main_threads_computing
from gprof_mpi.analysis.host.places import (
    Place,
    in_function,
    main_place,
    short_name,
)
from gprof_mpi.analysis.host.samples import Samples, sample_totals
from gprof_mpi.findings.base import Context, Finding, advice, assuming, share_of_run
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.findings.mpi import RULES_ON_CALLS
from gprof_mpi.findings.pickling import are_pickling
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import file_name

INTERPRETED_SHARE, COMPILED_SHARE = 0.2, 0.4
"""The share of the run from which a function is hot."""
NOT_ON_COMPUTING = ("io", "mpi-wait", *RULES_ON_CALLS)
"""The rules that name a function for its I/O or MPI calls. It may also be hot."""
LEAST_EXPLAINED = 0.25
"""A finding that names a function hides that it is hot only if it saves this part of its time."""


def _unclaimed(run: Run, ledger: Ledger) -> Samples:
    samples = main_threads_computing(run)
    return samples[~are_pickling(run, samples)] if ledger.has_found("pickling") else samples


def _hot_place(run: Run, samples: Samples, least_share: float) -> tuple[Place, float] | None:
    """With its time as the mean of a rank."""
    place = main_place(run, samples)
    if not place or not sample_totals(run).are_enough:
        return None
    time_ns = place.share * samples.time_ns.sum() / sample_totals(run).ranks
    return (place, time_ns) if time_ns >= least_share * known_max(run.wall_ns) else None


def _is_worth_reporting(ledger: Ledger, place: Place, time_ns: float) -> bool:
    """Not if another finding names the place, or the GPU is at work meanwhile."""
    if ledger.knows_gpu_time and ledger.idle_gpu_ns < time_ns / 2:
        return False
    return not any(
        place.name in (each.subject, (each.site or "").split(" at ")[0])
        or each.title.endswith(f" in {place.name}")
        for each in ledger.findings
        if each.rule not in NOT_ON_COMPUTING and not each.saving_ns < LEAST_EXPLAINED * time_ns
    )


def _by_users_functions(run: Run, samples: Samples) -> Samples:
    """The samples with their stacks cut at the innermost function that the user wrote. Those of
    imports and of a script's top level are left out."""
    stacks, functions = run.stacks, run.stacks.functions
    is_top_level = np.array([name == "<module>" for name in functions.name])
    is_users = stacks.is_python_function & ~functions.in_python_library
    frame = stacks.frames.nearest(is_users | is_top_level)[samples.frame]
    return replace(samples, frame=frame)[(is_users & ~is_top_level)[stacks.frames.function[frame]]]


def interpreted(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, samples = context.run, _unclaimed(context.run, ledger)
    kind, callee = run.stacks.functions.kind, run.stacks.callee_of[samples.frame]
    samples = samples[(kind[samples.owners(run)] == "python") & (kind[callee] != "runtime_library")]
    if not len(samples):
        return
    found = _hot_place(run, _by_users_functions(run, samples), INTERPRETED_SHARE)
    found = found or _hot_place(run, samples, INTERPRETED_SHARE)
    if not found or not _is_worth_reporting(ledger, *found):
        return
    place, time_ns = found
    yield Claim(
        Finding(
            "hot-python",
            f"Python's interpreter is busy in {place.name}",
            f"It spends {units.time(time_ns)} on the Python code of that function and of the "
            "libraries that it calls, and not in compiled code. "
            + assuming("compiled code would take next to no time for that"),
            advice(
                "Use more ranks, or an option that makes the script call it less often.",
                "replace its loops by operations on whole arrays, or compile it, as with Numba.",
            ),
            time_ns,
            place.name,
            limit_ns=time_ns,
            site=place.site,
        )
    )


def _mostly_in(run: Run, samples: Samples, place: Place) -> str:
    """A clause on the library function that has most of the time, if there is one."""
    everything, functions = Groups(np.zeros(len(samples), np.int64)), run.stacks.functions
    owners = run.stacks.frames.function[run.stacks.named_owner_of[samples.frame]]
    (owner,), (owner_ns,) = everything.heaviest(owners, samples.time_ns)
    (name,) = main_callees(run, everything, samples)
    if owner != place.function and 2 * owner_ns > samples.time_ns.sum():
        is_named = functions.has_symbol[owner]
        name = short_name(run, owner) if is_named else file_name(functions.module[owner])
    return f", mostly in {name}" if name else ""


def compiled(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, samples = context.run, _unclaimed(context.run, ledger)
    found = _hot_place(run, samples, COMPILED_SHARE)
    if not found or not _is_worth_reporting(ledger, *found):
        return
    place, time_ns = found
    samples = samples[in_function(run, samples, place.function)]
    finding = Finding(
        "hot-function",
        f"{share_of_run(run, time_ns)} of the run is computing in {place.name}",
        f"It takes {units.time(time_ns)}{_mostly_in(run, samples, place)}. That need not be a "
        "fault: a profile cannot tell whether it could be faster.",
        advice(
            "Use more ranks or threads, or a build and libraries that are tuned for this CPU.",
            "speed up this function first.",
        ),
        math.nan,
        place.name,
        site=place.site,
    )
    yield Claim(finding, is_always_reported=True)
