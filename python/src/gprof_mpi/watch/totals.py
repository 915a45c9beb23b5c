"""What a job has done up to one snapshot, and between two.

Each snapshot numbers its nodes and functions anew, so totals are kept by name."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from typing import TypeVar, get_args

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Groups, Ints, nan_if_unknown, sum_by_key
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.gpu_health import THROTTLES
from gprof_mpi.analysis.host import samples
from gprof_mpi.analysis.host.split import SplitInputs, split_inputs
from gprof_mpi.model.kinds import KERNELS, REGIONS, Activity
from gprof_mpi.model.run import Run

ACTIVITIES: tuple[Activity, ...] = get_args(Activity)
GPU_SUMS = ("samples", *THROTTLES, "covered_ns")
Named = dict[tuple[str, str], Floats]
Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value", float, Floats)


@dataclass(frozen=True)
class Totals:
    ranks: Ints
    """Those with a journal."""
    by_rank: dict[str, Floats]
    """For each of them: wall_ns, mpi_ns, useful_ns, gpu_ns, runnable_ns, the `calls` that have
    ended and are progress, the `polls`, and the main thread's sampled time in each activity."""
    split: SplitInputs
    calls: dict[int, float]
    """By node_keys: how often the node has ended, on all ranks."""
    functions: Named
    """By name and module: self time and samples."""
    kernels: Named
    """By label and kind: time and launches."""
    gpus: dict[str, Floats]
    """By name: GPU_SUMS, and then the energy counter."""
    is_difference: bool = False

    @property
    def clock_ns(self) -> float:
        """The job's own time: the mean of its ranks'."""
        return float(self.by_rank["wall_ns"].mean())

    @property
    def span_ns(self) -> float:
        """The time that the figures cover, on the ranks that ran throughout."""
        return float(self.by_rank["wall_ns"].max())

    def span_since_ns(self, earlier: Totals) -> float:
        return float((self.by_rank["wall_ns"] - earlier.by_rank["wall_ns"]).max())

    def since(self, earlier: Totals) -> Totals:
        """Both must be of the same processes. A difference is never negative, although an estimate
        can shrink."""

        def less(now: dict[Key, Value], before: dict[Key, Value]) -> dict[Key, Value]:
            return {key: np.maximum(each - before.get(key, 0), 0) for key, each in now.items()}

        split = {
            each.name: max(getattr(self.split, each.name) - getattr(earlier.split, each.name), 0)
            for each in fields(SplitInputs)
            if each.name != "outside_calls"
        }
        outside = less(self.split.outside_calls, earlier.split.outside_calls)
        return replace(
            self,
            by_rank=less(self.by_rank, earlier.by_rank),
            split=SplitInputs(**split, outside_calls=outside),
            calls=less(self.calls, earlier.calls),
            functions=less(self.functions, earlier.functions),
            kernels=less(self.kernels, earlier.kernels),
            gpus={
                name: each
                for name, each in less(self.gpus, earlier.gpus).items()
                if name in earlier.gpus
            },
            is_difference=True,
        )


@cached_per_run
def node_keys(run: Run) -> list[int]:
    """For each node but the root, a hash of its call path that is the same in every snapshot."""
    sites = run.read("sites", "module", "offset", "line")
    places = [
        (run.text(module), offset, line if offset < 0 else 0)
        for module, offset, line in np.column_stack(list(sites.values())).tolist()
    ]
    nodes, keys = run.nodes, list[int]()
    for node, site in enumerate(run.read("nodes", "site")["site"].tolist()):
        above = keys[nodes.parent[node]] if nodes.parent[node] >= 0 else 0
        keys.append(hash((above, nodes.kind[node], nodes.name[node], site >= 0 and places[site])))
    return keys


@cached_per_run
def progress_nodes(run: Run) -> Flags:
    """The nodes whose end shows progress: not a poll, nor a region that holds nothing but polls."""
    nodes = run.nodes
    is_poll, is_region = nodes.of_role("poll"), nodes.of_kind(*REGIONS)
    counts = ~nodes.of_role("poll", "tool", "startup", "shutdown") & ~nodes.of_kind("root")
    has_polls, has_calls = (nodes.sum_beneath(each) > 0 for each in (is_poll, counts & ~is_region))
    found: Flags = counts & (has_calls | ~has_polls)
    return found


def _count_calls(run: Run, by_rank: dict[str, Floats]) -> dict[int, float]:
    nodes, size = run.nodes, len(run.ranks)
    by_node, is_poll = np.zeros(len(nodes)), nodes.of_role("poll")
    by_rank["calls"], by_rank["polls"] = np.zeros(size), np.zeros(size)
    for rows in run.file.blocks("timings", "node", "count", "open"):
        node, ended = rows["node"], rows["count"] - np.maximum(rows["open"], 0)
        by_node += sum_by_key(node, ended, len(nodes))
        by_rank["calls"] += sum_by_key(rows["rank"], ended * progress_nodes(run)[node], size)
        by_rank["polls"] += sum_by_key(rows["rank"], rows["count"] * is_poll[node], size)
    return _summed(node_keys(run), by_node[:-1].tolist())


def _summed(keys: list[Key], values: list[Value]) -> dict[Key, Value]:
    sums: dict[Key, Value] = {}
    for key, value in zip(keys, values, strict=True):
        sums[key] = sums[key] + value if key in sums else value
    return sums


def _add_up_samples(run: Run, by_rank: dict[str, Floats]) -> Named:
    functions, size = run.stacks.functions, len(run.ranks)
    by_rank |= {activity: np.zeros(size) for activity in ACTIVITIES}
    sums = np.zeros((len(functions), 2))
    for rank, rows in samples.blocks(run):
        for activity in ACTIVITIES:
            is_counted = rows.is_main_thread & rows.doing(run, activity)
            by_rank[activity] += sum_by_key(rank, rows.time_ns * is_counted, size)
        work = rows[rows.are_work(run)]
        np.add.at(sums, work.owners(run), np.column_stack([work.time_ns, work.count]))
    used = np.flatnonzero(sums[:, 0]).tolist()
    return _summed([(functions.label[at], functions.module[at]) for at in used], list(sums[used]))


def _kernels(run: Run) -> Named:
    """The GPU's kernels if there are any, and else Kokkos's."""
    labels, timings = run.labels, run.timings
    count = timings.label_sum(timings.count)
    is_kernel = labels.of_kind(*KERNELS) & (count > 0)
    if (is_kernel & labels.on_gpu).any():
        is_kernel &= labels.on_gpu
    sums = np.column_stack([timings.label_time.sum, count])
    return {(labels.name[at], str(labels.kind[at])): sums[at] for at in np.flatnonzero(is_kernel)}


def _gpus(run: Run) -> dict[str, Floats]:
    """Of the ranks that share a GPU, the first one's readings count."""
    found: dict[str, Floats] = {}
    for rows in run.file.blocks("gpu_health", "gpu", *GPU_SUMS, "energy_to_mj"):
        groups = Groups(rows["rank"], rows["gpu"])
        energy = np.full(len(groups), np.nan)
        np.fmax.at(energy, groups.of, nan_if_unknown(rows["energy_to_mj"]))
        sums = [groups.sum(nan_if_unknown(rows[key])) for key in GPU_SUMS[:-1]]
        sums += [groups.sum(np.maximum(rows["covered_ns"], 0)), energy]
        for gpu, each in zip(rows["gpu"][groups.first], np.column_stack(sums), strict=True):
            found.setdefault(run.text(gpu), each)
    return found


def totals_of(run: Run) -> Totals:
    has_journal = np.isfinite(run.wall_ns)
    rank, is_main, runnable = run.read(
        "thread_times", "rank", "is_main_thread", "runnable_ns"
    ).values()
    by_rank = {key: getattr(run, key) for key in ("wall_ns", "mpi_ns", "useful_ns", "gpu_ns")}
    by_rank["runnable_ns"] = np.full(len(run.ranks), np.nan)
    by_rank["runnable_ns"][rank[is_main > 0]] = nan_if_unknown(runnable[is_main > 0])
    calls, functions = _count_calls(run, by_rank), _add_up_samples(run, by_rank)
    return Totals(
        np.flatnonzero(has_journal),
        {key: values[has_journal] for key, values in by_rank.items()},
        split_inputs(run, has_journal),
        calls,
        functions,
        _kernels(run),
        _gpus(run),
    )
