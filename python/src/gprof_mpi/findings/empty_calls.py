"""Frequent MPI calls that move no data: they synchronise ranks, or make and free MPI's objects."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Flags
from gprof_mpi.analysis.blame import knows_waiting
from gprof_mpi.analysis.blame_sites import call_site
from gprof_mpi.findings.base import Context, Finding, advice, argmax_among
from gprof_mpi.findings.calls import TINY_BYTES, described
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.findings.mpi import MANY_CALLS, MAX_NS_PER_CALL, ON_ONE_HOST, cost_by_number
from gprof_mpi.model.run import Run

ONE_SIDED = r"MPI_(?:R?put|R?get|R?accumulate|R?get_accumulate)(?:_c)?$"
EPOCHS = r"MPI_Win_(?:lock|unlock|flush|fence|post|start|complete|wait)"
SORTS = (
    ("barriers", r"MPI_Barrier$", "remove those that no result depends on."),
    (
        "locks and fences of windows",
        EPOCHS,
        "open one epoch for many accesses, if they need not exclude other ranks'.",
    ),
    (
        "calls that make or free MPI objects",
        r"MPI_(?:(?:Comm|Cart|Dist_graph|Graph|Win)_(?:split|dup|create|sub|allocate|free)"
        r"|Type_(?:create|commit|free|contiguous|vector|indexed))",
        "make each communicator, window or data type once, and keep it.",
    ),
)
"""The calls in words, the pattern of their names, and what to change in the source."""


def _named(run: Run, pattern: str) -> Flags:
    matches = re.compile(pattern, re.IGNORECASE).match
    is_named: Flags = np.array([bool(matches(name)) for name in run.nodes.name])
    return is_named & run.nodes.of_kind("mpi")


def _move_data_in_epochs(run: Run, epochs: Flags) -> bool:
    """The call that ends an epoch waits for its puts and gets."""
    timings = run.timings
    moved = (timings.bytes + timings.bytes_received)[_named(run, ONE_SIDED)].sum()
    return bool(moved >= TINY_BYTES * timings.count[epochs].sum())


def empty_calls(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    if not knows_waiting(run):
        return
    calls, time_ns = (
        each / run.recorded_ranks for each in (run.timings.count, run.timings.time.sum)
    )
    cost_ns = cost_by_number(run, calls, time_ns)
    # Waiting for a lock or an epoch is not known apart, so only a brief call is all latency.
    cost_ns = np.where(_named(run, EPOCHS), np.minimum(cost_ns, calls * MAX_NS_PER_CALL), cost_ns)
    for noun, pattern, in_source in SORTS:
        among = _named(run, pattern)
        count, all_ns = round(calls[among].sum()), float(time_ns[among].sum())
        if count < MANY_CALLS or not all_ns > 0:
            continue
        if pattern == EPOCHS and _move_data_in_epochs(run, among):
            continue
        node = argmax_among(time_ns, among)
        finding = Finding(
            "empty-calls",
            f"Many {noun}",
            f"A rank has {units.count(count)} of them, which move no data and take "
            f"{units.time(all_ns)}. {units.share(time_ns[node] / all_ns)} of that is in "
            f"{described(run, node)}.",
            advice(ON_ONE_HOST, in_source),
            float(cost_ns[among].sum()),
            run.nodes.name[node],
            limit_ns=all_ns,
            site=call_site(run, node) or None,
        )
        yield Claim(finding, idle_ranks_ns=finding.saving_ns)
