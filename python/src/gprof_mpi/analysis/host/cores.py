"""How long threads waited for a core, and how much that lengthened the run."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import Flags, Floats, Ints, known_max
from gprof_mpi._util.cpu_lists import parse_cpus
from gprof_mpi.analysis.blame import moving_ns
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.host.threads import by_rank, thread_columns
from gprof_mpi.model.run import Run

MIN_STARVED_SHARE, MIN_STARVED_NS = 0.15, 200_000_000
"""A rank is starved if its main thread waited for a core for this share of its time, and for this
long. Less happens on any host, above all while processes start."""
MIN_BUSY_SHARE = 0.1
"""A thread needs a core of its own if it ran or was ready to for this share of its rank's time."""
MOST_DELAY = 2
"""A rank without a core delays the job by at most this many times its wait: ranks that exchange
messages also stand still while their partner has none."""
MIN_IDLE_SHARE = 0.5
"""A role is idle if its ranks wait for this share of their time."""


@dataclass(frozen=True)
class Starvation:
    ranks: Ints
    """Those that are starved, the worst first."""
    runnable_ns: Floats
    """For each of the run's ranks, how long its main thread waited for a core."""
    own_ns: float
    """The mean of what a rank lost outside MPI."""
    added_ns: float
    """How much shorter the run would be with a core for each thread."""
    work_ns: float
    """The sum of the ranks' time outside MPI, had they lacked no core."""


def _most_of_other_threads(run: Run, column: str) -> Floats:
    rows, most = thread_columns(run), np.zeros(len(run.ranks))
    others = rows["is_main_thread"] <= 0
    np.maximum.at(most, rows["rank"][others] - run.ranks.start, rows[column][others].astype(float))
    return most


@cached_per_run
def starvation(run: Run) -> Starvation | None:
    """None if no rank is starved, or the threads' times are unknown."""
    main = by_rank(run)
    runnable, blocked = main["runnable_ns"], main["blocked_ns"]
    is_starved = runnable >= np.maximum(MIN_STARVED_SHARE * run.wall_ns, MIN_STARVED_NS)
    if not is_starved.any():
        return None
    # The kernel does not say where a thread was when it lost its core, so the wait is spread evenly
    # over the time that it was awake. The main thread also waits for its starved team.
    awake_share = np.clip((run.useful_ns - blocked) / (main["cpu_ns"] + runnable + 1), 0, 1)
    for_team = np.minimum(main["spinning_ns"] + blocked, _most_of_other_threads(run, "runnable_ns"))
    computing = np.fmax(main["computing_ns"], _most_of_other_threads(run, "computing_ns"))
    lost = np.nan_to_num(np.minimum(runnable * awake_share + for_team, run.useful_ns - computing))
    lost = lost.clip(0)
    # With enough cores, messages would still take the part of their time in which the rank ran.
    messages_ns = np.nan_to_num(moving_ns(run) * main["cpu_ns"] / (main["cpu_ns"] + runnable + 1))
    needed_ns = known_max(run.useful_ns - lost + run.timings.mpi_io_ns + messages_ns)
    ranks = np.flatnonzero(is_starved)
    most_ns = min(MOST_DELAY * runnable[ranks].max(), np.nansum(runnable) + for_team[ranks].max())
    return Starvation(
        ranks[np.argsort(-runnable[ranks], kind="stable")],
        runnable,
        float(lost.mean()),
        float(np.clip(run.length_ns - needed_ns, 0, most_ns)),
        float(np.nansum(run.useful_ns - lost + messages_ns)),
    )


def busy_threads(run: Run, among: Flags) -> tuple[list[str], float]:
    """For the flagged ranks: the CPUs that each of their busy threads may run on, and for how long
    all of their threads ran."""
    rows = thread_columns(run)
    at = rows["rank"] - run.ranks.start
    is_busy = rows["cpu_ns"] + rows["runnable_ns"] >= MIN_BUSY_SHARE * run.wall_ns[at]
    cpus = [run.text(text) for text in rows["cpus"][among[at] & is_busy].tolist()]
    return cpus, float(rows["cpu_ns"][among[at]].clip(0).sum())


@cached_per_run
def surplus_roles(run: Run) -> set[int]:
    """The idle roles, if the most starved rank's host has too few CPUs with their ranks and enough
    without. Such ranks spin while they wait, and so starve the others."""
    if not (starved := starvation(run)):
        return set()
    ranks, roles, waiting_ns = run.read("rank_waits", "rank", "role", "waiting_ns").values()
    waiting_share = {
        role: waiting_ns[roles == role].sum() / run.wall_ns[ranks[roles == role]].sum()
        for role in np.unique(roles).tolist()
    }
    idle_roles = {role for role, share in waiting_share.items() if share >= MIN_IDLE_SHARE}
    is_here = run.host == run.host[starved.ranks[0]]
    is_working = is_here.copy()
    is_working[ranks[np.isin(roles, list(idle_roles))]] = False
    all_threads, working_threads = (busy_threads(run, among)[0] for among in (is_here, is_working))
    cpus = len(frozenset().union(*map(parse_cpus, all_threads)))
    return idle_roles if 0 < len(working_threads) <= cpus < len(all_threads) else set()
