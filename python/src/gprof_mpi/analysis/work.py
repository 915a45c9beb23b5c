"""Which time is work and which is waiting, and whether the GPU's time can be relied on."""

from __future__ import annotations

from gprof_mpi._util.arrays import Flags
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.model.run import Run


@cached_per_run
def waits_for_gpu(run: Run) -> Flags:
    """The labels in which the host does nothing but wait for the device. In a run without a GPU,
    a fence waits for the host's own threads, which is work."""
    return run.labels.having(run.nodes.of_role("device_wait") & run.uses_gpu)


@cached_per_run
def communicates(run: Run) -> Flags:
    """The labels of the GPU kernels, such as NCCL's, in which a GPU waits for other GPUs."""
    return run.labels.having(run.nodes.on_gpu & run.nodes.of_role("communication"))


@cached_per_run
def is_work(run: Run) -> Flags:
    """The labels whose self time is spent working, on the host or the GPU, and not waiting."""
    nodes = run.nodes
    is_call = nodes.of_kind("mpi") | nodes.of_role("communication", "startup")
    others = is_call | (nodes.inside(is_call) & ~nodes.on_gpu) | nodes.is_detached
    others |= nodes.is_tool | ~nodes.has_known_role
    return ~run.labels.having(others) & ~waits_for_gpu(run)


@cached_per_run
def gpu_time_is_complete(run: Run) -> bool:
    """Whether run.gpu_ns misses so little that it tells how long a GPU was idle."""
    on_gpu, timings = run.nodes.on_gpu, run.timings
    is_timed = timings.covered[on_gpu].sum() >= 0.99 * timings.count[on_gpu].sum()
    # The first release estimated each kernel's time, and not their union.
    is_timed &= not timings.is_estimate[on_gpu].any() or bool((run.gpu_untimed_ns > 0).any())
    # Collecting counters keeps the GPU waiting, and hides a few launches that may be long.
    is_timed &= not timings.tool_ns.max() > 0.01 * run.length_ns
    is_intact = run.collectors.states("gpu_time") <= {"active", "unused"}
    return run.uses_gpu and bool(is_timed) and is_intact and not run.is_paused
