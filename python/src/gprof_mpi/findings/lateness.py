"""How much a row of /blame tells about its cause.

Cores that do the same work differ in speed, and so does one core from moment to moment: by its
clock, its other hardware thread and the shared caches. In a profile that looks like a slight load
imbalance, in whichever function takes longest."""

from __future__ import annotations

from gprof_mpi._util.arrays import known_mean
from gprof_mpi.analysis import blame
from gprof_mpi.analysis.blame import Cause
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.host.cores import MIN_STARVED_NS
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, sample_totals
from gprof_mpi.analysis.host.threads import by_rank
from gprof_mpi.model.run import Run

MAX_SPEED_VARIATION = 0.2
"""The share of a rank's work up to which the cores' speeds can explain the waiting for it."""
MIN_UNEVEN_SHARE = 1 / 3
"""A function or region that is uneven by this share of its time is the cause all the same."""
MIN_STANDARD_ERRORS = 2.5


def _is_peer_work(cause: Cause) -> bool:
    return cause.cause in ("work", "unknown") and not cause.is_of_other_role


@cached_per_run
def waiting_for_work_ns(run: Run) -> float:
    """The waiting that may be for the work of ranks of the same role, as the mean of the ranks."""
    cost_ns = sum(each.cost_ns for each in blame.causes_of_waiting(run) if _is_peer_work(each))
    return cost_ns / run.recorded_ranks


@cached_per_run
def share_of_work(run: Run) -> float:
    return waiting_for_work_ns(run) / max(known_mean(run.useful_ns), 1)


def _sample_ns(run: Run, cause: Cause) -> float:
    """0 for a cause whose time is measured."""
    return sample_totals(run).period_ns if cause.function >= 0 else 0


def may_be_core_speed(run: Run, cause: Cause) -> bool:
    if not _is_peer_work(cause) or not share_of_work(run) < MAX_SPEED_VARIATION:
        return False
    least_ns = max(MIN_UNEVEN_SHARE * cause.mean_ns, MIN_SAMPLES * _sample_ns(run, cause))
    return not cause.has_place or cause.cost_ns / run.recorded_ranks < least_ns


def is_place_certain(run: Run, cause: Cause) -> bool:
    """Whether the late rank's excess there is beyond the chance of samples, a Poisson count."""
    variance = cause.mean_ns * _sample_ns(run, cause) * (1 - 1 / run.recorded_ranks)
    excess_ns = max(cause.late_rank_ns - cause.mean_ns, 0)
    return cause.has_place and excess_ns**2 > MIN_STANDARD_ERRORS**2 * variance


def is_moving(run: Run, cause: Cause) -> bool:
    """Whether the ranks' totals are too even to account for the cost."""
    excess_ns = max(cause.late_rank_ns, 0) - cause.mean_ns
    return cause.ranks > 1 and excess_ns * run.recorded_ranks < cause.cost_ns / 2


def is_brief_lack_of_cpu(run: Run, cause: Cause) -> bool:
    runnable_ns = by_rank(run)["runnable_ns"]
    return cause.cause == "no_cpu" and bool(runnable_ns[cause.late_rank] < MIN_STARVED_NS)


@cached_per_run
def unexplained_ns(run: Run) -> float:
    """The waiting of no known cause, as the mean of the ranks."""
    causes = blame.causes_of_waiting(run)
    return sum(each.cost_ns for each in causes if is_unexplained(run, each)) / run.recorded_ranks


def is_unexplained(run: Run, cause: Cause) -> bool:
    """Also if ranks took turns at being late, slightly or in something that no sample caught."""
    if cause.cause == "unknown" or (cause.cause == "work" and cause.mean_ns < 0):
        return True
    return is_moving(run, cause) and may_be_core_speed(run, cause)
