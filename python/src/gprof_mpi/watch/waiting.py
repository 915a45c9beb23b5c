"""What each rank is doing, and which ranks hold up those that wait."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from gprof_mpi._util.arrays import Floats
from gprof_mpi.analysis.nccl.hangs import hangs
from gprof_mpi.model.run import Run
from gprof_mpi.watch.journals import SECOND, Job
from gprof_mpi.watch.totals import ACTIVITIES, Totals

SPINNING_POLLS_PER_S = 100_000
"""A loop that polls this often has no time for work in between."""
UNKNOWN = -1


@dataclass(frozen=True)
class RankState:
    """Of the main thread."""

    doing: str
    """An activity, or: "waiting" in a call, "polling", "silent", "ended" or "unknown"."""
    for_ns: float = 0
    """How long it has waited or polled, at least."""
    call: str = ""
    """The name of the call in which it waits."""
    peer: int = UNKNOWN
    """The rank that it receives from, or else sends to."""
    needs_all: bool = False
    """Whether that call is a collective which ends only once all of its ranks have made it."""

    @property
    def waits(self) -> bool:
        return self.doing in ("waiting", "polling")


def _open_calls(run: Run) -> dict[int, RankState]:
    nodes, found = run.nodes, {}
    can_wait = nodes.of_kind("mpi") & nodes.of_role("communication", "startup", "shutdown")
    needs_all = nodes.of_operation("all_to_all") | nodes.of_role("startup", "shutdown")
    rows = run.read("stacks", "rank", "is_main_thread", "node", "age_ns", "source", "destination")
    for rank, is_main, node, age, source, to in np.column_stack(list(rows.values())).tolist():
        if is_main > 0 and can_wait[node]:
            peer = source if source >= 0 else to
            state = RankState("waiting", max(age, 0), nodes.name[node], peer, bool(needs_all[node]))
            found[rank] = state
    return found


def _activities(run: Run, recent: Totals) -> list[str]:
    """For each rank, what most of its recent samples found, or else its last one."""
    rank, is_main, last = run.read("last_stacks", "rank", "is_main_thread", "activity").values()
    names = run.file.names("last_stacks", "activity", last[is_main > 0])
    lasts = dict(zip(rank[is_main > 0].tolist(), names, strict=True))
    sampled = np.array([recent.by_rank[each] for each in ACTIVITIES])
    return [
        ACTIVITIES[int(times.argmax())]
        if recent.is_difference and times.any()
        else lasts.get(rank, "unknown")
        for rank, times in zip(recent.ranks.tolist(), sampled.T, strict=True)
    ]


def rank_states(run: Run, job: Job, recent: Totals, still_ns: Floats) -> dict[int, RankState]:
    """`still_ns` is how long each of the ranks has ended no call but polls, at least."""
    in_calls, states = _open_calls(run), {}
    polls, wall_ns = recent.by_rank["polls"], recent.by_rank["wall_ns"]
    is_spinning = polls * SECOND > SPINNING_POLLS_PER_S * wall_ns
    for at, (rank, doing) in enumerate(
        zip(recent.ranks.tolist(), _activities(run, recent), strict=True)
    ):
        # Without two snapshots, the polls may be long past.
        only_polls = doing == "communication" or (
            recent.is_difference and (is_spinning[at] or doing in ("idle", "thread_wait"))
        )
        if rank in in_calls:
            states[rank] = in_calls[rank]
        elif polls[at] and still_ns[at] and only_polls:
            states[rank] = RankState("polling", still_ns[at])
        else:
            states[rank] = RankState(doing)
    for process in job.processes:
        if process.is_silent:
            states[process.rank] = RankState("silent", process.age_ns)
        elif process.has_ended and process.rank not in in_calls:
            states[process.rank] = RankState("ended")
    return states


@dataclass(frozen=True)
class Cause:
    reason: Literal["nccl", "not_waiting", "elsewhere", "cycle", "odd_call", "unknown"]
    """The ranks: have not made NCCL's call as the others did; are not waiting themselves; have no
    journal here; wait for one another, in that order; or wait in another call than the rest."""
    ranks: list[int] = field(default_factory=list)


def _chain_ends(peers: dict[int, int]) -> tuple[set[int], list[int]]:
    """Follows the wait-for graph, in which a rank has one edge at most. Gives the ranks at which
    its paths end, and the first cycle."""
    seen, ends, cycle = set[int](), set[int](), list[int]()
    for rank in peers:
        path = []
        while rank in peers and rank not in seen:
            seen.add(rank)
            path.append(rank)
            rank = peers[rank]
        if rank not in peers:
            ends.add(rank)
        elif rank in path and not cycle:
            cycle = path[path.index(rank) :]
    return ends, cycle


def nccl_cause(run: Run, patience_ns: float) -> Cause | None:
    """None unless an operation of NCCL has been stuck for that long."""
    for hang in hangs(run, 1)[0]:
        if all(0 <= call.age_ns < patience_ns for call in hang.calls):
            return None
        odd = [rank for call in hang.calls[1:] for rank in call.ranks.tolist()]
        return Cause("nccl", sorted(hang.missing.tolist() or odd))
    return None


def find_cause(states: dict[int, RankState], waiting: set[int], job_size: int) -> Cause:
    """`waiting` are the ranks that have waited long."""
    peers = {rank: states[rank].peer for rank in sorted(waiting) if states[rank].peer != UNKNOWN}
    ends, cycle = _chain_ends(peers)
    free = states.keys() - waiting
    if silent := [rank for rank in sorted(free) if states[rank].doing == "silent"]:
        return Cause("not_waiting", silent)
    if cycle:
        return Cause("cycle", cycle)
    if unseen := ends - states.keys():
        return Cause("elsewhere", sorted(unseen))
    if free:
        needs_all = any(states[rank].needs_all for rank in waiting)
        return Cause("not_waiting", sorted(free if needs_all else free & ends or free))
    if len(states) < job_size:
        return Cause("elsewhere")
    calls = Counter(state.call for rank, state in states.items() if rank not in peers)
    (usual, count), *others = calls.most_common()
    if others and others[0][1] == count:
        return Cause("unknown")
    if 2 * count < len(states):  # most wait for messages from ranks that are in some other call
        return Cause("odd_call", sorted(ends or states.keys() - peers.keys()))
    odd = {rank for rank, state in states.items() if state.call != usual or rank in peers}
    # A rank that waits for another of these is only held up by it.
    odd -= {rank for rank in odd if peers.get(rank) in odd}
    return Cause("odd_call", sorted(odd)) if odd else Cause("unknown")
