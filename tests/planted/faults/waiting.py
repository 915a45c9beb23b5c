from fault import Fault, Launch

SPINNING_ON_TWO_CORES = ("--cpu-set", "0,1", "--mca", "mpi_yield_when_idle", "0")


def fault(name, rule, *names, ranks=2, **env):
    return Fault(name, rule, "waiting.c", names, Launch(ranks=ranks, env=env))


FAULTS = [
    fault("heavy_rank", "imbalance", "Rank 1 spends", "uneven_part at waiting.c"),
    fault("moving_load", "moving-imbalance", "in uneven_part that moves"),
    fault("measured_load", "moving-imbalance", "in uneven_part that moves", GPROF_MPI_BARRIER=1),
    fault("moving_halo", "moving-imbalance", "in uneven_part that moves", "MPI_Sendrecv"),
    fault("chain_of_waits", "imbalance", "Rank 3 spends", "slow_stage", ranks=4),
    fault("polled_sender", "imbalance", "Rank 1 spends", "uneven_part", "MPI_Test"),
    fault("idle_manager", "uneven-roles", "Rank 0 has a role", "even_part"),
    fault("one_after_another", "mpi-wait", "one after another"),
    fault("large_relay", "mpi-wait", "one after another"),
    Fault(
        "surplus_manager",
        "uneven-roles",
        "waiting.c",
        ("Rank 2 has a role", "too few cores only because of rank 2"),
        Launch(ranks=3, mpirun=SPINNING_ON_TWO_CORES),
        Launch(ranks=2, mpirun=SPINNING_ON_TWO_CORES),
    ),
    fault("tiny_sums_and_sends", "tiny-reductions", "reductions and messages", "MPI_Sendrecv"),
    fault("tiny_sums", "tiny-reductions", "solve at waiting.c", "through library_sum", "of 8 B"),
    fault("tiny_sends", "tiny-messages", "MPI_Sendrecv", "swap at waiting.c"),
    fault("many_barriers", "empty-calls", "Many barriers", "many_barriers at waiting.c"),
    fault("new_communicators", "empty-calls", "make or free", "MPI_Comm_split"),
    fault("many_fences", "empty-calls", "locks and fences", "MPI_Win_fence"),
    fault("large_sends", "large-messages", "MPI_Sendrecv", "16.0 MiB"),
    fault("transposes", "large-collectives", "MPI_Alltoall", "16.0 MiB"),
    Fault("slow_host", "slow-host", "slow_host.c", ("is slow", "ranks 2"), Launch(ranks=4)),
    *(
        Fault(name, rule, "uneven_gpus.c", (text,), Launch(ranks=2), uses_standin=True)
        for name, rule, text in (
            ("slow_gpu", "slow-gpu", "GPU of rank 1"),
            ("heavy_kernel", "imbalance", 'GPU kernel "flux"'),
        )
    ),
]
