"""A scaling study in Extra-P's JSON Lines format: a line for each run and part, in seconds."""

from __future__ import annotations

import json
import math
from pathlib import Path

from gprof_mpi._util import units
from gprof_mpi.analysis.scaling.causes import keys
from gprof_mpi.analysis.scaling.study import Study
from gprof_mpi.model.hdf5_reader import ProfileError


def _call_path(kind: str, name: str) -> str:
    """Extra-P splits a path at each ->, which a C++ name may have."""
    return f"run->{kind}->{units.printable(name).replace('->', '- >')}"


def write(study: Study, path: Path) -> None:
    """A part whose time some run does not know is left out, since Extra-P needs every size."""
    if len({size.amount for size in study.sizes}) < len(study.sizes):
        raise ProfileError("Extra-P would take different layouts of one size for repeats")
    amounts, runs = zip(*((s.amount, run) for s in study.sizes for run in s.runs), strict=True)
    series = {"run": [run.whole_ns for run in runs]}
    if study.is_of_loops:
        series["main loop"] = [study.compared_ns(run) for run in runs]
    series |= {_call_path(*key): [run.part(key).time_ns for run in runs] for key in keys(study)}
    with path.open("w", encoding="utf-8") as out:
        for call_path, times_ns in series.items():
            if not any(map(math.isnan, times_ns)):
                for amount, time_ns in zip(amounts, times_ns, strict=True):
                    line = {"params": {"p": amount}, "callpath": call_path, "metric": "time"}
                    print(json.dumps(line | {"value": time_ns / 1e9}), file=out)
