"""Sampled stacks have Python's frames, in their place among the native ones."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from harness import SOURCE, program_source

ENV = {"PYTHONPATH": SOURCE / "python/src", "PYTHONDONTWRITEBYTECODE": 1}
OFTEN = {**ENV, "GPROF_MPI_SAMPLE_RATE": 1000}
WORK = (
    "import time\ndef work():\n end = time.thread_time() + 0.1\n"
    " while time.thread_time() < end: sum(range(999))\n"
)


@pytest.fixture
def launch(build, run):
    return lambda *words, env=OFTEN, **options: run(
        build.bindir / "gprof-mpi-run", *words, preload=False, env=env, **options
    )


@pytest.fixture
def extension(build):
    return build.compile("python/extension.c", "-shared", "-fPIC", name="extension.so")


def stacks(profile):
    """Each sample, and its frames from the outermost, which also get their functions' columns."""
    for frame in profile.frames:
        vars(frame).update(vars(profile.functions[frame.function]))
    for sample in profile.samples:
        stack = [profile.frames[sample.frame]]
        while stack[0].parent >= 0:
            stack.insert(0, profile.frames[stack[0].parent])
        yield sample, stack


def names_above(profile, innermost):
    found = [stack for _, stack in stacks(profile) if stack[-1].name == innermost]
    assert found
    return [[frame.name for frame in stack if frame.kind != "c_library"] for stack in found]


def test_stacks_are_those_that_python_sees(launch, python, extension):
    result = launch(python, program_source("python/stacks.py"), extension)
    expected = {(leaf, *map(tuple, stack)) for leaf, stack in json.loads(result.stdout)}
    sampled = set()
    for sample, (*callers, leaf) in stacks(result.profile):
        if (leaf.name, sample.is_blocked) in (("spin", 0), ("nap", 1)):
            frames = (frame for frame in callers if frame.kind == "python")
            sampled.add((leaf.name, *((f.name, f.file, f.first_line, f.line) for f in frames)))
    assert len(expected) == 18
    assert sampled == expected
    assert result.profile.states("python") == ["active"]

    (names,) = {tuple(each) for each in names_above(result.profile, "spin") if "call_back" in each}
    assert names[:2] == ("<module>", "main") or names[:3] == ("_start", "<module>", "main")
    assert names.index("main") < names.index("call_back") < names.index("spin")
    assert not [name for name in names if "Py" in name]


def test_a_slow_function_is_on_top_with_its_line(launch, python):
    script = program_source("python/slow.py")
    result = launch(python, script, 0.6, env=ENV)
    times = {}
    for sample, stack in stacks(result.profile):
        place = stack[-1].name, stack[-1].file, stack[-1].first_line, stack[-1].line
        times[place] = times.get(place, 0) + sample.time_ns
    lines = script.read_text().splitlines()
    (slow_line,) = (number for number, line in enumerate(lines, 1) if "the slow line" in line)
    planted = "planted", str(script), lines.index("def planted():") + 1, slow_line
    assert times[planted] > sum(times.values()) / 2
    assert result.profile.facts("program") == ["slow.py"]


def test_native_code_is_beneath_its_caller_in_however_deep_a_recursion(launch, python, extension):
    code = (
        "import ctypes, gprof_mpi, sys\nsys.setrecursionlimit(9999)\n"
        f"def down(n): return down(n - 1) if n else ctypes.CDLL('{extension}').native_work()\n"
        "with gprof_mpi.region('all'): down(3000)"
    )
    for names in names_above(launch(python, "-c", code).profile, "native_work"):
        assert names[0] == "(unknown callers)"
        assert names[1:50] == ["down"] * 49


def test_an_interpreter_that_is_loaded_late(build, run):
    query = "import sysconfig as s; print(*s.get_config_vars('LIBDIR', 'INSTSONAME'), sep='/')"
    library = subprocess.check_output([sys.executable, "-c", query], text=True).strip()
    if ".so" not in library or not Path(library).exists():
        pytest.skip("this Python has no shared library")
    embedder = build.compile_linked("python/embedder.c")
    profile = run(embedder, library, WORK + "work()", preload=False, env=OFTEN).profile
    for names in names_above(profile, "work"):
        assert names[-3:] == ["main", "<module>", "work"]
    assert profile.states("python") == ["active"]
    assert profile.facts("program") == ["embedder"]


def test_an_unknown_interpreter_gets_a_note(build, run):
    future = build.compile("python/future_python.c", "-shared", "-fPIC", name="libpython3.99.so")
    embedder = build.compile_linked("python/embedder.c")
    profile = run(embedder, preload=False, env={"LD_PRELOAD": future}, status=2).profile
    row = profile.collectors.one(name="python")
    assert row.state == "unavailable"
    assert row.reason.startswith("the frames of Python 3.99 cannot be read")


def test_too_many_functions_overflow(launch):
    """A name may take 1 KiB, so a few thousand fill the table."""
    code = (
        "import gprof_mpi, time\n"
        "for i in range(25):\n"
        " names = {'time': time}\n"
        " source = ''.join(f'def f{j}(): f{j + 1}()\\n' for j in range(400))\n"
        " source += 'def f400():\\n end = time.thread_time() + 0.015\\n'\n"
        " source += ' while time.thread_time() < end: sum(range(999))\\nf0()'\n"
        " with gprof_mpi.region('all'): exec(compile(source, f'{i}' + 'x' * 1000, 'exec'), names)"
    )
    profile = launch(sys.executable, "-c", code).profile
    assert profile.states("python") == ["partial"]
    assert profile.functions.where(name="(overflow)", kind="python")


def test_the_summary_tells_top_levels_apart_by_their_files(build, run):
    burn = "import time\nend = time.process_time() + 0.3\nwhile time.process_time() < end:\n"
    burn += "    for _ in range(10_000): pass\n"
    (run.folder / "tables").mkdir()
    (run.folder / "tables/__init__.py").write_text(burn)
    (run.folder / "job.py").write_text(f"import tables\n{burn}")
    result = run(build.bindir / "gprof-mpi-run", sys.executable, "job.py", preload=False, env=OFTEN)
    assert "  <module> job.py " in result.stderr
    assert "  <module> tables/__init__.py " in result.stderr
