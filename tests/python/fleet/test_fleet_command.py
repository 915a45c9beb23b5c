"""gprof-mpi fleet, on folders of real, old, made-up and bad files."""

import csv
import os
import shutil
import signal
import sys
import time

import h5py
import pyarrow.parquet as pq
import pytest
from gprof_mpi.fleet import parquet, reading, sharing, workers
from gprof_mpi.model.digest import read_digest
from samples import REAL_GPU, editing
from synthetic import fleet as made_up

OLD = REAL_GPU.with_name("format_1.hdf")
ODD = '=1+1 <img src=x onerror="problems.push(1)">'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "jobs/sub").mkdir(parents=True)
    return tmp_path / "jobs"


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that were handed to workers since this was last called."""
    names, results = set(), workers.results

    def recording(call, tasks, processes):
        names.update(path.name for path, _ in tasks)
        return results(call, tasks, processes)

    monkeypatch.setattr(workers, "results", recording)
    return lambda: (set(names), names.clear())[0]


def add_runs(folder, work, count):
    centre = made_up.Centre(0, 0)
    for number in range(count):
        made_up.write(folder / f"{number:02}.hdf", centre.job(work), REAL_GPU)


def test_a_row_of_the_first_release_agrees_with_its_report(folder, data):
    shutil.copy(REAL_GPU, folder / "sub")
    fleet, report = data("fleet", folder), data("report", REAL_GPU)
    (job,) = fleet["jobs"]
    assert (job["file"], job["program"]) == (f"sub/{REAL_GPU.name}", "halo_kokkos")
    assert (job["ranks"], job["hosts"], job["gpus"]) == (4, 1, 1)
    assert job["gpu_hours"] == pytest.approx(report["wall_ns"] / 3600e9)
    assert job["finding"] == report["findings"][0]["title"]
    saving_ns = sum(each["saving_ns"] or 0 for each in report["findings"])
    assert job["gpu_hours_lost"] == pytest.approx(saving_ns / 3600e9)
    assert sum(row["gpu_hours_lost"] for row in fleet["causes"]) == pytest.approx(
        saving_ns / 3600e9
    )
    assert fleet["causes"][0]["name"] == report["findings"][0]["rule"]
    assert job["mpi_share"] == pytest.approx(0.33, abs=0.02)
    assert [job[key] for key in ("computing_share", "io_share", "gpu_energy_j")] == [None] * 3


def test_the_writers_digest_says_what_its_tables_do(timeline, odd_labels, sample):
    for path in (timeline, odd_labels, sample("host", "killed", recovered=True)):
        assert read_digest(path)
        quick, full = reading.read_job(path), reading.analyse_job(path)
        assert not quick.problem
        for key in set(quick.__slots__) - {"losses_json", "times_json", "facts_json", "split"}:
            value = getattr(full, key)
            expected = (
                pytest.approx(value, 1e-3, nan_ok=True) if isinstance(value, float) else value
            )
            assert getattr(quick, key) == expected, key
        split = [list(memoryview(job.split).cast("d")) for job in (quick, full)]
        assert split[0] == pytest.approx(split[1], abs=1e-3, nan_ok=True)


def test_the_digest_of_an_edited_profile_is_not_used(timeline, tmp_path):
    with h5py.File(shutil.copy(timeline, tmp_path), "r+") as file:
        file["ranks/wall_ns"][:] = 10**12
    assert reading.read_job(tmp_path / timeline.name).wall_ns == 10**12


def test_only_profiles_of_the_same_ranks_are_copies(folder, command):
    for name, kept in {"a": 1, "b": 2, "copy_of_b": 2}.items():
        with editing(REAL_GPU, folder / f"{name}.hdf") as file:
            for column in "host", "pid", "wall_ns":
                file["ranks"][column][[rank for rank in range(4) if rank != kept]] = -1
    text = " ".join(command("fleet", folder).out.split())
    assert "counted again: 1." in text
    assert "whose hours are too low: 3." in text


def test_bad_files_are_listed_and_passed_over(folder, data, command, timeline):
    whole = timeline.read_bytes()
    (folder / "good.hdf").write_bytes(whole)
    (folder / "flipped.hdf").write_bytes(whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:])
    (folder / "half.hdf").write_bytes(whole[: len(whole) // 2])
    (folder / ".gprof_mpi.123456").write_bytes(whole[:100])
    (folder / "empty.hdf").touch()
    (folder / os.fsdecode(b"\xff.txt")).write_text("hello")
    h5py.File(folder / "foreign.h5", "w").close()
    os.mkfifo(folder / "pipe.hdf")
    (folder / "dangling").symlink_to("nothing")
    (folder / "loop").symlink_to(".")
    (folder / "link.hdf").symlink_to("good.hdf")
    causes = {
        "flipped.hdf": "checksum", "half.hdf": "truncated", "empty.hdf": "empty",
        "\\xff.txt": "not HDF5", "foreign.h5": "another program", "pipe.hdf": "not a regular file",
        "dangling": "No such file", "loop": "link to a folder",
    }  # fmt: skip
    for _ in ("read", "cached"):
        fleet = data("fleet", folder)
        assert [job["file"] for job in fleet["jobs"]] == ["good.hdf"]
        problems = {row["file"]: row["problem"] for row in fleet["passed_over"]}
        assert problems.keys() == causes.keys()
        assert all(causes[name] in problems[name] for name in causes), problems
    assert "passed over half.hdf: is truncated" in command("fleet", folder, "-o", "jobs.csv").err
    assert "holds no profile" in command("fleet", folder / "sub", status=2).err
    assert "No such file" in command("fleet", "nowhere", status=2).err


def test_a_crash_or_a_hang_costs_only_its_file(tmp_path):
    def call(path):
        if path.name == "crash":
            os.kill(os.getpid(), signal.SIGUSR1)
        while path.name == "spin":
            pass
        time.sleep(1000 * (path.name == "sleep"))
        return path.name

    names = ["a", "crash", "b", "spin", "c", "sleep", *"defghijkl"]
    tasks = [(tmp_path / name, 0.05 if name[0] == "s" else 100) for name in names]
    results = {names[at]: result for at, result in workers.results(call, tasks, 2)}
    lost = {name: each.why for name, each in results.items() if each != name}
    assert (sorted(results), set(lost)) == (sorted(names), {"crash", "spin", "sleep"})
    assert ("crashed" in lost["crash"], "too long" in lost["sleep"]) == (True, True)


def test_a_second_call_reads_only_what_is_new(folder, data, reads, monkeypatch):
    for name in "abc":
        shutil.copy(OLD, folder / name)
    first = data("fleet", folder)
    assert (reads(), data("fleet", folder), reads()) == ({"a", "b", "c"}, first, set())
    (cache,) = (folder.parent / "cache/gprof_mpi").iterdir()
    assert cache.stat().st_mode & 0o077 == 0

    (folder / "a").rename(folder / "d")
    (folder / "b").write_text("no longer a profile")
    assert sorted(job["file"] for job in data("fleet", folder)["jobs"]) == ["c", "d"]
    assert reads() == {"b", "d"}
    (folder / "d").unlink()
    cache.write_bytes(cache.read_bytes()[:-100])
    assert (len(data("fleet", folder)["jobs"]), reads()) == (1, {"b", "c"})
    monkeypatch.setattr(parquet, "_release", lambda: b"the next")
    assert (len(data("fleet", folder)["jobs"]), reads()) == (1, {"b", "c"})


def test_without_a_cache(folder, command, monkeypatch):
    shutil.copy(OLD, folder)
    (folder.parent / "cache").write_text("a file is in the way")
    assert "cannot keep a cache" in command("fleet", folder).err
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    result = command("fleet", folder)
    assert result.out.startswith("1 job of 1 program")
    assert "a cache needs pyarrow" in result.err
    assert "Parquet needs pyarrow" in command("fleet", folder, "-o", "a.parquet", status=2).err


def test_past_the_budget_alike_jobs_share_findings(folder, data, monkeypatch):
    monkeypatch.setattr(sharing, "BUDGET_SECONDS", 0)
    add_runs(folder, made_up.Workload("app", "ada", 1), 3)
    shutil.copy(OLD, folder)
    fleet = data("fleet", folder)
    *alike, old = fleet["jobs"]
    assert {(job["finding_rule"], job["finding_from"]) for job in alike} == {
        ("imbalance", alike[0]["file"])
    }
    assert (old["finding"], old["core_hours_lost"]) == (None, None)
    assert "2 have the findings of a job that is alike" in fleet["notes"][0]
    jobs = data("fleet", folder, "--all-findings")["jobs"]
    assert all(job["finding_from"] == job["file"] for job in jobs)


def test_outputs_keep_text_as_text(folder, command, browse_page, tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "BUDGET_SECONDS", 0)
    add_runs(folder, made_up.Workload(ODD, "@ada", 4, slower=1.5, slower_from=6), 12)
    (folder / "<b>").touch()
    assert ODD in command("fleet", folder).out
    for name in ("jobs.csv", "jobs.parquet", "page.html"):
        command("fleet", folder, "-o", name)
    rows = list(csv.DictReader((tmp_path / "jobs.csv").read_text().splitlines()))
    assert [(row["program"], row["user"]) for row in rows] == [("'" + ODD, "'@ada")] * 12
    table = pq.read_table(tmp_path / "jobs.parquet")
    assert table.column_names == list(rows[0])
    assert table["program"].to_pylist() == [ODD] * 12
    assert table["cores"].to_pylist() == [32] * 12
    assert (table["gpu_energy_j"].null_count, table["gpu_energy_j"].type) == (12, "double")

    seen = browse_page(
        tmp_path / "page.html",
        """const first = () => texts("#table-jobs tbody tr:not([hidden]) td:last-child");
        $("#table-jobs input").value = "07.hdf";
        $("#table-jobs input").dispatchEvent(new Event("input"));
        return { sections: texts("h2"), cells: texts("td"), images: all("img").length,
                 ticks: texts("#figure-core_hours .ytick text"), found: first(),
                 points: all("#figure-history-0 .scatterlayer .point").length };""",
    )
    assert seen["sections"] == [
        "Totals", "Programs", "Causes", "Slower than before", "Jobs", "Passed over"
    ]  # fmt: skip
    assert (seen["images"], seen["ticks"], seen["found"]) == (0, [ODD], ["07.hdf"])
    assert seen["points"] == 12
    assert {ODD, "<b>"} <= set(seen["cells"])
