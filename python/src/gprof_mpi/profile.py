"""A profile, for scripts and notebooks. doc/guides/python.md is its manual."""

from __future__ import annotations

from dataclasses import asdict
from functools import cached_property
from typing import Any

import pandas as pd

from gprof_mpi._util import units
from gprof_mpi.analysis import gpu_health
from gprof_mpi.analysis.efficiency import efficiency
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.findings.base import Finding
from gprof_mpi.findings.rules import find
from gprof_mpi.model.hdf5_reader import ProfileError
from gprof_mpi.model.kinds import KERNELS, REGIONS
from gprof_mpi.render import dataframes
from gprof_mpi.render.html.markup import notebook_view
from gprof_mpi.report import header
from gprof_mpi.report.build import TABLES, build_report, default_tables
from gprof_mpi.report.notes import run_notes


class Profile:
    """Each frame is read when it is first used. Times are nanoseconds, and unknown is missing."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._run = scope, scope.run

    def close(self) -> None:
        self._run.file.close()

    def __enter__(self) -> Profile:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Profile of {units.printable(header.title(self._scope))}>"

    def _repr_html_(self) -> str:
        keys = default_tables(self._scope, with_findings=self._run.has_all_ranks)
        return notebook_view(build_report(self._scope, keys, top=None))

    def select(self, first_rank: int, last_rank: int | None = None) -> Profile:
        """One rank, or a range with both of its ends. Only their rows are ever read."""
        return Profile(self._scope.of_ranks(first_rank, last_rank))

    @property
    def tables(self) -> list[str]:
        return list(self._run.file.tables)

    def table(self, name: str) -> pd.DataFrame:
        """Any table of the file, decoded."""
        if name not in self.tables:
            raise ProfileError(f"{self._run.file.path} has no table {name}")
        return dataframes.whole_table(self._run, name)

    def report_table(self, name: str) -> pd.DataFrame:
        """A table of `gprof-mpi report --table`, with all of its rows."""
        if name not in TABLES:
            raise ValueError(f"the report's tables are {', '.join(TABLES)}")
        return dataframes.from_report(TABLES[name](self._scope))

    @cached_property
    def regions(self) -> pd.DataFrame:
        """A row for each rank and region, section or NVTX range."""
        return dataframes.timings_of(self._run, self._run.nodes.of_kind(*REGIONS))

    @cached_property
    def kernels(self) -> pd.DataFrame:
        """A row for each rank and kernel. `kind` tells device time from host time, and `label` is
        the Kokkos label of both."""
        run = self._run
        frame = dataframes.timings_of(run, run.nodes.of_kind(*KERNELS))
        return dataframes.with_labels(run, frame)

    @cached_property
    def launches(self) -> pd.DataFrame:
        """A row for each rank, GPU kernel and launch shape, with its theoretical `occupancy`."""
        return dataframes.launches(self._run)

    @cached_property
    def counters(self) -> pd.DataFrame:
        """A row for each rank, GPU kernel and hardware metric, with its `value` for one launch."""
        return dataframes.counter_values(self._run)

    @cached_property
    def pc_samples(self) -> pd.DataFrame:
        """A row for each rank, GPU kernel, source line and stall reason, with the line's `text`."""
        return dataframes.pc_samples(self._run)

    @cached_property
    def mpi(self) -> pd.DataFrame:
        """A row for each rank and MPI call, by path and call site."""
        return dataframes.timings_of(self._run, self._run.nodes.of_kind("mpi"))

    @cached_property
    def nccl(self) -> pd.DataFrame:
        """A row for each rank, call path and NCCL operation, by communicator and data type."""
        return dataframes.nccl(self._run)

    @cached_property
    def functions(self) -> pd.DataFrame:
        """A row for each rank and sampled function, native or Python, by descending `self_ns`."""
        return dataframes.functions(self._run)

    @cached_property
    def blame(self) -> pd.DataFrame:
        """A row for each cause of waiting or of GPU idleness, the costliest first. They are those
        of all ranks, also after `select`."""
        return self.report_table("blame")

    @cached_property
    def thread_times(self) -> pd.DataFrame:
        """A row for each rank and thread: running, waiting for a core, and blocked."""
        return dataframes.whole_table(self._run, "thread_times")

    @cached_property
    def messages(self) -> pd.DataFrame:
        return dataframes.whole_table(self._run, "messages")

    @cached_property
    def memory(self) -> pd.DataFrame:
        """The peak of each rank and memory space."""
        return dataframes.whole_table(self._run, "memory_peaks")

    @cached_property
    def uvm(self) -> pd.DataFrame:
        return dataframes.whole_table(self._run, "uvm")

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return dataframes.whole_table(self._run, "ranks")

    @cached_property
    def timeline(self) -> pd.DataFrame:
        """Empty unless the run had GPROF_MPI_TIMELINE=1."""
        return dataframes.whole_table(self._run, "timeline")

    @cached_property
    def bins(self) -> pd.DataFrame:
        """The bins of time. If the run has steps, also `first_step`, `steps` and `step_ns`."""
        return dataframes.bins(self._run, self._scope.steps)

    @cached_property
    def node_bins(self) -> pd.DataFrame:
        """A row for each node and bin, always over all ranks."""
        return dataframes.whole_table(self._run, "node_bins")

    @cached_property
    def rank_bins(self) -> pd.DataFrame:
        return dataframes.whole_table(self._run, "rank_bins")

    @cached_property
    def gpu_idle(self) -> pd.DataFrame:
        """A row for each rank and cause of the time in which none of its GPU work ran."""
        return dataframes.whole_table(self._run, "gpu_idle")

    @cached_property
    def gpu_health(self) -> pd.DataFrame:
        """A row for each rank, GPU and bin. Ranks that share a GPU read the same device."""
        return dataframes.whole_table(self._run, "gpu_health")

    @property
    def step(self) -> str | None:
        """The name of the node that counts as one time step."""
        return self._scope.steps.name if self._scope.steps else None

    @cached_property
    def gpu_energy_j(self) -> float:
        """The energy of all GPUs, with a shared GPU counted once. NaN if it is unknown."""
        return gpu_health.energy(self._run).joules

    @cached_property
    def tree(self) -> pd.DataFrame:
        """A row for each node, depth first: inclusive time, `self_ns`, and `gpu_ns` beneath it."""
        return self.report_table("tree")

    @cached_property
    def findings(self) -> list[Finding]:
        """Always the findings of the whole run, also after `select`."""
        return find(self._scope)

    @property
    def notes(self) -> list[str]:
        """What the profile lacks."""
        return run_notes(self._run)

    @property
    def efficiency(self) -> dict[str, float]:
        return asdict(efficiency(self._run))

    @property
    def metadata(self) -> dict[str, list[str]]:
        """A key has several values where ranks differ."""
        return self._run.metadata

    def to_hatchet(self) -> Any:
        """The tree as a hatchet.GraphFrame. It needs the package's extra `hatchet`."""
        from gprof_mpi.export.hatchet import graph_frame

        return graph_frame(self._run)
