"""What the journals of a job that hangs in NCCL tell, while it runs and after SIGKILL."""

import re

import gprof_mpi
from nccl_jobs import launcher, nccl_cases
from running_job import Job, eventually


def without_times(text):
    return re.sub(r" at [\w.]+:\d+|, [\d.]+ \w+ earlier", "", text)


def stuck(result):
    block = re.search(r"^Stuck in NCCL\n((?:  .*\n)+)", result.stderr, re.M)
    lines = without_times(block[1]).splitlines() if block else []
    return [line.strip() for line in lines]


def test_missing_rank_different_sizes_and_a_receive_with_no_send(build, run):
    expected = [
        "collective 1 on communicator 0x51: the calls differ",
        "ranks 0, 1, 3 called ncclAllReduce of 4000 bytes",
        "rank 2 called ncclAllReduce of 2000 bytes",
        "collective 201 on communicator 0xfedcba9876543210: a rank is missing",
        "ranks 0, 1, 2 called ncclAllReduce of 977 KiB in gradients",
        "rank 3 has not called it",
        "rank 3 is in load_batch",
        "called from hangs",
        "called from run_case",
        "called from main",
        "a message on communicator 0x2: a rank is missing",
        "rank 0 called ncclRecv",
        "rank 1 has not called its side of it",
    ]
    command = "env", f"LD_PRELOAD={build.library}", nccl_cases(build), "hangs"
    with Job(run, *launcher(4), *command, env={"GPROF_MPI_BUDGET": 0}) as job:
        job.pids += [int(job.process.stdout.readline().split()[1]) for _ in range(3)]
        eventually(lambda: stuck(run.recover())[: len(expected)] == expected, pause=1)
    result = run.recover()
    assert stuck(result)[: len(expected)] == expected

    # Ranks 0 to 2 have enqueued two more, and have finished none of the three.
    world = result.profile.nccl_communicators.where(communicator="0xfedcba9876543210")
    assert [(row.collectives, row.finished) for row in world] == [(203, 200)] * 3 + [(200, 200)]
    assert {row.bytes for row in result.profile.nccl_hangs.where(hang=1)} == {10**6, -1}
    notes = [without_times(note) for note in gprof_mpi.open(result.files[0]).notes[:2]]
    assert notes == [
        "Stuck in NCCL: collective 1 on communicator 0x51: the calls differ. Ranks 0-1, 3 called "
        "ncclAllReduce of 4,000 bytes; rank 2 called ncclAllReduce of 2,000 bytes.",
        "Stuck in NCCL: collective 201 on communicator 0xfedcba9876543210: a rank is missing. "
        "Ranks 0-2 called ncclAllReduce of 977 KiB in gradients; rank 3 has not called it. "
        "Rank 3 is in load_batch, called from hangs, called from run_case, called from main.",
    ]
