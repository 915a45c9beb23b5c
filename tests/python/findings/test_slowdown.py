"""The slowdown finding: on simulated runs, whose every step is known, and on recorded ones."""

import re

import gprof_mpi
import numpy as np
import pytest
from samples import MS, SLOWING_GPU, SLOWING_RANK, STEADY, editing, node_named
from synthetic.stepped_run import SteppedRun

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def slowdown(tmp_path):
    """The finding, or None."""

    def slowdown(run):
        path = run.write(tmp_path / "run.hdf") if isinstance(run, SteppedRun) else run
        with gprof_mpi.open(path) as profile:
            return next((each for each in profile.findings if each.rule == "slowdown"), None)

    return slowdown


def scale(run, factors):
    for ms in run.ms.values():
        ms *= factors


def bins_apart(run, found, step):
    return abs(run.step_starts[found.step] - run.step_starts[step]) / run.bin_ns


def test_names_the_step_the_kernel_the_ranks_and_the_heat(slowdown):
    run = SteppedRun(ranks=128, steps=4000)
    run.ms["flux"][96:100, 2040:] += 2.8
    run.ms["update"][96:100, 2040:] += 0.3
    run.throttled["throttled_heat"] = (range(96, 100), 2040)
    found = slowdown(run)
    assert found.title == "Steps are 31% slower from about step 2,040"
    assert found.evidence.startswith(
        '90% of that is GPU kernel "flux" on ranks 96-99, whose GPUs were throttled for heat '
        "(from 1,980 MHz to 1,200 MHz)."
    )
    assert found.saving_ns == pytest.approx(1960 * 3.1 * MS, rel=0.02)


@pytest.mark.parametrize("steps", [100, 3000])
@pytest.mark.parametrize(
    ("part", "subject"), [("flux", "flux"), ("update", "update"), ("own", "step")]
)
def test_names_the_work_and_not_the_waiting(slowdown, steps, part, subject):
    run = SteppedRun(ranks=16, steps=steps, noise=0.05)
    run.ms[part][5, steps * 3 // 5 :] += 6
    found = slowdown(run)
    assert (found.subject, found.rank) == (subject, 5)
    assert " on rank 5." in found.evidence
    assert bins_apart(run, found, steps * 3 // 5) <= 1


def test_one_rank_of_many_is_not_lost_in_the_others_drift(slowdown):
    run = SteppedRun(ranks=512, steps=1000, noise=0.02)
    run.ms["update"][:, 500:] *= 1.1
    run.ms["flux"][300, 500:] += 4
    found = slowdown(run)
    assert 'GPU kernel "flux" on rank 300.' in found.evidence


def test_is_not_hidden_by_a_larger_saving_on_another_rank(slowdown):
    run = SteppedRun()
    run.ms["update"][0] += 30
    run.ms["flux"][3, 1400:] += 45
    found = slowdown(run)
    assert (found.subject, found.rank) == ("flux", 3)


def test_all_ranks(slowdown):
    run = SteppedRun(noise=0.05)
    run.ms["update"][:, 900:] += 4
    assert '"update" on all ranks.' in slowdown(run).evidence


def test_a_slower_network_is_no_ranks_fault(slowdown):
    run = SteppedRun(noise=0.05)
    run.ms["network"][:, 900:] += 4
    found = slowdown(run)
    assert (found.subject, found.rank) == ("MPI_Allreduce", None)


@pytest.mark.parametrize(("added_ms", "is_found"), [(3, False), (7, True)])
def test_a_short_slowdown_of_messages_must_exceed_noise(slowdown, added_ms, is_found):
    run = SteppedRun(steps=500)
    run.ms["network"][:, 250:] += added_ms
    assert (slowdown(run) is not None) == is_found


def test_a_gpu_that_was_always_at_its_power_limit_is_no_cause(slowdown):
    run = SteppedRun()
    run.ms["flux"][1, 1000:] += 4
    run.throttled["throttled_power"] = ([1], 0)
    assert "throttled" not in slowdown(run).evidence
    run.throttled["throttled_power"] = ([1], 1000)
    assert "whose GPU was throttled for power" in slowdown(run).evidence


def test_a_gradual_slowdown_is_called_so(slowdown):
    run = SteppedRun()
    run.ms["update"][2] += np.linspace(0, 10, run.steps)
    found = slowdown(run)
    assert "gradually" in found.title
    assert (found.subject, found.rank) == ("update", 2)


def test_fast_steps_that_fit_in_a_bin_or_two(slowdown):
    run = SteppedRun(steps=200)
    run.ms["update"][1, 100:] += 500
    found = slowdown(run)
    assert (found.subject, found.rank) == ("update", 1)
    assert bins_apart(run, found, 100) <= 1


def noise(run):
    scale(run, run.random.lognormal(0, 0.3, run.steps))


def bursts(run):
    scale(run, np.repeat(run.random.lognormal(0, 0.1, 50), run.steps // 50))


def slow_start(run):
    scale(run, np.where(np.arange(run.steps) < 0.15 * run.steps, 3, 1))


def fast_start(run):
    scale(run, np.where(np.arange(run.steps) < 0.05 * run.steps, 0.3, 1))


def long_setup_and_output(run):
    run.setup_ms = run.output_ms = 5 * run.steps


def checkpoints(run):
    run.ms["update"][:, :: run.steps // 4] += 0.3 * run.steps


def a_slow_spell(run):
    scale(run, np.where(abs(np.arange(run.steps) / run.steps - 0.2) < 0.03, 1.5, 1))


DISTURBANCES = [
    noise,
    bursts,
    slow_start,
    fast_start,
    long_setup_and_output,
    checkpoints,
    a_slow_spell,
]


@pytest.mark.parametrize("disturbance", DISTURBANCES)
@pytest.mark.parametrize("steps", [50, 250, 3000])
def test_a_steady_run_has_none(slowdown, disturbance, steps):
    for seed in range(3):
        disturbance(run := SteppedRun(steps=steps, noise=0.05, seed=seed))
        assert slowdown(run) is None


def a_fast_spell(run, first, stop):
    run.ms["flux"][:, first:stop] -= 4


def test_the_end_of_a_fast_spell_is_none(slowdown):
    a_fast_spell(run := SteppedRun(steps=3000, noise=0.05), 1500, 1950)
    assert slowdown(run) is None


def test_a_fast_spell_does_not_stand_for_all_that_came_before(slowdown):
    a_fast_spell(run := SteppedRun(steps=3000), 1150, 1500)
    run.ms["flux"][2, 1500:] += 10
    before_ms = 10 - 4 * 350 / 1500
    assert slowdown(run).saving_ns == pytest.approx(1500 * (20 - before_ms) * MS, rel=0.03)


@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_those_habits_hide_no_slowdown(slowdown, disturbance):
    disturbance(run := SteppedRun(steps=3000, noise=0.05))
    run.ms["flux"][2, 1850:] += 6
    found = slowdown(run)
    assert (found.subject, found.rank) == ("flux", 2)
    assert bins_apart(run, found, 1850) <= 1


@pytest.mark.parametrize(("first", "end"), [(1200, 1900), (150, 1000), (0, 1100), (600, 2300)])
def test_a_slow_spell_that_ends(slowdown, first, end):
    run = SteppedRun(steps=3000, noise=0.02)
    run.ms["update"][2, first:end] += 6
    found = slowdown(run)
    said = [int(step.replace(",", "")) for step in re.findall(r"step ([\d,]+)", found.title)]
    assert said == pytest.approx([first, end], abs=110)  # two bins
    assert (found.subject, found.rank) == ("update", 2)
    assert found.saving_ns == pytest.approx((end - first) * 6 * MS, rel=0.15)


def test_the_report_says_which_changes_it_cannot_see(data, sample, tmp_path):
    fast_start(run := SteppedRun(steps=3000))
    report = data("report", run.write(tmp_path / "run.hdf"))
    seconds = re.search(r"changes of speed before ([\d.]+) s", report["not_checked"][0])[1]
    assert float(seconds) * 1e9 == pytest.approx(run.step_starts[600], rel=0.01)
    (line,) = data("report", sample("host", "nothing"))["not_checked"]
    assert line.startswith("Not looked for: slowdowns, since")


def without_steps(path, update_calls):
    """Takes the region "step" away, and multiplies the calls of "update" in each bin."""
    with editing(path, edited := path.with_name("no_steps.hdf")) as file:
        step, parent, rows = node_named(file, "step"), file["nodes/parent"], file["node_bins"]
        parent[parent[:] == step] = -1
        for table in (rows, file["timings"]):
            for column in ("count", "timed", "total_ns"):
                table[column][table["node"][:] == step] = 0
        is_update = rows["node"][:] == node_named(file, "update")
        for column in ("count", "timed"):
            rows[column][is_update] = update_calls(rows[column][is_update])
    return edited


def test_without_steps_a_slowdown_is_told_in_seconds(slowdown, data, tmp_path):
    run = SteppedRun()
    run.ms["flux"][2, 1000:] += 5
    path = without_steps(run.write(tmp_path / "run.hdf"), lambda calls: 3 * calls)
    found = slowdown(path)
    assert re.fullmatch(r"The run is 50% slower from about 10\.\d s", found.title)
    assert (found.step, found.subject, found.rank) == (None, "flux", 2)
    assert found.saving_ns == pytest.approx(1000 * 5 * MS, rel=0.03)
    assert "step" not in found.evidence + found.next_step
    assert data("diff", path, *found.next_step.split("PROFILE")[1].split())["per"] == "second"


@pytest.mark.parametrize(("added_ms", "is_found"), [(3, False), (7, True)])
def test_a_short_unexplained_slowdown_must_exceed_noise(slowdown, tmp_path, added_ms, is_found):
    run = SteppedRun()
    run.ms["own"][:, 1000:] += added_ms
    path = without_steps(run.write(tmp_path / "run.hdf"), lambda calls: 3 * calls)
    with editing(path, tmp_path / "unmarked.hdf") as file:
        rows = file["node_bins"]
        for column in ("mean_ns", "max_ns"):
            rows[column][rows["node"][:] == node_named(file, "step")] = 0
    assert (slowdown(tmp_path / "unmarked.hdf") is not None) == is_found


def test_without_steps_a_change_in_the_mix_of_calls_is_none(slowdown, tmp_path):
    run = SteppedRun()
    run.ms["flux"][2, 1000:] += 5
    path = without_steps(run.write(tmp_path / "run.hdf"), lambda calls: 0 * calls + 1000)
    assert slowdown(path) is None


@pytest.mark.parametrize(("node", "kept"), [("update", 0), ("MPI_Allreduce", 0.5)])
def test_a_new_phase_or_new_roles_are_none(slowdown, tmp_path, node, kept):
    """Before the change, no rank has the region, or only half of them make the call."""
    run = SteppedRun()
    run.ms["update"][:, 1000:] += 5
    assert slowdown(run)
    with editing(tmp_path / "run.hdf", tmp_path / "phases.hdf") as file:
        rows = file["node_bins"]
        is_early = rows["bin"][:] <= run.step_starts[1000] // run.bin_ns
        is_early &= rows["node"][:] == node_named(file, node)
        for column in ("ranks", "count", "timed"):
            rows[column][is_early] = rows[column][is_early] * kept
    assert slowdown(tmp_path / "phases.hdf") is None


@pytest.mark.parametrize("have_roles", [False, True])
def test_work_that_moves_between_roles_is_none(slowdown, tmp_path, have_roles):
    run = SteppedRun()
    run.ms["flux"][:3, 1000:] += 4
    run.ms["flux"][3, 1000:] -= 4
    with editing(run.write(tmp_path / "run.hdf"), tmp_path / "roles.hdf") as file:
        rows = file["node_bins"]
        rows["ranks"][rows["node"][:] == node_named(file, "MPI_Allreduce")] = 4 - have_roles
    assert (slowdown(tmp_path / "roles.hdf") is None) == have_roles


def test_ranks_that_finish_early_do_not_slow_the_steps(slowdown, tmp_path):
    with editing(SteppedRun().write(tmp_path / "all.hdf"), tmp_path / "half.hdf") as file:
        rows = file["node_bins"]
        is_late = (rows["node"][:] == node_named(file, "step")) & (rows["bin"][:] > 20)
        for column in ("ranks", "count", "timed", "total_ns"):
            rows[column][is_late] = rows[column][is_late] // 2
    assert slowdown(tmp_path / "half.hdf") is None


@pytest.mark.parametrize(
    ("path", "step", "cause"),
    [
        (SLOWING_RANK, 70, '"relax" on rank 1.'),  # though rank 2 is the busiest of the whole run
        (SLOWING_GPU, 50, 'GPU kernel "flux" on rank 1, whose GPU was throttled for heat'),
    ],
    ids=["rank", "gpu"],
)
def test_a_recorded_run_that_slows(slowdown, path, step, cause):
    found = slowdown(path)
    assert cause in found.evidence
    assert (found.rank, found.step) == (1, pytest.approx(step, abs=1))


def test_a_recorded_run_that_is_steady(slowdown):
    assert gprof_mpi.open(STEADY).bins["steps"].sum() == pytest.approx(40)
    assert slowdown(STEADY) is None


@pytest.mark.timing
@pytest.mark.parametrize("example", ["halo_c", "halo_kokkos"])
def test_the_examples_slow_one_rank_from_one_step(build, run, example):
    """A busy machine can add time to any step, so the total has only a lower bound."""
    flags = ("--size", 16, "--steps", 12, "--slow-from", 8, "--slow-by", 100)
    result = run(build.example(example), *flags, ranks=3, preload=example != "halo_c")
    relax = result.profile.timings.one(rank=1, name="relax")
    assert relax.min_ns < 100 * MS <= relax.max_ns
    assert relax.total_ns >= 4 * 100 * MS
    assert gprof_mpi.open(*result.files).bins["steps"].sum() == pytest.approx(12)
