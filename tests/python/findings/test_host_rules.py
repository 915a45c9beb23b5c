"""The ledger, and the rules on the host, on made-up runs of 10 s whose every figure is known."""

import math
import random

import gprof_mpi
import pytest
from gprof_mpi.findings.base import Finding
from gprof_mpi.findings.ledger import Claim, Ledger
from samples import MIB, MS
from synthetic.host_run import HostRun
from synthetic.sampled_run import SampledRun

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def found(tmp_path):
    """Each finding's rule, subject and saving in ms."""

    def found(run, **ranks):
        with gprof_mpi.open(run.write(tmp_path / "run.hdf", **ranks)) as profile:
            return [
                (f.rule, f.subject, None if math.isnan(f.saving_ns) else round(f.saving_ns / MS))
                for f in profile.findings
            ]

    return found


def spread_work(run, ms):
    for part in "abcd":
        run.sample(f"main > part_{part}", [each // 4 for each in ms])


def wait_in_mpi(run, ms):
    node = run.timed("mpi", "MPI_Allreduce", ms, "main", "communication")
    run.sample("main > MPI_Allreduce", ms, "communication", node=node)


@pytest.mark.parametrize("knows_gpu_time", [False, True])
def test_no_claims_get_more_than_the_run_or_an_account_has(knows_gpu_time):
    chance = random.Random(0)
    for _ in range(100):
        ledger = Ledger(
            30, 20, 10, 40, *((60, 40) if knows_gpu_time else (0, 0)), 0, knows_gpu_time
        )
        for _ in range(6):
            parts = [chance.choice([0, chance.uniform(0, 40)]) for _ in range(4)]
            finding = Finding("rule", "", "", "", sum(parts), limit_ns=math.inf)
            ledger = ledger.after(Claim(finding, *parts[:3], chance.uniform(0, sum(parts))))
        saved = sum(each.saving_ns for each in ledger.findings)
        left = [ledger.idle_ranks_ns, ledger.io_ns, ledger.core_wait_ns, ledger.busy_ns]
        assert min(left) >= 0
        assert saved + sum(left) == pytest.approx(100)
        if knows_gpu_time:
            assert saved + ledger.idle_gpu_ns + ledger.gpu_work_ns == pytest.approx(100)


def test_waiting_for_a_rank_that_writes_is_counted_once(found):
    run = SampledRun(4)
    spread_work(run, [6000] * 4)
    run.sample("main > dump > fprintf", [4000, 0, 0, 0], "io")
    wait_in_mpi(run, [0, 4000, 4000, 4000])
    assert found(run) == [("io", "dump", 4000)]


def test_a_rank_that_writes_while_the_others_work_delays_nobody(found):
    run = SampledRun(4)
    spread_work(run, [0, 10_000, 10_000, 10_000])
    run.sample("main > dump > fprintf", [10_000, 0, 0, 0], "io")
    assert found(run) == []


@pytest.mark.parametrize(
    ("written", "expected"),
    [(100 * MIB, ("io", "convert", 6000)), (1000, ("hot-function", "convert", None))],
)
def test_formatting_is_io_only_if_its_text_is_written(found, written, expected):
    run = SampledRun(1)
    spread_work(run, [4000])
    run.sample("main > convert > sprintf", 6000)
    assert found(run, written_bytes=written, write_calls=10) == [expected]


def test_a_python_library_that_writes_a_file_formats_for_it(found):
    run = SampledRun(1)
    run.python_function("savetxt", "savetxt", "/env/site-packages/numpy/npyio.py")
    spread_work(run, [4000])
    run.sample("main > savetxt", 5500)
    run.sample("main > savetxt", 500, "io")
    assert found(run, written_bytes=100 * MIB, read_bytes=0) == [("io", "savetxt", 6000)]


def test_a_compiler_that_reads_its_headers_is_not_parsing_input(found):
    run = SampledRun(1)
    run.python_function("compile", "compile", "/env/site-packages/cupy/compiler.py")
    spread_work(run, [4000])
    run.sample("main > compile > nvrtcCompileProgram", 5700)
    run.sample("main > compile > nvrtcCompileProgram > read", 300, "io")
    assert "io" not in [rule for rule, _, _ in found(run, written_bytes=0, read_bytes=100 * MIB)]


def test_interpreted_libraries_are_charged_to_the_users_function(found):
    run = SampledRun(1)
    run.python_function("material", "material", "/home/lens.py")
    for name in ("check", "convert", "build"):
        run.python_function(name, name, "/env/site-packages/library.py")
        run.sample(f"main > material > {name}", 1000)
    spread_work(run, [7000])
    assert found(run) == [("hot-python", "material", 3000)]


@pytest.mark.parametrize(
    ("asleep_ms", "helper_ms", "expected"),
    [
        ([6000, 6000], 0, [("sleeping", "pace", None)]),
        ([6000, 6000], 5000, []),
        ([6000, 0], 0, []),
        ([1000, 1000], 0, []),
    ],
)
def test_sleep_counts_if_nothing_of_the_job_works_meanwhile(found, asleep_ms, helper_ms, expected):
    run = SampledRun(2)
    spread_work(run, [7000 - ms for ms in asleep_ms])
    run.sample("main > load > read", 3000, "io", is_blocked=True)
    run.sample("main > pace > nanosleep", asleep_ms, "idle", is_blocked=True)
    run.sample("help", helper_ms, thread=1)
    assert [each for each in found(run) if each[0] == "sleeping"] == expected


def test_a_comprehension_is_part_of_its_function(found):
    run = SampledRun(1)
    run.python_function("table", "table", "/home/lens.py")
    run.python_function("cells", "table.<locals>.<genexpr>", "/home/lens.py")
    run.sample("main > table", 1000)
    run.sample("main > table > cells", 5000)
    run.sample("main > cells", 20)  # caught as Python resumes it, with no caller yet
    spread_work(run, [3980])
    assert found(run) == [("hot-python", "table", 6000)]


def test_a_generator_is_no_part_of_the_function_that_it_is_passed_to(found):
    run = SampledRun(1)
    for name in "table", "write_rows":
        run.python_function(name, name, "/home/lens.py")
    run.python_function("cells", "table.<locals>.<genexpr>", "/home/lens.py")
    run.sample("main > table > write_rows > cells", 6000)
    spread_work(run, [4000])
    assert found(run) == [("hot-python", "table.<locals>.<genexpr>", 6000)]


@pytest.mark.parametrize(
    ("no_core_ms", "expected"), [(5000, [("busy-host", "a", 5000)]), (1000, [])]
)
def test_a_starved_rank(found, no_core_ms, expected):
    run = SampledRun(1)
    spread_work(run, [10_000 - no_core_ms])
    run.wait_for_a_core(no_core_ms)
    assert found(run, host_cpus=8) == expected


def test_a_busy_host_hides_no_other_finding(found):
    run = SampledRun(1)
    spread_work(run, [600])
    run.sample("main > dump > fprintf", 400, "io")
    run.wait_for_a_core(9000)
    assert [rule for rule, _, _ in found(run, host_cpus=8)] == ["busy-host", "io"]


def test_a_busy_host_is_not_charged_with_the_transfers_that_would_remain(found):
    """Each rank runs for half of the time, so half of its 8 s of transfer is the program's own."""
    run = SampledRun(2)
    spread_work(run, [1000] * 2)
    node = run.timed("mpi", "MPI_Alltoall", 8000, "main", "communication")
    run.sample("main > MPI_Alltoall", 4000, "communication", node=node)
    run.wait_for_a_core(5000)
    split = {"latency_ns": 0, "transfer_ns": 8000 * MS}
    run.out.add("rank_waits", rank=run.rank, waiting_ns=0, polling_ns=0, **split)
    run.out.add("waits", node=node, method="estimate", ranks=2, mean_ns=0, **split)
    savings = {rule: saving for rule, _, saving in found(run, host_cpus=8)}
    assert savings == {"busy-host": 5000, "large-messages": 4000}


def test_a_site_without_a_name_says_how_to_get_one(tmp_path):
    run = SampledRun(1)
    spread_work(run, [6000])
    run.sample("main > app+0x4a2f > fprintf", 4000, "io")
    (finding,) = gprof_mpi.open(run.write(tmp_path / "run.hdf")).findings
    assert "app is stripped: a run of a build with symbols" in finding.next_step


def test_page_faults_are_not_called_reads(tmp_path):
    run = SampledRun(1)
    spread_work(run, [6000])
    run.sample("main > transform", 4000, "io", is_blocked=True)
    times = {"time_ns": 4000 * MS, "read_ns": 4000 * MS, "write_ns": 0}
    run.out.add("files", rank=0, path="(page faults)", count=400, **times)
    (finding,) = gprof_mpi.open(run.write(tmp_path / "run.hdf")).findings
    assert finding.title == "Waiting for pages from disk in transform"


def test_a_starved_rank_with_time_to_spare_delays_nobody(found):
    run = SampledRun(2)
    spread_work(run, [10_000, 2000])
    wait_in_mpi(run, [0, 6000])
    run.wait_for_a_core([0, 2000])
    assert "busy-host" not in [rule for rule, _, _ in found(run, host_cpus=8)]


def test_a_hot_function_comes_after_any_saving_and_is_no_leaf_of_libm(found):
    run = SampledRun(1)
    run.sample("main > flux > exp", 9000)
    run.sample("main > dump > fprintf", 1000, "io")
    assert found(run) == [("io", "dump", 1000), ("hot-function", "flux", None)]


def test_main_does_not_stand_for_a_stripped_program(found):
    run = SampledRun(1)
    for offset in range(4):
        run.sample(f"main > app+0x{offset}0", 2500)
    assert found(run) == []


def test_no_findings_says_how_much_was_looked_into(data, tmp_path):
    sampled, unsampled = SampledRun(1), HostRun()
    spread_work(sampled, [7000])
    sampled.sample("main > pace > nanosleep", 1000, "idle", is_blocked=True)
    text = data("report", sampled.write(tmp_path / "sampled.hdf"))["why_no_findings"]
    assert "looked into 80% of it, but cannot judge the 10% that it slept" in text
    unsampled.region("solve", [980, 1000])
    unsampled.collective("MPI_Barrier")
    text = data("report", unsampled.write(tmp_path / "unsampled.hdf"))["why_no_findings"]
    assert "looked into the 1% that is in MPI" in text


def exchanging(calls=1000, caller="swap"):
    """mpi4py works for 3 s under `swap`."""
    run = SampledRun(1)
    for name in "swap", "state":
        run.python_function(name, name, "/home/app.py")
    run.compiled_function("pack", "/lib/mpi4py/MPI.openmpi.cpython-312-x86_64-linux-gnu.so")
    run.sample("swap:5 > pack", 3000)
    run.out.add("sites", module="/home/app.py", offset=0, function=caller)
    node = run.out.node("mpi", "MPI_Send", site=0)
    run.out.add("timings", rank=0, node=node, count=calls, timed=calls, bytes=8 * calls)
    return run


@pytest.mark.parametrize(
    ("how", "expected"),
    [({}, [("pickling", "swap", 3000)]), ({"calls": 10**7}, []), ({"caller": "state"}, [])],
)
def test_mpi4py_pickles_only_if_it_takes_long_for_each_message(found, how, expected):
    run = exchanging(**how)
    spread_work(run, [7000])
    assert found(run) == expected


@pytest.mark.parametrize(("line_ms", "saving"), [(400, 3400), (1600, 3000)])
def test_other_work_on_the_calling_line_is_no_pickling(found, line_ms, saving):
    run = exchanging()
    run.sample("swap:5", line_ms)
    spread_work(run, [7000 - line_ms])
    assert found(run) == [("pickling", "swap", saving)]


def test_python_code_that_pickles_is_counted_once(found):
    run = exchanging()
    run.sample("swap:5 > pack > state", 3000)
    spread_work(run, [4000])
    assert found(run) == [("pickling", "swap", 6000)]


@pytest.mark.parametrize(
    ("put_bytes", "expected"), [(8, [("empty-calls", "MPI_Win_fence", 500)]), (MIB, [])]
)
def test_fences_are_not_charged_for_waiting_or_large_puts(found, put_bytes, expected):
    run, calls = SampledRun(2), 100_000
    spread_work(run, [7000, 7000])
    put = run.out.node("mpi", "MPI_Put", role="communication")
    run.timed("mpi", "MPI_Win_fence", 3000, role="communication", count=calls)
    run.out.add("timings", rank=run.rank, node=put, count=calls, bytes=calls * put_bytes)
    run.out.add("rank_waits", rank=run.rank, waiting_ns=0, polling_ns=0)
    assert found(run) == expected


@pytest.mark.parametrize(("callee", "rule"), [("sprintf", "hot-python"), ("exp", "hot-function")])
def test_a_compiled_library_under_python_is_not_the_interpreter(found, callee, rule):
    run = SampledRun(1)
    spread_work(run, [4000])
    run.python_function("pack", "pack", "/home/app.py")
    run.sample(f"pack > {callee}", 6000)
    assert [each[:2] for each in found(run)] == [(rule, "pack")]


def test_a_librarys_private_function_goes_by_its_public_caller(found):
    run = SampledRun(1)
    spread_work(run, [6000])
    for name in "loadtxt", "_read":
        run.python_function(name, name, "/lib/site-packages/numpy/npyio.py")
    run.sample("loadtxt > _read > read", 4000, "io")
    assert found(run) == [("io", "loadtxt", 4000)]


def test_output_to_a_terminal_needs_no_faster_file_system(tmp_path):
    run = SampledRun(1)
    spread_work(run, [6000])
    run.sample("main > report > fprintf", 4000, "io")
    times = {"time_ns": 4000 * MS, "read_ns": 0, "write_ns": 4000 * MS}
    run.out.add("files", rank=0, path="/dev/pts/1", count=400, **times)
    (finding,) = gprof_mpi.open(run.write(tmp_path / "run.hdf")).findings
    assert finding.next_step.startswith("That is the standard output")
