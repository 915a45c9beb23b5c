"""The program's own CUPTI client wins. On the stand-in; tests/gpu has the same on a real GPU."""

import json
import re
import shutil
import sys

import pytest
from harness import SHORT_TIMEOUTS, SOURCE

MS = 10**6
STYLES = ["subscriber", "activity"]
REASON = "the program's own profiler (own_gpu_profiler) uses CUPTI"


@pytest.fixture
def case(build, run, tmp_path):
    program = build.compile_with_standin("attach/own_gpu_profiler.c")

    def case(name, library="linked", style="activity", **options):
        if library in ("dlopen", "copy"):
            standin = build.folder / "tests/support/.libs/libcupti.so"
            library = shutil.copy(standin, tmp_path) if library == "copy" else standin
        return run(program, name, library, style, preload=False, **options)

    return case


def cycles(style, *kernels):
    """What the client prints without us."""
    return "".join(
        f"{n} kernels, {n * (style == 'subscriber')} launches, 0 buffers lost, 0 strays\n"
        for n in kernels or (10, 11, 12)
    )


def check_stopped(profile, rank=0):
    """We have the 5 kernels that came before the client, and say that the rest is missing."""
    kernel = profile.timings.one(rank=rank, name="k")
    assert (kernel.count, kernel.timed, kernel.total_ns) == (5, 5, 5 * MS)
    for name in ("cupti", "uvm"):
        row = profile.collectors.one(rank=rank, name=name)
        assert (row.state, row.reason) == ("partial", REASON)
        assert 5 * MS < row.stopped_ns < profile.ranks[rank].wall_ns
    assert profile.ranks[rank].gpu_ns == -1


@pytest.mark.parametrize("style", STYLES)
def test_client_without_us(case, style):
    result = case("later", style=style, env={"GPROF_MPI_ENABLE": 0})
    assert (result.stdout, result.files) == (cycles(style), [])


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("library", ["linked", "dlopen", "copy"])
def test_client_starts_after_kernels(case, library, style):
    result = case("later", library, style)
    assert result.stdout == cycles(style)
    check_stopped(result.profile)
    assert result.profile.timings.one(name="work").count == 7
    assert sum(REASON in line for line in result.lines) == 1


@pytest.mark.parametrize("name", ["loaded_early", "loaded_again"])
def test_other_copy_of_cupti(case, name):
    result = case(name, "copy", "subscriber")
    assert result.stdout == cycles("subscriber")
    check_stopped(result.profile)


def test_copy_that_is_newer_than_ours_is_refused_and_a_line_says_why(build, case):
    standin = [
        SOURCE / f"tests/support/standins/cuda/{part}.c" for part in ("activity", "callbacks")
    ]
    flags = "-shared", "-fPIC", '-DSTANDIN_REAL_CUPTI=""', *build.need("cupti_cppflags")
    result = case("later", build.compile("attach/newer_cupti.c", *standin, *flags))
    assert "cuptiActivityEnable failed with 39" in result.stdout
    assert sum("has a newer libcupti" in line for line in result.lines) == 1


@pytest.mark.parametrize("style", STYLES)
def test_client_starts_before_cuda(case, style):
    result = case("first", style=style)
    assert result.stdout == cycles(style, 0, 10, 11, 12)
    row = result.profile.collectors.one(name="cupti")
    assert (row.state, row.reason, row.stopped_ns) == ("unavailable", REASON, -1)
    assert result.profile.ranks[0].gpu_ns == -1


@pytest.mark.parametrize("library", ["linked", "copy"])
def test_asking_for_the_version_starts_no_client(case, library):
    profile = case("never_started", library).profile
    row = profile.collectors.one(name="cupti")
    assert (row.state, row.stopped_ns) == ("active", -1)
    assert profile.timings.one(name="k").timed == 7


def test_thread_in_the_driver_and_a_running_kernel(case):
    result = case("busy", env=SHORT_TIMEOUTS)
    assert result.stdout == cycles("activity")
    timings = result.profile.timings
    assert (timings.one(name="long").count, timings.one(name="long").timed) == (1, 0)
    assert timings.one(name="cuStreamSynchronize").open == 0
    assert timings.one(name="after waiting").node == ("after waiting",)
    assert result.profile.states("recorder") == ["active"]


def test_nothing_of_ours_flushes_the_clients_buffers(case):
    assert case("to_the_end").stdout == "0 flushes\n"


def test_budget_switches_no_more(build, case):
    env = {"GPROF_MPI_TEST_SHORT_WINDOW": 1, "LD_PRELOAD": build.standin_libcuda()}
    result = case("many_launches", env={"GPROF_MPI_BUDGET": "0.1%", **env})
    assert result.stdout == cycles("activity", 20_000)
    short = result.profile.timings.one(name="short")
    assert short.timed < short.count


@pytest.mark.timing
def test_counters_stop_too(build, case):
    if not (build.libdir / "gprof_mpi/counters.so").exists():
        pytest.skip("this CUDA has no range profiler")
    env = {"GPROF_MPI_COUNTERS": "dram__bytes.sum", "LD_PRELOAD": build.standin_libcuda()}
    result = case("later", env=env)
    assert result.stdout == cycles("activity")
    assert result.profile.timings.one(name="k").count == 5
    assert result.profile.counters.one().metric == "dram__bytes.sum"
    assert result.profile.collectors.one(name="counters").stopped_ns > 0


def test_measuring_goes_on_when_cuda_profiler_start_cannot_be_seen(case):
    profile = case("later", env={"GPROF_MPI_CUDA_PROFILER_API": 1}).profile
    assert profile.timings.one(name="work").count == 6


def test_client_starts_after_the_profile_has_ended(case):
    result = case("after_finalize", style="subscriber", ranks=1)
    assert result.stdout == cycles("subscriber")
    assert result.profile.states("cupti") == ["active"]
    assert result.profile.ranks[0].gpu_ns == 5 * MS + 1000
    assert REASON not in result.stderr


def test_what_is_missing_is_unknown(case):
    result = case("later")
    profile = result.profile
    stopped = profile.collectors.one(name="cupti").stopped_ns
    ends = {row.bin: row.end_ns - profile.ranks[0].start_ns for row in profile.bins}
    known = {row.bin for row in profile.rank_bins if row.gpu_work_ns >= 0}
    assert set() != known == {number for number in ends if ends[number] <= stopped} != set(ends)
    assert known == {row.bin for row in profile.rank_bins if row.uvm_bytes >= 0}
    assert profile.memory_peaks.one().bytes == 4096
    assert not profile.memory_at_end
    *_, seen, unseen = profile.memory_history
    assert (seen.bytes, unseen.bytes, unseen.time_ns) == (4096, -1, stopped)
    assert re.search(r"GPU times, .* are missing after [\d.]+ m?s on rank 0", result.stderr)
    assert "GPU time, of part of the run" in result.stderr
    assert "on the GPU" not in result.stderr


@pytest.mark.timing
def test_killed_job_tells_too(case, run):
    case("killed", status=-9)
    profile = run.recover().profile
    assert profile.collectors.one(name="cupti").stopped_ns > 5 * MS
    assert profile.timings.one(name="k").timed == 5
    assert not profile.memory_at_end


def test_only_the_rank_with_the_client_stops_and_the_report_says_so(case, run):
    result = case("on_one_rank", ranks=2)
    check_stopped(result.profile, rank=1)
    assert result.profile.ranks[0].gpu_ns == 105 * MS + 2000

    def command(*words):
        env = {"PYTHONPATH": SOURCE / "python/src", "COLUMNS": 200}
        return run(sys.executable, "-m", "gprof_mpi", *words, preload=False, env=env)

    def report(*words):
        return json.loads(command("report", *result.files, "--format", "json", *words).stdout)

    whole = report()
    (note,) = [note for note in whole["notes"] if "are missing after" in note]
    assert "on rank 1" in note
    kernel = next(row for row in whole["kernels"] if row["name"] == "k")
    assert (kernel["partial"], kernel["share"]) == (True, None)
    assert not [each for each in whole["findings"] if each["subject"] in ("k", "work")]
    text = command("report", *result.files).stdout
    assert "GPU efficiency" not in text
    assert " on the GPU" not in text + result.stderr
    changes = command("diff", *result.files, *result.files).stdout
    assert re.search(r"\[GPU\] k +\? +\?", changes)
    assert re.search(r"cuda:0 device +\? +\?", changes)

    alone = report("--rank", "0")
    assert not [note for note in alone["notes"] if "are missing after" in note]
    assert not next(row for row in alone["kernels"] if row["name"] == "k")["partial"]


@pytest.mark.parametrize(
    ("name", "text", "state", "message"),
    [
        ("load_before_cuda", "CUPTI_ERROR_INVALID_MODULE", "unavailable", "(libown.so) uses CUPTI"),
        (
            "load_after_cuda",
            "CUPTI_ERROR_INVALID_MODULE",
            "active",
            "libown.so has CUPTI linked in",
        ),
        ("load_before_cuda", "only a user of OpenACC", "active", None),
    ],
)
def test_client_with_cupti_linked_in(build, case, name, text, state, message):
    flags = "-shared", "-fPIC", "-s", f'-DERROR_NAME="{text}"'
    result = case(name, build.compile("attach/static_cupti.c", *flags, name="libown.so"))
    assert result.profile.states("cupti") == [state]
    warnings = [line for line in result.lines if "CUPTI" in line]
    assert [message in line for line in warnings] == [True] * bool(message)
