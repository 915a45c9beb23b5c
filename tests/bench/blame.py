"""Prints what blame adds to a collective and to the writer: pytest -s tests/bench/blame.py"""

import resource

import pytest
from harness import SOURCE, WRITER
from large_job import merge_libraries


def test_a_collective(build, run):
    program = build.compile(SOURCE / "tests/bench/instances.c", "-O2")
    print("\n" + run(program, preload=False).stdout)


@pytest.mark.parametrize("ranks", [1024, 32768])
def test_the_writer(build, run, ranks):
    program = build.compile("blame/modelled_job.c", "-O2", *merge_libraries(build))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = run(program, build.libdir / WRITER, "moving", ranks, 64, preload=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert "for work in extra under step on 64 ranks" in result.stderr
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"\n{ranks} ranks of 64 instances: {seconds:.2f} s of CPU time in all")
