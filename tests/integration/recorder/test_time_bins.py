"""The run over time: /bins, /node_bins and /rank_bins."""

import os
from itertools import pairwise

import pytest
from running_job import delay_start

MS, MIB = 10**6, 1 << 20


@pytest.fixture
def program(build):
    return build.compile_linked("recorder/over_time.c")


@pytest.fixture
def case(run, program):
    return lambda *words, **options: run(program, *words, preload=False, **options)


def width_of(profile):
    return profile.bins[0].end_ns


def span_of(profile, name):
    """From the start of the first bin that has the name to the end of the last."""
    bins = [row.bin for row in profile.node_bins.where(name=name)]
    return profile.bins[min(bins)].start_ns, profile.bins[max(bins)].end_ns


def least_bins(profile, name):
    """How many bins its time must reach into. A slow start makes them wider."""
    return profile.timings.total("total_ns", name=name) // width_of(profile)


def assert_adds_up(profile):
    assert 32 < len(profile.bins) <= 64
    assert all(a.end_ns == b.start_ns for a, b in pairwise(profile.bins))
    for column in ("count", "timed", "total_ns"):
        totals = profile.timings.totals(column, "node", "kind")
        assert profile.node_bins.totals(column, "node", "kind") == totals
    for rank in profile.ranks:
        bins = profile.rank_bins.where(rank=rank.rank)
        assert bins.total("mpi_ns") == max(rank.mpi_ns, 0)
        assert bins.total("preemptions") == rank.preemptions
        assert bins.total("copied_bytes") == profile.copies.total("bytes", rank=rank.rank)


@pytest.mark.mpi
@pytest.mark.parametrize("env", [{}, {"GPROF_MPI_SAMPLER_SKIP": 4}], ids=["all", "sampled"])
def test_bins_add_up_after_several_doublings(case, env):
    profile = case("steps", 600, ranks=2, env=env).profile
    assert width_of(profile) >= 2**23
    assert profile.node_bins.total("count", name="relax") == 2 * 7 * 300
    assert profile.rank_bins.total("copied_bytes") == 2 * 100 * 300
    assert_adds_up(profile)


@pytest.mark.timing
def test_long_region_fills_the_bins_that_it_spans(case):
    profile = case("long_region", 600).profile
    first, *inner, last = profile.node_bins.where(name="long")
    assert (first.count, last.count) == (0, 1)
    assert len(inner) >= least_bins(profile, "long") - 1 > 0
    for row in inner:
        assert (row.count, row.total_ns) == (0, pytest.approx(width_of(profile), rel=1e-3))


@pytest.mark.timing
@pytest.mark.mpi
def test_ranks_that_start_apart_share_an_axis(run, program):
    late = delay_start("1", "journals/*.journal", then="sleep 2")
    profile = run(*late, program, "one_works_alone", 400, ranks=2, preload=False).profile
    assert profile.ranks[0].start_ns == 0
    assert profile.ranks[1].start_ns > 1000 * MS
    # Messages put these in order. On axes of their own, the ranks would be seconds apart.
    for earlier, later in ("alone", "met 0"), ("met 0", "after 1"), ("met 1", "after 0"):
        assert span_of(profile, earlier)[1] <= span_of(profile, later)[0] + 2 * width_of(profile)
    alone = profile.node_bins.where(name="alone")[1]
    assert (alone.ranks, alone.max_rank, alone.max_ns) == (1, 1, alone.mean_ns)
    assert profile.rank_bins.one(rank=0, bin=alone.bin).mpi_ns > width_of(profile) / 2
    assert profile.rank_bins.one(rank=1, bin=alone.bin).mpi_ns == 0
    assert_adds_up(profile)


def test_file_does_not_grow_with_the_run(case):
    short, long = (case("steps", ms).profile for ms in (200, 2000))
    assert long.timings.one(name="step").count == 10 * short.timings.one(name="step").count
    assert long.path.stat().st_size <= 2 * short.path.stat().st_size


def test_bins_survive_a_kill(case, run):
    case("killed", 600, status=-9)
    profile = run.recover().profile
    assert profile.node_bins.total("count", name="step") == 300
    assert len(profile.node_bins.where(name="step")) >= least_bins(profile, "step") > 1
    assert span_of(profile, "open")[1] == profile.bins[-1].end_ns
    assert span_of(profile, "step")[1] <= span_of(profile, "open")[0] + width_of(profile)
    assert_adds_up(profile)


def test_nodes_past_the_limit_keep_their_totals(case):
    profile = case("many_labels", 20_100).profile
    assert 100 <= len(profile.node_bins.where(bin=-1)) < 110
    assert "a history over time" in profile.collectors.one(name="recorder").reason
    assert profile.node_bins.totals("count", "node") == profile.timings.totals("count", "node")


def test_memory_is_in_the_bin_where_it_grew(case):
    profile = case("growing", 1000, ranks=1).profile
    peaks = [row.rss_peak_bytes for row in profile.rank_bins if row.rss_peak_bytes >= 0]
    assert peaks == sorted(peaks)
    assert peaks[-1] == profile.ranks[0].rss_peak_bytes
    assert any(60 * MIB < peaks[-1] - peak < 70 * MIB for peak in peaks)


def test_placement(build, run, program):
    cpu = max(os.sched_getaffinity(0))
    shim = build.compile("recorder/other_numa_node.c", "-shared", "-fPIC")
    placed = "taskset", "-c", cpu, "env", f"LD_PRELOAD={shim}"
    (rank,) = run(*placed, program, "steps", 2, preload=False).profile.ranks
    assert (rank.cpus, rank.host_cpus, rank.numa_node) == (str(cpu), os.cpu_count(), 3)


@pytest.mark.timing
def test_gpu_time_is_in_the_bin_where_it_ran(build, run):
    program = build.compile_with_standin("device/standin_over_time.c")
    profile = run(program, "late_record", preload=False).profile
    start, end = span_of(profile, "meanwhile")
    near = range(start - width_of(profile), end + width_of(profile))
    kernel = profile.node_bins.where(name="k")
    early = [row for row in kernel if profile.bins[row.bin].start_ns in near]
    assert sum(row.total_ns for row in early) == kernel.total("total_ns") - 1000 > 299 * MS
    assert sum(row.count for row in early) == 1
    (copy,) = profile.rank_bins.where(copied_bytes=4096)
    later = span_of(profile, "later")[0]
    assert end - width_of(profile) <= profile.bins[copy.bin].start_ns <= later + width_of(profile)
    lost = profile.node_bins.one(name="lost")
    assert (lost.count, lost.timed, lost.mean_ns) == (1, 0, -1)
    device = [row.total_ns for row in profile.timings if row.kind.startswith("gpu_")]
    assert profile.rank_bins.total("gpu_work_ns") == sum(device)
    assert_adds_up(profile)
