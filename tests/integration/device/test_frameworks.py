"""What frameworks need, on the stand-ins: helper threads, numbered labels, Python callers and
memory pools. Each job has two ranks."""

import sys

import gprof_mpi
import pytest
from annotated_programs import library, nvtx_include
from gprof_mpi.cli.app import app
from harness import Runner, program_source
from nccl_jobs import launcher, standin_nccl

STEPS, MS = 100, 10**6
INFERRED = "step", "backward", "(other thread, inferred)"
PACKAGE = """
import ctypes
library = ctypes.CDLL({!r})
def launch(name, ns): library.standin_kernel(name, ctypes.c_uint64(ns))
def backward(): library.backward()
"""


@pytest.fixture(scope="module", params=["recorded", "sampled"])
def job(request, build, tmp_path_factory):
    flags = nvtx_include(build), *standin_nccl(build)
    path = library(build, "device/standin_framework.c", *flags, name="libc10_cuda.so")
    packages = tmp_path_factory.mktemp("python") / "site-packages"
    packages.mkdir()
    (packages / "framework.py").write_text(PACKAGE.format(str(path)))
    env = {"PYTHONPATH": packages, "GPROF_MPI_BUDGET": 0, "LD_PRELOAD": build.library}
    if request.param == "sampled":
        env |= {"GPROF_MPI_BUDGET": "0.2%", "GPROF_MPI_TEST_SHORT_WINDOW": 1}
        env["LD_PRELOAD"] = f"{build.library} {build.standin_libcuda()}"
    run = Runner(build, tmp_path_factory.mktemp("job"))
    script = program_source("device/standin_training.py")
    result = run(*launcher(2), sys.executable, script, request.param, preload=False, env=env)
    assert (result.profile.ranks[0].sampled_from_ns > 0) == (request.param == "sampled")
    return result


def test_helper_thread_works_under_the_main_threads_range(job):
    rows = job.profile.timings.where(rank=0)
    below = {row.node[3:]: row.count for row in rows if row.node[:3] == INFERRED and row.node[3:]}
    assert below[("gradient",)] == 3 * STEPS
    assert below[("memset",)] == below[("NCCL:ncclAllReduce",)] == STEPS
    assert {row.node[:-1] for row in rows.where(name="gradient")} == {INFERRED}
    assert job.profile.nccl.one(rank=0).node == (*INFERRED, "NCCL:ncclAllReduce")
    on_host = [row for row in rows if row.node[:-1] == INFERRED and "gpu" not in row.kind]
    inferred = rows.one(kind="inferred")
    assert inferred.total_ns == pytest.approx(sum(row.total_ns for row in on_host), abs=10)
    assert inferred.timed == inferred.count


def test_independent_threads_stay_at_the_top(job):
    rows = job.profile.timings.where(rank=0)
    for name, count in ("own stream", 5), ("prefetch", 10), ("in Python", 5):
        assert {row.node: row.count for row in rows.where(name=name)} == {(name,): count}


def test_tree_counts_nothing_twice(job):
    tree = gprof_mpi.open(job.files[0]).tree.set_index("path")
    backward = tree.loc["step > backward"]
    assert backward.self_ns == backward.mean_ns
    assert backward.gpu_ns >= 0.9 * 0.3 * STEPS * MS
    parts = tree.gpu_ns[["step > forward", "step > backward"]].sum()
    assert tree.gpu_ns["step"] == pytest.approx(parts)


def test_running_ids_fold_and_few_numbers_do_not(job):
    counts = job.profile.timings.where(rank=0, kind="nvtx").totals("count", "node")
    assert counts[("batch *",)] == counts["batch *", "conv2d, seq = *, op_id = *"] == 300
    assert counts[("request *",)] == 300
    assert counts[("XlaModule:#hlo_module=jit_f2,program_id=*#",)] == 20
    numbered = {node[-1] for node in counts if node[-1][-1].isdigit()}
    assert numbered == {f"level {n}" for n in range(8)} | {f"layer {n}" for n in range(96)}


def test_kernel_time_by_python_function(job):
    table = gprof_mpi.open(job.files[0]).report_table("gpu-functions").set_index("name")
    # One kernel has both callers, so only the times of its launches tell them apart.
    assert table.time_ns["attention"] == pytest.approx(0.9 * STEPS * MS, rel=0.25)
    assert table.time_ns["projection"] == pytest.approx(0.3 * STEPS * MS, rel=0.5)
    assert table.inferred_ns["step"] >= 0.9 * 0.3 * STEPS * MS
    assert table.inferred_ns["attention"] == 0
    assert table.site["attention"] == "standin_training.py:21"
    assert table.estimated.all()


def test_outputs_say_what_is_inferred_and_pooled(job, capsys):
    assert "GPU peaks are PyTorch's pool" in job.stderr
    app(["report", str(job.files[0])], standalone_mode=False)
    report = " ".join(capsys.readouterr().out.split())
    assert "(other thread, inferred) is what another thread did" in report
    assert "Kernel time by Python function" in report
    assert "the pool that PyTorch's caching allocator took" in report
