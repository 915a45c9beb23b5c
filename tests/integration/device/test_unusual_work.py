"""GPU work whose records CUPTI withholds, merges or does not tie to a launch, on the stand-in."""

import subprocess

import pytest

UNTIED = "gpu_work.untied"


@pytest.fixture
def case(build, run):
    program = build.compile_with_standin("device/standin_unusual.c")
    return lambda *words, **options: run(program, *words, preload=False, **options)


@pytest.fixture
def cuda_13(build):
    if int(build.need("cuda_major")[0]) < 13:
        pytest.skip("this case makes calls of CUDA 13")


def on_gpu(profile):
    rows = [row for row in profile.timings if row.kind.startswith("gpu_")]
    return {"/".join(row.node): (row.count, row.timed, row.total_ns) for row in rows}


def is_untied(profile):
    return bool(profile.metadata.where(key=UNTIED))


FINISHED = {
    "brief": (6000, 6000, 60_000),
    "memcpy dtoh": (200, 200, 2000),
    "memset": (200, 200, 2000),
}


def test_job_killed_inside_a_kernel_keeps_what_had_finished_before_it(case, run):
    case("killed_in_kernel", status=-9)
    result = run.recover()
    assert on_gpu(result.profile) == {
        "brief": (6000, 3000, 30_000),
        "memcpy dtoh": (100, 100, 1000),
        "memset": (100, 100, 1000),
        "lengthy": (1, 0, 0),
    }
    assert "copies, memsets and graphs launched after those are missing" in result.stderr


def test_long_kernel_keeps_its_time_and_nothing_counts_twice(case):
    assert on_gpu(case("held_up").profile) == FINISHED | {"lengthy": (1, 1, 777)}


@pytest.mark.timing
def test_fatal_error_of_cupti(case, cuda_13):
    result = case("fatal_error")
    cupti = result.profile.collectors.one(name="cupti")
    assert (cupti.state, cupti.reason) == ("partial", "CUPTI had a fatal error (STANDIN_ERROR)")
    assert cupti.stopped_ns > 0
    assert on_gpu(result.profile) == {"k": (1, 1, 10)}
    assert result.profile.ranks[0].gpu_ns == -1
    assert "GPU times, copies and memory are missing after" in result.stderr


def test_batch_counts_each_piece(case, cuda_13):
    profile = case("batch").profile
    assert on_gpu(profile) == {"pieces/memcpy htod": (9, 9, 853)}
    assert (profile.copies.one().count, profile.copies.one().bytes) == (9, 3700)


@pytest.mark.parametrize(
    ("name", "path"), [("cuMemcpyWithNewsAsync_v3", "caller/memcpy htod"), (None, "memcpy htod")]
)
def test_call_that_is_newer_than_the_build(case, name, path):
    profile = case("newer_call", env={"STANDIN_NEWER_CALL": name}).profile
    assert on_gpu(profile) == {path: (1, 1, 10)}
    assert is_untied(profile) == (not name)


def test_capture_that_begins_unannounced(case):
    counts = on_gpu(case("unannounced_capture").profile)
    assert {name: figures[0] for name, figures in counts.items() if figures[0]} == {"k": 1}


def test_pool_is_in_the_space_of_its_memory(case, cuda_13):
    profile = case("pools").profile
    assert profile.memory_peaks.totals("bytes", "space") == {
        "cuda unknown pool": 1,
        "cuda pinned": 2,
        "cuda:1 device": 4,
        "cuda managed": 8,
    }
    assert profile.uvm.total("bytes") == 4096


def test_discard_and_prefetch_is_a_prefetch(case, cuda_13):
    row = case("discard_and_prefetch").profile.uvm.one()
    assert (row.node, row.attribution) == (("stage",), "certain")


@pytest.mark.parametrize(
    ("name", "rounds", "has_untied"),
    [
        (
            "graph_loops",
            {"first/": 2, "other graph/": 3, "after the stream/": 5, "after the context/": 7},
            False,
        ),
        ("queued_graph_loops", {"solve/first/": 2, "solve/": 3, "solve/third/": 5}, True),
        ("many_graph_loops", {"again/": 2, "": 1}, True),
    ],
)
def test_kernels_of_a_loop_keep_their_region(case, cuda_13, name, rounds, has_untied):
    profile = case(name).profile
    assert on_gpu(profile) == {f"{path}round": (n, n, 10 * n) for path, n in rounds.items()}
    assert is_untied(profile) == has_untied


@pytest.mark.parametrize(
    ("code", "state", "moved"),
    [
        ("__device__ int n; __global__ void k() { n++; }", "active", 0),
        ("__managed__ int n; __global__ void k() { n++; }", "active", 4096),
        ("__global__ void c() {} __global__ void k() { c<<<1, 1>>>(); }", "partial", 0),
        ("__global__ void k(cudaGraphExec_t g) { cudaGraphLaunch(g, 0); }", "partial", 0),
    ],
    ids=["plain", "managed variable", "device launch", "device graph"],
)
def test_what_only_the_device_code_tells(build, case, tmp_path, code, state, moved):
    (tmp_path / "k.cu").write_text(code)
    subprocess.run([*build.need("nvcc"), "-cubin", "-rdc=true", "k.cu"], cwd=tmp_path, check=True)
    result = case("load_cubin", "k.cubin")
    assert (result.profile.states("cupti"), result.profile.uvm.total("bytes")) == ([state], moved)
    assert ("kernels can launch others" in result.stderr) == (state == "partial")
    whole = (tmp_path / "k.cubin").read_bytes()
    (tmp_path / "k.cubin").write_bytes(whole[: len(whole) // 2])
    assert on_gpu(case("load_cubin", "k.cubin").profile) == {"k": (1, 1, 10)}
