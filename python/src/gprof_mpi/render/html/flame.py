"""The data of the flame graph, which flame.js draws."""

from __future__ import annotations

from typing import Any

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.abbreviate import abbreviated, brief, with_class
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, Samples, sample_totals
from gprof_mpi.model.kinds import Activity
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE
from gprof_mpi.report.table import ESTIMATE_MARK

MAX_BOXES = 3000
"""For the main thread, and again for the others. The narrowest are left out."""
MAX_NAME_LENGTH = 300
COLOURS: dict[Activity, tuple[str, str]] = {
    "computing": ("computing", "#9ec3e6"),
    "communication": ("communication", "#f2b880"),
    "device_wait": ("waiting for the GPU", "#8fcf9f"),
    "io": ("I/O", "#c3b1e1"),
    "thread_wait": ("waiting for threads", "#f0dc82"),
    "idle": ("idle", "#d5d9e0"),
    "tool": ("gprof_mpi", "#c9b8a8"),
}


def _graph(run: Run, title: str, samples: Samples, names: dict[int, int]) -> dict[str, Any]:
    """Box 0 is the whole, and a parent comes before its children."""
    stacks, paths, path = run.stacks, run.stacks.paths, samples.paths(run)
    time_ns, count = (paths.sum_beneath(path, each) for each in (samples.time_ns, samples.count))
    by_activity = [
        paths.sum_beneath(path, samples.time_ns * samples.doing(run, each)) for each in COLOURS
    ]
    # Start-up frames are the same in every stack, unless a sample ends in one.
    is_drawn = (time_ns > 0) & ~(stacks.is_start_up & (np.bincount(path, None, len(paths)) == 0))
    drawn = np.flatnonzero(is_drawn)
    drawn = np.sort(drawn[np.argsort(-time_ns[drawn], kind="stable")[:MAX_BOXES]])
    box_of, ranks = {NONE: 0}, sample_totals(run).ranks

    def box(parent: int, name: int, ns: float, samples_in_it: float, activity: int) -> list[Any]:
        time = ESTIMATE_MARK + units.time(ns / ranks) if samples_in_it >= MIN_SAMPLES else None
        return [parent, name, round(ns), round(samples_in_it), time, activity]

    boxes = [box(NONE, NONE, samples.time_ns.sum(), samples.count.sum(), NONE)]
    for each in drawn.tolist():
        parent = int(paths.parent[each])
        while parent not in box_of:
            parent = int(paths.parent[parent])
        name = names.setdefault(int(paths.function[each]), len(names))
        activity = int(np.argmax([times[each] for times in by_activity]))
        box_of[each] = len(boxes)
        boxes.append(box(box_of[parent], name, time_ns[each], count[each], activity))
    return {"title": title, "boxes": boxes}


def flame_graphs(run: Run) -> dict[str, Any] | None:
    samples, names = sample_totals(run).samples, dict[int, int]()
    parts = {
        "main thread": samples[samples.is_main_thread],
        "other threads": samples[~samples.is_main_thread],
    }
    graphs = [
        _graph(run, title, part, names)
        for title, part in parts.items()
        if part.count.sum() >= MIN_SAMPLES
    ]
    texts = [
        units.printable(units.shortened(run.stacks.functions.label[each], units.MAX_TEXT_LENGTH))
        for each in names
    ]
    if not graphs:
        return None
    return {
        "graphs": graphs,
        "names": [abbreviated(text, MAX_NAME_LENGTH) for text in texts],
        "labels": [brief(with_class(text), 60) for text in texts],
        "activities": list(COLOURS.values()),
        "least": MIN_SAMPLES,
    }
