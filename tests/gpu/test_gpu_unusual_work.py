"""GPU work whose records CUPTI withholds, merges or does not tie to a launch, on a real GPU."""

import subprocess
from pathlib import Path

import pytest
from harness import SOURCE, locked

KIB, MS = 1 << 10, 10**6
FINISHED = dict.fromkeys(["brief", "memset", "memcpy dtoh"], (300, 300))


@pytest.fixture
def case(build, run, gpu):
    """Kernels that launch others need nvcc's own link step."""
    if int(build.need("cuda_major")[0]) < 13:
        pytest.skip("the program makes calls of CUDA 13")

    def case(name, **options):
        flags = ["-rdc=true", "-DDEVICE_LAUNCHES"] if name.startswith("device_") else []
        program = build.programs / f"unusual_work{len(flags)}"
        source = Path(__file__).parent / "programs/unusual_work.cu"
        nvcc = [*build.need("nvcc"), *build.found["nvccflags"].split(), f"-I{SOURCE}", *flags]
        with locked(program.with_suffix(".lock")):
            if not program.exists():
                subprocess.run([*nvcc, source, "-ldl", "-o", program], check=True)
        return run(build.bindir / "gprof-mpi-run", program, name, preload=False, **options)

    return case


def on_gpu(profile):
    rows = [row for row in profile.timings if row.kind.startswith("gpu_") and row.count]
    return {"/".join(row.node): (row.count, row.timed) for row in rows}


def test_job_killed_inside_a_kernel_keeps_what_had_finished_before_it(case, run):
    case("killed_in_kernel", status=None)
    assert on_gpu(run.recover().profile) == {
        "brief": (300, 150),
        "memset": (150, 150),
        "memcpy dtoh": (150, 150),
        "lengthy": (2, 0),
    }


@pytest.mark.gpu_alone
def test_long_kernel_keeps_its_time_and_nothing_counts_twice(case):
    profile = case("held_up").profile
    assert on_gpu(profile) == FINISHED | {"lengthy": (2, 2)}
    assert profile.timings.one(name="lengthy").total_ns == pytest.approx(4000 * MS, rel=0.01)
    assert profile.states("cupti") == profile.states("nvml") == ["active"]
    assert profile.gpu_health.total("covered_ns") > 3000 * MS
    assert not profile.metadata.where(key="gpu_work.untied")


def test_kernels_of_a_loop_keep_their_range(case):
    profile = case("graph_loops").profile
    rounds = profile.timings.where(name="round_of").totals("count", "node")
    assert {node[:-1]: count for node, count in rounds.items()} == {
        ("first",): 7,
        ("other",): 10,
        ("second",): 21,
        ("queued",): 20,
    }
    assert profile.metadata.where(key="gpu_work.untied")
    assert profile.states("cupti") == ["active"]


@pytest.mark.parametrize("name", ["device_kernels", "device_graph"])
def test_launches_from_the_device_are_flagged(case, name):
    result = case(name)
    assert not result.profile.timings.where(name="lengthy")
    assert result.profile.states("cupti") == ["partial"]
    assert "kernels can launch others" in result.stderr


def test_batch_counts_each_piece(case):
    profile = case("batch").profile
    assert on_gpu(profile) == {"pieces/memcpy htod": (5, 5)}
    assert (profile.copies.one().count, profile.copies.one().bytes) == (5, 15 * KIB)


def test_host_pool_is_not_device_memory(case):
    pooled = case("host_pool").profile.memory_at_end.where(label="cudaMallocAsync")
    assert pooled.totals("bytes", "space") == {"cuda pinned": 3 * KIB, "cuda:0 device": 5 * KIB}
