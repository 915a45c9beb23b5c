"""Who made a call, and calls that do not return."""

import pytest

pytestmark = pytest.mark.mpi


@pytest.mark.parametrize("flags", [(), ("-fno-plt",), ("-fcf-protection", "-Wl,-z,ibtplt")])
def test_only_the_programs_calls_count_and_their_sites_are_true(build, run, flags):
    env = {"OMPI_MCA_io": "^ompio"}  # which leaves ROMIO
    profile = run(build.compile("mpi/callers.c", "-O2", *flags), ranks=1, env=env).profile
    once = (
        "Init Barrier Comm_rank Comm_create_keyval Comm_set_attr Comm_free Op_create Reduce_local "
        "Type_vector Type_commit File_open File_set_view File_write_all File_close Finalize"
    )
    assert profile.timings.totals("count", "node") == {
        **{(f"MPI_{name}",): 1 for name in once.split()},
        ("MPI_Comm_dup",): 2,
        ("MPI_Comm_free", "MPI_Comm_free"): 1,
        ("MPI_Reduce_local", "MPI_Type_size"): 1,
    }
    assert profile.nodes.one(name="MPI_Comm_rank").site is None
    assert profile.nodes.one(path=("MPI_Comm_free", "MPI_Comm_free")).site is None
    build.need("libdw")
    tail_call = profile.nodes.one(name="MPI_Barrier").site
    assert (tail_call.function, tail_call.line) == ("synchronize", -1)
    assert profile.nodes.one(name="MPI_Type_size").site.function == "add"
    assert profile.nodes.one(name="MPI_Op_create").site.line > 0


def test_removed_functions_and_callbacks_count_under_fortran(build, run):
    profile = run(build.compile("mpi/old_calls.f90"), ranks=1).profile
    once = "Init", "Type_extent", "Op_create", "Reduce_local", "Finalize"
    assert profile.timings.totals("count", "node") == {
        **{(f"MPI_{name}",): 1 for name in once},
        ("MPI_Reduce_local", "MPI_Initialized"): 1,
    }


@pytest.fixture
def case(build, run):
    def run_case(name):
        result = run(build.compile_linked("mpi/left_calls.c"), name, ranks=1, preload=False)
        assert result.profile.timings.one(name="MPI_Barrier").node == ("MPI_Barrier",)
        return result

    return run_case


@pytest.mark.parametrize(
    ("name", "left", "count", "work"),
    [
        ("longjmp_from_call", "MPI_Send", 4, 2),
        ("longjmp_from_kernel", "fails", 4, 2),
        ("cancelled", "MPI_Send", 1, 0),
        ("fibers_take_turns", "yields", 4, 2),
        ("region_on_other_fiber", "yields", 2, 0),
    ],
)
def test_what_is_left_is_untimed_and_dropped_once(case, name, left, count, work):
    profile = case(name).profile
    rows = profile.timings.where(name=left)
    assert rows.totals("count", "node") == {(left,): count}
    assert (rows.total("timed"), rows.total("total_ns"), rows.total("open")) == (0, 0, 0)
    assert profile.timings.total("timed", node=("work",)) == work
    assert profile.collectors.total("dropped") == count


@pytest.mark.timing
@pytest.mark.parametrize(
    ("name", "moved"), [("kernel_moves", "yields"), ("call_moves", "MPI_Send")]
)
def test_what_ends_on_another_thread_is_timed_up_to_there(case, name, moved):
    result = case(name)
    row = result.profile.timings.one(name=moved)
    assert (row.node, row.count, row.timed) == ((moved,), 2, 2)
    assert 19e6 < row.total_ns < 1.01 * float(result.stdout)
