"""Real NCCL, on two ranks that share the GPU and talk through sockets."""

import json
import re
import sys
from pathlib import Path

import pytest
from harness import SOURCE
from nccl_jobs import SOCKETS, real_nccl_with_mpi
from running_job import Job, eventually

pytestmark = [pytest.mark.usefixtures("gpu"), pytest.mark.gpu_alone]
PROGRAMS = Path(__file__).parent / "programs"
# By function: the data type, and the bytes of each call on rank 0.
CALLS = {
    "ncclAllGather": ("float64", 8000),
    "ncclBroadcast": ("uint8", 100),
    "ncclSend": ("float32", 4000),
    "ncclRecv": ("float32", 12000),
    "ncclAllReduce": ("float32", 4 << 18),
}


@pytest.fixture
def torchrun(build):
    pytest.importorskip("torch")
    words = "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2", PROGRAMS / "ddp.py"
    return sys.executable, *words


@pytest.mark.parametrize("library", ["-lnccl", "-lnccl_static"])
def test_c_program_with_mpi(build, run, library):
    program = real_nccl_with_mpi(build, library)
    result = run(program, "graph", ranks=2, env={**SOCKETS, "GPROF_MPI_BUDGET": 0})
    assert result.stdout == f"sum {sum(2 * (i % 7) + 1 for i in range(1 << 18))}\n"
    profile = result.profile
    rows = profile.nccl.where(rank=0)
    assert {row.function: (row.datatype, row.count, row.timed, row.bytes) for row in rows} == {
        function: (datatype, 10, 10, 10 * size) for function, (datatype, size) in CALLS.items()
    }
    all_reduce = rows.one(function="ncclAllReduce")
    assert all_reduce.captured == 1
    assert all_reduce.algorithm in ("RING", "TREE")
    assert profile.nccl_peers.totals("bytes", "rank") == {0: 40_000, 1: 120_000}
    assert [(row.collectives, row.finished) for row in profile.nccl_communicators] == [(30, 30)] * 2
    assert profile.timings.total("count", name="MPI_Bcast") == 2


def test_ddp_with_a_slow_function_on_one_rank(build, run, torchrun):
    bare = run(*torchrun, preload=False, env=SOCKETS)
    result = run(build.bindir / "gprof-mpi-run", *torchrun, "slow", preload=False, env=SOCKETS)
    assert result.stdout == bare.stdout
    gradients = result.profile.nccl.where(function="ncclAllReduce", datatype="float32")
    assert gradients.totals("bytes", "rank") == dict.fromkeys((0, 1), 60 * 2 * 512 * 512 * 4)
    top = next(row for row in result.profile.blame if row.loss == "waiting")
    assert (result.profile.functions[top.function].name, top.late_rank) == ("augment", 1)
    reader = sys.executable, "-m", "gprof_mpi", "report", result.profile.path, "--format=json"
    report = run(*reader, preload=False, env={"PYTHONPATH": SOURCE / "python/src"}).stdout
    first = json.loads(report)["findings"][0]
    print(first)
    assert (first["subject"], first["rank"]) == ("augment", 1)
    counts = gradients.totals("count", "node")
    print(counts)
    inferred = "backward", "(other thread, inferred)", "NCCL:ncclAllReduce"
    assert counts[inferred] >= 0.8 * sum(counts.values())


def test_ddp_rank_that_skips_a_step_is_named_after_sigkill(build, run, torchrun):
    with Job(run, build.bindir / "gprof-mpi-run", *torchrun, "skip", env=SOCKETS) as job:
        job.pids += [int(job.process.stdout.readline().split()[1]), job.process.pid]
        eventually(lambda: "Stuck in NCCL" in run.recover().stderr)
    summary = run.recover().stderr
    assert re.search(r"rank 0 called ncclAllReduce of [\d.]+ MiB", summary)
    assert re.search(r"rank 1 has not called it\n +rank 1 is in wait_for_data at ddp.py", summary)
