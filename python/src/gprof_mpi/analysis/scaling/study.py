"""Runs grouped by size, with their speed-up, their efficiency and its factors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev

from gprof_mpi._util import units
from gprof_mpi._util.arrays import ratio
from gprof_mpi.analysis.rows import Row
from gprof_mpi.analysis.scaling.loop_time import common_loop_ns
from gprof_mpi.analysis.scaling.measurement import Layout, Measurement
from gprof_mpi.model.hdf5_reader import ProfileError

MIN_EFFICIENCY = 0.7
MIN_LOOP_SHARE = 0.5
"""Where the main loop is less of some run, whole runs are compared."""
MAX_LOOP_DOUBT = 0.02
"""The greatest error of a main loop's time that is taken over from the next size."""
MIN_WEAK_WORK = 0.8
"""In weak scaling, a rank keeps at least this share of its work at the smallest size."""
MIN_WEAK_RANGE = 4


@dataclass(frozen=True)
class Size:
    amount: int
    """Of the study's unit."""
    layout: Layout
    runs: list[Measurement]

    def mean(self, figure: Callable[[Measurement], float]) -> float:
        return fmean(map(figure, self.runs))


def _with_common_layouts(runs: Sequence[Measurement]) -> list[Measurement]:
    """What one run does not know tells no two runs apart."""
    unknown = {
        field: None
        for field in Layout._fields
        if any(getattr(run.layout, field) is None for run in runs)
    }
    return [replace(run, layout=run.layout._replace(**unknown)) for run in runs]  # type: ignore[arg-type]


def _unit(layouts: set[Layout]) -> tuple[str, Callable[[Layout], int]]:
    """GPUs where their number varies, else threads where a rank's vary, and else ranks."""
    if all(each.gpus for each in layouts) and len({each.gpus for each in layouts}) > 1:
        return "GPU", lambda layout: layout.gpus or 1
    if len({each.threads for each in layouts}) > 1:
        return "thread", lambda layout: layout.ranks * (layout.threads or 1)
    return "rank", lambda layout: layout.ranks


def _sizes(runs: Sequence[Measurement], amounts: Sequence[int] | None) -> tuple[str, list[Size]]:
    unit, amount_of = _unit({run.layout for run in runs})
    found = [amount_of(run.layout) for run in runs]
    if amounts and list(amounts) != found:
        unit, found = "core", list(amounts)
    groups: dict[tuple[int, Layout], list[Measurement]] = {}
    for amount, run in zip(found, runs, strict=True):
        layout = run.layout._replace(threads=None) if amounts else run.layout
        groups.setdefault((amount, layout), []).append(run)
    if len(groups) < 2:
        hint = "--sizes gives the sizes where the profiles do not know their threads"
        raise ProfileError(
            f"all runs have the same size, {units.counted(found[0], unit)}: gprof-mpi diff "
            f"compares two such runs, and {hint}"
        )
    sizes = [Size(*key, members) for key, members in groups.items()]
    return unit, sorted(sizes, key=lambda size: (size.amount, size.mean(lambda r: r.whole_ns)))


class Study:
    """The smallest size is the base that the others are compared with."""

    def __init__(
        self,
        runs: Sequence[Measurement],
        is_weak: bool | None = None,
        amounts: Sequence[int] | None = None,
        is_of_whole_runs: bool = False,
    ) -> None:
        """`is_weak` is None to read it from the runs. `amounts` are their sizes, if given."""
        self.runs = _with_common_layouts(runs)
        self.unit, self.sizes = _sizes(self.runs, amounts)
        self.base, self.largest = self.sizes[0], self.sizes[-1]
        self.is_kind_given = is_weak is not None
        self.is_kind_in_doubt = not self.is_kind_given and self._keeps_work()
        """Whether it may be weak scaling, or strong scaling with no speed-up."""
        self.is_weak = self._looks_weak() if is_weak is None else is_weak
        self.borrowed_start_ns = math.nan
        """The time outside the main loop that is assumed for a base which shows no loop."""
        self._loop_ns = self._loops(self.runs)
        if self.base.layout.ranks == 1 and math.isnan(self._loop_ns[self.runs[0].path]):
            self._borrow_start()
        self.is_of_loops = not is_of_whole_runs and all(
            self._loop_ns[run.path] >= MIN_LOOP_SHARE * run.whole_ns for run in self.runs
        )

    @cached_property
    def least_work(self) -> float:
        """A rank's least useful time at any size, over that at the base."""
        knows_useful = all(run.useful_ns > 0 for run in self.runs)
        work = [s.mean(lambda r: r.useful_ns if knows_useful else r.whole_ns) for s in self.sizes]
        return min(work[1:]) / work[0]

    def _keeps_work(self) -> bool:
        return self.least_work >= MIN_WEAK_WORK and self.largest.amount > self.base.amount

    def _looks_weak(self) -> bool:
        """With one input, a short step without speed-up is more often a run that went badly."""
        inputs = {str([r.metadata.get(key) for key in ("command", "directory")]) for r in self.runs}
        is_wide = self.largest.amount >= MIN_WEAK_RANGE * self.base.amount
        return self.is_kind_in_doubt and (len(inputs) > 1 or is_wide)

    @staticmethod
    def _loops(runs: list[Measurement]) -> dict[Path, float]:
        times = common_loop_ns([run.loop_times for run in runs], runs[0].step)
        return {run.path: ns for run, ns in zip(runs, times, strict=True)}

    def _borrow_start(self) -> None:
        """One rank sends no messages, so that often nothing marks its loop. Its set-up lies between
        that of the next size and as many times more as that size is larger."""
        following = self.sizes[1]
        loops = self._loops([run for size in self.sizes[1:] for run in size.runs])
        least_ns = following.mean(lambda run: run.whole_ns - loops[run.path])
        doubt_ns = least_ns * (1 / self.shrinking(following) - 1) / 2
        if max(doubt_ns, least_ns / 2) <= MAX_LOOP_DOUBT * self.whole_ns(self.base):
            self.borrowed_start_ns = start_ns = least_ns + doubt_ns
            self._loop_ns = loops | {run.path: run.whole_ns - start_ns for run in self.base.runs}

    def compared_ns(self, run: Measurement) -> float:
        return self._loop_ns[run.path] if self.is_of_loops else run.whole_ns

    def time_ns(self, size: Size) -> float:
        return size.mean(self.compared_ns)

    def whole_ns(self, size: Size) -> float:
        return size.mean(lambda run: run.whole_ns)

    def shrinking(self, size: Size) -> float:
        """What perfect scaling multiplies the base's times by."""
        return 1 if self.is_weak else self.base.amount / size.amount

    def efficiency(self, size: Size) -> float:
        return self.shrinking(size) * self.time_ns(self.base) / self.time_ns(size)

    def whole_efficiency(self, size: Size) -> float:
        return self.shrinking(size) * self.whole_ns(self.base) / self.whole_ns(size)

    def named(self, size: Size) -> str:
        """With the layout, where the amount does not tell it from another size."""
        text = units.counted(size.amount, self.unit)
        if sum(other.amount == size.amount for other in self.sizes) == 1:
            return text
        ranks, threads, gpus = size.layout
        parts = [units.counted(ranks, "rank"), f"of {units.counted(threads or 1, 'thread')}"]
        parts = parts[: 2 if threads else 1] + [f"on {units.counted(gpus or 0, 'GPU')}"] * bool(
            gpus
        )
        return f"{text} ({' '.join(parts)})"

    def worth_paying_for(self, least_efficiency: float) -> Size:
        """The size that gets the most done in a given time, among those that are so efficient."""
        efficient = [s for s in self.sizes if round(self.efficiency(s), 2) >= least_efficiency]
        return max(efficient or [self.base], key=lambda size: size.amount * self.efficiency(size))

    def _speed_row(self, size: Size) -> Row:
        times, growth = [*map(self.compared_ns, size.runs)], size.amount / self.base.amount
        return {
            "time_ns": self.time_ns(size),
            "spread": stdev(times) / fmean(times) if len(times) > 1 else None,
            "speedup": growth * self.efficiency(size),
            "efficiency": self.efficiency(size),
            "whole_ns": self.whole_ns(size),
            "whole_speedup": growth * self.whole_efficiency(size),
        }

    def _factor_row(self, size: Size) -> Row:
        def mean(name: str, of: Size = size) -> float:
            return of.mean(lambda run: getattr(run.efficiency, name))

        overall = self.whole_efficiency(size) * mean("parallel", self.base)
        factors = ["parallel", "load_balance", "communication"]
        factors += ["serialisation", "transfer"] * (size.layout.ranks > 1)
        return {name: mean(name) for name in factors} | {
            "global_efficiency": overall,
            "work_scaling": ratio(overall, mean("parallel")),
        }

    def rows(self) -> list[Row]:
        return [
            {"name": self.named(size), "size": size.amount, "runs": len(size.runs)}
            | size.layout._asdict()
            | self._speed_row(size)
            | self._factor_row(size)
            for size in self.sizes
        ]
