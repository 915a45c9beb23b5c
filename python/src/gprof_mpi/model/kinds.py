"""The words in which a profile says what a node is and what a collector supplies.

A later release may add kinds, roles, operations and capabilities. Readers ask only for the ones
listed here, and so pass over the others."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Role = Literal["work", "communication", "device_wait", "io", "poll", "startup", "shutdown", "tool"]
"""/nodes.role: what the time in a node is spent on. "tool" is the profiler's own time."""

Operation = Literal[
    "other", "fence", "send_receive", "all_to_all",
    "copy_htod", "copy_htod_pageable", "copy_dtoh", "copy_dtoh_pageable", "copy_dtod", "copy_htoh",
]  # fmt: skip
"""/nodes.operation: what a node does, in more detail than its role."""

Capability = Literal[
    "call_tree", "mpi_calls", "kokkos_events", "copies", "gpu_time", "gpu_memory", "uvm_transfers",
    "nvtx_ranges", "timeline", "gpu_health", "gpu_counters", "pc_samples", "stack_samples",
    "nccl_calls",
]  # fmt: skip
"""A word of /collectors.provides: data that a collector supplies when it runs."""

Activity = Literal["computing", "communication", "device_wait", "io", "thread_wait", "idle", "tool"]
"""/samples.activity: what a sampled thread was doing."""


@dataclass(frozen=True)
class Traits:
    """What all nodes of one kind (/nodes.kind) have in common."""

    family: Literal["region", "kokkos", "mpi", "nccl", "cuda", "gpu", "inferred", "root", "unknown"]
    recorded_with: Capability
    """A run that lacks this capability may have had such nodes without recording them."""
    on_gpu: bool = False
    """Whether its time is device time. Otherwise it is host time."""
    nests: bool = True
    """Whether its time is part of its parent's time."""
    is_kernel: bool = False


KINDS = {
    "region": Traits("region", "kokkos_events"),
    "section": Traits("region", "kokkos_events"),
    "nvtx": Traits("region", "nvtx_ranges"),
    "kokkos_for": Traits("kokkos", "kokkos_events", is_kernel=True),
    "kokkos_reduce": Traits("kokkos", "kokkos_events", is_kernel=True),
    "kokkos_scan": Traits("kokkos", "kokkos_events", is_kernel=True),
    "kokkos_fence": Traits("kokkos", "kokkos_events"),
    "kokkos_copy": Traits("kokkos", "kokkos_events"),
    "mpi": Traits("mpi", "mpi_calls"),
    "nccl": Traits("nccl", "nccl_calls", nests=False),
    "cuda_api": Traits("cuda", "gpu_time"),
    "gpu_kernel": Traits("gpu", "gpu_time", on_gpu=True, nests=False, is_kernel=True),
    "gpu_copy": Traits("gpu", "gpu_time", on_gpu=True, nests=False),
    "gpu_memset": Traits("gpu", "gpu_time", on_gpu=True, nests=False),
    "inferred": Traits("inferred", "gpu_time", nests=False),
    "root": Traits("root", "call_tree", nests=False),  # not in the file: the reader adds it
}
UNKNOWN_KIND = Traits("unknown", "call_tree", nests=False)

REGIONS = tuple(kind for kind, traits in KINDS.items() if traits.family == "region")
KERNELS = tuple(kind for kind, traits in KINDS.items() if traits.is_kernel)
KOKKOS_KERNELS = tuple(kind for kind in KERNELS if KINDS[kind].family == "kokkos")


def traits_of(kind: str) -> Traits:
    return KINDS.get(kind, UNKNOWN_KIND)
