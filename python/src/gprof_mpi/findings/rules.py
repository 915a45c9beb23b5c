"""The list of rules. doc/reference/findings.md gives the test and the estimate of each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from gprof_mpi.analysis.blame import knows_waiting
from gprof_mpi.analysis.scope import Scope
from gprof_mpi.findings import (
    cpu_binding,
    empty_calls,
    hot_function,
    idle_gpu,
    imbalance,
    io,
    kernel_limits,
    memory,
    memory_growth,
    mpi,
    pickling,
    shared_gpu,
    sleeping,
    threads,
)
from gprof_mpi.findings.base import Context, Finding
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.findings.slowdown import rule as slowdown

LEDGER_RULES: tuple[Callable[[Context, Ledger], Iterator[Claim]], ...] = (
    cpu_binding.shared_cores,
    imbalance.surplus_ranks,
    cpu_binding.too_few_cores,
    io.file_io,
    slowdown.slowdown,
    imbalance.late_ranks,
    mpi.tiny_messages,
    empty_calls.empty_calls,
    mpi.large_transfers,
    memory.bouncing_views,
    memory.pageable_copies,
    shared_gpu.shared,
    mpi.waiting,
    idle_gpu.blocking_copies,
    idle_gpu.fences,
    idle_gpu.allocations,
    idle_gpu.host_functions,
    idle_gpu.launch_bound,
    pickling.pickling,
    hot_function.interpreted,
    threads.serial_part,
    threads.uneven_loops,
    hot_function.compiled,
)
"""The rules on where the time goes. Each sees only the time that those before it have left, so
causes must come before their symptoms."""

OTHER_RULES: tuple[Callable[[Context], Iterator[Finding]], ...] = (
    memory.near_limit,
    memory_growth.growing_memory,
    kernel_limits.limits,
    sleeping.sleeping,
)
"""The rules that need no ledger, in the order of their findings."""


def _importance(context: Context, finding: Finding) -> float:
    """Where blame has looked for a cause and found none, the saving is unsure and counts half."""
    is_unsure = finding.rule == "mpi-wait" and knows_waiting(context.run)
    return float(np.nan_to_num(finding.saving_ns)) / (2 if is_unsure else 1)


def _with_savings(context: Context) -> tuple[Finding, ...]:
    ledger = Ledger.opening(context)
    for rule in LEDGER_RULES:
        for claim in rule(context, ledger):
            after = ledger.after(claim)
            if claim.is_always_reported or context.is_significant(
                _importance(context, after.findings[-1])
            ):
                ledger = after
        if rule is cpu_binding.too_few_cores:  # a busy host must not hide the program's own faults
            context = context.shortened_by(ledger.saved_ns)
    return ledger.findings


def _with_hint_on_symbols(finding: Finding) -> Finding:
    """An offset tells a user nothing, so the finding says how to get a name."""
    if not (unnamed := re.match(r"(\S+)\+0x[0-9a-f]+\b", finding.site or "")):
        return finding
    hint = f"{unnamed[1]} is stripped: a run of a build with symbols names the function."
    return replace(finding, next_step=f"{finding.next_step} {hint}")


def find(scope: Scope) -> list[Finding]:
    """The findings on the scope's whole run, the most important first."""
    context = Context(scope)
    found = [*_with_savings(context), *(each for rule in OTHER_RULES for each in rule(context))]
    found = [_with_hint_on_symbols(each) for each in found]
    return sorted(found, key=lambda each: -_importance(context, each))
