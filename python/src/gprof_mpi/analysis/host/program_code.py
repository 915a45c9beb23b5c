"""Tells the program's own code from the libraries and frameworks that it calls, so that a report
can name a place that the user knows."""

from __future__ import annotations

import re

import numpy as np

from gprof_mpi._util.abbreviate import with_class
from gprof_mpi._util.arrays import Flags, Ints, sum_by_key
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.host.samples import sample_totals
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE, file_name

GPU_LIBRARY = re.compile(r"/lib(cu[a-z]+|nv[a-z]+|kokkos[a-z]*|acc[a-z]+)[-.][^/]*$", re.IGNORECASE)
GPU_RUNTIME = re.compile(r"([\w:*& ]+ )?(Kokkos|thrust|cub)::|cu(da)?[A-Z]|__cuda|__device_stub")
"""Functions that are compiled or linked into the program, with any return type."""


@cached_per_run
def program_frames(run: Run) -> Ints:
    """For each frame, the innermost of its lineage in the program's own Python; or else in any
    Python; or else in native code that is no part of a GPU runtime. NONE if there is none."""
    frames, functions = run.stacks.frames, run.stacks.functions
    is_python = run.stacks.is_python_function
    is_runtime = [
        bool(GPU_RUNTIME.match(name) or GPU_LIBRARY.search(module))
        for name, module in zip(functions.name, functions.module, strict=True)
    ]
    found = frames.nearest(is_python & ~functions.in_python_library)
    for is_wanted in (is_python, functions.is_own & ~np.array(is_runtime)):
        found = np.where(found == NONE, frames.nearest(is_wanted), found)
    return found


@cached_per_run
def is_importing(run: Run) -> Flags:
    """The frames in which Python imports an installed package."""
    frames, functions = run.stacks.frames, run.stacks.functions
    is_module = np.array([name == "<module>" for name in functions.name])
    package = frames.nearest(is_module & functions.in_python_library)
    # The outermost is the program itself, if that is installed.
    is_imported: Flags = frames.nearest(is_module)[frames.parent[package]] != NONE
    return is_imported


def function_name(run: Run, frame: int) -> str:
    function = run.stacks.frames.function[frame]
    label = run.stacks.functions.label[function]
    return label if run.stacks.functions.kind[function] == "python" else with_class(label)


def site(run: Run, frame: int) -> str | None:
    """The function, with its file and line where they are known."""
    if frame == NONE:
        return None
    stacks = run.stacks
    file, line = file_name(run.text(stacks.file_text[frame])), stacks.line[frame]
    name = function_name(run, frame).removesuffix(f" {file}")
    return f"{name} at {file}:{line}" if file and line > 0 else name


def busiest_caller(run: Run, nodes: Flags) -> int:
    """The frame of the program from which most time was spent in or beneath some nodes."""
    samples = sample_totals(run).samples
    samples = samples[(nodes | run.nodes.inside(nodes))[samples.node]]
    frame = program_frames(run)[samples.frame]
    frame, time_ns = frame[frame != NONE], samples.time_ns[frame != NONE]
    if not len(frame):
        return NONE
    function = run.stacks.frames.function[frame]
    is_busiest = function == np.argmax(np.bincount(function, time_ns))
    return int(np.argmax(sum_by_key(frame, time_ns * is_busiest, len(run.stacks.frames))))
