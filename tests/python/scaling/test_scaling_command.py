"""gprof-mpi scaling on made-up runs, whose time is known by construction."""

import csv
import math
import shutil

import gprof_mpi
import pytest
from samples import FIRST_RELEASE, MS, REAL_GPU, by_name, editing
from synthetic.scaled_run import ScaledRun

SIZES = (16, 64, 256, 1024, 4096)
SOLVE_MS, SERIAL_MS = 8_000_000, 3000
ODD = '=<img src=x onerror="boom()">&amp;->'


def gather_ms(ranks):
    return ranks / 2


def true_ms(ranks):
    return SOLVE_MS / ranks + SERIAL_MS + gather_ms(ranks)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Rank 0 alone makes a mesh while the others wait in a broadcast, and a gather grows."""
    folder, paths = tmp_path_factory.mktemp("planted"), []
    for ranks in SIZES:
        run = ScaledRun(ranks)
        run.function("make_mesh", run.on_rank_0(SERIAL_MS))
        run.collective("MPI_Bcast")
        run.function("solve", SOLVE_MS / ranks)
        run.collective("MPI_Allgather", gather_ms(ranks))
        paths.append(run.write(folder / f"{ranks}.hdf"))
    return paths


@pytest.fixture
def runs(tmp_path):
    """Writes program(run, ranks) at some sizes, with the facts that it returns."""

    def runs(program, sizes=(2, 4, 8), repeats=1, **how):
        paths = []
        for ranks in sizes:
            for seed in range(repeats):
                facts = program(run := ScaledRun(ranks, seed, **how), ranks) or {}
                paths.append(run.write(tmp_path / f"{len(list(tmp_path.iterdir()))}.hdf", **facts))
        return paths

    return runs


def perfect(run, ranks):
    run.region("solve", 8000 / ranks)


def test_planted_faults(planted, data):
    found = data("scaling", *reversed(planted))
    assert (found["scaling"], found["unit"], found["compared"]) == ("strong", "rank", "whole_run")
    assert [row["speedup"] for row in found["sizes"]] == pytest.approx(
        [true_ms(16) / true_ms(ranks) for ranks in SIZES]
    )
    serial, collective = found["causes"]
    assert (serial["name"], serial["rank"]) == ("make_mesh", 0)
    assert serial["behaviour"] == "serial, on one rank"
    assert serial["added_ns"] == pytest.approx(SERIAL_MS * MS, abs=serial["margin_ns"])
    assert (collective["name"], collective["behaviour"]) == ("MPI_Allgather", "grows")
    assert collective["added_ns"] == pytest.approx((gather_ms(4096) - gather_ms(16) / 256) * MS)
    assert found["worth_paying_for"] == 256  # at 91%, and 1,024 ranks are at 69%

    last, work_ms = found["sizes"][-1], SOLVE_MS / 4096
    assert last["work_scaling"] == pytest.approx(1)
    assert last["load_balance"] == pytest.approx(
        (work_ms + SERIAL_MS / 4096) / (work_ms + SERIAL_MS)
    )
    assert last["serialisation"] == pytest.approx(1)
    assert last["transfer"] == pytest.approx(1 - gather_ms(4096) / true_ms(4096))
    factors = ("work_scaling", "load_balance", "serialisation", "transfer")
    assert math.prod(last[each] for each in factors) == pytest.approx(last["global_efficiency"])
    assert found["prediction"]["low_ns"] < true_ms(8192) * MS < found["prediction"]["high_ns"]


def test_text_csv_and_frames(planted, command):
    text = command("scaling", *planted, "--min-efficiency", "60%", columns=80).out
    assert max(map(len, text.splitlines())) <= 80
    assert "Worth paying for: 1,024 ranks, at an efficiency of 69%" in text
    assert "serial, on rank 0" in text
    rows = list(csv.DictReader(command("scaling", *planted[:2], "-f", "csv").out.splitlines()))
    assert [row["ranks"] for row in rows] == ["16", "64"]
    study = gprof_mpi.scaling(planted[::4])
    assert study.sizes.time_ns.tolist() == pytest.approx([true_ms(16) * MS, true_ms(4096) * MS])
    assert study.causes.name.tolist() == ["make_mesh", "MPI_Allgather"]
    assert study.prediction is None


def test_replicated_work_and_waiting_in_turn(runs, data):
    def program(run, ranks):
        perfect(run, ranks)
        run.region("tables", 900)
        for turn in (0, 1):
            run.region(f"sweep {turn}", [200 * (rank % 2 == turn) for rank in range(ranks)])
            run.collective(f"MPI_Barrier{turn}")

    found = data("scaling", *runs(program))
    assert (found["causes"][0]["name"], found["causes"][0]["added_ns"]) == ("tables", 675 * MS)
    assert found["causes"][0]["behaviour"] == "serial, does not shrink"
    assert by_name(found["causes"])["MPI_Barrier0"]["behaviour"] == "waits for other ranks"
    last = found["sizes"][-1]
    assert last["work_scaling"] == pytest.approx(2 * 5100 / (8 * 2100))
    assert (last["load_balance"], last["serialisation"]) == pytest.approx((1, 2100 / 2300))


def test_weak_scaling_is_never_a_silent_guess(runs, data):
    def program(run, ranks):
        run.region("solve", 1000)
        run.collective("MPI_Allreduce", 100 * math.log2(ranks))

    paths = runs(program)
    found = data("scaling", *paths)
    assert found["scaling"] == "weak"
    assert "add --strong" in found["notes"][0]
    assert found["sizes"][-1]["efficiency"] == pytest.approx(11 / 13)
    assert [(row["name"], row["added_ns"]) for row in found["causes"]] == [
        ("MPI_Allreduce", 200 * MS)
    ]
    assert not any("--strong" in note for note in data("scaling", *paths, "--weak")["notes"])
    assert data("scaling", *paths, "--strong")["sizes"][-1]["efficiency"] == pytest.approx(
        11 / 13 / 4
    )
    close = data("scaling", *paths[:2])
    assert (close["scaling"], close["worth_paying_for"]) == ("strong", 2)
    assert "add --weak" in close["notes"][0]
    assert "work shrinks" in data("scaling", *runs(perfect), "--weak")["notes"][0]


def test_noise_is_no_cause(runs, data):
    """Each part varies by 10% from run to run, and only one grows."""

    def program(run, ranks):
        for part in range(5):
            run.region(f"part {part}", 1000)
        run.region("grows", 100 * ranks)

    found = data("scaling", *runs(program, repeats=3, noise=0.1), "--weak")
    assert [row["name"] for row in found["causes"]] == ["grows"]
    assert [row["runs"] for row in found["sizes"]] == [3, 3, 3]
    assert all(0.005 < row["spread"] < 0.1 for row in found["sizes"])


def test_threads_as_the_size(tmp_path, data):
    for threads in (1, 8):
        run = ScaledRun(2, threads=threads)
        run.function("parallel_loop", 80_000 / threads, is_threaded=True)
        run.function("serial_loop", 10_000)
        run.write(tmp_path / f"{threads}.hdf")
    found = data("scaling", "1.hdf", "8.hdf")
    assert (found["unit"], [row["size"] for row in found["sizes"]]) == ("thread", [2, 16])
    assert found["sizes"][1]["speedup"] == pytest.approx(4.5)
    assert [row["name"] for row in found["causes"]] == ["serial_loop"]


def test_gpus_as_the_size(tmp_path, data):
    for gpus in (1, 4):
        run = ScaledRun(4)
        run.kernel("large", 8000 / gpus)
        run.kernel("small", 500)
        run.write(tmp_path / f"{gpus}.hdf", gpus=gpus)
    found = data("scaling", "1.hdf", "4.hdf")
    assert (found["unit"], found["sizes"][1]["efficiency"]) == ("GPU", pytest.approx(0.85))
    assert [(row["name"], row["added_ns"]) for row in found["causes"]] == [("small", 375 * MS)]


def test_main_loop_is_compared_without_the_set_up(runs, data):
    def program(run, ranks, set_up_ms=100):
        run.region("solve", 16_000 / ranks)
        run.collective("MPI_Allreduce")
        return {"set_up_ms": set_up_ms, "shows_loop": ranks > 1}

    paths = runs(program, (1, 2, 16))
    found = data("scaling", *paths)
    assert found["compared"] == "main_loop"
    assert [row["speedup"] for row in found["sizes"]] == pytest.approx([1, 2, 16], rel=0.01)
    assert found["sizes"][-1]["whole_speedup"] == pytest.approx(16_100 / 1100)
    assert data("scaling", *paths, "--whole-run")["sizes"][-1]["speedup"] == pytest.approx(
        16_100 / 1100
    )
    # Other calls may mark another part of the program.
    unlike = runs(lambda run, n: program(run, n) | (run.collective(f"MPI_Scan{n}") or {}), (2, 4))
    assert data("scaling", *unlike)["compared"] == "whole_run"
    # A long set-up on two ranks leaves that on one rank in doubt.
    slow_start = runs(lambda run, ranks: program(run, ranks, 2000), (1, 2))
    assert data("scaling", *slow_start)["compared"] == "whole_run"


def test_no_prediction_beyond_the_only_host(runs, data):
    paths = runs(lambda *run: perfect(*run) or {"host_cpus": 16}, (1, 2, 4, 8, 16))
    assert "need a second host" in data("scaling", *paths)["why_no_prediction"]


def test_differences_are_pointed_out(runs, data):
    def program(run, ranks):
        perfect(run, ranks)
        return {"command": f"app -n {ranks}00", "mpi.library": f"MPI {ranks}", "job.id": f"{ranks}"}

    command, build, *_ = data("scaling", *runs(program))["notes"]
    assert 'has "800" for "200". If that changes the problem' in command
    assert build == "The runs also differ in mpi.library (MPI 2 and MPI 8)."


def test_refusals(runs, command, tmp_path):
    def refusal(*words):
        return command(*words, status=2).err

    two, four = runs(perfect, (2, 4))
    (renamed,) = runs(lambda *run: perfect(*run) or {"program": "other"}, (8,))
    (namesake,) = runs(lambda run, _: run.region("render", 500), (2,))
    assert 'is of "app", and' in refusal("scaling", two, renamed)
    assert "runs of different programs" in refusal("scaling", four, namesake)
    command("scaling", two, renamed, "--same-program")
    assert "the same size, 2 ranks" in refusal("scaling", two, namesake, "--same-program")
    assert "the same run" in refusal("scaling", two, four, shutil.copy(two, tmp_path / "copy.hdf"))
    assert "two or more sizes" in refusal("scaling", two)
    assert "for each of the 2 profiles" in refusal("scaling", two, four, "--sizes", "1,2,3")
    assert "ends in .html or .jsonl" in refusal("scaling", two, four, "-o", "out.txt")
    with editing(four, killed := tmp_path / "killed.hdf") as file:
        file.attrs["complete"] = 0
    assert "did not end" in refusal("scaling", two, killed)
    assert "use gprof-mpi scaling" in refusal("report", two, four)


def test_profiles_of_the_first_release(data):
    found = data("scaling", FIRST_RELEASE, REAL_GPU)
    assert [(row["ranks"], row["threads"]) for row in found["sizes"]] == [(2, None), (4, None)]
    assert [row["serialisation"] for row in found["sizes"]] == [None, None]
    assert all(0 < row["load_balance"] <= 1 for row in found["sizes"])
    assert any("functions are not ranked" in note for note in found["notes"])
    given = data("scaling", FIRST_RELEASE, REAL_GPU, "--sizes", "8, 32")
    assert (given["unit"], [row["size"] for row in given["sizes"]]) == ("core", [8, 32])


def test_page(runs, command, browse_page, tmp_path):
    def program(run, ranks):
        perfect(run, ranks)
        run.region(ODD, 300)
        return {"program": ODD}

    command("scaling", *runs(program, (2, 4, 8, 16), repeats=2, noise=0.01), "-o", "page.html")
    seen = browse_page(
        tmp_path / "page.html",
        """return { sections: texts("h2"), title: texts("h1")[0], images: all("img").length,
                    lines: texts("#figure-sizes .legendtext"), cells: texts("#table-causes td"),
                    points: all("#figure-sizes .scatterlayer .point").length,
                    causes: texts("#figure-causes .legendtext"),
                    factors: all("#figure-factors .scatterlayer .trace").length };""",
    )
    assert seen["sections"] == ["Summary", "Speed-up", "Factors", "Causes"]
    assert seen["title"].startswith(ODD)
    assert (seen["lines"], seen["points"]) == (["perfect", "whole run", "predicted"], 5)
    assert (seen["causes"], seen["cells"][0], seen["images"]) == ([ODD], ODD, 0)
    assert seen["factors"] == 6
