"""Runs of one program at several sizes, for scripts and notebooks. doc/guides/scaling.md is the
manual."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from gprof_mpi._util import units
from gprof_mpi.analysis.scaling.study import Study
from gprof_mpi.export import extrap
from gprof_mpi.render import dataframes
from gprof_mpi.render.html.markup import notebook_view
from gprof_mpi.report.scaling.build import build_scaling


class ScalingStudy:
    """Times are nanoseconds, and unknown is missing. No file stays open."""

    def __init__(self, study: Study, min_efficiency: float) -> None:
        self._study, self._report = study, build_scaling(study, min_efficiency, top=0)
        self.is_weak: bool = study.is_weak
        self.worth_paying_for: int = self._report.facts["worth_paying_for"]
        self.prediction: dict[str, float] | None = self._report.facts["prediction"]
        self.notes: list[str] = self._report.notes

    def __repr__(self) -> str:
        return f"<ScalingStudy of {units.printable(self._report.title)}>"

    def _repr_html_(self) -> str:
        return notebook_view(self._report)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """A row for each size: its time, speed-up and efficiency, and the factors of that."""
        return dataframes.from_report(self._report.tables[0])

    @cached_property
    def causes(self) -> pd.DataFrame:
        """A row for each part that adds time over perfect scaling, by descending `added_ns`."""
        return dataframes.from_report(self._report.tables[-1])

    def to_extrap(self, path: str | os.PathLike[str]) -> None:
        """Writes a file for `extrap --json`."""
        extrap.write(self._study, Path(path))

    def to_thicket(self) -> Any:
        """The runs' call trees as a thicket.Thicket. It needs the package's extra `thicket`."""
        from gprof_mpi.export.thicket import ensemble

        return ensemble(self._study)
