"""Too little CPU: ranks or threads that are bound to the same cores, or a host that is too busy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import known_max
from gprof_mpi._util.cpu_lists import parse_cpus
from gprof_mpi.analysis.host.cores import Starvation, busy_threads, starvation
from gprof_mpi.analysis.host.threads import by_rank
from gprof_mpi.findings.base import Context, Finding
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.run import Run

RULES = ("shared-cores", "threads-share-cores", "busy-host")
OWN_LOAD = 0.75
"""A job whose threads use this share of their CPUs' time leaves too little to blame other load."""
Cpus = frozenset[int]


def _cores(cpus: Cpus, host_cpus: int) -> int:
    """How many cores the CPUs are. Linux numbers the two hardware threads of a core half of the
    host's CPUs apart."""
    is_one_core = len(cpus) == 2 and 2 * (max(cpus) - min(cpus)) == host_cpus
    return 1 if is_one_core else len(cpus)


def _most_crowded(bindings: tuple[str, ...], host_cpus: int) -> tuple[float, str, list[int]] | None:
    """The most oversubscribed binding on one host: its ranks for each core, its text, and the
    positions of the ranks that are confined to it. Unbound ranks do not count, nor do ranks that
    share a socket with a core for each."""
    cpus, sharers = {text: parse_cpus(text) for text in bindings}, Counter(bindings)
    crowds = []
    for text, allowed in cpus.items():
        if 0 < len(allowed) < host_cpus:
            inside = {other for other in cpus if cpus[other] and cpus[other] <= allowed}
            load = max(
                sum(sharers[other] for other in inside) / len(allowed),
                sharers[text] / _cores(allowed, host_cpus),
            )
            if load > 1:
                crowds.append((load, text, [at for at, b in enumerate(bindings) if b in inside]))
    return max(crowds, default=None)


def _cpu_list(text: str) -> str:
    return f"CPU{'s' * (not text.isdigit())} {units.shortened(text, 60)}"


def _waits(run: Run, starved: Starvation) -> str:
    rank = starved.ranks[0]
    who = f"Rank {rank}" if len(run.ranks) > 1 else "The main thread"
    text = (
        f"{who} was ready to run but had no core for {units.time(starved.runnable_ns[rank])} "
        f"({units.share(min(starved.runnable_ns[rank] / run.wall_ns[rank], 1))} of its time)"
    )
    if len(starved.ranks) > 1:
        text += f", and {units.ranks(starved.ranks[1:])} lacked one too"
    return text + "."


def _claim(finding: Finding, ledger: Ledger, own_ns: float) -> Claim:
    """What the ranks did not lose outside MPI, they lost in waiting for each other."""
    own_ns = min(own_ns, finding.saving_ns)
    return Claim(
        finding,
        core_wait_ns=min(own_ns, ledger.core_wait_ns),
        idle_ranks_ns=min(finding.saving_ns - own_ns, ledger.idle_ranks_ns),
        is_always_reported=finding.rule == "shared-cores",
    )


def _crowds(run: Run) -> list[tuple[float, str, list[int]]]:
    """For each host that has one: the load, the text and the ranks of its most crowded binding."""
    rows = run.read("ranks", "cpus", "host_cpus")
    known = np.flatnonzero((rows["cpus"] >= 0) & (run.host >= 0))
    order = known[np.argsort(run.host[known], kind="stable")]
    starts = np.flatnonzero(np.diff(run.host[order], prepend=-1)).tolist()
    ranks, cpus, host_cpus = (
        each.tolist() for each in (order, rows["cpus"][order], rows["host_cpus"][order])
    )

    @cache  # most hosts are laid out alike
    def most_crowded(texts: tuple[int, ...], count: int) -> tuple[float, str, list[int]] | None:
        return _most_crowded(tuple(map(run.text, texts)), count)

    crowds = []
    for start, stop in pairwise([*starts, len(ranks)]):
        if crowd := most_crowded(tuple(cpus[start:stop]), host_cpus[start]):
            crowds.append((crowd[0], crowd[1], [ranks[start + at] for at in crowd[2]]))
    return crowds


def shared_cores(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    if not (crowds := _crowds(run)):
        return
    starved = starvation(run)
    starving = [crowd for crowd in crowds if starved and starved.ranks[0] in crowd[2]]
    load, cpus, ranks = max(starving or crowds, key=lambda crowd: crowd[0])
    rows, host = run.read("ranks", "host_cpus", "preemptions"), run.text(run.host[ranks[0]])
    evidence = (
        f"{units.ranks(ranks).capitalize()} may run only on {_cpu_list(cpus)} of "
        f"{units.quoted(host)}, which has {rows['host_cpus'][ranks[0]]:,}"
    )
    evidence += f" and is one of {len(crowds):,} such hosts." if len(crowds) > 1 else "."
    saving = own_ns = known_max(run.useful_ns[ranks]) * (1 - 1 / load)
    if starved and starving:
        saving, own_ns = starved.added_ns, starved.own_ns
        evidence += " " + _waits(run, starved)
    elif len(parse_cpus(cpus)) < len(ranks):  # and not the hardware threads of one core
        saving = float(np.fmin(saving, known_max(by_rank(run)["runnable_ns"][ranks])))
        if (preemptions := rows["preemptions"][ranks].max()) > 0:
            evidence += f" One of them was switched out {units.counted(preemptions, 'time')}."
    finding = Finding(
        "shared-cores",
        f"{len(ranks):,} ranks are pinned to the same core{'s' * (load < len(ranks))}",
        evidence,
        "Give each rank cores of its own: mpirun --bind-to core, or srun --cpu-bind=cores. Look "
        "for a taskset or a container's limit around the launcher.",
        saving,
        host,
        ranks[0],
        limit_ns=run.length_ns,
    )
    yield _claim(finding, ledger, own_ns)


def _crowded_threads(run: Run, rank: int, host_cpus: int) -> tuple[str, str, str] | None:
    """The title, evidence and next step, if a rank's threads are bound to too few of the CPUs."""
    bindings, _ = busy_threads(run, np.arange(len(run.ranks)) == rank)
    if not (crowd := _most_crowded(tuple(bindings), host_cpus)):
        return None
    _, cpus, threads = crowd
    cores = _cores(parse_cpus(cpus), host_cpus)
    next_step = (
        f"Give each rank a core for each thread: mpirun --map-by slot:PE={len(bindings)} or "
        f"--bind-to none, or srun --cpus-per-task={len(bindings)}. Or set OMP_NUM_THREADS={cores}."
    )
    if len(set(bindings)) > 1:
        next_step = f"Check OMP_PLACES and OMP_PROC_BIND. {next_step}"
    return (
        f"{len(threads):,} threads take turns on {units.counted(cores, 'core')}",
        f"{len(threads):,} busy threads of that process are bound to {_cpu_list(cpus)}, and "
        f"the host has {host_cpus:,}.",
        next_step,
    )


def _busy_host(run: Run, rank: int, host_cpus: int) -> tuple[str, str, str]:
    """The title, evidence and next step for a host on which binding explains nothing."""
    is_here, host = run.host == run.host[rank], units.quoted(run.text(run.host[rank]))
    bindings, cpu_ns = busy_threads(run, is_here)
    cpus = len(frozenset().union(*map(parse_cpus, bindings))) or host_cpus
    load = cpu_ns / (cpus * known_max(run.wall_ns[is_here]))
    threads = units.counted(len(bindings), "busy thread")
    uses = f"The job has {threads} for {units.counted(cpus, 'CPU')} there"
    if len(bindings) > cpus and load >= OWN_LOAD:
        return (
            f"Host {host} has too few cores for the job",
            f"{uses}.",
            f"Run at most {cpus:,} threads on such a host, as ranks times OMP_NUM_THREADS, and "
            "use more hosts. Math libraries may start threads of their own.",
        )
    return (
        f"Host {host} is short of CPU, which goes to other work",
        f"{uses}, and got {units.share(min(load, 1))} of their time. Other processes, a CPU quota "
        "or a hypervisor took the cores.",
        "Look for other processes there with top, and for a container's CPU limit. Ask for whole "
        "hosts (sbatch --exclusive), or run without this one.",
    )


def too_few_cores(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, starved = context.run, starvation(context.run)
    if not starved or not context.is_significant(starved.added_ns):
        return
    if ledger.has_found("uneven-roles"):  # so far only for ranks that the host has no cores for
        return
    rank = int(starved.ranks[0])
    if ledger.has_found("shared-cores") and any(rank in ranks for _, _, ranks in _crowds(run)):
        return
    host_cpus = int(run.read("ranks", "host_cpus")["host_cpus"][rank])
    crowded = _crowded_threads(run, rank, host_cpus)
    title, evidence, next_step = crowded or _busy_host(run, rank, host_cpus)
    finding = Finding(
        "threads-share-cores" if crowded else "busy-host",
        title,
        f"{_waits(run, starved)} {evidence}",
        next_step,
        starved.added_ns,
        run.text(run.host[rank]),
        rank,
        limit_ns=run.length_ns,
    )
    yield _claim(finding, ledger, starved.own_ns)
