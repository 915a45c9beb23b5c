"""Where in the program's code a cause of waiting lies, or a call is really made."""

from __future__ import annotations

import numpy as np

from gprof_mpi._util.abbreviate import brief
from gprof_mpi._util.arrays import Flags, largest_first, sum_by_key
from gprof_mpi.analysis.host import program_code
from gprof_mpi.analysis.host.samples import sample_totals
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE, file_name

NAME_WIDTH = 80
MIN_CALLER_SAMPLES = 3
MAX_STACKS = 200
LEAST_OWN_WORK = 0.25
"""A function that works for less than this part of the time that it communicates is a wrapper."""


def function_name(run: Run, function: int) -> str:
    return brief(run.stacks.functions.label[function], NAME_WIDTH)


def _works(run: Run) -> Flags:
    """The functions that are more than wrappers of communication."""
    stacks, samples = run.stacks, sample_totals(run).samples
    communicates = samples.doing(run, "communication")
    work_ns, communication_ns = (
        sum_by_key(
            stacks.frames.function % len(stacks.functions),
            stacks.frames.sum_beneath(each.frame, each.time_ns),
            len(stacks.functions),
        )
        for each in (samples[~communicates], samples[communicates])
    )
    works: Flags = stacks.functions.is_own & (work_ns >= LEAST_OWN_WORK * communication_ns)
    return works


def caller_above_wrapper(run: Run, node: int) -> int:
    """By the samples in a call, the frame of the innermost function that is behind most of them and
    is no mere wrapper. NONE if that makes the call itself, or is unknown."""
    frames, samples = run.stacks.frames, sample_totals(run).samples
    samples = samples[samples.node == node]
    if samples.count.sum() < MIN_CALLER_SAMPLES:
        return NONE
    samples = samples[np.array(largest_first(samples.time_ns)[:MAX_STACKS])]
    stacks = [frames.lineage(frame) for frame in samples.frame.tolist()]
    beneath_ns = np.zeros(len(run.stacks.functions))
    for stack, time_ns in zip(stacks, samples.time_ns, strict=True):
        beneath_ns[frames.function[stack]] += time_ns
    is_wanted = _works(run) & (beneath_ns > samples.time_ns.sum() / 2)
    own = [frame for frame in stacks[0] if run.stacks.functions.is_own[frames.function[frame]]]
    for frame in own:
        function = int(frames.function[frame])
        name = run.stacks.functions.name[function]
        is_direct = name == run.nodes.calling_function(node)
        if is_wanted[function] and run.stacks.functions.has_symbol[function]:
            return NONE if is_direct or name == "main" else frame
    return NONE


def caller_outside_library(run: Run, node: int) -> int:
    """For a call from a library such as HDF5: on its most sampled stack, the innermost frame that
    has a name and lies in another file. NONE if that is unknown."""
    frames, functions = run.stacks.frames, run.stacks.functions
    samples = sample_totals(run).samples
    samples = samples[samples.node == node]
    if samples.count.sum() < MIN_CALLER_SAMPLES:
        return NONE
    stack = frames.lineage(int(samples.frame[np.argmax(samples.time_ns)]))
    library = run.nodes.site(node).rpartition("+0x")[0]
    modules = [file_name(functions.module[frames.function[frame]]) for frame in stack]
    if library not in modules:
        return NONE
    outside = stack[len(modules) - modules[::-1].index(library) :]
    return next((frame for frame in outside if functions.has_symbol[frames.function[frame]]), NONE)


def call_site(run: Run, node: int) -> str:
    """A call's site, and the program's function above it if that site is in a wrapper."""
    caller, function = caller_above_wrapper(run, node), run.nodes.calling_function(node)
    site = run.nodes.site(node).replace(function, brief(function, NAME_WIDTH), 1)
    if caller == NONE:
        return site
    return ", through ".join(filter(None, (program_code.site(run, caller), site)))
