"""Time lost in MPI that no late rank explains: many small calls, large ones, and other waiting."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Flags, Floats, sum_by_key
from gprof_mpi.analysis import blame
from gprof_mpi.analysis.blame_sites import call_site, function_name
from gprof_mpi.findings import lateness
from gprof_mpi.findings.base import Context, Finding, advice, argmax_among, assuming
from gprof_mpi.findings.calls import TINY_BYTES, call_sizes, described
from gprof_mpi.findings.imbalance import waiting_claim
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.run import Run

RULES_ON_CALLS = (
    "tiny-messages",
    "tiny-reductions",
    "large-messages",
    "large-collectives",
    "empty-calls",
)
MANY_CALLS = 1000
MAX_NS_PER_CALL = 5000
"""Without /blame, time beyond this in a tiny call is taken for waiting."""
MAX_JITTER_NS = 50_000
"""Up to this much unexplained waiting in a call would go with the call."""
MAX_SLOWDOWN, MAX_NS_PER_BYTE = 3, 1
"""A call that is slower than both of these, against the fastest of its size, is waiting."""
MOST = 0.75
"""Tiny collectives or messages with this part of the cost of both get a finding of their own."""
BY_NUMBER = ": their number costs, and not their size"
ON_ONE_HOST = (
    "Use fewer ranks, with more work or more threads for each, on as few hosts as will do."
)


def _of_waits(run: Run, column: str) -> Floats:
    """A column of /waits for each node, as the mean of all ranks; 0 where it is unknown."""
    node, ranks, mean_ns = run.read("waits", "node", "ranks", column).values()
    return (
        sum_by_key(node, np.maximum(mean_ns, 0) * ranks.astype(float), len(run.nodes))
        / run.recorded_ranks
    )


def _unexplained_part(run: Run) -> float:
    """Of the waiting."""
    all_ns = sum(each.cost_ns for each in blame.causes_of_waiting(run)) / run.recorded_ranks
    return lateness.unexplained_ns(run) / max(all_ns, 1)


def cost_by_number(run: Run, calls: Floats, time_ns: Floats) -> Floats:
    """For each node, the latency of some calls and the jitter that they meet. Needs /waits."""
    waiting_ns, most_ns = np.minimum(_of_waits(run, "mean_ns"), time_ns), calls * MAX_JITTER_NS
    jitter_ns = np.minimum(waiting_ns * _unexplained_part(run), most_ns)
    cost_ns: Floats = np.minimum(time_ns - waiting_ns, most_ns) + jitter_ns
    return cost_ns


def _cost_of_tiny_calls(run: Run) -> Floats:
    """For each node, what its calls with tiny messages cost by their number."""
    sizes = call_sizes(run)
    if not blame.knows_waiting(run):
        return np.minimum(sizes.tiny_ns, sizes.tiny_calls * MAX_NS_PER_CALL)
    return cost_by_number(run, sizes.tiny_calls, sizes.tiny_ns)


def _tiny_calls(context: Context, ledger: Ledger, among: Flags, noun: str) -> Finding | None:
    run, sizes = context.run, call_sizes(context.run)
    # Receives add to the time, but only sends are counted as messages.
    sends = among & (run.timings.bytes > 0)
    calls = float(sizes.tiny_calls[sends].sum())
    saving_ns = min(float(_cost_of_tiny_calls(run)[among].sum()), ledger.idle_ranks_ns)
    if calls < MANY_CALLS or saving_ns <= 0:
        return None
    node, time_ns = argmax_among(sizes.tiny_calls, sends), float(sizes.tiny_ns[among].sum())
    is_collective = noun != "messages"
    evidence = (
        f"A rank {'joins' if is_collective else 'sends'} {units.count(round(calls))} {noun} "
        f"of under {units.size(TINY_BYTES)}, which take {units.time(time_ns)}{BY_NUMBER}. "
        f"{units.share(sizes.tiny_calls[node] / calls)} are {described(run, node)}."
    )
    if not blame.knows_waiting(run):
        evidence += " " + assuming(f"up to {units.time(MAX_NS_PER_CALL)} of a call is its own cost")
    fewer_iterations = (
        " If they come from an iterative solver, choose one that needs fewer iterations, such as "
        "multigrid, or a stronger preconditioner or a looser tolerance."
    )
    return Finding(
        "tiny-reductions" if is_collective else "tiny-messages",
        f"Many tiny {noun}",
        evidence,
        advice(
            ON_ONE_HOST + fewer_iterations * is_collective,
            "combine several values in one call, or overlap the call with work."
            if is_collective
            else "pack what goes to one peer into one message.",
        ),
        saving_ns,
        run.nodes.name[node],
        limit_ns=time_ns,
        site=call_site(run, node) or None,
    )


def _together(more: Finding, fewer: Finding) -> Finding:
    """Where both sorts are frequent, the jitter that one no longer met would move to the other. So
    the saving is that of a remedy for both, such as fewer ranks or iterations."""
    return replace(
        more,
        title=f"{more.title} and {fewer.title.rpartition(' ')[2]}",
        evidence=f"{more.evidence} {fewer.evidence.replace(BY_NUMBER, '')}",
        saving_ns=more.saving_ns + fewer.saving_ns,
        limit_ns=more.limit_ns + fewer.limit_ns,
    )


def _traffic(run: Run) -> Flags:
    return run.nodes.of_kind("mpi") & ~run.nodes.of_role("io")


def tiny_messages(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    if run.timings.count[_traffic(run)].sum() < MANY_CALLS * run.recorded_ranks:
        return
    sizes = call_sizes(run)
    collectives = _traffic(run) & sizes.is_collective
    reduces = "reduce" in run.nodes.name[argmax_among(sizes.tiny_calls, collectives)].lower()
    sorts = (
        (collectives, "reductions" if reduces else "collectives"),
        (_traffic(run) & ~sizes.is_collective, "messages"),
    )
    found = [each for sort in sorts if (each := _tiny_calls(context, ledger, *sort))]
    savings_ns = [each.saving_ns for each in found]
    if len(found) == 2 and max(savings_ns) < MOST * sum(savings_ns):
        counts = [sizes.tiny_calls[among & (run.timings.bytes > 0)].sum() for among, _ in sorts]
        found = [_together(*(found if counts[0] >= counts[1] else reversed(found)))]
    for finding in sorted(found, key=lambda each: -each.saving_ns):
        # Their cost grows with the ranks, so a smaller saving is worth knowing of.
        is_notable = context.is_significant(min(finding.limit_ns, 2 * finding.saving_ns))
        yield Claim(finding, finding.saving_ns, is_always_reported=is_notable)


def _time_moving_data(run: Run) -> Floats:
    """For each node. Where waiting is only estimated, the slower transfers pass for it. In matched
    calls, so does their uneven end, and the jitter that each call makes all ranks wait for."""
    transfer_ns, latency_ns = _of_waits(run, "transfer_ns"), _of_waits(run, "latency_ns")
    node, method = run.read("waits", "node", "method").values()
    is_estimate = np.zeros(len(run.nodes), bool)
    is_estimate[node] = np.array(run.file.names("waits", "method", method), str) == "estimate"
    unexplained_ns = _of_waits(run, "mean_ns") * _unexplained_part(run)
    most_ns = np.maximum(transfer_ns, MAX_JITTER_NS * run.timings.count / run.recorded_ranks)
    slowest_ns = np.maximum(MAX_SLOWDOWN * transfer_ns, MAX_NS_PER_BYTE * call_sizes(run).bytes)
    unexplained_ns = np.minimum(unexplained_ns, np.where(is_estimate, slowest_ns, most_ns))
    return transfer_ns + np.where(transfer_ns > latency_ns, unexplained_ns, 0)


def _large_calls(run: Run, time_ns: Floats, among: Flags, is_collective: bool) -> Finding:
    node, moving_ns = argmax_among(time_ns, among), float(time_ns[among].sum())
    name, sent = run.nodes.name[node], float(run.timings.bytes[among].sum()) / run.recorded_ranks
    next_step = advice(
        "Use fewer ranks with more threads each, keep ranks that exchange most on one host, and "
        "choose a division of the problem with less surface.",
        "send less, or overlap the messages with work.",
    )
    if is_collective:
        transposes = "Such calls are often the transposes of a distributed FFT or matrix. "
        next_step = advice(
            transposes
            * ("alltoall" in name.lower())
            + "Spread each over fewer ranks: if the program can run independent parts of the "
            "problem on groups of ranks, use more groups; else use fewer ranks with more threads.",
            "exchange less or less often, or overlap a non-blocking collective with work.",
        )
    return Finding(
        "large-collectives" if is_collective else "large-messages",
        f"Much data moves in {name}" if is_collective else "Much data moves between ranks",
        f"A rank sends {units.size(sent)} in {'collectives' if is_collective else 'messages'}, "
        f"and spends ~{units.time(moving_ns)} on their transfer, apart from waiting for late "
        f"ranks. {units.share(time_ns[node] / moving_ns)} of that is in {described(run, node)}.",
        next_step,
        moving_ns,
        name,
        limit_ns=moving_ns,
        site=call_site(run, node) or None,
    )


def large_transfers(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    time_ns = _time_moving_data(run)
    if not context.is_significant(min(float(time_ns.sum()), ledger.idle_ranks_ns)):
        return
    for is_collective in (True, False):
        among = _traffic(run) & (call_sizes(run).is_collective == is_collective)
        if context.is_significant(float(time_ns[among].sum())):
            finding = _large_calls(run, time_ns, among, is_collective)
            yield Claim(finding, idle_ranks_ns=finding.saving_ns)


def _turns_or_dependence(run: Run, saving_ns: float) -> Finding:
    """For the rows of /blame that explain nothing."""
    first = next(
        each for each in blame.causes_of_waiting(run) if lateness.is_unexplained(run, each)
    )
    is_slight = lateness.may_be_core_speed(run, first)
    if first.cause == "work" and is_slight:
        title = "Ranks take turns at being a little late"
        most = f", most in {function_name(run, first.function)}" if first.function >= 0 else ""
        why = (
            f"In each step another rank takes longer, by {units.share(lateness.share_of_work(run))}"
            f" of its work{most}. Cores whose speed varies do that, and so does work that moves."
        )
        next_step = advice(
            "Ask for whole hosts (sbatch --exclusive), and leave each core's second hardware "
            "thread free. If the program can balance its load as it runs, turn that on.",
            "let a rank go on without the others, or synchronise less often.",
        )
    elif first.cause == "work":
        title = "Ranks take turns at being late"
        why = (
            "Now one rank has more to do and now another, but the samples are too few to tell what."
        )
        next_step = advice(
            "Run for longer or raise GPROF_MPI_SAMPLE_RATE to find the function. If the program "
            "can balance its load as it runs, turn that on.",
            "let a rank go on without the others, or synchronise less often.",
        )
    else:
        title = "Ranks wait for each other's results"
        why = (
            "No rank's extra work explains it. The ranks may work one after another, or messages "
            "may be slow to arrive."
        ) + " So little can also come from cores whose speed varies." * is_slight
        next_step = advice(
            "Use fewer ranks, or give each more work. GPROF_MPI_TIMELINE=1 shows each wait.",
            "send results early and in smaller parts, and work while they travel.",
        )
    node = first.waiting_node
    where = f"in {described(run, node)}" if node >= 0 else "at the end of the run"
    return Finding(
        "mpi-wait",
        title,
        f"A rank waits ~{units.time(saving_ns)}, most of it {where}. {why}",
        next_step,
        saving_ns,
        run.nodes.name[node] if node >= 0 else None,
        limit_ns=saving_ns,
        site=call_site(run, node) or None if node >= 0 else None,
    )


def _waiting_of_unknown_cause(context: Context, ledger: Ledger, saving_ns: float) -> Finding:
    """For a profile without /blame."""
    run = context.run
    waits = np.nan_to_num(run.wait_ns) / run.recorded_ranks
    by_function = run.labels.groups.sum(waits)
    label = int(np.argmax(by_function))
    node = argmax_among(waits, run.labels.of == label)
    # Waiting that is spread over many functions is not charged to one of them.
    subject = run.labels.name[label] if context.is_significant(by_function[label]) else None
    evidence = f"A rank waits up to {units.time(waits[node])} in {described(run, node)}"
    if waits.sum() > 1.1 * waits[node]:
        evidence += f", and {units.time(waits.sum())} in all calls"
    if ledger.explained_wait_ns:
        evidence += f". The other findings explain {units.time(ledger.explained_wait_ns)} of that"
    evidence += ". The cause is unknown: this profile does not record who came late."
    if ledger.tool_wait_ns > 0:
        evidence += f" Up to {units.time(ledger.tool_wait_ns)} is for ranks that measure kernels."
    return Finding(
        "mpi-wait",
        f"Time lost waiting in {subject or 'MPI'}",
        f"{evidence} {assuming('all time beyond the fastest call of a kind and size is waiting')}",
        "Run the job again with this release of gprof_mpi, which finds the cause."
        if run.recorded_ranks == len(run.ranks)
        else "A profile of all ranks can tell the cause.",
        saving_ns,
        subject,
        limit_ns=by_function[label] if subject else waits.sum(),
        site=call_site(run, node) or None,
    )


def _claimed_jitter_ns(run: Run, ledger: Ledger) -> float:
    """What the findings on small and large calls have taken beyond latency and transfer."""
    split = blame.mpi_split(run)
    claimed_ns = sum(each.saving_ns for each in ledger.findings if each.rule in RULES_ON_CALLS)
    return max(claimed_ns - split.latency_ns - split.transfer_ns, 0)


def waiting(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    if blame.knows_waiting(run):
        left_ns = ledger.idle_ranks_ns + blame.mpi_split(run).polling_ns
        saving_ns = min(lateness.unexplained_ns(run) - _claimed_jitter_ns(run, ledger), left_ns)
        if context.is_significant(saving_ns):
            yield waiting_claim(run, _turns_or_dependence(run, saving_ns))
        return
    all_ns = float(np.nansum(run.wait_ns)) / run.recorded_ranks
    saving_ns = min(all_ns - ledger.explained_wait_ns - ledger.tool_wait_ns, ledger.idle_ranks_ns)
    if len(run.ranks) > 1 and context.is_significant(saving_ns):
        finding = _waiting_of_unknown_cause(context, ledger, saving_ns)
        yield Claim(finding, idle_ranks_ns=finding.saving_ns)
