"""The summary says what its figures leave out, and adds up only what belongs together."""

import re
import time

import pytest


@pytest.fixture
def case(build, run):
    program = build.compile_with_standin("output/summary_cases.c")
    return lambda name, **env: run(program, name, preload=False, env=env)


def rows_under(result, heading):
    block = re.search(rf"^{heading}.*\n((?:  .*\n)*)", result.stderr, re.M)[1]
    return [" ".join(line.split()) for line in block.splitlines()]


@pytest.mark.timing
def test_sampled_rows_say_so_and_rank_by_the_estimate(case):
    result = case("sampled", GPROF_MPI_SAMPLER_SKIP=99)
    hot, setup = rows_under(result, "Kokkos kernels, host time")
    found = re.fullmatch(r"hot 1000 (\S+) ms .* \(10 of 1000 timed; .* about (\S+) s\)", hot)
    measured = result.profile.timings.total("total_ns", name="hot")
    assert float(found[1]) * 1e6 == pytest.approx(measured, rel=0.01)
    assert float(found[2]) * 1e9 == pytest.approx(100 * measured, rel=0.01)
    assert setup.startswith("setup 1 ")
    assert "timed" not in setup
    assert "never timed" not in result.stderr


def test_filtered_kernels_get_a_line(case, tmp_path):
    (tmp_path / "filter").write_text("setup\n")
    result = case("sampled", GPROF_MPI_KERNEL_FILTER="filter")
    assert [row.split()[0] for row in rows_under(result, "Kokkos kernels, host time")] == ["setup"]
    assert "Kokkos kernels counted but never timed: 1000 calls of hot\n" in result.stderr


def test_lambdas_show_their_function(case):
    rows = rows_under(case("lambdas"), "Kokkos kernels, host time")
    assert {re.sub(r" 1 [\d.]+ .s .*", "", row) for row in rows} == {
        "lambda 2 in relax",
        "lambda 1 in Grid::pack",
        "f(x), g(x)",
    }


def test_views_that_share_a_label_are_kept_apart(case):
    result = case("shared_labels")
    most = "Most copied: 600 B in all, from vector [CudaUVM] (allocated in setup/x) to out [Host]\n"
    assert most in result.stderr
    assert [row.split(" to host ")[1] for row in rows_under(result, "Unified memory moved")] == [
        "600 B vector (allocated in setup/x)",
        "500 B vector (allocated in setup/y)",
        "400 B matrix",
    ]


@pytest.mark.timing
def test_overhead_estimate_covers_the_events_and_the_writer(build, run):
    program = build.compile_linked("recorder/over_time.c")
    start = time.monotonic_ns()
    result = run(program, "many_labels", 5000, preload=False)
    whole_run_ns = time.monotonic_ns() - start
    said = re.search(
        r"^Overhead of profiling \(estimated\): .*; (\S+) (m?s) of it to write", result.stderr, re.M
    )
    writing_ns = float(said[1]) * {"ms": 1e6, "s": 1e9}[said[2]]
    least_ns = 0.99 * writing_ns + 10 * result.profile.timings.total("count")
    assert least_ns < result.profile.ranks[0].overhead_estimate_ns < whole_run_ns
