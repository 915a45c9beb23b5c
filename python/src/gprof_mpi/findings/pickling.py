"""The time that mpi4py takes to turn Python objects into messages, and back."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Flags, Ints
from gprof_mpi.analysis.host.io_time import main_threads_computing
from gprof_mpi.analysis.host.places import known_frames, main_place
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, Samples, sample_totals
from gprof_mpi.findings.base import Context, Finding, advice, assuming
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE

MPI4PY = re.compile(r"(?:^|/)MPI\.[\w.-]*so$")
"""The path of its extension. Stacks leave out the standard library's C modules, such as pickle's,
so their time is the extension's."""
MESSAGE_NS, OTHER_CALL_NS = 3000, 500
"""Without pickling, mpi4py takes well under this for a call that moves data, and for any other."""
MOST_FREEING = 0.35
"""The line that makes a call also frees the objects received. If it takes more than this part of
mpi4py's time, it does other work too, and is left out."""


def _moves_data(run: Run) -> Flags:
    return run.nodes.of_kind("mpi") & (run.timings.bytes + run.timings.bytes_received > 0)


def _without_pickling_ns(run: Run) -> float:
    each_ns = np.where(_moves_data(run), MESSAGE_NS, OTHER_CALL_NS)
    return float((run.timings.count * each_ns)[run.nodes.of_kind("mpi")].sum())


def _entries(run: Run, samples: Samples) -> Ints:
    """Each sample's frame in mpi4py, if that lies beneath a function that sends or receives; else
    NONE. Deeper frames are what the objects' classes do to be pickled."""
    frames, functions = run.stacks.frames, run.stacks.functions
    in_mpi4py = np.array([bool(MPI4PY.search(path)) for path in functions.module])
    if not in_mpi4py.any():
        return np.full(len(samples), NONE)
    callers = set(map(run.nodes.calling_function, np.flatnonzero(_moves_data(run)).tolist()))
    entry = frames.nearest(in_mpi4py)[samples.frame]
    is_wanted = frames.nearest(np.array([name in callers for name in functions.name]))[entry] >= 0
    if run.uses_gpu:  # a GPU array's class also takes long to hand over its buffer
        is_wanted &= in_mpi4py[samples.owners(run)]
    return np.where(is_wanted, entry, NONE)


def are_pickling(run: Run, samples: Samples) -> Flags:
    """Of the main threads' computing."""
    entry = _entries(run, samples)
    is_own: Flags = entry != NONE
    own_ns = samples.time_ns[is_own].sum()
    if samples.count[is_own].sum() < MIN_SAMPLES or own_ns < _without_pickling_ns(run):
        return np.zeros(len(samples), bool)
    on_line: Flags = np.isin(samples.frame, known_frames(run)[entry[is_own]])
    return is_own | on_line if samples.time_ns[on_line].sum() <= MOST_FREEING * own_ns else is_own


def pickling(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, samples = context.run, main_threads_computing(context.run)
    if not len(samples := samples[are_pickling(run, samples)]):
        return
    entry = _entries(run, samples)
    place = main_place(run, replace(samples, frame=np.where(entry == NONE, samples.frame, entry)))
    time_ns = samples.time_ns.sum() / sample_totals(run).ranks
    assert place
    yield Claim(
        Finding(
            "pickling",
            f"Pickling objects for MPI{', above all' * (place.share < 0.5)} in {place.name}",
            f"A rank spends ~{units.time(time_ns)} on calls of mpi4py, outside MPI. Its methods in "
            "lower case, such as send and allgather, pickle and unpickle whatever they are given. "
            + assuming("buffers would need none of that"),
            advice(
                "Exchange less or less often, if the program has a setting for that.",
                "keep the data in NumPy arrays, and use the methods with a capital, such as Send.",
            ),
            time_ns,
            place.name,
            limit_ns=time_ns,
            site=place.site,
        )
    )
