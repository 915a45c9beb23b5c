"""Ranks that are bound to the same cores."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import known_max
from gprof_mpi.findings.base import Context, Finding
from gprof_mpi.findings.ledger import Claim, Ledger

Cpus = frozenset[int]


def _parse(text: str) -> Cpus:
    spans = re.findall(r"(\d{1,5})(?:-(\d{1,5}))?", text)
    return frozenset(cpu for a, b in spans for cpu in range(int(a), int(b or a) + 1))


def _cores(cpus: Cpus, host_cpus: int) -> int:
    """How many cores the CPUs are. Linux numbers the two hardware threads of a core half of the
    host's CPUs apart."""
    is_one_core = len(cpus) == 2 and 2 * (max(cpus) - min(cpus)) == host_cpus
    return 1 if is_one_core else len(cpus)


def _most_crowded(bindings: tuple[str, ...], host_cpus: int) -> tuple[float, str, list[int]] | None:
    """The most oversubscribed binding on one host: its ranks for each core, its text, and the
    positions of the ranks that are confined to it. Unbound ranks do not count, nor do ranks that
    share a socket with a core for each."""
    cpus, sharers = {text: _parse(text) for text in bindings}, Counter(bindings)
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


def shared_cores(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    rows = run.read("ranks", "cpus", "host_cpus", "preemptions")
    hosts: dict[int, list[int]] = {}
    for rank in np.flatnonzero((rows["cpus"] >= 0) & (run.host >= 0)).tolist():
        hosts.setdefault(int(run.host[rank]), []).append(rank)
    most_crowded, crowds = cache(_most_crowded), []  # most hosts are laid out alike
    for ranks in hosts.values():
        bindings = tuple(map(run.text, rows["cpus"][ranks].tolist()))
        if crowd := most_crowded(bindings, int(rows["host_cpus"][ranks[0]])):
            crowds.append((crowd[0], crowd[1], [ranks[at] for at in crowd[2]]))
    if not crowds:
        return
    load, cpus, ranks = max(crowds, key=lambda crowd: crowd[0])
    host = run.text(run.host[ranks[0]])
    evidence = (
        f"{units.ranks(ranks).capitalize()} may run only on CPU{'s' * (not cpus.isdigit())} "
        f"{units.shortened(cpus, 60)} of {units.quoted(host)}, "
        f"which has {rows['host_cpus'][ranks[0]]:,}"
    )
    evidence += f" and is one of {len(crowds):,} such hosts." if len(crowds) > 1 else "."
    if (preemptions := rows["preemptions"][ranks].max()) > 0:
        evidence += f" One of them was switched out {units.counted(preemptions, 'time')}."
    finding = Finding(
        "shared-cores",
        f"{len(ranks):,} ranks are pinned to the same core{'s' * (load < len(ranks))}",
        evidence,
        "Give each rank cores of its own: see mpirun's --map-by and --bind-to, or srun's "
        "--cpus-per-task and --cpu-bind.",
        known_max(run.useful_ns[ranks]) * (1 - 1 / load),
        host,
        ranks[0],
        limit_ns=known_max(run.useful_ns[ranks]),
    )
    yield Claim(finding, core_wait_ns=ledger.core_wait_ns, is_always_reported=True)
