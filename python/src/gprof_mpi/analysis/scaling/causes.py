"""The parts of a program that add time over perfect scaling, between the base and the largest
size."""

from __future__ import annotations

import math

import numpy as np

from gprof_mpi._util.arrays import ratio
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scaling import noise
from gprof_mpi.analysis.scaling.parts import CORE_WAIT, FUNCTION, UNMARKED, Key
from gprof_mpi.analysis.scaling.study import Size, Study
from gprof_mpi.model.estimates import Z_95

MIN_SHARE = 0.02
"""Of the largest size's time. A part that adds less is no cause."""
STANDARD_ERRORS = 3
MIN_FREEDOM = 3
"""With fewer repeats, Student's factor would hide any cause, so a least spread is assumed."""
CONSTANT = 1.2
"""A time that changes by less than this factor stays as it is."""
UNEVEN = 0.5
"""The share of the added time that the slowest rank must have beyond the mean."""


def keys(study: Study) -> list[Key]:
    """Where all runs have samples, functions tell what the time outside any region was."""
    found = dict.fromkeys(key for run in study.runs for key in run.parts)
    has_samples = not any("stack_samples" in run.lacks for run in study.runs)
    return [key for key in found if key != UNMARKED or not has_samples]


def _time_ns(size: Size, key: Key) -> float:
    return size.mean(lambda run: run.part(key).time_ns)


def _margin_ns(study: Study, key: Key) -> float:
    """How much time noise alone may seem to add. The repeats of all sizes tell its spread."""
    spread, freedom = noise.pooled_spread(
        [run.part(key).time_ns for run in size.runs] for size in study.sizes
    )
    if freedom >= MIN_FREEDOM:
        noise_share = STANDARD_ERRORS * spread * noise.student(freedom) / Z_95
    else:
        noise_share = STANDARD_ERRORS * float(np.fmax(spread, noise.ASSUMED_SPREAD))

    def margin_ns(size: Size) -> float:
        sampling_ns = STANDARD_ERRORS * size.mean(lambda run: run.part(key).error_ns)
        return max(sampling_ns, noise_share * _time_ns(size, key)) / math.sqrt(len(size.runs))

    ideal_ns = margin_ns(study.base) * study.shrinking(study.largest)
    return math.hypot(margin_ns(study.largest), ideal_ns)


def _behaviour(study: Study, key: Key, added_ns: float) -> str:
    base, largest = study.base, study.largest
    before_ns, after_ns = _time_ns(base, key), _time_ns(largest, key)
    mean_ns, base_mean_ns = (s.mean(lambda run: run.part(key).mean_ns) for s in (largest, base))
    is_uneven = added_ns - (mean_ns - base_mean_ns * study.shrinking(largest)) > UNEVEN * added_ns
    if key[0] == CORE_WAIT:
        return "shares its cores"
    if key[0] == "mpi" and is_uneven:
        return "waits for other ranks"
    if is_uneven and after_ns * CONSTANT >= mean_ns * largest.layout.ranks:
        return "serial, on one rank"
    if is_uneven:
        return "uneven between ranks"
    if after_ns > CONSTANT * before_ns or study.is_weak:
        return "grows"
    return "serial, does not shrink" if after_ns * CONSTANT >= before_ns else "shrinks too slowly"


def causes(study: Study) -> list[Row]:
    """The part that adds the most is first. Those whose added time is unknown come last."""
    largest, known, unknown = study.largest, list[Row](), list[Row]()
    whole_ns, shrinking = study.whole_ns(largest), study.shrinking(largest)
    for key in keys(study):
        times = [_time_ns(size, key) for size in study.sizes]
        added_ns, last = times[-1] - times[0] * shrinking, largest.runs[0].part(key)
        if times[-1] < MIN_SHARE * whole_ns or added_ns < MIN_SHARE * whole_ns:
            continue
        row: Row = {"name": key[1], "kind": key[0], "site": last.site, "times_ns": times}
        row |= {"base_ns": times[0], "ideal_ns": times[0] * shrinking, "time_ns": times[-1]}
        row |= {"added_ns": added_ns, "share": ratio(added_ns, whole_ns)}
        row["estimated"] = any(run.part(key).error_ns for run in study.runs)
        if math.isnan(added_ns):
            is_large = times[-1] > 0 or times[0] >= MIN_SHARE * study.whole_ns(study.base)
            unknown += [row] * (is_large and key[0] != FUNCTION)
        elif added_ns > (margin_ns := _margin_ns(study, key)):
            behaviour = _behaviour(study, key, added_ns)
            rank = last.rank if "rank" in behaviour else None
            known.append(row | {"margin_ns": margin_ns, "behaviour": behaviour, "rank": rank})
    return sorted(known, key=lambda row: -row["added_ns"]) + unknown
