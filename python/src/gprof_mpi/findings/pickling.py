"""The time that mpi4py takes to turn Python objects into messages, and back."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gprof_mpi._util import units
from gprof_mpi.analysis.host.io_time import main_threads_computing
from gprof_mpi.analysis.host.places import known_frames, main_place
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, sample_totals
from gprof_mpi.findings.base import Context, Finding, advice, assuming
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE

MPI4PY = re.compile(r"(?:^|/)MPI\.[\w.-]*so$")
"""The path of its extension. Stacks leave out the standard library's C modules, such as pickle's,
so their time is the extension's."""
MESSAGE_NS, OTHER_CALL_NS = 3000, 500
"""Without pickling, mpi4py takes well under this for a call that moves data, and for any other."""


def _without_pickling_ns(run: Run) -> float:
    timings = run.timings
    each_ns = np.where(timings.bytes + timings.bytes_received > 0, MESSAGE_NS, OTHER_CALL_NS)
    return float((timings.count * each_ns)[run.nodes.of_kind("mpi")].sum())


def pickling(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, samples = context.run, main_threads_computing(context.run)
    in_mpi4py = np.array([bool(MPI4PY.search(path)) for path in run.stacks.functions.module])
    entry = run.stacks.frames.nearest(in_mpi4py)[samples.frame]
    is_own = entry != NONE  # with what the objects' classes do to be pickled
    if run.uses_gpu:  # a GPU array's class also takes long to hand over its buffer
        is_own &= in_mpi4py[samples.owners(run)]
    samples = replace(samples, frame=np.where(is_own, entry, samples.frame))
    own = samples[is_own]
    if own.count.sum() < MIN_SAMPLES or own.time_ns.sum() < _without_pickling_ns(run):
        return
    # The line that makes the call also frees the objects that it has received.
    samples = samples[is_own | np.isin(samples.frame, known_frames(run)[own.frame])]
    place, time_ns = main_place(run, samples), samples.time_ns.sum() / sample_totals(run).ranks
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
