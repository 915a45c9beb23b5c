"""The sampler finds the time that a program is known to spend in each function."""

import os
import platform
import re

import pytest
from annotated_programs import library
from harness import program_source
from running_job import Job, eventually

pytestmark = pytest.mark.timing

MS = 10**6
RATE = {"GPROF_MPI_SAMPLE_RATE": 250}
PLAIN = "-O2", "-fomit-frame-pointer", "-fno-inline-functions"


def program(build, *flags):
    return build.compile_linked("sampler/stacks.c", *PLAIN, *flags)


def ms_in(profile, *names, **where):
    """The time of the samples whose stacks have these functions in this order."""

    def has_all(stack):
        rest = iter(stack)
        return all(name in rest for name in names)

    return sum(row.time_ns for row in profile.samples.where(**where) if has_all(row.stack)) / MS


def about(ms):
    """Each end of a stretch may be off by a period, and by one of the kernel's ticks."""
    return pytest.approx(ms, abs=25, rel=0.05)


def line_marked(mark):
    lines = program_source("sampler/stacks.c").read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"/* {mark} */")]
    return number


def test_time_goes_to_its_function_and_to_the_open_region(build, run):
    profile = run(program(build, "-g0"), "split", preload=False, env=RATE).profile
    assert ms_in(profile, "main", "split", "heavy", node=("solve",)) == about(350)
    assert ms_in(profile, "main", "split", "light", node=()) == about(150)
    assert ms_in(profile, "heavy", node=()) == ms_in(profile, "light", node=("solve",)) == 0
    assert ms_in(profile, "split", activity="computing", unwound="wholly") == about(600)
    assert profile.states("sampler") == ["active"]


def test_debug_information_gives_lines_and_inlined_functions(build, run):
    build.need("libdw")
    profile = run(program(build), "split", preload=False, env=RATE).profile

    def hottest(name):
        rows = [row for row in profile.samples if row.stack[-1] == name]
        frame = profile.frames[max(rows, key=lambda row: row.time_ns).frame]
        return frame.line, frame.is_inlined, profile.frames[frame.parent].line, frame.file

    source = str(program_source("sampler/stacks.c"))
    assert hottest("heavy") == (line_marked("heavy"), 0, line_marked("calls heavy"), source)
    assert hottest("inlined") == (line_marked("inlined"), 1, line_marked("calls inlined"), source)


def test_a_stripped_program_has_main_and_a_name_for_each_function(build, run):
    profile = run(program(build, "-s"), "split", preload=False, env=RATE).profile
    names = {row.stack[-1] for row in profile.samples.where(node=("solve",), is_blocked=0)}
    heavy = max(names, key=lambda name: ms_in(profile, name))
    assert heavy.startswith("stacks+0x")
    assert ms_in(profile, "main", heavy) == about(350)


@pytest.mark.parametrize("flags", [(), ("-O0", "-fno-omit-frame-pointer")], ids=["O2", "O0"])
def test_frames_of_every_shape_lead_to_main(build, run, flags):
    profile = run(program(build, *flags), "shapes", preload=False, env=RATE).profile
    for path in [
        ("large_frame",),
        ("realigned_frame",),
        ("recursion",) * 101,
        ("handler",),
        ("compare",),
    ]:
        assert ms_in(profile, "main", "shapes", *path, "leaf", unwound="wholly") == about(40), path
    for path in ("recursion",), ("fiber",):
        assert ms_in(profile, "(unknown callers)", *path, "leaf", unwound="partly") == about(40)
    assert ms_in(profile, "main", "shapes", "sleeps_in_large_frame", activity="idle") > 200
    if platform.machine() == "x86_64":
        path = "main", "shapes", "calls_assembly", "assembly"
        assert ms_in(profile, *path, unwound="by_search") == about(40)


@pytest.mark.mpi
def test_fortran_with_a_large_automatic_array(build, run):
    fortran = build.compile("sampler/stacks.f90", "-O2", "-fstack-arrays", "-fno-inline", "-g0")
    profile = run(fortran, ranks=1, env=RATE).profile
    assert ms_in(profile, "main", "solver::solve", "solver::relax") == about(150)
    in_mpi = {row.stack[-1] for row in profile.samples.where(kind="mpi")}
    assert in_mpi - {"MPI_Finalize"} == {"MPI_Init"}  # sampling ends just inside MPI_Finalize


def test_every_thread_is_sampled(build, run):
    profile = run(program(build), "threads", preload=False, env=RATE).profile
    assert ms_in(profile, "early", is_main_thread=0) == about(100)
    assert ms_in(profile, "masked", is_main_thread=0) == about(200)
    # What such a thread runs after its last tick is in no sample.
    assert 100 < ms_in(profile, "short_lived", is_main_thread=0) < 500
    assert profile.thread_times.total("threads") == 43
    assert len(profile.thread_times) == 3
    assert profile.thread_times.total("cpu_ns", is_main_thread=0) >= 700 * MS


def test_time_off_the_cpu_is_blocked_or_waiting_for_a_core(build, run):
    result = run(program(build), "off_the_cpu", preload=False)
    profile, napped_ns = result.profile, int(result.stdout)
    main = profile.thread_times.one(is_main_thread=1)
    # The nap may also get shorter waits that no look has caught.
    napping_ns = MS * ms_in(profile, "main", "naps", activity="idle", is_blocked=1)
    assert 0.6 * min(napped_ns, main.blocked_ns) < napping_ns <= main.blocked_ns + MS
    assert main.blocked_ns >= 550 * MS
    assert main.cpu_ns / MS == about(200)
    assert main.runnable_ns >= 100 * MS
    assert main.cpu_ns + main.runnable_ns + main.blocked_ns == pytest.approx(main.alive_ns, abs=MS)
    assert main.cpus.isdigit()
    for column in "cpu_ns", "runnable_ns", "blocked_ns":
        assert profile.rank_bins.total(column) == getattr(main, column)
    assert profile.rank_bins.total("other_cpu_ns") / MS == about(200)
    width_ns = profile.bins[0].end_ns
    assert all(row.cpu_ns + row.blocked_ns <= 1.5 * width_ns for row in profile.rank_bins[1:-1])


def test_spinning_in_openmp_is_not_computing(build, run):
    env = {**RATE, "OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "infinite"}
    profile = run(program(build, "-fopenmp"), "openmp", preload=False, env=env).profile
    main, worker = profile.thread_times
    assert main.computing_ns / MS == about(150)
    assert worker.computing_ns < 25 * MS
    assert worker.spinning_ns / MS == about(worker.cpu_ns / MS)
    assert ms_in(profile, activity="thread_wait", is_main_thread=0) > 0


def test_the_frames_inside_cuda_are_kept_as_the_call(build, run):
    driver = library(build, "sampler/cuda_driver.c", name="libcuda.so.1")
    caller = build.compile_linked("sampler/cuda_driver.c", "-DCALLER", driver)
    profile = run(caller, preload=False, env=RATE).profile
    hashed = "libcudart_static_0123456789abcdef0123456789abcdef01234567"
    assert ms_in(profile, "main", hashed, "launch_kernel") == about(100)
    assert profile.functions.one(name=hashed).kind == "runtime_library"
    assert not profile.functions.where(name="inside_the_driver")
    assert profile.functions.one(name="launch_kernel").kind == "runtime_library"


def test_a_pause_has_no_samples(build, run):
    profile = run(program(build), "paused", preload=False, env=RATE).profile
    assert (ms_in(profile, "light"), ms_in(profile, "leaf")) == (0, about(40))


def test_the_launcher_samples_from_before_the_first_event(build, run):
    """These stacks are so deep that they overfill the thread's buffer."""
    command = build.bindir / "gprof-mpi-run", program(build), "before_first_event"
    profile = run(*command, preload=False, env=RATE).profile
    assert ms_in(profile, "recursion", "leaf") == pytest.approx(21 * 40, rel=0.1)
    assert ms_in(profile, "light") == about(150)
    assert profile.samples.total("count", is_blocked=0) < 200


def test_samples_survive_sigkill(build, run):
    def is_paused():
        stacks = [row.stack for row in run.recover().profile.last_stacks]
        return stacks and stacks[0][-2:] == ("killed", "pause")

    with Job(run, program(build), "killed", env=RATE):
        eventually(is_paused)
    profile = run.recover().profile
    assert ms_in(profile, "main", "killed", "heavy") == about(350)
    assert profile.last_stacks.one(is_main_thread=1).activity == "idle"


def test_past_the_limit_stacks_end_in_overflow_and_no_time_is_lost(build, run):
    """Each sample stands for 1 ms. The thread's own timer adds some more."""
    samples, many = 40_000, build.compile_linked("sampler/many_stacks.c", *PLAIN, "-g0")
    profile = run(many, samples, preload=False, env={"GPROF_MPI_SAMPLE_RATE": 1000}).profile
    assert ms_in(profile, is_blocked=0) == pytest.approx(samples, rel=0.1)
    assert ms_in(profile, "main", "left", "(overflow)") > 0
    assert profile.states("sampler") == ["partial"]
    assert os.path.getsize(profile.path) < 4 << 20


def test_a_rate_of_zero_turns_it_off(build, run):
    profile = run(program(build), "paused", preload=False, env={"GPROF_MPI_SAMPLE_RATE": 0}).profile
    assert (profile.states("sampler"), profile.samples, profile.thread_times) == (
        ["disabled"],
        [],
        [],
    )
    assert {row.cpu_ns for row in profile.rank_bins} == {-1}


def test_the_summary_names_the_exported_function_above_a_stripped_one(build, run):
    flags = "-DLIBRARY", "-shared", "-fPIC", "-s"
    library = build.compile_linked("sampler/hidden_helper.c", *flags)
    result = run(build.compile_linked("sampler/hidden_helper.c", library), preload=False)
    assert re.search(r"^  hidden_helper\+0x\w+ .*  \(under relax\)$", result.stderr, re.MULTILINE)
