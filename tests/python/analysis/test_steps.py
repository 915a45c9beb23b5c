"""Which node counts the steps, and how many each bin has."""

import re

import pytest
from samples import MS
from synthetic.stepped_run import SteppedRun
from synthetic.tree_run import TreeRun

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("setting", "words", "said"),
    [
        ("", [], '"step", as its name says.'),
        ("update", [], '"update", as GPROF_MPI_STEP says.'),
        ("update", ["--step", "FLUX"], '"flux", as asked.'),
        ("typo", [], '"step", as its name says (the run has no counts of GPROF_MPI_STEP'),
    ],
)
def test_the_report_says_what_a_step_is(command, tmp_path, setting, words, said):
    run = SteppedRun()
    run.metadata["GPROF_MPI_STEP"] = setting
    text = " ".join(command("report", run.write(tmp_path / "run.hdf"), *words).out.split())
    assert f"Steps: 2,000, taking 10.0 ms each. A step is {said}" in text


def test_the_main_loop_is_told_from_others(sample, data):
    report = data("report", sample("host", "loops", ranks=2))
    assert (report["step"], report["steps"]) == ("cycle", 30)
    report = data("report", sample("host", "loops", ranks=2, GPROF_MPI_STEP="sweep"))
    assert (report["step"], report["steps"]) == ("sweep", 90)


@pytest.mark.parametrize(("case", "steps"), [("bare_loop", None), ("bare_halo", 20)])
def test_without_regions_all_calls_must_agree(sample, data, case, steps):
    assert data("report", sample("host", case, ranks=2))["steps"] == steps


def calls(**counts):
    return [("mpi", f"MPI_{name}", count, 10) for name, count in counts.items()]


FIRST_THIRD, LATE, BRIEFLY = range(13), range(20, 40), range(3)
# The nodes of a run of 1,000 ms, as kind, name, calls, ms and bins; and its number of steps.
LOOPS = {
    "all agree": (calls(Allreduce=200, Bcast=200, Sendrecv=200), 200),
    "once more before the loop": (calls(Allreduce=201, Bcast=200, Sendrecv=200), 200),
    "for each neighbour": (calls(Isend=1200, Irecv=1200, Waitall=200), 200),
    "one witness": (calls(Allreduce=36000), None),
    "an inner solver": (calls(Allreduce=36000, Waitall=36000, Bcast=40), None),
    "a rare rebuild": (calls(Send=400, Wait=400, Sendrecv=20, Allreduce=20), None),
    "a check in every tenth": (calls(Sendrecv=1000, Allreduce=100), None),
    "completed by polling": (calls(Isend=1000, Testall=9000, Allreduce=100), None),
    "kernels disagree": ([*calls(Allreduce=40, Bcast=40), ("gpu_kernel", "k", 400, 10)], None),
    "named step": ([("region", "Time step", 40, 20), ("cuda_api", "cuMemcpy", 900, 800)], 40),
    "fills the loop": ([("region", "advance", 40, 900), *calls(Allreduce=900)], 40),
    "a stage of the step": ([("region", "stage", 120, 900), *calls(Allreduce=40)], None),
    "a small part": ([("region", "halo", 120, 100)], None),
    "after a set-up loop": ([("region", "advance", 40, 900), ("region", "io", 9, 9, BRIEFLY)], 40),
    "only a set-up loop": ([(*each, BRIEFLY) for each in calls(Bcast=50, Barrier=50)], None),
    "two phases": (
        [("region", "relax", 100, 300, FIRST_THIRD), ("region", "sample", 200, 490, LATE)],
        None,
    ),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_steps_are_stated_only_if_known(data, tmp_path, loop):
    nodes, steps = LOOPS[loop]
    run = TreeRun()
    for kind, name, count, ms, *bins in nodes:
        run.node(kind, name, ms, count, bins=bins[0] if bins else None)
    report = data("report", run.write(tmp_path / "run.hdf"))
    assert (report["steps"], report["step"] is None) == (steps, steps is None)


def test_a_few_steps_are_not_mistaken_for_their_iterations(data, tmp_path):
    run = TreeRun()
    run.node("region", "iterate", 980, 500, run.node("region", "advance", 990, 5))
    assert data("report", run.write(tmp_path / "run.hdf"))["steps"] is None


def test_unknown_steps_can_be_named_by_a_call_site(command, data, tmp_path):
    run = TreeRun()
    run.node("mpi", "MPI_Allreduce", 10, 3600, site=run.site("dot"))
    run.node("mpi", "MPI_Allreduce", 10, 40, site=run.site("courant"))
    path = run.write(tmp_path / "run.hdf")
    assert "Steps: unknown" in command("report", path).out
    assert "name one with --step" in command("report", path, "--steps", "1-9", status=2).err
    assert data("report", path, "--step", "MPI_Allreduce in courant")["steps"] == 40
    windows = data("diff", path, "--time", "0-0.4", "--time", "0.5-1", "--fail-over", "5%")
    assert windows["per"] == "second"
    assert any("passes --fail-over" in note for note in windows["notes"])


def test_bins_by_step(data, command, slowing):
    rows = data("report", slowing, "-t", "bins")["bins"]
    assert sum(row["steps"] for row in rows) == 2000
    assert rows[10]["first_step"] == (rows[10]["start_ns"] - 400 * MS) // (10 * MS)
    assert [rows[at]["step_ns"] for at in (10, 40)] == pytest.approx([10 * MS, 15 * MS], rel=0.03)
    assert len(re.findall(r"bin \d+", command("report", slowing, "-t", "bins").out)) == len(rows)
