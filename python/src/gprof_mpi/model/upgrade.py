"""Derives the columns that profiles of the first release lack: /nodes.role, /nodes.operation,
/nodes.label and /collectors.provides.

The rules are those by which the collectors fill these columns. This is the only module that tells
what a node or a collector is from its name."""

from __future__ import annotations

from collections.abc import Callable
from typing import get_args

import numpy as np

from gprof_mpi.model.hdf5_reader import DerivedColumn, ProfileFile
from gprof_mpi.model.kinds import KOKKOS_KERNELS, Operation, Role

MPI_STARTUP = ("MPI_Init", "MPI_Init_thread", "MPI_Session_init")
MPI_POLL_PREFIXES = ("MPI_Test", "MPI_Iprobe", "MPI_Improbe", "MPI_Request_get_status")
MPI_ALL_TO_ALL = (
    "MPI_Barrier", "MPI_Allreduce", "MPI_Allgather", "MPI_Allgatherv", "MPI_Alltoall",
    "MPI_Reduce_scatter_block",
)  # fmt: skip
TOOL_CALLS = ("gprof_mpi counters", "gprof_mpi pc_sampling")
COPIES: dict[str, Operation] = {
    "memcpy htod": "copy_htod",
    "memcpy htod pageable": "copy_htod_pageable",
    "memcpy dtoh": "copy_dtoh",
    "memcpy dtoh pageable": "copy_dtoh_pageable",
    "memcpy dtod": "copy_dtod",
    "memcpy peer": "copy_dtod",
    "memcpy htoh": "copy_htoh",
}
PROVIDES = {
    "recorder": "call_tree",
    "mpi": "mpi_calls",
    "kokkos": "kokkos_events copies",
    "cupti": "gpu_time gpu_memory copies",
    "uvm": "uvm_transfers",
    "nvtx": "nvtx_ranges",
    "timeline": "timeline",
    "nvml": "gpu_health",
    "counters": "gpu_counters",
    "pc_sampling": "pc_samples",
}


def _contains(name: str, *parts: str) -> bool:
    return any(part in name for part in parts)


def _mpi_role(name: str) -> Role:
    if name in MPI_STARTUP:
        return "startup"
    if name == "MPI_Finalize":
        return "shutdown"
    if name.startswith("MPI_File_"):
        return "io"
    return "poll" if name.startswith(MPI_POLL_PREFIXES) else "communication"


def role_of(kind: str, name: str) -> Role:
    if kind == "mpi":
        return _mpi_role(name)
    if kind == "cuda_api" and name in TOOL_CALLS:
        return "tool"
    if kind == "cuda_api" and _contains(name, "Synchronize", "Memcpy", "Memset"):
        return "device_wait"
    if kind == "kokkos_fence":
        return "device_wait"
    return "communication" if kind == "gpu_kernel" and "nccl" in name else "work"


def operation_of(kind: str, name: str) -> Operation:
    if kind == "kokkos_fence" or (kind == "cuda_api" and "Synchronize" in name):
        return "fence"
    if kind == "mpi" and _contains(name, "Send", "send", "Recv", "recv"):
        return "send_receive"
    if kind == "mpi" and name in MPI_ALL_TO_ALL:
        return "all_to_all"
    return COPIES.get(name, "other") if kind == "gpu_copy" else "other"


def _node_enum(
    file: ProfileFile, members: tuple[str, ...], rule: Callable[[str, str], str]
) -> DerivedColumn:
    kind, name = file.read("nodes", "kind", "name").values()
    nodes = zip(file.names("nodes", "kind", kind), name.tolist(), strict=True)
    values = np.array([members.index(rule(k, file.strings[n])) for k, n in nodes], np.int64)
    return DerivedColumn(values, members=dict(enumerate(members)))


def _labels(file: ProfileFile) -> DerivedColumn:
    """A GPU kernel directly under a Kokkos kernel takes that kernel's name."""
    parent, kind, name = file.read("nodes", "parent", "kind", "name").values()
    kinds = np.array(file.names("nodes", "kind", kind), str)
    is_launched = (kinds == "gpu_kernel") & (parent >= 0) & np.isin(kinds[parent], KOKKOS_KERNELS)
    return DerivedColumn(np.where(is_launched, name[parent], name), index_of="strings")


def _provides(file: ProfileFile) -> DerivedColumn:
    added = {name: file.add_string(words) for name, words in PROVIDES.items()}
    names, of_row = np.unique(file.read("collectors", "name")["name"], return_inverse=True)
    words = np.array([added.get(file.strings[name], -1) for name in names], np.int64)
    return DerivedColumn(words[of_row], index_of="strings")


def add_missing_columns(file: ProfileFile) -> None:
    """Changes what `file` reads, and not the file on disk."""
    derivations: dict[tuple[str, str], Callable[[], DerivedColumn]] = {
        ("nodes", "role"): lambda: _node_enum(file, get_args(Role), role_of),
        ("nodes", "operation"): lambda: _node_enum(file, get_args(Operation), operation_of),
        ("nodes", "label"): lambda: _labels(file),
        ("collectors", "provides"): lambda: _provides(file),
    }
    for (table, column), derive in derivations.items():
        if not file.has_column(table, column):
            file.add_column(table, column, derive())
