"""The merge inside MPI_Finalize, with ranks that differ."""

import h5py
import pytest


@pytest.mark.timing
@pytest.mark.mpi
def test_ranks_with_different_labels_and_one_with_a_dropped_receive(build, run):
    result = run(build.compile_linked("mpi/labels.c"), ranks=7, preload=False)
    profile, busy = result.profile, [0, 1, 2, 4, 5, 6]
    assert profile.timings.where(kind="region").totals("count", "rank", "name") == {
        **{(rank, f"private {rank}"): 1 for rank in busy},
        **{(rank, f"shared {i}"): 10 * rank + i + 1 for rank in busy for i in range(3)},
    }
    times = [row.total_ns for row in profile.timings.where(name="shared 0")]
    summary = profile.summary.one(name="shared 0")
    assert (summary.ranks, summary.min_ns) == (6, min(times))
    assert summary.mean_ns == pytest.approx(sum(times) / 6, abs=1)

    assert profile.states("mpi") == ["active"] * 5 + ["partial", "active"]
    assert profile.collectors.one(rank=5, name="mpi").dropped == 1
    assert result.stderr.count("a receive was freed") == 1


@pytest.mark.timing
@pytest.mark.mpi
def test_a_rank_that_comes_five_seconds_late(build, run):
    program = build.compile_linked("mpi/endings.c")
    result = run(program, ":", "-n", 1, program, "late", ranks=1, preload=False)
    assert result.stdout == "sum 3\n"
    assert result.profile.ranks.one(rank=1).wall_ns > 5e9
    assert result.profile.summary.one(name="MPI_Allreduce").ranks == 2


def test_32_ranks_with_the_same_warning_print_one_line(build, run):
    result = run(build.compile("mpi/endings.c"), ranks=32, env={"GPROF_MPI_BARRIER": "perhaps"})
    assert result.stdout == f"sum {32 * 33 // 2}\n"
    assert result.stderr.count("GPROF_MPI_BARRIER") == 1
    assert [row.rank for row in result.profile.warnings] == list(range(32))


@pytest.mark.parametrize(("labels", "rounds"), [(60_000, 1), (10_000, 200)])
def test_the_merge_takes_less_memory_than_recording(build, run, labels, rounds):
    program = build.compile_linked("mpi/many_labels.c")
    result = run(program, labels, rounds, ranks=1, preload=False)
    at_start, recorded, merged = map(int, result.stdout.split())
    assert merged - recorded < recorded - at_start


@pytest.mark.slow
def test_labels_past_the_limit_of_the_job_are_folded_and_totals_kept(build, run):
    """Each label is a text and a node, so three ranks have 1,200,000 items."""
    result = run(build.compile_linked("mpi/many_labels.c"), 200_000, 1, ranks=3, preload=False)
    assert result.stderr.count("the ranks have too many different labels") == 1
    with h5py.File(result.files[0]) as file:
        strings, nodes, timings = file["strings"][:], file["nodes"], file["timings"]
        assert len(strings) + len(nodes["name"]) < 2**20 + 100
        names = strings[nodes["name"][:]][timings["node"][:]]
        kinds = nodes["kind"]
        is_region = (kinds[:] == h5py.check_enum_dtype(kinds.dtype)["region"])[timings["node"][:]]
        rank, count = timings["rank"][:], timings["count"][:]
    assert set(rank[names == b"(overflow)"]) == {2}
    for each in range(3):
        assert count[is_region & (rank == each)].sum() == 200_000
        assert count[(names == b"MPI_Barrier") & (rank == each)].tolist() == [1]
