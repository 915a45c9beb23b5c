"""gprof-mpi-recover: on hanging jobs, several runs and hosts, and damaged journals."""

import os
import random
import re
import shutil
import struct
import time

import pytest
from harness import SEED, count_from, program_source
from reference_reader import Profile
from running_job import Job, eventually, is_running, rank_in

SECOND, MIB = 10**9, 2**20


@pytest.fixture
def stuck(build):
    return build.compile_linked("robustness/stuck.c")


@pytest.fixture
def recover(build, run):
    return lambda *words, **options: run(
        build.bindir / "gprof-mpi-recover", *words, preload=False, **options
    )


def crash(run, ranks=None):
    """Leaves the journals of a run whose rank r has run 100 * (r + 1) kernels, in order of rank."""
    before = set(run.left_journals())
    program = run.build.compile_linked("robustness/endings.c")
    run(program, "is_killed", ranks=ranks, preload=False, status=None)
    return sorted(set(run.left_journals()) - before, key=rank_in)


def work(profile):
    return profile.timings.where(name="work").totals("count", "rank")


def recover_when(run, condition):
    def attempt():
        result = run.recover()
        return condition(result.profile) and result

    return eventually(attempt)


def last_seen(result):
    """The summary's lines, without their times."""
    block = re.search(r"^Last seen\n((?:  .*\n)+)", result.stderr, re.M)[1]
    return [re.sub(r" for [\d.]+ \w+", " for T", line.strip()) for line in block.splitlines()]


def site(build, function, mark):
    build.need("libdw")
    lines = program_source("robustness/stuck.c").read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"/* {mark} */")]
    return f"in {function} at stuck.c:{number}"


def in_mpi_for(profile, ns):
    return [row.rank for row in profile.stacks.where(kind="mpi") if row.age_ns >= ns]


@pytest.mark.timing
@pytest.mark.mpi
def test_deadlock_is_diagnosed_while_it_hangs_and_after(build, run, stuck):
    expected = [
        f"3 ranks in MPI_Allreduce {site(build, 'deadlock', 'sum')} for T: 0, 1, 3",
        f"rank 2 in MPI_Recv from 3 {site(build, 'deadlock', 'lost')} for T",
    ]
    start = time.monotonic_ns()
    with Job(run, stuck, "deadlock", ranks=4) as job:
        hanging = recover_when(run, lambda profile: len(in_mpi_for(profile, SECOND)) == 4)
        assert all(map(is_running, job.pids))
    elapsed = time.monotonic_ns() - start
    for result in hanging, run.recover():
        assert last_seen(result) == expected
        outer, inner = result.profile.stacks.where(rank=2)
        assert (outer.thread, outer.depth, outer.node) == (0, 0, ("solve",))
        assert (inner.thread, inner.depth, inner.node) == (0, 1, ("solve", "MPI_Recv"))
        assert (outer.source, inner.source, inner.destination) == (-1, 3, -1)
        rank = result.profile.ranks[2]
        assert SECOND <= inner.age_ns <= outer.age_ns < rank.wall_ns < elapsed
        assert inner.age_ns <= rank.mpi_ns <= rank.wall_ns


@pytest.mark.mpi
def test_peers_are_world_ranks(build, run, stuck):
    with Job(run, stuck, "ring", ranks=3):
        result = recover_when(run, lambda profile: len(in_mpi_for(profile, 10**8)) == 3)
    place = site(build, "ring", "ring")
    assert last_seen(result) == [f"3 ranks in MPI_Ssend {place} for T: 0 to 2, 1 to 0, 2 to 1"]


@pytest.mark.mpi
def test_ranks_in_finalize_and_outside_mpi_without_samples(run, stuck):
    with Job(run, stuck, "each_its_own", ranks=4, env={"GPROF_MPI_SAMPLE_RATE": 0}):
        result = recover_when(run, lambda profile: in_mpi_for(profile, 10**8) == [0, 1, 3])
    assert [re.split(r" in [a-z]", line)[0] for line in last_seen(result)] == [
        "rank 0 in MPI_Sendrecv_replace to 2 from 1",
        "rank 1 in MPI_Probe",
        "rank 2 outside any call or region",
        "rank 3 in MPI_Finalize",
    ]


def test_running_job_shows_its_threads_and_memory_and_goes_on(run, stuck):
    def has_all(profile):
        return len(profile.stacks) == 3 and profile.ranks[0].rss_peak_bytes > 64 * MIB

    # Through a shell that forks, or it would start with the peak RSS of this process.
    with Job(run, "sh", "-c", '"$@"; exit', "sh", stuck, "until_told") as job:
        result = recover_when(run, has_all)
        (run.folder / "go").touch()
        final = Profile(job.finish().split()[-1])
    stacks = [(row.thread, row.depth, row.name) for row in result.profile.stacks]
    assert stacks == [(0, 0, "outer"), (0, 1, "inner"), (1, 0, "helper")]
    places = [re.sub(r"in .*, within", "in", line) for line in last_seen(result)]
    assert sorted(places) == ["rank 0 in helper for T", "rank 0 in inner for T"]
    alive = result.stderr.split("Alive at the end")[1].splitlines()[1:4]
    assert alive[0].split()[:5] == ["matrix", "[Host]", "1", "3.00", "MiB"]
    assert [line.split()[0] for line in alive[1:]] == ["vector", "Last"]
    assert (work(result.profile), work(final)) == ({0: 1}, {0: 11})
    assert not final.stacks


def test_process_that_recorded_nothing_is_ignored(run, stuck):
    with Job(run, stuck, "idle"):
        (journal,) = run.left_journals()
    passed_over, verdict = run.recover(status=1).lines
    assert passed_over.endswith(f"in {journal}: it has recorded nothing")
    assert verdict == "gprof_mpi: found no journal"
    crash(run)
    assert work(run.recover().profile) == {0: 100}


def test_several_runs_are_listed_and_one_is_chosen(run, recover):
    crash(run)
    crash(run, 2)
    listing = recover("--list").stdout
    refusal = run.recover(status=1)
    assert not refusal.files
    assert refusal.stderr.endswith(f"choose one with --run:\n{listing}")
    runs = {line.split("  ")[2]: line.split()[0] for line in listing.splitlines()}
    assert set(runs) == {"1 of 1 ranks of endings", "2 of 2 ranks of endings"}
    chosen = run.recover("-o", "a.hdf", "--run", runs["2 of 2 ranks of endings"]).profile
    assert (chosen.path.name, work(chosen)) == ("a.hdf", {0: 100, 1: 200})


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["nowhere"], 1, "cannot read nowhere: No such file"),
        (["--run", "1"], 1, "found no journal of that run"),
        (["--run", "last"], 2, '"last" is not the ID of a run'),
        (["-o", "missing/a.hdf"], 1, "cannot write missing/a.hdf: No such file"),
    ],
)
def test_bad_request_gets_one_line(run, recover, words, status, cause):
    crash(run)
    (line,) = recover(*words, status=status).stderr.splitlines()
    assert cause in line


def spread_over_hosts(run, journals, hosts):
    for name, ranks in hosts.items():
        (run.folder / name).mkdir()
        for rank in ranks:
            shutil.copy(journals[rank], run.folder / name)


def recover_on(build, run, hosts, *flags, **options):
    program = build.bindir / "gprof-mpi-recover"
    words = [word for host in hosts for word in (":", "-n", 1, program, *flags, host)]
    return run(build.mpi_tool("mpirun"), *words[1:], preload=False, **options)


@pytest.mark.mpi
def test_one_process_for_each_host(build, run):
    hosts = {"a": [1, 4], "b": [], "c": [0, 2, 3], "d": [3]}
    spread_over_hosts(run, crash(run, 5), hosts)
    alone = run.recover().profile
    result = recover_on(build, run, [*hosts, "wiped"])
    assert work(result.profile) == {rank: 100 * (rank + 1) for rank in range(5)}
    for table in ("ranks", "timings", "stacks", "memory_at_end", "collectors"):
        rows = [getattr(profile, table) for profile in (result.profile, alone)]
        assert sorted(map(repr, rows[0])) == sorted(map(repr, rows[1]))
        assert [row.rank for row in rows[0]] == sorted(row.rank for row in rows[0])
    assert result.stderr.count("endings on 5 ranks, recovered") == 1


@pytest.mark.mpi
def test_missing_ranks_are_marked_and_hosts_fail_together(build, run, recover):
    spread_over_hosts(run, crash(run, 3), {"a": [], "b": [1]})
    for result in recover("b"), recover_on(build, run, "ab"):
        assert "found the journals of 1 of 3 ranks" in result.lines[0]
        assert work(result.profile) == {1: 200}
        assert result.profile.states("recorder") == ["unavailable", "active", "unavailable"]
        assert [row.wall_ns == -1 for row in result.profile.ranks] == [True, False, True]
    for hosts, flags in ("aa", []), ("ab", ["-o", "missing/a.hdf"]):
        result = recover_on(build, run, hosts, *flags, status=1)
        assert not result.files


def test_recovery_in_one_process_starts_no_mpi(run):
    crash(run)
    no_mpi = {"OMPI_MCA_pml": "none", "PMI_PORT": "not a port"}
    assert work(run.recover(env=no_mpi).profile) == {0: 100}
    assert work(run.recover("--alone", env={**no_mpi, "PMI_SIZE": 2}).profile) == {0: 100}


@pytest.mark.mpi
def test_only_task_0_recovers_under_a_launcher_that_mpi_does_not_understand(run):
    crash(run)
    results = [run.recover(env={"FLUX_JOB_SIZE": 2, "FLUX_TASK_RANK": task}) for task in (1, 0)]
    assert [len(result.files) for result in results] == [0, 1]
    assert all("only task 0 recovers" in result.lines[0] for result in results)


@pytest.mark.mpi
@pytest.mark.parametrize("without", [0, 2])
def test_merge_off_where_only_some_ranks_load_the_library(build, run, without):
    program = build.compile("robustness/only_mpi.c")
    launcher = [build.bindir / "gprof-mpi-run", "--merge=0", "--barrier", "--timeline"]
    words = []
    for rank in range(3):
        script = ["sh", "-c", '"$@"; exit', "sh"]  # so that the ranks have no parent in common
        words += [":", "-n", 1, *script, *(launcher if rank != without else []), program]
    result = run(build.mpi_tool("mpirun"), *words[1:], preload=False, timeout=60)
    assert (result.stdout, result.files) == ("3\n", [])
    assert ("gprof-mpi-recover --run" in result.stderr) == (without != 0)
    recovered = run.recover()
    counts = recovered.profile.timings.where(name="MPI_Allreduce").totals("count", "rank")
    assert counts == {rank: 5 for rank in range(3) if rank != without}
    assert not recovered.profile.stacks
    assert "GPROF_MPI_BARRIER is ignored" in result.stderr + recovered.stderr


def test_runs_with_different_names_can_be_joined(build, run, recover):
    program = build.compile_linked("robustness/endings.c")
    for rank in range(2):
        env = {"SLURM_PROCID": rank, "SLURM_STEP_NUM_TASKS": 2, "SLURM_STEP_ID": rank}
        run(program, "is_killed", preload=False, status=-9, env=env)
    names = [f"--run={line.split()[0]}" for line in recover("--list").stdout.splitlines()]
    assert len(names) == 2
    assert work(run.recover(*names).profile) == {0: 100, 1: 100}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "it is not a journal"),
        (lambda data: data[:40], "it is not a journal"),
        (lambda data: b"x" + data[1:], "it is not a journal"),
        (lambda data: data[:8] + b"\x63" + data[9:], "another release of gprof_mpi wrote it"),
        (lambda data: data[:12] + b"\xff" * 100 + data[112:], "its header is damaged"),
    ],
)
def test_journal_that_cannot_be_read_is_refused(run, damage, message):
    (journal,) = crash(run)
    journal.write_bytes(damage(journal.read_bytes()))
    first, second = run.recover(status=1).stderr.splitlines()
    assert first == f"gprof_mpi: passing over {journal}: {message}"
    assert second == "gprof_mpi: found no journal"


@pytest.mark.parametrize("tail", [b"", b"\xff" * 200], ids=["truncated", "torn"])
def test_damaged_journal_is_used_up_to_the_damage(run, tail):
    (journal,) = crash(run)
    data = journal.read_bytes()
    good = data.index(b"work\0") - 8
    journal.write_bytes(data[:good] + tail)
    result = run.recover()
    assert f"{journal} is damaged; using its first {good} bytes" in result.lines[0]
    assert [row.name for row in result.profile.timings] == ["solve"]


def test_links_and_pipes_in_the_folder_are_skipped(run):
    (journal,) = crash(run)
    os.mkfifo(run.journals / "pipe.journal")
    (run.journals / "link.journal").symlink_to(journal)
    result = run.recover()
    reasons = {line.rpartition(": ")[2] for line in result.lines if "passing over" in line}
    assert reasons == {"it is a symbolic link", "it is not a file"}
    assert work(result.profile) == {0: 100}


def test_writer_accepts_any_damage_that_the_journal_reader_accepts(build, run):
    env = {"GPROF_MPI_MERGE": 0, "GPROF_MPI_TIMELINE": 1}
    run(build.compile_linked("robustness/everything.c"), ranks=1, preload=False, env=env)
    (journal,) = run.left_journals()
    whole = journal.read_bytes()
    (used,) = struct.unpack_from("I", whole, 12)
    chance, trials, recovered = random.Random(SEED), count_from("DAMAGES", 20), 0
    for _ in range(trials):
        data = bytearray(whole)
        for at in chance.sample(range(256, used, 4), 300):
            if at % 64 >= 8:
                value = chance.choice([0, 1, 2**31, 2**32 - 1, chance.randrange(0, used, 64)])
                struct.pack_into("I", data, at, value)
        journal.write_bytes(data)
        result = run.recover(status=None)
        assert result.status == 0 or "found no journal" in result.lines[-1], result.stderr
        if result.status == 0:
            assert result.profile.attributes["complete"] == 0
            recovered += 1
    assert recovered > trials / 2


@pytest.mark.mpi
def test_counts_survive_sigkill_at_any_moment(build, run):
    program = build.compile_linked("robustness/busy.c")
    chance, steps = random.Random(SEED), 0
    trials = count_from("KILLS", 5)
    for trial in range(trials):
        env = {"GPROF_MPI_TIMELINE": trial % 2}
        env |= {"GPROF_MPI_TIMELINE_BUDGET": "100k", "GPROF_MPI_TIMELINE_KEEP_LAST": 1}
        with Job(run, program, ranks=4, env=env):
            # One trial in five ends in or near MPI_Init.
            if trial % 5 != 4:
                eventually(lambda: any((run.folder / "counts.0").read_bytes()[:8]))
            time.sleep(chance.uniform(0, 0.4))
        result = run.recover()
        assert not [line for line in result.lines if "journal" in line], trial
        for rank in range(4):
            begun = struct.unpack("4q", (run.folder / f"counts.{rank}").read_bytes())
            rows = result.profile.timings.where(rank=rank)
            counts = [rows.total("count", name=name) for name in ("step", "work", "MPI_Allreduce")]
            helper = sum(row.count for row in rows if row.name.startswith("helper"))
            on_main = sum(abs(a - b) for a, b in zip(counts, begun[:3], strict=True))
            assert max(on_main, abs(helper - begun[3])) <= 1, (trial, counts, helper, begun)
            wall = result.profile.ranks[rank].wall_ns
            assert all(row.min_ns <= row.max_ns < 2 * wall + SECOND for row in rows), trial
            steps += begun[0]
        shutil.rmtree(run.journals)
        result.files[0].unlink()
    assert steps
