"""The time that mpi4py takes to turn Python objects into messages, and back."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from gprof_mpi._util import units
from gprof_mpi.analysis.host.io_time import main_threads_computing
from gprof_mpi.analysis.host.places import known_frames, main_place
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, sample_totals
from gprof_mpi.findings.base import Context, Finding, advice, assuming
from gprof_mpi.findings.ledger import Claim, Ledger

MPI4PY = re.compile(r"(?:^|/)MPI\.[\w.-]*so$")
"""The path of its extension. Stacks leave out the standard library's C modules, such as pickle's,
so their time is the extension's."""
MIN_CALL_NS = 20_000
"""What mpi4py must take for each MPI call. Passing on a buffer takes it a microsecond or so."""


def pickling(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, samples = context.run, main_threads_computing(context.run)
    in_mpi4py = np.array([bool(MPI4PY.search(path)) for path in run.stacks.functions.module])
    is_own = in_mpi4py[samples.owners(run)]
    own = samples[is_own]
    calls = run.timings.count[run.nodes.of_kind("mpi")].sum()
    if own.count.sum() < MIN_SAMPLES or own.time_ns.sum() < MIN_CALL_NS * calls:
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
