"""What late ranks did while the others waited for them, from /blame."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gprof_mpi._util import units
from gprof_mpi._util.arrays import known_mean
from gprof_mpi.analysis import blame
from gprof_mpi.analysis.blame import Cause
from gprof_mpi.analysis.blame_sites import function_name
from gprof_mpi.analysis.host import program_code
from gprof_mpi.analysis.host.cores import MIN_IDLE_SHARE, starvation, surplus_roles
from gprof_mpi.analysis.host.places import short_name
from gprof_mpi.analysis.host.script_excess import excess_of
from gprof_mpi.findings import lateness, uneven_totals
from gprof_mpi.findings.base import Context, Finding, advice, share_of_run
from gprof_mpi.findings.calls import described
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.run import Run

MAX_FINDINGS = 3
MAX_NAMED = 3
LEAST_NAMED = 0.1
"""Of a finding's cost, for a further cause to be named in it."""
EARLIER_RULES = {
    "io": ("io",),
    "no_cpu": ("threads-share-cores", "shared-cores", "busy-host"),
    "gpu_work": ("imbalance", "slow-gpu"),
}
"""The rules that claim the waiting for these causes themselves."""

REBALANCE = (
    "If the program can balance its load or choose how it divides the problem, turn that on or try "
    "another division or number of ranks."
)
OR_CORE_SPEED = "A slower core would make so small a difference too."


def _groups(causes: list[Cause]) -> list[list[Cause]]:
    """The causes that one fix would remove together, the costliest first."""
    found: dict[tuple[object, ...], list[Cause]] = {}
    for cause in causes:
        sort = cause.cause if cause.cause in ("io", "no_cpu") else "work"
        who = cause.late_rank if cause.is_of_one_rank and not cause.is_of_other_role else None
        found.setdefault((sort, cause.late_role, cause.waiting_role, who), []).append(cause)
    return sorted(found.values(), key=lambda group: -sum(each.cost_ns for each in group))


def _subject(run: Run, cause: Cause) -> str | None:
    if cause.node >= 0 and run.nodes.kind[cause.node] != "mpi":
        return run.labels.name_of(cause.node)
    return function_name(run, cause.function) if cause.function >= 0 else None


def _place(run: Run, cause: Cause) -> str:
    function = function_name(run, cause.function) if cause.function >= 0 else ""
    node = units.quoted(run.labels.name_of(cause.node)) if cause.node >= 0 else ""
    if function and node:
        return f"{node} ({function})"
    return function or node or "code outside any region"


def _site(run: Run, cause: Cause) -> str | None:
    return program_code.site(run, cause.frame) or run.nodes.site(cause.node) or None


def _further_causes(run: Run, group: list[Cause]) -> str:
    cost_ns = sum(each.cost_ns for each in group)
    named = [each for each in group[:MAX_NAMED] if each.cost_ns >= LEAST_NAMED * cost_ns]
    if group[0].cost_ns >= (1 - LEAST_NAMED) * cost_ns:
        return ""
    parts = (
        f"{units.share(each.cost_ns / cost_ns)} for {_place(run, each)}"
        for each in named or group[:1]
    )
    return f" The waiting is {' and '.join(parts)}."


def _where_they_wait(run: Run, cause: Cause) -> str:
    if cause.waiting_node < 0:
        return "at the end of the run"
    return f"in {described(run, cause.waiting_node)}"


def _late_rank(run: Run, cause: Cause) -> str:
    """A sentence on the latest rank's time in the cause."""
    doing = {
        "io": "on I/O in",
        "idle": "asleep or blocked in",
        "gpu_work": "waiting for its GPU in",
    }
    what = f"{doing.get(cause.cause, 'in')} {_place(run, cause)}"
    if cause.cause == "no_cpu":
        what = "waiting for a core"
    if cause.late_rank_ns < 0:
        return f"Rank {cause.late_rank} comes late after time {what}."
    mark = "~" * (cause.function >= 0)
    like = " of its role" * (len(blame.ranks_of_role(run, cause.late_role)) < run.recorded_ranks)
    return (
        f"Rank {cause.late_rank} spends {mark}{units.time(cause.late_rank_ns)} {what}, and the "
        f"mean of the ranks{like} is {mark}{units.time(cause.mean_ns)}."
    )


def _title_and_advice(run: Run, cause: Cause, is_spread: bool) -> tuple[str, str]:
    place, rank = _place(run, cause), cause.late_rank
    who = f"rank {rank}" if cause.is_of_one_rank else f"{cause.ranks:,} ranks"
    if cause.cause == "io":
        return f"Ranks wait for the I/O of {who} in {place}", advice(
            "Write less often or less, use a faster file system, or turn on parallel I/O.",
            "let all ranks share the I/O, or do it in the background.",
        )
    if cause.cause == "no_cpu":
        return f"Too little CPU on {who} makes the others wait", (
            "Give each rank a core of its own, and look for other processes on "
            f"{units.quoted(run.text(run.host[rank]))}."
        )
    if not cause.has_place:
        return f"Load imbalance: more work on {who}", advice(
            f"{REBALANCE} A longer run, or a higher GPROF_MPI_SAMPLE_RATE, names the function.",
            "mark the program's phases as regions, to see which work is uneven.",
        )
    title = (
        f"Load imbalance on {who}, most in {place}" if is_spread else f"Load imbalance in {place}"
    )
    return title, advice(REBALANCE, f"move some of that work from rank {rank} to the others.")


def _narrowed(run: Run, cause: Cause) -> tuple[Cause, str]:
    """The cause at its uneven line, and a clause on any library function with most of it."""
    if not (excess := excess_of(run.whole, cause)):
        return cause, ""
    inner = f", mostly in {short_name(run, excess.inner)}" if excess.inner >= 0 else ""
    return replace(cause, frame=excess.frame), inner


def _imbalance(run: Run, group: list[Cause], saving_ns: float) -> Finding:
    first, inner = _narrowed(run, group[0])
    is_spread = (
        saving_ns > first.late_rank_ns >= 0 or first.cost_ns < saving_ns * run.recorded_ranks / 2
    )
    title, next_step = _title_and_advice(run, first, is_spread)
    others = "" if first.is_of_one_rank else f" It is the worst of {first.ranks:,} late ranks."
    return Finding(
        "imbalance",
        title + inner * (not is_spread),
        f"{_late_rank(run, first)}{others} The others wait {_where_they_wait(run, first)}."
        + _further_causes(run, group)
        + f" {OR_CORE_SPEED}" * lateness.may_be_core_speed(run, first),
        next_step,
        saving_ns,
        None if is_spread else _subject(run, first),
        first.late_rank,
        limit_ns=max(sum(max(each.late_rank_ns, 0) for each in group), saving_ns),
        site=_site(run, first),
    )


def _slightly_late(run: Run, cause: Cause, saving_ns: float) -> Finding:
    who = f"Rank {cause.late_rank} is" if cause.is_of_one_rank else f"{cause.ranks:,} ranks are"
    share = units.share(saving_ns / known_mean(run.useful_ns))
    return Finding(
        "mpi-wait",
        f"{who} a little late, through more work or a slower core",
        f"The others wait {_where_they_wait(run, cause)}. That adds ~{share} to the time of their "
        "work, and no function stands out in the samples.",
        f"Run again, and for longer. If rank {cause.late_rank} is late again, it has more work. "
        + REBALANCE,
        saving_ns,
        rank=cause.late_rank,
        limit_ns=saving_ns,
    )


def _moving_imbalance(run: Run, group: list[Cause], saving_ns: float) -> Finding:
    first = group[0]
    what = f"{'I/O in ' * (first.cause == 'io')}{_place(run, first)}"
    return Finding(
        "moving-imbalance",
        f"Load imbalance in {what} that moves from rank to rank",
        f"The ranks' totals there, ~{units.time(first.mean_ns)} on average, differ too little to "
        "explain the waiting. But between one collective and the next, one rank takes longer in "
        f"it, and {first.ranks:,} ranks take turns at that. "
        f"The others wait {_where_they_wait(run, first)}." + _further_causes(run, group),
        advice(
            "If the program can balance its load as it runs, turn that on or have it balance more "
            "often. Else try fewer ranks, with more threads or work for each.",
            "divide that work anew in each step, or let a rank go on without the others.",
        ),
        saving_ns,
        _subject(run, first),
        limit_ns=saving_ns,
        site=_site(run, first),
    )


def _role(run: Run, role: int) -> tuple[str, bool]:
    """Its ranks, and whether there is just one."""
    ranks = blame.ranks_of_role(run, role)
    return units.ranks(ranks), len(ranks) == 1


def _uneven_roles(run: Run, group: list[Cause], saving_ns: float) -> Finding:
    first, inner = _narrowed(run, group[0])
    (waiting, is_alone), (late, _) = _role(run, first.waiting_role), _role(run, first.late_role)
    members = len(blame.ranks_of_role(run, first.waiting_role))
    each_ns = saving_ns * run.recorded_ranks / max(members, 1)
    doing = {"io": " (I/O)", "no_cpu": " (no CPU)"}.get(first.cause, "")
    return Finding(
        "uneven-roles",
        f"{waiting.capitalize()} {'has' if is_alone else 'have'} a role of "
        f"{'its' if is_alone else 'their'} own, and too little to do",
        f"{'It runs' if is_alone else 'They run'} another part of the program than {late}, and "
        f"{'waits' if is_alone else 'each waits'} ~{units.time(each_ns)} "
        f"({share_of_run(run, each_ns)} of the run) for that part, "
        f"{_where_they_wait(run, first)}. Most of the time of {late} is in "
        f"{_place(run, first)}{inner}{doing}.",
        advice(
            f"Change how the ranks are divided between the two parts: more for that of {late}, or "
            f"fewer or none for that of {waiting}. Or shift work between them, if the input can.",
            f"let {waiting} take some of the work.",
        ),
        saving_ns,
        _subject(run, first),
        int(blame.ranks_of_role(run, first.waiting_role)[0]) if is_alone else None,
        limit_ns=saving_ns,
        site=_site(run, first),
    )


def surplus_ranks(context: Context, ledger: Ledger) -> Iterator[Claim]:
    """An idle role that takes cores from the others. Without it, they share all the work."""
    run, starved = context.run, starvation(context.run)
    group = [
        cause
        for cause in blame.causes_of_waiting(run)
        if cause.is_of_other_role and cause.waiting_role in surplus_roles(run)
    ]
    if not starved or not group or ledger.has_found("shared-cores"):
        return
    surplus = sum(len(blame.ranks_of_role(run, role)) for role in surplus_roles(run))
    waiting_ns = sum(each.cost_ns for each in group)
    if waiting_ns < MIN_IDLE_SHARE / 2 * surplus * run.length_ns:  # it waits for uneven work
        return
    saving_ns = run.length_ns - starved.work_ns / (run.recorded_ranks - surplus)
    finding = _uneven_roles(run, group, waiting_ns / run.recorded_ranks)
    waiting, _ = _role(run, group[0].waiting_role)
    finding = replace(
        finding,
        evidence=f"{finding.evidence} The host has too few cores only because of {waiting}.",
        saving_ns=saving_ns,
        limit_ns=starved.added_ns,
    )
    own_ns = min(starved.own_ns, finding.saving_ns)
    yield Claim(finding, idle_ranks_ns=finding.saving_ns - own_ns, core_wait_ns=own_ns)


def waiting_claim(run: Run, finding: Finding) -> Claim:
    """The ledger has the waiting between polls as time outside MPI."""
    split = blame.mpi_split(run)
    in_mpi = 1 - split.polling_ns / split.waiting_ns if split.waiting_ns > 0 else 1
    return Claim(finding, idle_ranks_ns=in_mpi * finding.saving_ns)


def _claim(run: Run, group: list[Cause], saving_ns: float, ledger: Ledger) -> Claim:
    first = group[0]
    if first.is_of_other_role:
        return waiting_claim(run, _uneven_roles(run, group, saving_ns))
    if first.cause != "no_cpu" and lateness.is_moving(run, first):
        return waiting_claim(run, _moving_imbalance(run, group, saving_ns))
    slow = first.cause != "io" and uneven_totals.slow_host(run, run.select(first.late_rank), ledger)
    if slow:
        return uneven_totals.claim_of(slow, ledger)
    if lateness.may_be_core_speed(run, first) and not lateness.is_place_certain(run, first):
        return waiting_claim(run, _slightly_late(run, first, saving_ns))
    return waiting_claim(run, _imbalance(run, group, saving_ns))


def late_ranks(context: Context, ledger: Ledger) -> Iterator[Claim]:
    """Totals tell which GPU kernel is uneven, and are all that a profile without /blame has."""
    run = context.run
    has_blame = blame.knows_waiting(run)
    for claim in uneven_totals.late_ranks(context, ledger, only_on_gpu=has_blame):
        ledger = ledger.after(claim)
        yield claim
    has_surplus = ledger.has_found("uneven-roles")
    causes = [
        cause
        for cause in blame.causes_of_waiting(run)
        if not lateness.is_unexplained(run, cause)
        and not lateness.is_brief_lack_of_cpu(run, cause)
        and cause.cause != "tool"
        and not (has_surplus and (cause.cause == "no_cpu" or cause.is_of_other_role))
        and not any(map(ledger.has_found, EARLIER_RULES.get(cause.cause, ())))
    ]
    for group in _groups(causes)[:MAX_FINDINGS]:
        saving_ns = sum(each.cost_ns for each in group) / run.recorded_ranks
        if not context.is_significant(saving_ns):
            return
        claim = _claim(run, group, saving_ns, ledger)
        ledger = ledger.after(claim)
        yield claim
