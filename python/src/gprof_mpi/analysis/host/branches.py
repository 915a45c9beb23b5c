"""The few places at which sampled stacks part ways: seen from the outside for a node's own time,
and from the inside for an MPI call's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import get_args

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Groups, Ints, largest_first, sum_by_key
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, Samples, sample_totals
from gprof_mpi.analysis.rows import Row
from gprof_mpi.model.kinds import Activity
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE, CallTree, Stacks

MIN_BRANCH_SHARE = 0.05
"""Of the time that is being divided."""


def _forks(paths: CallTree, time_ns: Floats, is_large: Flags, least_ns: float) -> Flags:
    """The large paths, but for those that hand nearly all their time to one large callee."""
    large = np.flatnonzero(is_large & (paths.parent != NONE))
    callees = np.bincount(paths.parent[large], minlength=len(paths))
    rest_ns = time_ns - sum_by_key(paths.parent[large], time_ns[large], len(paths))
    is_fork: Flags = is_large & ((callees != 1) | (rest_ns >= least_ns))
    return is_fork


def _prefer_names(stacks: Stacks, is_shown: Flags) -> None:
    """A shown function with no symbol yields to a caller that was left out, if that has one and
    lies in the same file."""
    paths, functions = stacks.paths, stacks.functions
    has_symbol, module = functions.has_symbol[paths.function], functions.module_text[paths.function]
    for path in np.flatnonzero(is_shown & ~has_symbol).tolist():
        left_out = takewhile(
            lambda each: not is_shown[each] and not stacks.is_start_up[each],
            paths.lineage(path)[1:],
        )
        named = next(filter(has_symbol.__getitem__, left_out), NONE)
        if named != NONE and module[named] == module[path]:
            is_shown[path], is_shown[named] = False, True


def functions_within(run: Run, samples: Samples, least_ns: float, most: int) -> list[Row]:
    """At most `most` functions that divide some samples, as a tree in depth-first order. Times are
    inclusive, as the mean of a rank, and at least `least_ns`. A function with no row beneath it has
    the `activity` that takes over half of its time."""
    stacks, paths, ranks = run.stacks, run.stacks.paths, sample_totals(run).ranks
    path = stacks.path_of[stacks.owner_of[samples.frame]]
    time_ns = paths.sum_beneath(path, samples.time_ns) / ranks
    count = paths.sum_beneath(path, samples.count)
    least_ns = max(least_ns, MIN_BRANCH_SHARE * samples.time_ns.sum() / ranks / 2)
    while True:
        is_shown = _forks(paths, time_ns, (count >= MIN_SAMPLES) & (time_ns >= least_ns), least_ns)
        is_shown &= ~stacks.is_start_up
        if is_shown.sum() <= most:
            break
        least_ns *= 1.2
    _prefer_names(stacks, is_shown)
    # Sorting each path by its shown callers gives depth-first order, with the heaviest first.
    lineages = sorted(
        [(-time_ns[each], each) for each in reversed(paths.lineage(shown)) if is_shown[each]]
        for shown in np.flatnonzero(is_shown).tolist()
    )
    has_callees = {each for *callers, _ in lineages for _, each in callers}
    activity_of: dict[int, Activity] = {}
    for activity in get_args(Activity):
        part_ns = paths.sum_beneath(path, samples.time_ns * samples.doing(run, activity)) / ranks
        activity_of |= dict.fromkeys(np.flatnonzero(is_shown & (2 * part_ns > time_ns)), activity)
    return [
        {
            "activity": None if each in has_callees else activity_of.get(each),
            "name": stacks.functions.label[paths.function[each]],
            "depth": len(callers),
            "time_ns": time_ns[each],
        }
        for *callers, (_, each) in lineages
    ]


@dataclass(frozen=True)
class _Callers:
    """Some stacks that have had the same callers so far, each with its next one."""

    path: Ints
    time_ns: Floats
    count: Floats

    def by_function(self, run: Run, least_ns: float) -> list[tuple[str, _Callers]]:
        """The next callers that are large enough to show, the largest first."""
        stacks = run.stacks
        function = np.where(stacks.is_start_up[self.path], NONE, stacks.paths.function[self.path])
        groups, found = Groups(function), []
        time_ns, count = groups.sum(self.time_ns), groups.sum(self.count)
        for at in largest_first(time_ns):
            name = stacks.functions.label[function[groups.first[at]]]
            if name and time_ns[at] >= least_ns and count[at] >= MIN_SAMPLES:
                rows = groups.of == at
                outer = stacks.paths.parent[self.path[rows]]
                found.append((name, _Callers(outer, self.time_ns[rows], self.count[rows])))
        return found


def _branches(
    run: Run, callers: _Callers, least_ns: float
) -> Iterator[tuple[int, list[str], _Callers]]:
    """Depth first: the depth, the functions up to the next fork, and the stacks that have them."""
    pending = [(1, *each) for each in reversed(callers.by_function(run, least_ns))]
    while pending:
        depth, name, first = pending.pop()
        names, outer = [name], first.by_function(run, least_ns)
        while len(outer) == 1 and outer[0][1].time_ns.sum() > first.time_ns.sum() - least_ns:
            names.append(outer[0][0])
            outer = outer[0][1].by_function(run, least_ns)
        yield depth, names, first
        pending += [(depth + 1, *each) for each in reversed(outer)]


def _above_site(run: Run, samples: Samples, calling_function: str) -> Ints:
    """Each stack's path at the caller of the site's function. If the stack lacks that function, its
    path at the caller of MPI."""
    stacks, paths = run.stacks, run.stacks.paths
    inner, found = paths.parent[samples.paths(run)], np.full(len(samples), NONE)
    is_site = np.array([name == calling_function for name in stacks.functions.name])
    for at, path in paths.ancestry(inner):
        is_first = is_site[paths.function[path]] & (found[at] == NONE)
        found[at[is_first]] = path[is_first]
    return np.where(found == NONE, inner, paths.parent[found])


def caller_rows(run: Run) -> list[Row]:
    """A tree in depth-first order: each MPI call site with enough samples and its measured time,
    and beneath it the callers that the samples share that time among."""
    nodes, totals = run.nodes, sample_totals(run)
    is_mpi = nodes.of_kind("mpi") & ~nodes.of_role("shutdown")
    is_label = run.stacks.functions.kind[run.stacks.frames.function] == "label"
    samples = totals.samples[is_mpi[totals.samples.node] & is_label[totals.samples.frame]]
    if not len(samples):
        return []
    numbers: dict[tuple[str, str], int] = {}
    site_of = np.full(len(nodes), NONE)
    for node in np.flatnonzero(is_mpi).tolist():
        site_of[node] = numbers.setdefault(
            (nodes.name[node], nodes.numbered_site(node)), len(numbers)
        )
    site_ns = sum_by_key(site_of[is_mpi], run.timings.time.sum[is_mpi], len(numbers))
    site_ns /= run.recorded_ranks
    count, rows = sum_by_key(site_of[samples.node], samples.count, len(numbers)), []
    for site in largest_first(site_ns):
        if count[site] < MIN_SAMPLES:
            continue
        here = samples[site_of[samples.node] == site]
        node, sampled_ns = int(here.node[0]), here.time_ns.sum()
        call: Row = {"call": nodes.name[node], "site": nodes.site(node), "site_ns": site_ns[site]}
        call["starts_mpi"] = nodes.of_role("startup")[node]
        top = {"depth": 0, "name": nodes.name[node], "numbered_site": nodes.numbered_site(node)}
        rows.append(call | top | {"time_ns": site_ns[site], "samples": count[site]})
        callers = _Callers(
            _above_site(run, here, nodes.calling_function(node)), here.time_ns, here.count
        )
        outwards: list[list[str]] = []
        for depth, names, stacks in _branches(run, callers, MIN_BRANCH_SHARE * sampled_ns):
            outwards[depth - 1 :] = [names]
            share = stacks.time_ns.sum() / sampled_ns
            rows.append(
                call
                | {"depth": depth, "name": " from ".join(names), "functions": names}
                | {"path": " from ".join(name for part in outwards for name in part)}
                | {"share": share, "time_ns": share * site_ns[site], "samples": stacks.count.sum()}
            )
    return [row | {"weight": row["time_ns"]} for row in rows]
