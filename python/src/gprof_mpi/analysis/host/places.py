"""Names the code behind some samples as its user would know it."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.abbreviate import brief
from gprof_mpi._util.arrays import Flags, Ints, sum_by_key
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.host.samples import Samples, sample_totals
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE, file_name

OUTLINED = re.compile(r"(?: \[clone [^]]*\])+$|\._omp_fn\.\d+$|\.omp_outlined[\w.]*$")
"""What compilers add to a function's name for its parallel loops and special copies."""
PRIVATE = re.compile(r"(?:^|\.)_(?!_)\w*$")
"""The name of a Python function that starts with one underscore."""
NAME_WIDTH = 60


@dataclass(frozen=True)
class Place:
    function: int
    name: str
    """Short enough for a sentence."""
    site: str
    """`function at file:line` as far as it is known, and then the caller that says the most."""
    share: float
    """Of the samples' time."""


def _is_driven_program(run: Run) -> Flags:
    """The compiled functions that are the parallel program, of which a script is just the driver:
    each has half of all work beneath it, and lies in a file that calls MPI."""
    functions, paths, samples = run.stacks.functions, run.stacks.paths, sample_totals(run).samples
    work = samples[samples.are_work(run)]
    beneath_ns = paths.sum_beneath(work.paths(run), work.time_ns) * ~paths.is_recursive
    total_ns = sum_by_key(paths.function[:-1], beneath_ns[:-1], len(functions))
    calls_mpi = np.isin(functions.module_text, run.nodes.calling_modules(run.nodes.of_kind("mpi")))
    is_compiled = (functions.kind == "native") & functions.has_symbol
    found: Flags = is_compiled & calls_mpi & (2 * total_ns > work.time_ns.sum())
    return found


@cached_per_run
def known_frames(run: Run) -> Ints:
    """For each frame, the nearest of its lineage that a user would recognise: a Python function
    that is not private to a library, unless it only drives a compiled program; or else one of the
    program's that has a name."""
    stacks, is_known = run.stacks, run.stacks.is_python_function.copy()
    for function in np.flatnonzero(is_known & stacks.functions.in_python_library).tolist():
        is_known[function] = not PRIVATE.search(stacks.functions.name[function])
    in_python = stacks.frames.nearest(is_known)
    if (in_python != NONE).any():
        # Of two frames of a stack, the inner has the greater index.
        in_python[stacks.frames.nearest(_is_driven_program(run)) > in_python] = NONE
    return np.where(in_python == NONE, stacks.named_owner_of, in_python)


def short_name(run: Run, function: int) -> str:
    return brief(OUTLINED.sub("", run.stacks.functions.label[function]), NAME_WIDTH)


def _site(run: Run, frame: int) -> str:
    stacks, function = run.stacks, int(run.stacks.frames.function[frame])
    name, file = short_name(run, function), run.text(stacks.file_text[frame])
    if stacks.functions.kind[function] == "python":
        name, file = stacks.functions.name[function], stacks.functions.module[function]
    if not file or stacks.line[frame] <= 0:
        return name
    return f"{name} at {file_name(file)}:{stacks.line[frame]}"


def _telling_caller(run: Run, frame: int) -> int:
    """For a function of a Python library, the user's own code; else the nearest other function."""
    stacks, functions = run.stacks, run.stacks.functions
    own = stacks.frames.function[frame]
    callers = [
        each
        for each in stacks.frames.lineage(frame)
        if known_frames(run)[each] == each
        and functions.is_own[function := stacks.frames.function[each]]
        and not stacks.is_start_up[stacks.path_of[each]]
        and functions.has_symbol[function]
        and short_name(run, function) != short_name(run, own)
    ]
    function_of = stacks.frames.function
    if functions.kind[own] == "python":
        callers = [each for each in callers if functions.kind[function_of[each]] == "python"]
        best = [each for each in callers if not functions.in_python_library[function_of[each]]]
    else:  # and not, say, the OpenMP runtime between them
        module = functions.module[own]
        best = [each for each in callers if functions.module[function_of[each]] == module]
    callers = best or callers
    return callers[0] if callers else NONE


def in_function(run: Run, samples: Samples, function: int) -> Flags:
    """The samples that are known by that function."""
    found: Flags = run.stacks.frames.function[known_frames(run.whole)[samples.frame]] == function
    return found


def main_place(run: Run, samples: Samples, function: int | None = None) -> Place | None:
    """The busiest line of a function, by default the one with most of the samples' time."""
    if not len(samples):
        return None
    run, frames = run.whole, run.stacks.frames
    by_frame = sum_by_key(known_frames(run)[samples.frame], samples.time_ns, len(frames))[:-1]
    by_function = sum_by_key(frames.function[:-1], by_frame, len(run.stacks.functions))
    function = int(np.argmax(by_function)) if function is None else function
    frame = int(np.argmax(by_frame * (frames.function[:-1] == function)))
    site = _site(run, frame)
    if (caller := _telling_caller(run, frame)) != NONE:
        site += f", called from {_site(run, caller)}"
    share = float(by_function[function] / by_function.sum())
    return Place(function, short_name(run, function), site, share)
