"""What the report makes of sampled stacks."""

import os
import random
import re

import gprof_mpi
import numpy as np
import pytest
from gprof_mpi._util import units
from gprof_mpi.report.build import SAMPLED_TABLES
from harness import SEED
from rich.cells import cell_len
from running_job import Job, eventually
from samples import FIRST_RELEASE, MS, ODD_LABELS, PROGRAMS, by_name, editing
from synthetic import sampled_run
from synthetic.sampled_run import SampledRun

ALL_TABLES = [word for key in SAMPLED_TABLES for word in ("-t", key)]


def by_function(rows):
    return {row["function"]: row for row in rows}


def in_ms(row, *keys):
    return [row[key] / MS for key in keys]


def test_the_report_starts_with_the_split_and_the_functions(solver, command, data):
    lines = command("report", solver, columns=80).out.splitlines()
    assert lines[1] == (
        "Time (sampled): 50% computing, 15% MPI, 15% I/O, 10% idle, 10% waiting for a"
    )
    first = next(at for at, line in enumerate(lines) if line.startswith("Functions (sampled)"))
    names = [line.split()[0] for line in lines[first + 1 : first + 5]]
    assert names == ["flux", "dump", "descend", "report"]
    assert re.match(r"  dump +~23% +~1.50 s .* fprintf", lines[first + 2])
    assert first < lines.index("Findings")
    assert data("report", solver)["split"]["computing_ns"] == 5000 * MS
    assert command("report", solver, "-f", "csv").out.startswith('"name","kind","site"')


def test_libraries_are_charged_to_their_caller_and_waiting_is_no_work(solver, data):
    rows = by_function(data("report", solver, "-t", "top-functions")["top-functions"])
    times = {name: in_ms(row, "self_ns", "wait_ns", "total_ns") for name, row in rows.items()}
    assert times["flux"] == [3500, 0, 3500]
    assert times["exp"] == [0, 0, 1000]
    assert times["descend"] == [1000, 0, 1000]
    assert times["pace"] == [0, 1000, 1000]
    assert times["reduce"] == [0, 1500, 1500]
    assert times["main"] == [0, 0, 9000]
    flux = rows["flux"]
    assert (flux["line"], flux["samples"], flux["max_ns"], flux["max_rank"]) == (2, 700, 4e9, 1)
    assert (flux["callee"], rows["dump"]["callee"]) == (None, "fprintf")


def test_each_ranks_functions_match_a_count_by_hand(tmp_path, data, monkeypatch):
    monkeypatch.setattr("gprof_mpi.model.hdf5_reader.BLOCK_ROWS", 400)
    monkeypatch.setattr("gprof_mpi.analysis.host.functions.SMALL_BLOCK_ROWS", 50)
    generator, run, expected = random.Random(SEED), SampledRun(3), {}
    for _ in range(200):
        stack = generator.choices(["a", "b", "c", "d", "exp", "read"], k=generator.randint(0, 7))
        stack, ms = ["main", *stack], [10 * generator.randint(0, 3) for _ in range(3)]
        run.sample([f"{name}:{generator.randint(1, 2)}" for name in stack], ms)
        owner = [name for name in stack if name not in ("exp", "read")][-1]
        for rank in np.flatnonzero(ms):
            for name in {"_start", "__libc_start_main", *stack}:
                figures = expected.setdefault((rank, name), np.zeros(3))
                figures += ms[rank] * np.array([MS * (name == owner), MS, 0.1 * (name == owner)])
    path, keys = run.write(tmp_path / "run.hdf"), ("self_ns", "total_ns", "samples")
    frame = gprof_mpi.open(path).functions.to_dict("records")
    for rows in (data("report", path, "-t", "functions")["functions"], frame):
        found = {(row["rank"], row["function"]): [row[key] for key in keys] for row in rows}
        assert found == {key: pytest.approx(list(each)) for key, each in expected.items()}
        assert [row["self_ns"] for row in rows] == sorted(row["self_ns"] for row in rows)[::-1]
    means = by_function(data("report", path, "-t", "top-functions")["top-functions"])
    most_ns = max(expected[rank, "a"][0] for rank in range(3))
    assert means["a"]["max_ns"] == expected[means["a"]["max_rank"], "a"][0] == most_ns
    assert means["a"]["total_ns"] == pytest.approx(sum(expected[r, "a"][1] for r in range(3)) / 3)


def test_rank_name_and_top_narrow_the_functions(solver, data, command):
    (row,) = data("report", solver, "-t", "functions", "-r", 1, "-n", "^fl")["functions"]
    assert (row["rank"], row["self_ns"], row["file"]) == (1, 4e9, str(solver.parent / "app.c"))
    text = command("report", solver, "-t", "functions", "--top", 1).out
    assert re.search(r"flux +1 +~4.00 s +~40% +~4.00 s +400 +app.c:2\n  and \d+ more", text)


def test_too_few_samples_give_no_figure(solver, command, data, tmp_path):
    assert re.search(r"rare +\? +\? ", command("report", solver, "-t", "top-functions").out)
    assert "rare" not in command("report", solver).out
    (run := SampledRun(1)).sample("main > flux", 490)
    text = command("report", path := run.write(tmp_path / "short.hdf")).out
    assert not re.search("sampled|flux", text)
    assert data("report", path)["split"] is None


def test_the_tree_opens_into_functions_only_for_the_eye(solver, command, data):
    text = command("report", solver, "-t", "tree").out
    table = text[text.index("Call tree") :].partition("\n\n")[0]
    tree = [re.match(r" *\S+", line)[0] for line in table.splitlines()]
    assert tree[1:8] == [
        "  (outside", "    main", "      step", "        flux", "        descend",
        "          descend", "      [idle]",
    ]  # fmt: skip
    assert re.search(r"  flux +~35% +~3.50 s\n", text)
    assert re.search(r"  output .*\n    \[I/O\] dump +~15% +~1.50 s\n", text)
    kinds = {row["kind"] for row in data("report", solver)["tree"]}
    assert kinds == set(gprof_mpi.open(solver).tree["kind"]) == {"root", "region", "mpi"}


def test_callers_share_out_a_sites_measured_time(solver, data, command):
    rows = data("report", solver)["callers"]
    assert [(row["depth"], row["path"], row["time_ns"] / MS) for row in rows] == [
        (0, None, 1500),
        (1, "dot", 1200),
        (2, "dot from pressure from step from main", 750),
        (2, "dot from velocity from step from main", 450),
        (1, "norm from step from main", 300),
    ]
    assert re.search(
        r"from pressure from step from main +~50% +~750 ms", command("report", solver).out
    )


def test_source_lines_have_text_only_from_unchanged_source_files(solver, data, tmp_path):
    def texts(path):
        rows = data("report", path, "-t", "source")["source"]
        return [(row["line"], row["self_ns"] / MS, row["callee"], row["text"]) for row in rows]

    assert texts(solver) == [(2, 2500, None, "f = a <b> c;"), (3, 1000, "exp", "g = exp(f);")]
    for name in ("changed.c", "secret"):
        (tmp_path / name).write_text("text\n" * 3)
    (tmp_path / "link.c").symlink_to("secret")
    os.mkfifo(tmp_path / "pipe.c")
    for name in ("changed.c", "secret", "link.c", "pipe.c", "missing.c"):
        started = f"{2001 if name == 'changed.c' else 2999}-01-01T00:00:00Z"
        path = sampled_run.solver(str(tmp_path / name)).write(tmp_path / f"{name}.hdf", started)
        assert [row[-1] for row in texts(path)] == [None, None]


def test_a_source_line_that_does_not_fit_is_only_cut(tmp_path, command):
    (source := tmp_path / "app.c").write_text("\n\nx = f(a, b) + std::g<T>(c)" + " + 1" * 30)
    path = sampled_run.solver(str(source)).write(tmp_path / "run.hdf")
    assert re.search(
        r" x = f\(a, b\) .*\.\.\.\n", command("report", path, "-t", "source", columns=80).out
    )


def test_python_modules_are_told_apart(tmp_path, data):
    run = SampledRun(1)
    for name, path in (("a", "/src/job.py"), ("b", "/lib/numpy/__init__.py")):
        run.python_function(name, "<module>", path)
    run.sample("a > b", 5000, "idle", is_blocked=True)
    run.sample("a", 1000, "idle", is_blocked=True)
    report = data("report", run.write(tmp_path / "run.hdf"), "-t", "idle", "-t", "functions")
    assert [row["function"] for row in report["idle"]] == [
        "<module> numpy/__init__.py",
        "<module> job.py",
    ]
    assert {row["file"] for row in report["functions"] if row["function"] == "<module>"} == {
        "/src/job.py",
        "/lib/numpy/__init__.py",
    }


def test_io_and_idle_time_name_their_cause(solver, data, command):
    report, text = data("report", solver), command("report", solver).out
    (io,), (idle,) = report["io"], report["idle"]
    assert (io["function"], io["callee"], io["region"]) == ("dump", "fprintf", "output")
    assert in_ms(io, "time_ns", "blocked_ns") == [1500, 500]
    assert (idle["function"], idle["callee"], idle["time_ns"]) == ("pace", "nanosleep", 1e9)
    assert in_ms(by_name(report["files"])["/out/dump"], "time_ns", "max_ns") == [400, 500]
    assert "0 B read in 0 calls, 128 MiB written in 2,000" in text
    last = data("report", solver, "-t", "bins")["bins"][-1]
    assert in_ms(last, "cpu_ns", "runnable_ns", "blocked_ns") == [750, 100, 150]
    assert last["written_bytes"] == 128 << 20
    for window, runnable_ms in (([], 1000), (["--time", "0-5"], 500)):
        ranks = data("report", solver, "-t", "ranks", *window)["ranks"]
        assert [row["runnable_ns"] for row in ranks] == [runnable_ms * MS] * 2


@pytest.mark.parametrize(("main_ms", "worker_ms"), [(6000, 2000), (2000, 6000)])
def test_open_mp_tells_serial_work_from_a_busy_main_thread(tmp_path, data, main_ms, worker_ms):
    run = SampledRun()
    run.sample("main > setup", 4000)
    for thread, (start, ms) in enumerate(
        [("main > GOMP_parallel", main_ms), ("gomp_thread_start", worker_ms)]
    ):
        run.sample(f"{start} > body", ms, thread=thread)
        spinning_ms = (10_000 if thread else 6000) - ms
        run.sample(f"{start} > gomp_barrier_wait", spinning_ms, "thread_wait", thread=thread)
    run.sample("helper", 10, thread=2)
    report = data("report", run.write(tmp_path / "run.hdf"))
    assert (
        "OpenMP, 2 threads (sampled): ~4.00 s (40% of the run) is serial. In parallel regions the "
        "busiest thread computes for ~6.00 s, 1.5 times the mean."
    ) in report["legend"]
    assert [row["function"] for row in report["top-functions"][:2]] == ["body", "setup"]
    main, worker, _ = report["threads"]
    assert (main["is_main_thread"], main["cpus"], main["cpus_differ"]) == (True, "0", True)
    assert in_ms(worker, "cpu_ns", "spinning_ns") == [10_000, 10_000 - worker_ms]


def test_a_programs_own_threads_are_not_open_mp(tmp_path, data):
    run = SampledRun()
    run.sample("main > work", 5000)
    run.sample("worker > work", 5000, thread=1)
    run.sample("worker", 5000, "thread_wait", thread=1)
    report = data("report", run.write(tmp_path / "run.hdf"))
    assert len(report["threads"]) == 2
    assert "OpenMP" not in " ".join(report["legend"])


def test_diff_shows_only_changes_beyond_sampling_error(solver, data, command, tmp_path):
    def changes(flux_ms):
        path = sampled_run.solver(flux_ms=flux_ms).write(tmp_path / f"{flux_ms[1]}.hdf")
        rows = data("diff", solver, path)["functions"]
        return [(row["name"], *in_ms(row, "before", "after"), row["over"]) for row in rows]

    assert changes((2000, 2500)) == [("flux", 4000, 2500, False)]
    assert re.search(r"flux +~4.00 s +~2.50 s", command("diff", solver, tmp_path / "2500.hdf").out)
    assert changes((3000, 4400)) == []
    assert "Functions are not compared" in command("diff", FIRST_RELEASE, solver).out


def test_a_hang_is_told_by_callers_and_functions(tmp_path, data):
    run = SampledRun(1024)
    call = run.timed("mpi", "MPI_Allreduce", 5000, "reduce", "communication")
    frames = np.full(1024, run.frame("main > solve:30 > dot > reduce > MPI_Allreduce"))
    frames[7] = run.frame("main > write_restart:8")
    frames[9] = run.frame("main > output:50 > dot > reduce > MPI_Allreduce")
    node = np.where(run.rank == 7, -1, call)
    run.out.add("last_stacks", rank=run.rank, is_main_thread=1, frame=frames)
    run.out.add("last_places", rank=run.rank, node=node, frame=frames, is_on_one_line=1)
    waiting = run.rank[node == call]
    run.out.add("stacks", rank=waiting, thread=0, is_main_thread=1, depth=0, node=call, age_ns=5e9)
    with editing(run.write(tmp_path / "run.hdf"), path := tmp_path / "hung.hdf") as file:
        file.attrs["complete"] = 0
    report = data("report", path)
    assert report["notes"][1:] == [
        "Last seen: ranks 0-6, 8, 10-1023 in MPI_Allreduce in reduce from solve at app.c:30 "
        "for 5.00 s.",
        "Last seen: rank 7 in write_restart at app.c:8.",
        "Last seen: rank 9 in MPI_Allreduce in reduce from output at app.c:50 for 5.00 s.",
    ]
    assert [(row["ranks"], row["name"]) for row in report["last-stacks"]][:2] == [
        (1022, "MPI_Allreduce from reduce from dot from solve from main"),
        (1, "write_restart from main"),
    ]


def test_a_window_says_that_it_has_no_samples(solver, command):
    assert (
        "only for the whole run, not for a window" in command("report", solver, "--time", "2-4").out
    )
    refusal = command("report", solver, "--time", "2-4", "-t", "functions", status=2).err
    assert "a window has no samples" in refusal


def test_a_profile_without_samples_has_empty_tables(command):
    assert "No rows." in command("report", FIRST_RELEASE, *ALL_TABLES).out
    frame = gprof_mpi.open(FIRST_RELEASE).functions
    assert frame.empty
    assert {"rank", "function", "file", "self_ns", "total_ns", "samples"} <= set(frame)


@pytest.mark.parametrize("columns", [60, 80])
def test_odd_functions_stay_text_and_fit(solver, command, tmp_path, columns):
    run = SampledRun(source=ODD_LABELS[4])
    for name in ODD_LABELS:
        run.sample(["main", f"{name}:1"], 900)
    for path in (solver, run.write(tmp_path / "odd.hdf")):
        for words in ([], ALL_TABLES):
            lines = command("report", path, *words, columns=columns).out.split("\n")
            assert all(line.isprintable() and cell_len(line) <= columns for line in lines)


def test_a_frame_that_calls_itself_is_refused(solver, command, tmp_path):
    with editing(solver, tmp_path / "bad.hdf") as file:
        file["frames/parent"][3] = 3
    assert "a frame comes before its caller" in command("report", "bad.hdf", status=2).err


@pytest.fixture
def program(build):
    return build.compile_linked(PROGRAMS / "sampled.c", "-O2", "-fopenmp")


@pytest.mark.timing
def test_a_real_imbalance_is_traced_to_its_function(program, run, data, command):
    # A rank that yields its core while it waits may run too little to be sampled.
    polls = {"OMPI_MCA_mpi_yield_when_idle": 0}
    result = run(program, "uneven", ranks=2, preload=False, env=polls)
    report, text = data("report", *result.files), command("report", *result.files).out
    assert text.splitlines()[1].startswith("Time (sampled): ")
    assert text.splitlines()[1] in result.stderr.splitlines()
    top = report["top-functions"][0]
    assert (top["function"], top["file"], top["max_rank"]) == (
        "refine",
        str(PROGRAMS / "sampled.c"),
        1,
    )
    assert top["max_ns"] == pytest.approx(600 * MS, rel=0.15)
    assert re.search(rf"  refine .*{units.time(top['self_ns'])} ", result.stderr)
    (finding,) = (each for each in report["findings"] if each["rule"] == "imbalance")
    assert re.match(r"Rank 1 spends ~\d+ ms in refine, and the mean", finding["evidence"])
    paths = [row["path"] for row in report["callers"] if row["call"] == "MPI_Allreduce"]
    assert paths[1].startswith("solve from uneven from ")


@pytest.mark.timing
def test_a_real_team_of_threads(program, run, data):
    report = data("report", *run(program, "team", ranks=1, preload=False).files, "-t", "threads")
    (text,) = (line for line in report["legend"] if line.startswith("OpenMP, 2 threads"))
    serial_ms, busiest_ms = map(int, re.findall(r"~(\d+) ms", text))
    assert [serial_ms, busiest_ms] == pytest.approx([300, 600], abs=100)


def test_a_real_hang(program, run, data):
    def is_diagnosed():
        result = run.recover()
        report = data("report", *result.files)
        for path in run.folder.glob("*.hdf"):
            path.unlink()
        stacks = [row for row in report["last-stacks"] if row["is_main_thread"]]
        is_settled = [row["name"].split(" from ")[:3] for row in stacks] == [
            ["MPI_Allreduce", "reduce", "solve"],
            ["pause", "write_restart", "hang"],
        ]
        place = re.search(r"rank 1 in pause in write_restart at sampled.c:\d+", result.stderr)
        return is_settled and place and (place[0], report["notes"])

    with Job(run, program, "hang", ranks=2):
        in_summary, notes = eventually(is_diagnosed)
    assert f"Last seen: {in_summary}." in notes


def test_a_stripped_function_is_shown_with_the_named_one_above_it(tmp_path, data, command):
    run = SampledRun(1)
    run.sample("main > app_solve > app+0x10 > app+0x20", 5000)
    run.sample("main > GOMP_parallel > app+0x30", 3000)
    call = run.timed("mpi", "MPI_Allreduce", 2000, role="communication")
    stack = "main > app_dot > app+0x40 > app+0x50 > MPI_Allreduce"
    run.sample(stack, 2000, "communication", node=call)
    path = run.write(tmp_path / "run.hdf")
    rows = by_function(data("report", path, "-t", "top-functions")["top-functions"])
    assert [rows[name]["named_caller"] for name in ("app+0x20", "app+0x30")] == ["app_solve", None]
    tree, callers = (command("report", path, "-t", table).out for table in ("tree", "callers"))
    assert re.findall(r"^ +(app\S+)", tree, re.MULTILINE) == ["app_solve", "app+0x30"]
    assert re.search(r"^ +from app_dot from main ", callers, re.MULTILINE)
