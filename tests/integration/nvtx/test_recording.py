"""NVTX ranges and payloads, from C and Python clients, alone and beside another tool."""

import subprocess
import sys

import pytest
from annotated_programs import library, nvtx_cases, nvtx_include, nvtx_tool, warnings
from harness import SOURCE

SCHEMAS = SOURCE / "collectors/nvtx/payload/schemas.c"
RANGES = {
    ("step",): 3,
    ("step", "solver:sweep"): 3,
    ("step", "漢字"): 3,
    ("step", "漢字", "tick"): 3,
    ("step", "sorted"): 3,
    ("e/s é:dump 💾",): 3,
    ("wide",): 1,
    ("done",): 1,
    ("",): 1,
}


def counts(profile):
    return profile.timings.where(kind="nvtx").totals("count", "node")


def numbers(profile, **wanted):
    rows = profile.payload_numbers.where(**wanted)
    return {row.field: (row.count, row.min, row.max, row.sum) for row in rows}


def texts(profile, **wanted):
    return profile.payload_texts.where(**wanted).totals("count", "field", "value")


def only_values(profile, name):
    """The fields of an event that occurred once."""
    found = {row.field: row.value for row in profile.payload_texts.where(name=name, count=1)}
    return found | {row.field: row.sum for row in profile.payload_numbers.where(name=name, count=1)}


def assert_julia(profile):
    assert counts(profile) == {
        ("julia:INFERENCE",): 3,
        ("julia:INFERENCE", "inner"): 3,
        ("after",): 1,
    }
    assert numbers(profile, name="julia:INFERENCE") == {"line": (3, 41, 1207, 41 + 1207 + 41)}
    assert texts(profile, name="julia:INFERENCE") == {
        ("file", "array.jl"): 2,
        ("file", "linalg/λ.jl"): 1,
        ("method", "push!(Vector{Int64}, Int64)"): 2,
        ("method", "mul!"): 1,
    }


def test_ranges_marks_domains_and_categories(build, run):
    result = run(nvtx_cases(build), "ranges")
    profile = result.profile
    assert counts(profile) == RANGES
    assert profile.timings.one(name="MPI_Barrier").node == ("step", "solver:sweep", "MPI_Barrier")
    assert profile.timings.one(name="tick").total_ns == 0
    assert texts(profile, name="solver:sweep") == {("category", "λ"): 3}
    assert texts(profile, name="sorted") == {("category", "setup"): 2, ("category", "2"): 1}
    assert profile.states("nvtx") == profile.states("recorder") == ["active"]
    assert result.stdout == run(nvtx_cases(build), "ranges", preload=False).stdout


@pytest.mark.timing
def test_overlapping_domains_whose_names_change(build, run):
    result = run(nvtx_cases(build), "changing_overlaps")
    rows = result.profile.timings.where(kind="nvtx")
    for name, least, most in map(str.split, result.stdout.splitlines()):
        assert rows.total("count", name=name) == 200
        assert 0.99 * int(least) < rows.total("total_ns", name=name) < 1.01 * int(most)
    assert rows.total("count", name="d:inner") == rows.total("count", name="e:inner") == 600
    assert all(len(set(row.node)) == len(row.node) <= 5 for row in rows)
    assert rows.one(name="after").node == ("after",)
    assert result.profile.states("recorder") == ["active"]


def test_scalar_payloads(build, run):
    profile = run(nvtx_cases(build), "scalars", ranks=2).profile
    for name, statistics in {
        "int64": (4, -4e10, -1e10, -1e11),
        "uint64": (4, 11, 14, 50),
        "int32": (4, -1, 2, 2),
        "uint32": (4, 4e9 + 1, 4e9 + 4, 16e9 + 10),
        "double": (4, -0.5, -0.125, -1.25),
        "float": (4, 0.25, 1, 2.5),
    }.items():
        assert numbers(profile, rank=1, name=name) == {"payload": statistics}
    assert numbers(profile, rank=0, name="uint64") == {"payload": (4, 1, 4, 10)}
    odd = (str(2**64 - 1), str(-(2**63)), "nan", "-inf")
    assert texts(profile, name="odd") == {("payload", value): 2 for value in odd}


def test_julia_payloads_given_at_the_pop(build, run):
    assert_julia(run(nvtx_cases(build), "julia").profile)


def test_each_event_keeps_its_own_fields_on_the_timeline(build, run):
    def fields(profile, **wanted):
        events = sorted(profile.timeline.where(**wanted), key=lambda event: event.start_ns)
        rows = [profile.timeline_fields.where(id=event.id) for event in events]
        return [sorted((row.field, row.value) for row in each) for each in rows]

    env = {"GPROF_MPI_TIMELINE": 1}
    first = [("file", "array.jl"), ("line", "41"), ("method", "push!(Vector{Int64}, Int64)")]
    second = [("file", "linalg/λ.jl"), ("line", "1207"), ("method", "mul!")]
    profile = run(nvtx_cases(build), "julia", env=env).profile
    assert fields(profile, name="julia:INFERENCE") == [first, second, first]
    assert profile.timeline.one(name="after").event == "mark"

    profile = run(nvtx_cases(build), "scalars", env=env).profile
    assert fields(profile, name="double") == [[("payload", str(-i / 8))] for i in range(1, 5)]
    profile = run(nvtx_cases(build), "dynamic_schemas", env=env).profile
    assert fields(profile, node=("send",)) == [[("bytes", "20"), ("bytes", "300")]]
    (solve,) = fields(profile, name="solve")
    assert [value for field, value in solve if field == "cells[]"] == list("123456")


def test_static_schemas(build, run):
    profile = run(nvtx_cases(build), "static_schemas").profile
    assert only_values(profile, "natural") == {
        "small": -7,
        "corners[0].x": 1.5,
        "corners[0].y": -2,
        "corners[1].x": 2.5,
        "corners[1].y": 3,
        "access": "read|run|64",
        "op": "none",
        "stray": "9",
        "half": -2.5,
        "brain": 3.140625,
        "note": "by pointer",
        "title": "a😀",
        "tag": "xyz",
        "id": "ab01",
        "where": "0x1000",
        "13": 0.25,
    }
    assert only_values(profile, "packed") == {"letter": ord("a"), "count": 77}
    assert only_values(profile, "offsets") == {"last": 13, "second": 11}
    assert only_values(profile, "plain") == {"payload": "no schema"}
    assert profile.states("nvtx") == ["active"]


def test_dynamic_schemas_and_events_named_by_their_payload(build, run):
    profile = run(nvtx_cases(build), "dynamic_schemas").profile
    assert counts(profile) == {("solve",): 1, ("solve", "send"): 1, ("send",): 1}
    assert only_values(profile, "solve") == {
        "shape[0]": 2,
        "shape[1]": 3,
        "length": 4,
        "word": "word",
        "last": -5,
    }
    assert numbers(profile, name="solve")["cells[]"] == (6, 1, 6, 21)
    assert numbers(profile, name="solve")["until_zero[]"] == (2, 7, 8, 15)
    assert numbers(profile, node=("send",)) == {"bytes": (2, 20, 300, 320)}


def test_malformed_schemas_and_payloads_are_counted_and_skipped(build, run):
    profile = run(nvtx_cases(build), "malformed").profile
    collector = profile.collectors.one(name="nvtx")
    assert (collector.state, collector.dropped) == ("partial", 4 + 7)
    assert "schema is malformed" in collector.reason
    assert counts(profile) == {("event",): 8}
    assert numbers(profile) == {"n": (1, 1, 1, 1), "x[]": (1, 5, 5, 5)}
    assert not profile.payload_texts


def test_text_values_are_bounded_and_keep_their_total(build, run):
    values = run(nvtx_cases(build), "many_values").profile.payload_texts.totals("count", "value")
    assert values == {f"v{i}": 10 for i in range(256)} | {"(overflow)": (1000 - 256) * 10}


def test_threads(build, run):
    profile = run(nvtx_cases(build), "threads").profile
    assert counts(profile) == {("work",): 4000, ("handed over",): 4, ("late",): 1}
    assert numbers(profile) == {"payload": (4000, -999, 0, -4 * sum(range(1000)))}
    names = ["main", *["worker"] * 4, "named by another"]
    assert [(row.thread, row.name) for row in profile.threads] == list(enumerate(names))


def test_a_forked_child_and_a_pause_record_nothing(build, run):
    result = run(nvtx_cases(build), "unrecorded")
    assert result.stdout == "0\n"
    assert counts(result.profile) == {("parent",): 1}
    assert result.profile.payload_numbers == result.profile.payload_texts == []
    assert result.profile.states("nvtx") == ["active"]


@pytest.mark.parametrize("way", ["preloaded", "launcher"])
def test_another_tool_gets_every_call_with_its_own_handles(build, run, way):
    env = {"NVTX_INJECTION64_PATH": nvtx_tool(build)}
    launcher = [build.bindir / "gprof-mpi-run"] if way == "launcher" else []
    for case, line in [("ranges", "nvtx end wide 503"), ("julia", "nvtx pop julia method=mul!")]:
        alone = run(nvtx_cases(build), case, preload=False, env=env)
        both = run(*launcher, nvtx_cases(build), case, preload=not launcher, env=env)
        assert line in alone.stdout.splitlines()
        assert both.stdout == alone.stdout
        if case == "ranges":
            assert counts(both.profile) == RANGES
        else:
            assert_julia(both.profile)


@pytest.mark.parametrize(("way", "state"), [("launcher", "active"), ("preloaded", "partial")])
def test_a_tool_that_sets_the_variable_in_its_constructor(build, run, way, state):
    usurper = library(build, "nvtx/nvtx_other_injector.c", name="libToolsInjectionProxy64.so")
    start = {
        "launcher": [f"LD_PRELOAD={usurper}", build.bindir / "gprof-mpi-run"],
        "preloaded": [f"LD_PRELOAD={usurper}:{build.library}"],
    }[way]
    result = run(
        "env", f"TOOL={nvtx_tool(build)}", *start, nvtx_cases(build), "julia", preload=False
    )
    assert "nvtx pop julia method=mul!" in result.stdout
    assert_julia(result.profile)
    assert result.profile.states("nvtx") == [state]


def test_nvtx_can_be_left_to_another_tool(build, run):
    env = {"NVTX_INJECTION64_PATH": nvtx_tool(build), "GPROF_MPI_NVTX": "off"}
    result = run(nvtx_cases(build), "ranges", env=env)
    assert result.stdout == run(nvtx_cases(build), "ranges", preload=False, env=env).stdout
    assert (counts(result.profile), result.profile.states("nvtx")) == ({}, ["disabled"])


def test_another_tool_that_is_missing_is_named(build, run):
    result = run(nvtx_cases(build), "julia", env={"NVTX_INJECTION64_PATH": "/no/such/tool.so"})
    (warning,) = warnings(result)
    assert warning.startswith("cannot load the other NVTX tool: /no/such/tool.so")
    assert_julia(result.profile)


@pytest.mark.parametrize("preload", [False, True])
def test_a_constructor_that_runs_before_ours(build, run, preload):
    early = library(build, "nvtx/nvtx_early.c", nvtx_include(build))
    program = build.compile("recorder/api_cases.c", "-Wl,--no-as-needed", early)
    launcher = [] if preload else [build.bindir / "gprof-mpi-run"]
    profile = run(*launcher, program, "nothing", preload=preload).profile
    assert counts(profile) == {("constructor",): 1}


def test_pypi_nvtx(run):
    pytest.importorskip("nvtx")
    script = """if True:
        import numpy, nvtx
        @nvtx.annotate(domain="app", category="maths")
        def solve(i):
            with nvtx.annotate("inner", payload=i / 2):
                nvtx.mark("cells", payload=[i, 10 * i, 100])
        for i in range(1, 5):
            solve(i)
        record = numpy.array((7, "héllo"), dtype=[("step", "i4"), ("word", "U8")])
        nvtx.end_range(nvtx.start_range("record", payload=record))
    """
    profile = run(sys.executable, "-c", script).profile
    assert counts(profile) == {
        ("app:solve",): 4,
        ("app:solve", "inner"): 4,
        ("app:solve", "inner", "cells"): 4,
        ("record",): 1,
    }
    assert texts(profile, name="app:solve") == {("category", "maths"): 4}
    assert numbers(profile, name="inner") == {"payload": (4, 0.5, 2, 5)}
    assert numbers(profile, name="cells") == {"size": (4, 3, 3, 12), "data[]": (12, 1, 100, 510)}
    assert only_values(profile, "record") == {"step": 7, "word": "héllo"}
    assert profile.states("nvtx") == ["active"]


def test_our_description_of_nvtx_matches_its_headers(build):
    program = build.compile("nvtx/nvtx_abi.c", nvtx_include(build), SCHEMAS)
    result = subprocess.run([program], capture_output=True, text=True, check=True)
    assert result.stdout == ""
    assert int(result.stderr) > 200


def test_the_decoder_survives_arbitrary_schemas_and_bytes(build):
    program = build.make("tests/sanitized/random_payloads")
    decoded, refused = map(int, subprocess.check_output([program, "20000"]).split())
    assert min(decoded, refused) > 1000
