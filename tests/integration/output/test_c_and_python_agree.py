"""The writer's summary must print without Python, and Python must read profiles without the
writer. So both format numbers and names, and both diagnose a recovered run. They must agree."""

import random
import re

import large_job
import pytest
from gprof_mpi._util import units
from gprof_mpi.analysis import last_seen
from gprof_mpi.model.hdf5_reader import ProfileFile
from gprof_mpi.model.run import Run
from harness import SEED, SOURCE
from running_job import Job, eventually

NAME_WIDTH = 40


@pytest.fixture
def in_c(build, run):
    sources = [
        SOURCE / f"writers/{name}.c" for name in ("summary/text_format", "name_tables", "fatal")
    ]
    libraries = *large_job.merge_libraries(build), "-lm"
    program = build.compile("output/format_values.c", *sources, *libraries)
    return lambda what, values: run(program, what, *values, preload=False).stdout.splitlines()


@pytest.mark.parametrize(
    ("what", "step", "in_python"), [("time", 1000, units.time), ("bytes", 1024, units.size)]
)
def test_units(in_c, what, step, in_python):
    generator = random.Random(SEED)
    edges = [
        int(edge * step**power) for edge in (1, 9.995, 99.95, step - 0.5) for power in range(6)
    ]
    values = [edge + offset for edge in edges for offset in (-1, 0, 1)]
    values += [generator.getrandbits(bits) for bits in range(1, 63) for _ in range(5)]
    assert in_c(what, values) == [in_python(float(value)) for value in values]


def test_names_of_lambdas_and_long_names(in_c):
    names = [
        "__nv_hdl_wrapper_t<false, false, false, __nv_dl_tag<void (*)(int, Grid&), relax, 2>, int>",
        "__nv_dl_wrapper_t<__nv_dl_tag<void (Grid::*)() const, &Grid::pack, 1>, int>",
        f"__nv_dl_wrapper_t<__nv_dl_tag<void (*)(), {'long' * 20}, 1>>",
        "__nv_dl_wrapper_t<no signature>",
        "f(x), g(x)",
        *("x" * length for length in (NAME_WIDTH, NAME_WIDTH + 1, 1000)),
    ]
    assert in_c("name", names) == [units.shortened(name, NAME_WIDTH) for name in names]


def recover_once(build, run, case, ranks, is_settled):
    """The summary's text, and Python's view of the same file."""

    def attempt():
        result = run.recover()
        return is_settled(result.profile) and result

    program = build.compile_linked("robustness/stuck.c")
    with Job(run, program, case, ranks=ranks, env={"GPROF_MPI_SAMPLE_RATE": 0}):
        result = eventually(attempt)
    return result.stderr, Run(ProfileFile(result.files[0]))


def lines_under(summary, heading):
    return re.search(rf"^{heading}.*\n((?:  .*\n)+)", summary, re.M)[1].splitlines()


@pytest.mark.mpi
@pytest.mark.parametrize(("case", "in_mpi"), [("deadlock", 4), ("each_its_own", 3)])
def test_last_seen(build, run, case, in_mpi):
    def is_settled(profile):
        return sum(row.age_ns > 10**8 for row in profile.stacks.where(kind="mpi")) == in_mpi

    summary, recovered = recover_once(build, run, case, 4, is_settled)
    nodes, groups = recovered.nodes, last_seen.ranks_by_call(recovered)
    for line, group in zip(lines_under(summary, "Last seen"), groups, strict=True):
        ranks = sorted(group)
        node, age_ns = group[ranks[0]].node, min(top.age_ns for top in group.values())
        who = f"rank {ranks[0]}" if len(ranks) == 1 else f"{len(ranks)} ranks"
        if age_ns < 0:
            assert line == f"  {who} outside any call or region"
            continue
        members = ": " + ", ".join(map(str, ranks)) if len(ranks) > 1 else ""
        assert line.startswith(f"  {who} in {nodes.name[node]} ")
        assert line.endswith(f" {nodes.site(node)} for {units.time(age_ns)}{members}")


@pytest.mark.mpi
def test_alive_at_the_end(build, run):
    summary, recovered = recover_once(
        build, run, "until_told", 2, lambda profile: len(profile.stacks) == 6
    )
    rows = last_seen.live_allocations(recovered)
    assert [row["label"] for row in rows] == ["matrix", "vector"]
    for line, row in zip(lines_under(summary, "Alive at the end"), rows, strict=True):
        words = line.split()
        assert words[:2] == [row["label"], f"[{row['space']}]"]
        assert words[-3:] == [*units.size(row["max_bytes"]).split(), str(row["max_rank"])]
