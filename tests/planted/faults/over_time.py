from fault import Fault, Launch

FAULTS = [
    Fault("slowing_rank", "slowdown", "over_time.c", ('"flux" on rank 1',), Launch(ranks=2)),
    Fault("leak", "memory-growth", "over_time.c", ("Resident memory",)),
]
