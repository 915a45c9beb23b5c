"""What the host did while its GPU had no work. Start-up and the end get no finding."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.abbreviate import abbreviated
from gprof_mpi._util.arrays import Flags, ratio
from gprof_mpi.analysis.gpu_idle import gpu_idle, lone_rank, program_frames
from gprof_mpi.analysis.host import program_code
from gprof_mpi.findings.base import (
    Context,
    Finding,
    advice,
    argmax_among,
    assuming,
    called_from,
    share_of_run,
)
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.call_tree import ROOT
from gprof_mpi.model.kinds import KOKKOS_KERNELS
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE

SMALL_COPY_BYTES = 1 << 20
"""Below this, a copy's time is mostly its latency."""
MAX_NAME = 60
MORE_WORK = "Give each GPU a larger problem, or let several ranks share it under MPS."


def _quoted(name: str) -> str:
    return units.quoted(abbreviated(name, MAX_NAME))


def _idle_time(run: Run, rows: Flags) -> str:
    idle = gpu_idle(run)
    time_ns, about = idle.total_ns(rows), "about " * idle.is_estimate(rows)
    return f"{about}{units.time(time_ns)} ({share_of_run(run, time_ns)} of the run)"


def _how_often(context: Context, count: float, noun: str) -> str:
    each_step = count / context.steps.total if context.steps else 0
    if each_step >= 1:
        return f"{units.count(count)} {noun}, {each_step:,.0f} in each step"
    return f"{units.count(count)} {noun}"


class _BlockingCalls:
    """The calls that left the GPU idle for one cause."""

    def __init__(self, context: Context, cause: str) -> None:
        self._run = run = context.run
        idle = gpu_idle(run)
        self.rows = (
            idle.of(cause) & ~(run.nodes.is_tool | run.nodes.inside(run.nodes.is_tool))[idle.node]
        )
        self.idle_ns = idle.total_ns(self.rows)
        self.nodes: Flags = np.isin(np.arange(len(run.nodes)), idle.node[self.rows])
        self.count = run.timings.count[self.nodes].sum() / context.gpu_ranks

    @property
    def worst(self) -> int:
        return gpu_idle(self._run).heaviest(self.rows, gpu_idle(self._run).node)

    def place(self) -> tuple[str, str | None]:
        """A phrase for where most of the calls are made, and the site."""
        run, node = self._run, self.worst
        frame = program_code.busiest_caller(run, np.arange(len(run.nodes)) == node)
        if frame != NONE:
            return f" in {program_code.function_name(run, frame)}", program_code.site(run, frame)
        return f" {called_from(run, node)}" * bool(run.nodes.parent[node] != ROOT), None


def _gpu_copies(run: Run, calls: Flags) -> Flags:
    """A deep copy has its GPU copies beneath it, and a driver call has them beside it."""
    nodes, has_call = run.nodes, np.zeros(len(run.nodes), bool)
    has_call[nodes.parent[calls & nodes.of_kind("cuda_api")]] = True
    return nodes.of_kind("gpu_copy") & (nodes.inside(calls) | has_call[nodes.parent])


def blocking_copies(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, timings, calls = context.run, context.run.timings, _BlockingCalls(context, "blocking_copy")
    copies = _gpu_copies(run, calls.nodes)
    is_small = copies & (timings.bytes < SMALL_COPY_BYTES * timings.count)
    are_small = 2 * timings.count[is_small].sum() > timings.count[copies].sum()
    copying_ns = timings.time.sum[is_small].sum() / context.gpu_ranks
    if not calls.idle_ns or not context.is_significant(calls.idle_ns + copying_ns):
        return
    of_worst = calls.nodes & (run.labels.of == run.labels.of[calls.worst])
    count, typical = timings.count[of_worst].sum() / context.gpu_ranks, _gpu_copies(run, of_worst)
    each_bytes = ratio(timings.bytes[typical].sum(), timings.count[typical].sum())
    where, site = calls.place()
    finding = Finding(
        "blocking-copies",
        f"{'Small blocking' if are_small else 'Blocking'} copies{where} leave the GPU idle",
        f"A rank makes {_how_often(context, count, 'blocking copies')}, of "
        f"{units.size(each_bytes)} on average, by {_quoted(run.nodes.name[calls.worst])}. "
        "Each waits until the GPU has run out of work, so the GPU is idle during and just after "
        f"such copies for {_idle_time(run, calls.rows)}."
        + f" The small copies themselves take {units.time(copying_ns)}."
        * bool(copying_ns),
        advice(
            "If they stage MPI buffers, turn on the program's option for GPU-aware MPI. "
            + MORE_WORK,
            "keep the data on the GPU, join the copies into one, or make them asynchronous, with "
            "pinned memory and a stream (in Kokkos, give deep_copy an execution space).",
        ),
        calls.idle_ns + copying_ns,
        run.nodes.name[calls.worst],
        limit_ns=timings.time.sum[calls.nodes].sum() / context.gpu_ranks + calls.idle_ns,
        site=site,
    )
    yield Claim(finding, gpu_work_ns=copying_ns)


def fences(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, calls = context.run, _BlockingCalls(context, "fence")
    if run.has_added_fences or not context.is_significant(calls.idle_ns):
        return
    kernels = run.timings.count[run.nodes.of_kind("gpu_kernel")].sum() / context.gpu_ranks
    where, site = calls.place()
    in_kernel = run.nodes.of_kind(*KOKKOS_KERNELS)[calls.worst]
    finding = Finding(
        "fences",
        f"Synchronisations{where} leave the GPU idle",
        f"A rank waits for its GPU {_how_often(context, calls.count, 'times')}, and launches "
        f"{units.count(kernels)} kernels. The costliest wait is "
        f"{'in ' * bool(in_kernel)}{_quoted(run.nodes.name[calls.worst])}. The GPU then has no "
        f"work until the next launch, for {_idle_time(run, calls.rows)}.",
        advice(
            "Turn off any debugging or timing option that synchronises. " + MORE_WORK,
            "kernels on one stream run in order without a fence, so keep only those before the "
            "host or MPI reads a result. Leave the results of reductions on the GPU.",
        ),
        calls.idle_ns,
        run.nodes.name[calls.worst],
        limit_ns=calls.idle_ns,
        site=site,
    )
    yield Claim(finding)


def allocations(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, calls = context.run, _BlockingCalls(context, "allocation")
    if not context.is_significant(calls.idle_ns):
        return
    where, site = calls.place()
    finding = Finding(
        "gpu-allocations",
        f"Allocating and freeing memory{where} leaves the GPU idle",
        f"A rank makes {_how_often(context, calls.count, 'such calls')}; the costliest is "
        f"{_quoted(run.nodes.name[calls.worst])}. They block the host, and the GPU is idle for "
        f"{_idle_time(run, calls.rows)}.",
        advice(
            "Turn on the memory pool of the program or its framework, if it has one.",
            "allocate once and reuse the buffers, or use cudaMallocAsync.",
        ),
        calls.idle_ns,
        run.nodes.name[calls.worst],
        limit_ns=calls.idle_ns,
        site=site,
    )
    yield Claim(finding)


def _innermost_holder(run: Run, rows: Flags) -> tuple[int, Flags]:
    """A frame of the function to name for some rows, and the rows in or beneath that function. It
    is the innermost of the program's with half of their time, so it may call many small ones."""
    idle, frames = gpu_idle(run), run.stacks.frames
    charged = np.where(rows, program_frames(run), NONE)
    beneath_ns = frames.sum_beneath(charged[rows], idle.time_ns[rows]) * ~frames.is_recursive
    total_ns = np.bincount(frames.function[:-1], beneath_ns[:-1], len(run.stacks.functions))
    self_ns = np.bincount(frames.function[charged[rows]], idle.time_ns[rows], len(total_ns))
    # A function with much time of its own is a better answer than the main loop above it.
    function, all_ns = int(np.argmax(self_ns)), self_ns.sum()
    if self_ns[function] < all_ns / 4:
        is_own = program_code.program_frames(run) == np.arange(len(frames))
        holds = is_own & (total_ns[frames.function] >= all_ns / 2) & (beneath_ns > 0)
        deepest = [level[holds[level]] for level in frames.levels if holds[level].any()]
        if deepest:
            function = frames.function[deepest[-1][np.argmax(beneath_ns[deepest[-1]])]]
        is_named = rows & (frames.nearest(np.arange(len(total_ns)) == function)[charged] != NONE)
    else:
        is_named = rows & (frames.function[charged] == function)
    frame = frames.nearest(np.arange(len(total_ns)) == function)[charged]
    return idle.heaviest(is_named, frame), is_named


def _host_work(context: Context, rows: Flags, what: str, subject: str, site: str | None) -> Claim:
    run, idle = context.run, gpu_idle(context.run)
    is_asleep = 2 * idle.total_ns(rows & idle.of("idle")) > idle.total_ns(rows)
    rank = lone_rank(run, rows)
    finding = Finding(
        "idle-gpu",
        f"The GPU{'' if rank is None else f' of rank {rank}'} is idle while the host "
        f"{'waits' if is_asleep else 'works'} {what}",
        f"A rank's GPU work takes {share_of_run(run, context.busy_gpu_ns)} of the run. "
        f"None runs for {_idle_time(run, rows)}, while the host is "
        f"{'asleep, as for a lock, a queue or another process,' if is_asleep else 'busy'} there. "
        + assuming("this time can be removed, or overlapped with GPU work"),
        advice(
            "If it waits for input, give the program more workers or cores to prepare that."
            if is_asleep
            else "If an option sets how often that code runs, lower it. Several ranks on each GPU, "
            "under MPS, divide it and fill each other's gaps.",
            "move that work to the GPU, make it faster, or launch the next kernels before it.",
        ),
        idle.total_ns(rows),
        subject,
        rank,
        limit_ns=idle.total_ns(rows),
        site=site,
    )
    return Claim(finding)


def host_functions(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, idle = context.run, gpu_idle(context.run)
    left = idle.of("work", "idle") & (program_frames(run) != NONE)
    while context.is_significant(idle.total_ns(left)):
        frame, rows = _innermost_holder(run, left)
        left &= ~rows
        if not context.is_significant(idle.total_ns(rows)):
            break
        name = program_code.function_name(run, frame)
        caller = program_code.program_frames(run)[run.stacks.frames.parent[frame]]
        what = f"in {name}"
        if caller != NONE and run.stacks.is_inlined[frame]:  # as a rule a small helper
            what += f", inlined in {program_code.function_name(run, caller)}"
        yield _host_work(context, rows, what, name, program_code.site(run, frame))
    unsampled = idle.of("work") & (idle.frame == NONE)
    if context.is_significant(idle.total_ns(unsampled)):
        node = idle.heaviest(unsampled, idle.node)
        name = run.labels.name_of(node)
        what = "before" if run.nodes.on_gpu[node] else "in"
        place = "outside any region" if node == ROOT else f"{what} {_quoted(name)}"
        yield _host_work(context, unsampled, f"between launches, most {place}", name, None)


def launch_bound(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, timings, idle = context.run, context.run.timings, gpu_idle(context.run)
    rows, is_kernel = idle.of("launching"), run.nodes.of_kind("gpu_kernel")
    if not context.is_significant(idle.total_ns(rows)) or not timings.covered[is_kernel].any():
        return
    launches = timings.count[is_kernel].sum() / context.gpu_ranks
    each_ns = timings.time.sum[is_kernel].sum() / timings.covered[is_kernel].sum()
    by_label = np.bincount(run.labels.of[idle.node[rows]], idle.time_ns[rows], len(run.labels))
    name = run.labels.name[argmax_among(by_label, run.labels.of_kind("gpu_kernel"))]
    finding = Finding(
        "launch-bound",
        "The host launches kernels more slowly than the GPU runs them",
        f"A rank launches {_how_often(context, launches, 'kernels')}, which run for "
        f"{units.time(each_ns)} on average. The GPU is idle in the short gaps between them for "
        f"{_idle_time(run, rows)}, most before {_quoted(name)}.",
        advice(
            "Give each GPU a larger problem or batch, or turn on the program's option for CUDA "
            "graphs or kernel fusion.",
            "fuse the short kernels, or capture them in a CUDA graph.",
        ),
        idle.total_ns(rows),
        name,
        limit_ns=idle.total_ns(rows),
    )
    yield Claim(finding)
