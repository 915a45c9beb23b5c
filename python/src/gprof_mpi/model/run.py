"""The data of one profile, for all of its ranks or a range of them, read on first use."""

from __future__ import annotations

import os
from functools import cached_property

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, known_max, nan_if_unknown, sum_by_key
from gprof_mpi.model.call_tree import Labels, Nodes
from gprof_mpi.model.collectors import Collectors
from gprof_mpi.model.devices import Devices
from gprof_mpi.model.estimates import Estimates
from gprof_mpi.model.hdf5_reader import Columns, ProfileError, ProfileFile, ProgressCallback
from gprof_mpi.model.kinds import traits_of
from gprof_mpi.model.secrets import hide_recorded_secrets
from gprof_mpi.model.stacks import Stacks
from gprof_mpi.model.time_bins import TimeBins
from gprof_mpi.model.timings import Timings
from gprof_mpi.model.upgrade import add_missing_columns

FENCING_SETTINGS = ("GPROF_MPI_FENCES", "GPROF_MPI_KERNEL_LOG", "GPROF_MPI_NVTX_FOCUS")


class Run:
    def __init__(
        self, file: ProfileFile, ranks: range | None = None, whole: Run | None = None
    ) -> None:
        """A run of some `ranks` shares with the `whole` run what does not depend on ranks."""
        self._whole = whole
        self.file, self.ranks = file, file.ranks if ranks is None else ranks
        self.nodes: Nodes = whole.nodes if whole else Nodes(file)
        self.labels: Labels = whole.labels if whole else Labels(file, self.nodes)
        self.metadata: dict[str, list[str]] = whole.metadata if whole else self._read_metadata()
        self.is_paused = "paused" in self.metadata
        self.has_added_fences = any("1" in self.metadata.get(key, ()) for key in FENCING_SETTINGS)
        self.program = self.metadata.get("program", ["a program"])[0]

        # The arrays below have an entry for each of self.ranks.
        rows = self.read("ranks", "host", "gpu", "wall_ns", "mpi_ns", "gpu_ns", "gpu_untimed_ns")
        self.host, self.gpu = rows["host"], rows["gpu"]
        self.wall_ns, self.mpi_ns, self.gpu_ns = (
            nan_if_unknown(rows[f"{x}_ns"]) for x in ("wall", "mpi", "gpu")
        )
        self.gpu_untimed_ns = nan_if_unknown(rows["gpu_untimed_ns"])
        """The part of gpu_ns that is an estimate; NaN if the profile has none."""
        self.gpu_ns += np.nan_to_num(self.gpu_untimed_ns)
        self.measured_ns: Floats = self.wall_ns * (np.nan if self.is_paused else 1)
        """Wall time, or NaN if recording was paused for a part of it."""
        self.outside_mpi_ns: Floats = np.maximum(self.measured_ns - self.mpi_ns, 0)
        on_gpu, exposed = self.read("ranks", "gpu_communication_ns", "gpu_exposed_ns").values()
        self.exposed_ns: Floats = np.maximum(np.where(exposed < 0, on_gpu, exposed), 0.0)
        """Time in which the GPU did nothing but communicate, as in NCCL; 0 if none was seen."""
        self.gpu_work_ns: Floats = np.maximum(self.gpu_ns - self.exposed_ns, 0)
        """The rest of the GPU's busy time."""
        self.useful_ns: Floats = np.maximum(self.outside_mpi_ns - self.exposed_ns, 0)
        """Time outside communication: useful time, as the POP metrics call it."""
        self.recorded_ranks = max(int(np.count_nonzero((self.host >= 0) | (self.wall_ns >= 0))), 1)
        """How many ranks left a journal."""

    @classmethod
    def open(
        cls, path: str | os.PathLike[str], on_progress: ProgressCallback = lambda *_: None
    ) -> Run:
        file = ProfileFile(path, on_progress)
        add_missing_columns(file)
        hide_recorded_secrets(file)
        return cls(file)

    def _read_metadata(self) -> dict[str, list[str]]:
        facts: dict[str, list[str]] = {}
        for key, value in zip(*self.file.read("metadata", "key", "value").values(), strict=True):
            facts.setdefault(self.text(key), []).append(self.text(value))
        return facts

    @property
    def whole(self) -> Run:
        """The same profile with all of its ranks."""
        return self._whole or self

    @property
    def has_all_ranks(self) -> bool:
        return self.ranks == self.file.ranks

    def select(self, first: int, last: int | None = None) -> Run:
        """The same profile for one rank, or for a range that includes `last`."""
        last = first if last is None else last
        if not 0 <= first <= last < len(self.file.ranks):
            raise ProfileError(f"{self.file.path} has ranks 0 to {len(self.file.ranks) - 1}")
        return Run(self.file, range(first, last + 1), self.whole)

    def read(self, table: str, *columns: str) -> Columns:
        return self.file.read(table, *columns, ranks=self.ranks)

    def text(self, index: int) -> str:
        return self.file.strings[index]

    @cached_property
    def timings(self) -> Timings:
        times = self.measured_ns, self.mpi_ns
        return Timings(self.file, self.nodes, self.labels, self.ranks, *times, self._is_cut_short)

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.file, self.nodes.on_gpu, self.ranks)

    @cached_property
    def _is_cut_short(self) -> Flags:
        """The nodes whose collector had to stop on some rank."""
        kinds = [str(kind) for kind in np.unique(self.nodes.kind)]
        return self.nodes.of_kind(
            *(kind for kind in kinds if self.collectors.stops(traits_of(kind).recorded_with))
        )

    @cached_property
    def devices(self) -> Devices:
        return Devices(self.file, self.ranks)

    @cached_property
    def time_bins(self) -> TimeBins:
        """Always of all ranks: /node_bins has no rank."""
        if self._whole:
            return self._whole.time_bins
        return TimeBins(self.file, self.nodes, self._is_cut_short, self.estimates)

    @cached_property
    def stacks(self) -> Stacks:
        return self._whole.stacks if self._whole else Stacks(self.file)

    @cached_property
    def length_ns(self) -> float:
        """The longest wall time of a rank, less what it spent in starting MPI."""
        return known_max(self.wall_ns - self.timings.init_ns)

    @cached_property
    def collectors(self) -> Collectors:
        return Collectors(self.file, self.ranks)

    @cached_property
    def uses_gpu(self) -> bool:
        return bool(self.timings.count[self.nodes.on_gpu].any())

    @cached_property
    def wait_ns(self) -> Floats:
        """Each node's time waiting for other ranks, summed over the ranks; NaN if it has none."""
        if self.has_all_ranks:
            rows = self.read("waits", "node", "ranks", "mean_ns")
            waits = nan_if_unknown(rows["mean_ns"]) * rows["ranks"]
        else:
            rows = self.read("timings", "node", "wait_ns", "wait_estimate_ns")
            waits = nan_if_unknown(
                np.where(rows["wait_ns"] >= 0, rows["wait_ns"], rows["wait_estimate_ns"])
            )
        node, size = rows["node"] % len(self.nodes), len(self.nodes)
        sums = sum_by_key(node, np.nan_to_num(waits), size)
        return np.where(sum_by_key(node, np.isfinite(waits), size) > 0, sums, np.nan)
