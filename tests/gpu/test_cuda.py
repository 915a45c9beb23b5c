"""The CUPTI collector on a real GPU, with programs/cases.cu."""

import re
import sys
from pathlib import Path

import pytest

MIB, MS = 1 << 20, 10**6
SPIN, EMPTY, DEVICE = "spin(long long)", "void empty<1>()", "cuda:0 device"


@pytest.fixture
def case(build, run, gpu):
    program = build.compile(Path(__file__).parent / "programs/cases.cu", *build.pkg_config())
    return lambda *words, **options: run(program, *words, preload=False, **options)


@pytest.mark.parametrize("name", ["timed", "no_mpi", "forked"])
@pytest.mark.gpu_alone
def test_kernel_of_known_length(case, gpu, name):
    profile = case(name).profile
    kernel = profile.timings.one(node=("spinning", SPIN), kind="gpu_kernel")
    print(f"{kernel.total_ns} ns for 200 ms")
    assert (kernel.count, kernel.timed) == (10, 10)
    assert kernel.total_ns == pytest.approx(200 * MS, rel=0.02)
    assert profile.ranks[0].gpu_ns == kernel.total_ns
    assert profile.timings.one(name="cuCtxSynchronize").total_ns > 150 * MS
    shape = profile.launches.one()
    assert (shape.grid_x, shape.grid_y, shape.block_x, shape.shared_bytes) == (3, 2, 64, 512)
    assert profile.ranks[0].gpu.split()[-1] in gpu
    assert profile.states("cupti") == profile.states("uvm") == ["active"]


@pytest.mark.gpu_alone
def test_overlapping_kernels(case):
    profile = case("two_streams").profile
    assert profile.timings.one(name=SPIN).total_ns == pytest.approx(200 * MS, rel=0.02)
    assert profile.ranks[0].gpu_ns == pytest.approx(100 * MS, rel=0.05)


@pytest.mark.parametrize(
    ("name", "count"), [("threads", 4000), ("failed_launch", 1), ("reset", 200)]
)
def test_exact_counts(case, name, count):
    kernel = case(name).profile.timings.one(name=EMPTY)
    assert (kernel.count, kernel.timed) == (count, count)


def test_reset_frees_the_device(case):
    profile = case("reset").profile
    assert profile.memory_peaks.one(space=DEVICE).bytes == 10 * MIB
    assert not profile.memory_at_end


def test_graph_in_flat_memory(case):
    short, long = case("graph", 4000).profile, case("graph", 20000).profile
    kernels = long.timings.where(kind="gpu_kernel")
    assert {(row.node, row.count, row.timed) for row in kernels} == {
        (("replay", f"void empty<{number}>()"), 10**6, 10**6) for number in (1, 2)
    }
    assert long.ranks[0].rss_peak_bytes < short.ranks[0].rss_peak_bytes + 16 * MIB


def test_peaks(case):
    profile = case("peaks").profile
    peak = profile.memory_peaks.one(space=DEVICE)
    assert (peak.bytes, peak.node) == (130 * MIB + 1, ("grow",))
    assert profile.memory_at_peak.totals("bytes", "space", "label") == {
        (DEVICE, "cudaMalloc"): 60 * MIB,
        (DEVICE, "cudaMallocAsync"): 70 * MIB + 1,
        ("cuda pinned", "cudaHostAlloc"): 3 * MIB,
    }
    assert profile.memory_at_end.totals("bytes", "label") == {
        "cudaMalloc": 60 * MIB,
        "cudaMallocAsync": 5 * MIB,
    }


def test_virtual_memory_lives_until_it_is_unmapped(case):
    profile = case("virtual_memory").profile
    assert profile.memory_peaks.one(space=DEVICE).bytes == 64 * MIB
    assert not profile.memory_at_end


def test_copies(case):
    profile = case("copies").profile
    assert profile.copies.totals("bytes", "from_space", "from_label", "to_space", "to_label") == {
        ("pageable host", "", DEVICE, "grid"): 24 * MIB,
        (DEVICE, "grid", "cuda pinned", "cudaHostAlloc"): 3 * MIB + 100_000,
    }
    assert profile.copies.totals("count", "name") == {"memcpy htod pageable": 3, "memcpy dtoh": 4}
    assert profile.timings.one(node=("moving", "memset")).bytes == 8 * MIB


def test_kernel_running_at_finalize(case):
    assert case("nearly_done").profile.timings.one(name=SPIN).timed == 1
    result = case("still_running")
    kernel = result.profile.timings.one(name=SPIN)
    assert (kernel.count, kernel.timed) == (1, 0)
    assert "counted but not timed: 1" in result.stderr


def test_kernels_after_finalize_get_one_line(case):
    result = case("late")
    assert result.profile.timings.where(kind="gpu_kernel").totals("count", "name") == {EMPTY: 1}
    assert sum("after MPI_Finalize" in line for line in result.lines) == 1


def test_profiler_creates_no_cuda_context(case):
    result = case("context")
    assert result.stdout == "context 0\n"
    assert result.profile.states("cupti") == ["active"]


def test_cuda_profiler_api_drives_measuring(case):
    profile = case("profiler_api", env={"GPROF_MPI_CUDA_PROFILER_API": 1}).profile
    assert profile.timings.one(kind="gpu_kernel").name == "void empty<2>()"


@pytest.mark.gpu_alone
def test_killed_job_keeps_its_kernels(case, run):
    assert not case("killed", ranks=1, status=137).files
    kernel = run.recover().profile.timings.one(name=SPIN)
    assert kernel.total_ns == pytest.approx(200 * MS, rel=0.02)


def test_cuda_example(build, run, gpu):
    flags = ("--size", 256, "--steps", 30)
    result = run(build.example("halo_cuda"), *flags, ranks=4, preload=False)
    assert result.stdout == run(build.example("halo_c"), *flags, ranks=4, preload=False).stdout
    kernels = result.profile.timings.where(kind="gpu_kernel")
    assert [(row.node[0], row.count, row.timed) for row in kernels] == [("relax", 30, 30)] * 4


def test_pytorch(run, gpu):
    pytest.importorskip("torch")
    script = (
        "import torch; x = torch.empty(10**6, device='cuda')\n"
        "for _ in range(500): x.sin_()\n"
        "torch.cuda.synchronize()"
    )
    kernel = run(sys.executable, "-c", script).profile.timings.one(kind="gpu_kernel")
    assert "sin" in kernel.name
    assert (kernel.count, kernel.timed) == (500, 500)


def test_pytorch_profiler_came_first(build, run, gpu):
    """CUDA is up, and CUPTI taken, by the time that the library is loaded."""
    pytest.importorskip("torch")
    script = (
        "import ctypes, sys, torch\n"
        "with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):\n"
        "    x = torch.ones(8, device='cuda')\n"
        "    ctypes.CDLL(sys.argv[1]).gprof_mpi_push_region(b'late')\n"
        "    print(int(x.sum()))"
    )
    result = run(sys.executable, "-c", script, build.library, preload=False)
    assert result.stdout == "8\n"
    assert result.profile.states("cupti") == ["unavailable"]
    assert sum("not profiled" in line for line in result.lines) == 1


@pytest.mark.parametrize(("probe", "ranks"), [("counters", 2), ("pc_sampling", 1)])
@pytest.mark.gpu_counters
def test_check_tries_the_gpu(build, run, gpu, probe, ranks):
    command = build.bindir / "gprof-mpi-run", "--check", f"--{probe.replace('_', '-')}"
    text = run(*command, ranks=ranks, preload=False).stdout
    for part in ("cupti", "uvm", "nvml", probe):
        assert re.findall(rf"^  (\w+) +{part} ", text, re.M) == ["ok"] * ranks, text
