"""What each MPI call is for: its role and operation, as src/format/enums.h defines them."""

from __future__ import annotations

import re

# The first pattern that matches the whole name, less its MPI_, wins.
ROLES = {
    "Init|Init_thread|Session_init": "STARTUP",
    "Finalize": "SHUTDOWN",
    "File_.*": "IO",
    "Test.*|Iprobe|Improbe|Request_get_status.*": "POLL",
    ".*": "COMMUNICATION",
}
OPERATIONS = {
    ".*([Ss]end|[Rr]ecv).*": "SEND_RECEIVE",
    # In other collectives, a rank that needs nothing from a late one may not wait for it.
    "Barrier|Allreduce|Allgatherv?|Alltoall|Reduce_scatter_block": "ALL_TO_ALL",
    ".*": "OTHER",
}


def first_match(patterns: dict[str, str], name: str) -> str:
    return next(each for key, each in patterns.items() if re.fullmatch(f"MPI_(?:{key})", name))


def all_wait_for_all(name: str) -> bool:
    return first_match(OPERATIONS, name) == "ALL_TO_ALL"


def tag_of(name: str) -> str:
    """The C expression for the call's kind, role and operation."""
    role, operation = first_match(ROLES, name), first_match(OPERATIONS, name)
    return f"GPM_TAG(GPM_MPI, GPM_ROLE_{role}, GPM_OP_{operation})"
