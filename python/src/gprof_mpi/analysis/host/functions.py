"""Sampled time by function and by source line.

A function's *self* time is the work that is charged to it: computing and I/O, in its own code and
in what it calls of the C library and runtime libraries. Its *total* time is that of every stack
that has it, whatever the thread was doing."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gprof_mpi._util.arrays import Floats, Groups, Ints, Numbers, largest_first, sum_by_key
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, Samples, blocks, sample_totals
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE, UNNAMED, Stacks

SMALL_BLOCK_ROWS = 8192
"""A row of samples becomes one for each function in its stack, so few are taken at a time."""


def _own_figures(run: Run, samples: Samples) -> dict[str, Floats]:
    """What each row adds to the function that it is charged to."""
    is_work = samples.are_work(run)
    return {
        "self_ns": samples.time_ns * is_work,
        "samples": samples.count * is_work,
        "io_ns": samples.time_ns * (is_work & samples.doing(run, "io")),
        "wait_ns": samples.time_ns * ~is_work,
    }


@cached_per_run
def _busiest_frames(run: Run) -> Ints:
    """For each function, a frame at its line with the most self time, or else total time. It is
    the same for all ranks."""
    stacks, samples = run.stacks, sample_totals(run).samples
    frames, size = stacks.frames, len(stacks.frames)
    own = sum_by_key(stacks.owner_of[samples.frame], samples.time_ns * samples.are_work(run), size)
    has_own = sum_by_key(frames.function[:-1], own[:-1], len(stacks.functions)) > 0
    weight = np.where(
        has_own[frames.function], own, frames.sum_beneath(samples.frame, samples.time_ns)
    )
    placed = np.flatnonzero((stacks.file_text >= 0) & (stacks.line > 0))
    lines = Groups(frames.function[placed], stacks.file_text[placed], stacks.line[placed])
    frame = placed[lines.first]
    functions, found = Groups(frames.function[frame]), np.full(len(stacks.functions), NONE)
    busiest, _ = functions.heaviest(frame, lines.sum(weight[placed]))
    found[frames.function[busiest]] = busiest
    return found


def places(run: Run) -> dict[str, Ints]:
    """For each function: `module` and `file` as indices of /strings, `line` and `first_line`."""
    stacks, frame = run.stacks, _busiest_frames(run)
    functions = stacks.functions
    file = np.where(functions.kind == "python", functions.module_text, stacks.file_text[frame])
    return {
        "module": functions.module_text,
        "file": file,
        "line": stacks.line[frame],
        "first_line": functions.first_line,
    }


def descriptions(run: Run) -> list[Row]:
    """For each function, the cells that say which it is."""
    functions, found = run.stacks.functions, places(run)
    return [
        {
            "function": name,
            "code": kind,
            "module": run.text(module) or None,
            "file": run.text(file) or None,
            "line": line if line > 0 else None,
            "first_line": first_line if first_line > 0 else None,
        }
        for name, kind, module, file, line, first_line in zip(
            functions.name,
            functions.kind.tolist(),
            *(values.tolist() for values in found.values()),
            strict=True,
        )
    ]


def _prevailing(run: Run, groups: Groups, samples: Samples, function: Ints) -> list[str | None]:
    """For each group of samples, which of their `function` has over half of its time."""
    found, time_ns = groups.heaviest(function, samples.time_ns)
    found[2 * time_ns <= groups.sum(samples.time_ns)] = NONE
    found[groups.sum(samples.count) < MIN_SAMPLES] = NONE
    return [run.stacks.functions.name[each] or None for each in found.tolist()]


def main_callees(run: Run, groups: Groups, samples: Samples) -> list[str | None]:
    """For each group of samples, the library's function that has over half of its time. One with
    no symbol goes by its file."""
    names = _prevailing(run, groups, samples, run.stacks.callee_of[samples.frame])
    return [name and UNNAMED.sub("", name) for name in names]


def _neighbours(run: Run, work: Samples) -> dict[int, Row]:
    """For each function, its main callee; and if it has no symbol, its main caller with one."""
    owner, stacks = work.owners(run), run.stacks
    groups, named = Groups(owner), stacks.frames.function[stacks.named_owner_of[work.frame]]
    callers = _prevailing(run, groups, work, np.where(named == owner, NONE, named))
    return {
        function: {"callee": callee, "named_caller": caller}
        for function, callee, caller in zip(
            owner[groups.first].tolist(), main_callees(run, groups, work), callers, strict=True
        )
    }


def function_rows(run: Run) -> list[Row]:
    """A row for each function, as the mean of a rank, with the most self time first."""
    totals, paths = sample_totals(run), run.stacks.paths
    samples, size = totals.samples, len(run.stacks.functions)
    owner, is_work = samples.owners(run), samples.are_work(run)
    sums = {key: sum_by_key(owner, each, size) for key, each in _own_figures(run, samples).items()}
    for key, values in {"total_ns": samples.time_ns, "total_samples": samples.count}.items():
        beneath = paths.sum_beneath(samples.paths(run), values) * ~paths.is_recursive
        sums[key] = sum_by_key(paths.function[:-1], beneath[:-1], size)
    neighbours = _neighbours(run, samples[is_work])
    described, all_work_ns, rows = descriptions(run), sums["self_ns"].sum(), []
    for at in np.lexsort((-sums["total_ns"], -sums["self_ns"])).tolist():
        if sums["total_ns"][at]:
            row = described[at] | {
                key: each[at] / (totals.ranks if key.endswith("_ns") else 1)
                for key, each in sums.items()
            }
            if row["self_ns"]:
                row |= {"share": sums["self_ns"][at] / all_work_ns} | neighbours[at]
                row |= {"max_ns": totals.work.max[at], "max_rank": totals.work.max_rank[at]}
            rows.append(row)
    return rows


def _of_each_rank(stacks: Stacks, rank: Ints, path: Ints) -> tuple[Ints, Ints, Ints]:
    """Each row's position, its rank and a function, once for each function in its stack."""
    paths = stacks.paths
    parts = [
        (at[~paths.is_recursive[above]], above[~paths.is_recursive[above]])
        for at, above in paths.ancestry(path)
    ]
    at, above = map(np.concatenate, zip(*parts, strict=True))
    return at, rank[at], paths.function[above]


def _small_blocks(run: Run) -> Iterator[tuple[Ints, Samples]]:
    for rank, samples in blocks(run):
        starts = np.unique(np.searchsorted(rank, rank[::SMALL_BLOCK_ROWS]))
        for start, stop in pairwise([*starts, len(rank)]):
            yield rank[start:stop], samples[np.arange(start, stop)]


def rank_function_blocks(run: Run) -> Iterator[dict[str, Numbers]]:
    """A row for each rank and function, in blocks of whole ranks. `function` is an index."""
    for rank, samples in _small_blocks(run):
        at, ranks, function = _of_each_rank(run.stacks, rank - rank[0], samples.paths(run))
        pairs, is_owner = Groups(ranks, function), function == samples.owners(run)[at]
        own_pair, own_at = pairs.of[is_owner], at[is_owner]
        own = {
            key: sum_by_key(own_pair, values[own_at], len(pairs))
            for key, values in _own_figures(run, samples).items()
        }
        yield own | {
            "rank": ranks[pairs.first] + rank[0],
            "function": function[pairs.first],
            "total_ns": pairs.sum(samples.time_ns[at]),
            "total_samples": pairs.sum(samples.count[at]),
        }


def line_rows(run: Run) -> list[Row]:
    """A row for each source line with self time, as the mean of a rank."""
    totals, stacks = sample_totals(run), run.stacks
    work = totals.samples[totals.samples.are_work(run)]
    all_work_ns, owner = work.time_ns.sum(), stacks.owner_of[work.frame]
    has_line = (stacks.file_text[owner] >= 0) & (stacks.line[owner] > 0)
    work, owner = work[has_line], owner[has_line]
    lines = Groups(stacks.file_text[owner], stacks.line[owner])
    frame, time_ns, count = owner[lines.first], lines.sum(work.time_ns), lines.sum(work.count)
    function, _ = lines.heaviest(stacks.frames.function[owner], work.time_ns)
    callees = main_callees(run, lines, work)
    return [
        {
            "file": run.text(stacks.file_text[frame[at]]),
            "line": stacks.line[frame[at]],
            "function": stacks.functions.name[function[at]],
            "callee": callees[at],
            "self_ns": time_ns[at] / totals.ranks,
            "share": time_ns[at] / all_work_ns,
            "samples": count[at],
        }
        for at in largest_first(time_ns)
    ]


def wait_rows(run: Run, samples: Samples) -> list[Row]:
    """Some samples by the function that they are charged to, as the mean of a rank, with the
    `callee` and the `region` that have most of its time."""
    nodes, ranks, owner = run.nodes, sample_totals(run).ranks, samples.owners(run)
    groups = Groups(owner)
    time_ns, count = groups.sum(samples.time_ns), groups.sum(samples.count)
    blocked_ns = groups.sum(samples.time_ns * samples.is_blocked)
    region = np.where(nodes.of_kind("mpi")[samples.node], nodes.parent[samples.node], samples.node)
    region, _ = groups.heaviest(region, samples.time_ns)
    callees = main_callees(run, groups, samples)
    return [
        {
            "function": run.stacks.functions.label[owner[groups.first[at]]],
            "callee": callees[at],
            "region": nodes.path(region[at]) if region[at] >= 0 else None,
            "time_ns": time_ns[at] / ranks,
            "blocked_ns": blocked_ns[at] / ranks,
            "samples": count[at],
        }
        for at in largest_first(time_ns)
    ]
