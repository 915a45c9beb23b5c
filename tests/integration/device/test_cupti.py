"""The unmodified CUPTI backend, fed by the stand-in."""

import shutil

import pytest

MS, DEVICE = 10**6, "cuda:0 device"


@pytest.fixture
def case(build, run):
    program = build.compile_with_standin("device/standin_cases.c")
    return lambda *words, **options: run(program, *words, preload=False, **options)


def figures(row):
    return row.count, row.timed, row.total_ns


@pytest.mark.timing
def test_operations_are_under_the_label_that_launched_them(case):
    result = case("labelled", ranks=2, env={"WITH_MPI": 1})
    profile = result.profile
    for rank in range(2):
        timings = profile.timings.where(rank=rank)
        kernel = timings.one(node=("solve", "axpy", "axpy(double*, int)"), kind="gpu_kernel")
        assert (*figures(kernel), kernel.min_ns, kernel.max_ns) == (3, 3, 6 * MS, MS, 3 * MS)
        assert kernel.stddev_ns == pytest.approx((2 / 3) ** 0.5 * MS, abs=1)
        assert timings.one(node=("solve", "memset"), kind="gpu_memset").bytes == 4096
        assert figures(timings.one(node=("f",))) == (1, 1, 50 * MS)
        assert timings.one(name="cuCtxSynchronize", kind="cuda_api").count == 1
        assert profile.ranks[rank].gpu_ns == 57 * MS
    shape = profile.launches.one(rank=1, name="axpy(double*, int)")
    assert (shape.grid_x, shape.grid_y, shape.block_x, shape.count) == (100, 2, 128, 3)
    assert (shape.registers, shape.shared_bytes) == (32, 1024)
    assert profile.nodes.one(name="axpy(double*, int)").symbol == "_Z4axpyPdi"
    assert profile.ranks[0].gpu == "Stand-in GPU-00000000-0000-0000-0000-000000000000"
    assert profile.ranks[0].gpu_memory_bytes == 16 << 30
    assert profile.states("cupti") == profile.states("uvm") == ["active"] * 2
    assert "Unified memory" not in result.stderr
    assert "GPU times may be too high: 2 ranks take turns" in result.stderr
    assert not profile.nodes.where(name="late")
    assert sum("after MPI_Finalize" in line for line in result.lines) == 1


@pytest.mark.parametrize(
    ("name", "path", "expected"),
    [
        ("odd_times", ("odd", "k"), (4, 1, 7)),
        ("threads", ("k",), (4000, 4000, 40_000)),
        ("wrapping_ids", ("around", "k"), (4000, 4000, 40_000)),
        ("failed_launch", ("k",), (1, 1, 10)),
        ("still_running", ("k",), (1, 0, 0)),
        ("dropped", ("k",), (2, 1, 10)),
        ("paused", ("k",), (2, 2, 20)),
        ("cancelled", ("k",), (1, 1, 10)),
        ("forked", ("k",), (1, 1, 10)),
    ],
)
def test_counts_are_exact_whatever_the_records(case, name, path, expected):
    profile = case(name).profile
    (row,) = [row for row in profile.timings if row.kind.startswith("gpu_")]
    assert (row.node, figures(row)) == (path, expected)
    assert profile.states("cupti") == ["partial" if name == "dropped" else "active"]


@pytest.mark.parametrize(("setting", "expected"), [(0, (3, 3, 111)), (1, (1, 1, 10))])
def test_cuda_profiler_api_drives_measuring_if_asked(case, setting, expected):
    profile = case("profiler_api", env={"GPROF_MPI_CUDA_PROFILER_API": setting}).profile
    assert figures(profile.timings.one(name="k")) == expected


def test_process_that_only_starts_cuda_leaves_nothing(case, run):
    """MPI's daemons do so, to learn the machine's topology."""
    result = case("nothing")
    assert (result.files, result.stderr, run.left_journals()) == ([], "", [])


def test_gpu_time_is_a_union(case):
    profile = case("two_streams").profile
    assert profile.timings.totals("total_ns", "name") == {"a": 100 * MS, "b": 100 * MS}
    assert profile.ranks[0].gpu_ns == 101 * MS


def test_kernel_that_outlasts_many_others(case):
    profile = case("persistent_kernel").profile
    assert figures(profile.timings.one(node=("server", "long"))) == (1, 1, 6 * MS)
    assert profile.timings.one(name="short").count == 300_000
    assert profile.ranks[0].gpu_ns == 6 * MS


def test_graph_is_counted_where_it_is_replayed_in_flat_memory(case):
    short, long = case("graph", 200_000).profile, case("graph", 10**6).profile
    kernels = long.timings.where(kind="gpu_kernel")
    assert {row.node: figures(row) for row in kernels} == {
        ("replay", "a"): (10**6, 10**6, 10 * MS),
        ("replay", "b"): (10**6, 10**6, 30 * MS),
    }
    assert long.ranks[0].gpu_ns == 40 * MS
    assert long.ranks[0].rss_peak_bytes < short.ranks[0].rss_peak_bytes + (1 << 20)


def test_killed_job_keeps_what_was_flushed(case, run):
    assert not case("killed", status=-9).files
    profile = run.recover().profile
    assert figures(profile.timings.one(name="k")) == (2, 1, 123)
    assert profile.ranks[0].gpu_ns == 123


def test_peaks_for_each_device_and_kind(case):
    profile = case("memory").profile
    assert profile.memory_peaks.totals("bytes", "space") == {
        DEVICE: 1300,
        "cuda:1 device": 50,
        "cuda pinned": 30,
        "cuda managed": 40,
    }
    assert profile.memory_at_peak.where(space=DEVICE).totals("bytes", "label", "origin") == {
        ("cudaMalloc", ("grow",)): 600,
        ("cudaMallocAsync", ("grow",)): 700,
    }
    assert profile.memory_at_end.totals("bytes", "label") == {"cudaMalloc": 600}


def test_virtual_memory_lives_until_it_is_unmapped(case):
    profile = case("virtual_memory").profile
    assert (profile.memory_peaks.one().bytes, profile.memory_at_end.one().bytes) == (0x3000, 0x1000)


def test_copies_are_resolved_to_views_and_counted_once(case):
    rows = {
        (r.name, r.from_label, r.from_origin, r.to_space, r.to_label): (
            r.count,
            r.bytes,
            r.total_ns,
        )
        for r in case("copies").profile.copies
    }
    assert rows == {
        ("deep_copy Cuda to Host", "v", ("two",), "Host", "v_mirror"): (5, 15_000, 55),
        ("memcpy htod pageable", "v_mirror", ("one",), "Cuda", "v"): (1, 8, 13),
        ("memcpy dtoh pageable", "v", ("one",), "pageable host", ""): (1, 16, 17),
    }


def test_transfer_that_comes_after_the_free_finds_its_view(case):
    result = case("managed_view")
    assert result.profile.uvm.totals("bytes", "node", "label") == {
        (("pack", "k"), "cudaMallocManaged"): 128,
        (("pack", "k"), "halo"): 4096,
        (("pack", "k"), ""): 8192 - 4096 - 128,
    }
    assert ["pack", "to", "GPU", "4.00", "KiB", "halo"] in map(
        str.split, result.stderr.splitlines()
    )


@pytest.mark.parametrize(
    ("of_managed", "label", "state"), [(0, "cudaMallocManaged", "active"), (1, "", "partial")]
)
def test_label_outlives_other_frees_or_its_loss_is_reported(case, of_managed, label, state):
    profile = case("churn", of_managed).profile
    assert (profile.uvm.one().label, profile.states("uvm")) == (label, [state])


def test_free_that_waits_while_its_address_is_reused(case):
    profile = case("slow_free").profile
    assert (profile.uvm.one().label, profile.uvm.one().origin) == ("cudaMallocManaged", ())
    assert profile.memory_peaks.one().bytes == 8192


def test_transfers_honour_pauses_and_drops(case):
    profile = case("paused_transfer").profile
    assert profile.uvm.total("bytes") == 24
    assert profile.states("uvm") == ["partial"]


def test_main_thread_outside_every_node_is_a_candidate(case):
    row = case("other_thread").profile.uvm.one()
    assert (row.name, row.attribution) == ("idle", "ambiguous")


def test_exit_from_a_signal_handler_does_not_hang(case, run):
    for _ in range(10):
        shutil.rmtree(run.journals, ignore_errors=True)
        assert "signal handler" in case("exit_in_handler", status=14, timeout=20).stderr
    assert run.recover().profile.timings.one(name="k").count > 0


def check_unavailable(result, cause):
    profile = result.profile
    assert result.stdout == "done\n" * len(profile.ranks)
    assert sum("is not profiled" in line for line in result.lines) == 1
    assert set(profile.states("cupti") + profile.states("uvm")) == {"unavailable"}
    assert cause in profile.collectors.one(rank=0, name="cupti").reason
    assert {rank.gpu_ns for rank in profile.ranks} == {-1}
    assert profile.summary.one(node=("solve", "axpy")).count == 3 * len(profile.ranks)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [("version", "CUPTI version"), ("subscriber", "another tool"), ("activity", "did not start")],
)
def test_cupti_refuses(case, failure, cause):
    env = {"STANDIN_FAIL": failure, "WITH_MPI": 1}
    check_unavailable(case("labelled", ranks=3, env=env), cause)


def test_only_versions_with_known_records_are_read(build, case):
    known, unknown = {"12": ([28], [17, 29, 130000]), "13": ([130000, 130501], [28, 139900])}[
        build.need("cuda_major")[0]
    ]
    for version in known:
        assert case("labelled", env={"STANDIN_VERSION": version}).profile.ranks[0].gpu_ns == 57 * MS
    for version in unknown:
        result = case("labelled", env={"STANDIN_VERSION": version})
        check_unavailable(result, f"has CUPTI version {version}, and this build reads")


def test_another_tool_has_the_injection(case):
    env = {"CUDA_INJECTION64_PATH": "/opt/other/tool.so"}
    check_unavailable(case("labelled", env=env), "names another tool")


def test_nsight_compute_finds_the_injection_unset(case, run):
    env = {"NV_COMPUTE_PROFILER_PERFWORKS_DIR": "/opt/ncu"}
    check_unavailable(case("labelled", env=env), "under Nsight Compute")
    assert "CUDA_INJECTION64_PATH" in run("env").stdout
    assert "CUDA_INJECTION64_PATH" not in run("env", env=env).stdout
    child = run("env", "NV_COMPUTE_PROFILER_PERFWORKS_DIR=/opt/ncu", "env")
    assert "CUDA_INJECTION64_PATH" not in child.stdout


@pytest.mark.parametrize(("damage", "cause"), [("remove", "missing"), ("empty", "cupti.so")])
def test_module_does_not_load(build, case, tmp_path, damage, cause):
    shutil.copytree(build.libdir, tmp_path / "lib", symlinks=True)
    module = tmp_path / "lib/gprof_mpi/cupti.so"
    module.unlink()
    if damage == "empty":
        module.touch()
    check_unavailable(case("labelled", env={"LD_LIBRARY_PATH": tmp_path / "lib"}), cause)


def test_stub_driver(build, run, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(build.found["cuda_home"] + "/lib64/stubs/libcuda.so")
    if not (tmp_path / "libcuda.so.1").exists():
        pytest.skip("this toolkit has no stub of the driver")
    env = {"WITH_MPI": 1, "STANDIN_FAIL": "driver"}
    # Only the rank gets the stub: on a machine with a GPU, MPI's daemon would start CUDA too.
    stub = ["env", f"LD_PRELOAD={tmp_path / 'libcuda.so.1'}"]
    program = build.compile_with_standin("device/standin_cases.c")
    check_unavailable(run(*stub, program, "labelled", ranks=1, preload=False, env=env), "stub")


def test_counters_refused_and_the_rest_works(case):
    result = case("labelled", env={"STANDIN_FAIL": "counters"})
    assert result.profile.states("uvm") == ["unavailable"]
    assert "refused the counters" in result.profile.collectors.one(name="uvm").reason
    assert result.profile.ranks[0].gpu_ns == 57 * MS


def test_gpu_turned_off(case):
    result = case("labelled", env={"GPROF_MPI_GPU": "off"})
    assert result.profile.states("cupti") == ["disabled"]
    assert not result.profile.timings.where(kind="gpu_kernel")
