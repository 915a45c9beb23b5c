"""The figures that follow from /counters. doc/reference/report-columns.md defines each."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Groups, Ints, Numbers, Totals, divide, sum_by_key
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.model.call_tree import Labels
from gprof_mpi.model.devices import Devices
from gprof_mpi.model.hdf5_reader import Columns, ProfileFile
from gprof_mpi.model.run import Run
from gprof_mpi.model.timings import Timings

TIME = "gpu__time_duration.sum"
BYTES = "dram__bytes.sum"
PERCENT = "dram__bytes.sum.pct_of_peak_sustained_elapsed"
CLOCK = "sm__cycles_elapsed.avg.per_second"
PRECISIONS = {"fp64": ("d", 1), "fp32": ("f", 1), "fp16": ("h", 2)}
"""For each precision: its letter in NVIDIA's metric names, and the most values that one instruction
works on."""
PER_LAUNCH = ("each_ns", "dram_bytes", *(f"{precision}_ops" for precision in PRECISIONS))
"""The figures that are averaged over launches. The others are averaged over time."""
SLACK_NS = 10_000
"""Collecting counters may itself change the length of a launch by this much."""
MIN_KNOWN = 0.9
"""A mean is unknown if it rests on less than this share of a kernel's launches or time."""

Formula = tuple[tuple[str, ...], Callable[..., Floats]]


def _arithmetic(precision: str, letter: str, lanes: int) -> dict[str, Formula]:
    def operations(add: Floats, mul: Floats, fma: Floats) -> Floats:
        return lanes * (add + mul + 2 * fma)

    name = f"__sass_thread_inst_executed_op_{letter}"
    counts = tuple(f"smsp{name}{kind}_pred_on.sum" for kind in ("add", "mul", "fma"))
    return {
        f"{precision}_ops": (counts, operations),
        f"{precision}_per_s": ((TIME, *counts), lambda ns, *n: divide(1e9 * operations(*n), ns)),
        f"{precision}_peak_per_s": (
            (f"sm{name}fma_pred_on.sum.peak_sustained", CLOCK),
            lambda fma, hertz: 2 * lanes * fma * hertz,
        ),
    }


FIGURES: dict[str, Formula] = {
    "each_ns": ((TIME,), lambda ns: ns),
    "dram_bytes": ((BYTES,), lambda amount: amount),
    "dram_bytes_per_s": ((BYTES, TIME), lambda amount, ns: divide(1e9 * amount, ns)),
    "dram_share": ((PERCENT,), lambda percent: percent / 100),
    "ipc": (("sm__inst_executed.avg.per_cycle_active",), lambda ipc: ipc),
    "achieved_occupancy": (
        ("sm__warps_active.avg.pct_of_peak_sustained_active",),
        lambda percent: percent / 100,
    ),
    "l2_hit_rate": (("lts__t_sector_hit_rate.pct",), lambda percent: percent / 100),
    **{k: v for name, how in PRECISIONS.items() for k, v in _arithmetic(name, *how).items()},
}
"""The metrics that each figure needs, and how it follows from them."""
INPUTS = sorted({metric for metrics, _ in FIGURES.values() for metric in metrics})


def values_of(rows: Columns) -> Floats:
    """For each row of /counters, the metric's mean value for one launch."""
    is_known = (rows["count"] > 0) & (rows["sum"] >= 0) & np.isfinite(rows["sum"])
    return np.where(is_known, divide(rows["sum"], rows["count"]), np.nan)


def _terms(name: str, values: Floats, weights: Floats) -> dict[str, Numbers]:
    """The numerator and denominator columns of a weighted mean over the known values."""
    return {name: np.nan_to_num(values) * weights, f"{name} weight": np.isfinite(values) * weights}


class Counters:
    """Averages /counters for each label. A `site` is one kernel node on one rank and device. The
    sites of a node have equal weights, and the nodes of a label are weighted by their launches. GPU
    models are never mixed."""

    def __init__(
        self, file: ProfileFile, labels: Labels, timings: Timings, devices: Devices, ranks: range
    ) -> None:
        self._file, self._labels, self._devices = file, labels, devices
        self._timed_ns = np.nan_to_num(divide(timings.time.sum, timings.covered), nan=1)
        self._sites, self._metrics = Totals("node", "model"), Totals("node", "model", "metric")
        for rows in file.blocks(
            "counters", "node", "device", "metric", "count", "sum", ranks=ranks
        ):
            is_named = (rows["node"] >= 0) & (rows["metric"] >= 0)
            self._add({name: values[is_named] for name, values in rows.items()})

        sums, size = self._sites.rows, len(timings.count)
        self.figures: dict[str, Numbers] = {}
        """A row for each `label` and `model`, with FIGURES, peaks and shares of them."""
        self.metrics: dict[str, Numbers] = {}
        """A row for each `label`, `model` and `metric`, with the `value` for one launch."""
        self.sites: Floats = np.zeros(size)
        """For each node, its number of sites."""
        self.each_ns: Floats = np.full(size, np.nan)
        """For each node, the mean time of a launch with counters."""
        if sums:
            self.sites = sum_by_key(sums["node"], sums["sites"], size)
            self.each_ns = divide(
                *(
                    sum_by_key(sums["node"], sums[key], size)
                    for key in ("each_ns", "each_ns weight")
                )
            )
            self._launches = divide(np.maximum(timings.count, 1), self.sites)
            self.figures, self.metrics = self._figures_by_label(), self._metrics_by_label()

    def _exceeds(self, longer: Floats, shorter: Floats) -> Flags:
        return (self._timed_ns > 1) & (longer > 2 * shorter + SLACK_NS)

    @property
    def is_short(self) -> Flags:
        """The nodes whose launches with counters were far shorter than their timed launches."""
        return self._exceeds(self._timed_ns, self.each_ns)

    @property
    def is_atypical(self) -> Flags:
        """The nodes whose launches with counters were far shorter or far longer than their timed
        launches."""
        return self.is_short | self._exceeds(self.each_ns, self._timed_ns)

    def _add(self, rows: Columns) -> None:
        if not len(rows["node"]):
            return
        sites, values = Groups(rows["rank"], rows["node"], rows["device"]), values_of(rows)
        node = rows["node"][sites.first]
        model = self._devices.model_of(rows["rank"][sites.first], rows["device"][sites.first])
        keys = {"node": rows["node"], "model": model[sites.of], "metric": rows["metric"]}
        self._metrics.add(keys | _terms("value", values, np.ones(len(values))))

        measured = {metric: np.full(len(sites), np.nan) for metric in INPUTS}
        for text in np.unique(rows["metric"]).tolist():
            if (metric := self._file.strings[text]) in measured:
                measured[metric][sites.of[rows["metric"] == text]] = values[rows["metric"] == text]
        ones = np.ones(len(sites))
        time = np.maximum(np.where(measured[TIME] > 0, measured[TIME], self._timed_ns[node]), 1)
        sums: dict[str, Numbers] = {"node": node, "model": model, "sites": ones, "time": time}
        figures = {key: f(*(measured[m] for m in needs)) for key, (needs, f) in FIGURES.items()}
        for key, figure in figures.items():
            sums |= _terms(key, figure, ones if key in PER_LAUNCH else time)
        speed, share = figures["dram_bytes_per_s"], figures["dram_share"]
        # Weighted by bytes: a kernel that moves almost nothing says little about the peak.
        sums |= _terms("peak", divide(speed, share), np.nan_to_num(figures["dram_bytes"]))
        self._sites.add(sums)

    def _by_label(self, totals: Totals, *keys: str) -> dict[str, Numbers]:
        rows = dict(totals.rows)
        node: Ints = rows.pop("node")
        by_label = Totals("label", *keys)
        by_label.add(
            {"label": self._labels.of[node]}
            | {k: v if k in keys else v * self._launches[node] for k, v in rows.items()}
        )
        return by_label.rows

    def _figures_by_label(self) -> dict[str, Numbers]:
        sums = self._by_label(self._sites, "model")
        figures = {"label": sums["label"], "model": sums["model"]}
        for key in FIGURES:
            weight, whole = sums[f"{key} weight"], sums["sites" if key in PER_LAUNCH else "time"]
            figures[key] = divide(sums[key], np.where(weight >= MIN_KNOWN * whole, weight, 0))
        models = Groups(sums["model"])
        peak = divide(models.sum(sums["peak"]), models.sum(sums["peak weight"]))
        figures["dram_peak_bytes_per_s"] = peak[models.of]
        for each in PRECISIONS:
            figures[f"{each}_share"] = divide(
                figures[f"{each}_per_s"], figures[f"{each}_peak_per_s"]
            )
        return figures

    def _metrics_by_label(self) -> dict[str, Numbers]:
        sums = self._by_label(self._metrics, "model", "metric")
        return sums | {"value": divide(sums["value"], sums.pop("value weight"))}


@cached_per_run
def counters_of(run: Run) -> Counters:
    return Counters(run.file, run.labels, run.timings, run.devices, run.ranks)
