"""Jobs of several processes that never call MPI_Init, which are merged from files.

torchrun's variables are those of torch/distributed/elastic/agent/server/local_elastic_agent.py.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import time

import pytest
from harness import SHORT_TIMEOUTS
from network_hosts import network_hosts
from reference_reader import Profile
from running_job import Job, eventually

MS = 10**6
SLURM_TASK = {"SLURM_JOB_ID": 71, "SLURM_STEP_ID": 0, "SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 2}


def torchrun(rank, ranks, per_host=None):
    return {
        "RANK": rank,
        "WORLD_SIZE": ranks,
        "LOCAL_RANK": rank % (per_host or ranks),
        "LOCAL_WORLD_SIZE": per_host or ranks,
        "MASTER_ADDR": "host1",
        "MASTER_PORT": 29500,
        "TORCHELASTIC_RUN_ID": "none",
        "TORCHELASTIC_RESTART_COUNT": 0,
    }


def srun(rank, ranks):
    return {**SLURM_TASK, "SLURM_PROCID": rank, "SLURM_STEP_NUM_TASKS": ranks}


def counts(profile, name="step"):
    return profile.timings.where(name=name).totals("count", "rank")


def end(process, status=0):
    stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stdout) == (status, ""), stderr
    return stderr


def the_profile(run):
    (path,) = run.find("*.hdf")
    return Profile(path)


def litter(run):
    return run.find(".gprof_mpi.*") | run.find("*.journal*")


def await_markers(run, count):
    eventually(lambda: len(list(run.folder.glob("**/.gprof_mpi.job.*/running/*"))) == count)


@pytest.fixture
def worker(build):
    return build.compile_linked("attach/worker.c")


@pytest.fixture
def reap():
    """Takes a process, and kills it at the end of the test."""
    with contextlib.ExitStack() as stack:

        def reap(process):
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield reap


@pytest.fixture
def start(run, worker, reap):
    return lambda env, *actions: reap(run.start(worker, *actions, preload=False, env=env))


@pytest.fixture
def together(run, start):
    """Runs a job in which rank r makes r + 1 steps, and none ends before all have entered."""

    def together(environments):
        job = [start(env, f"steps={r + 1}", "await=go") for r, env in enumerate(environments)]
        await_markers(run, len(job))
        (run.folder / "go").touch()
        return "".join(map(end, job))

    return together


@pytest.mark.parametrize(
    "launcher",
    [torchrun, srun, lambda rank, ranks: {**SLURM_TASK, **torchrun(rank, ranks)}],
    ids=["torchrun", "srun", "srun torchrun"],
)
def test_one_file_and_one_summary(run, together, launcher):
    stderr = together([launcher(rank, 4) for rank in range(4)])
    profile = the_profile(run)
    assert counts(profile) == {0: 1, 1: 2, 2: 3, 3: 4}
    assert (profile.attributes["complete"], profile.attributes["partial"]) == (1, 0)
    assert stderr.count("gprof_mpi: ") == 2
    assert "worker on 4 ranks, " in stderr
    assert not litter(run)


def test_launcher_that_does_not_tell_the_size(run, together):
    together([{"PALS_APID": "a", "PALS_RANKID": rank} for rank in range(3)])
    assert counts(the_profile(run)) == {0: 1, 1: 2, 2: 3}
    assert not litter(run)


def test_ranks_meet_in_home_where_the_working_directory_cannot_be_written(run, worker):
    (run.folder / "home").mkdir()
    for rank in range(2):
        env = {**torchrun(rank, 2), **SHORT_TIMEOUTS, "HOME": run.folder / "home"}
        run("env", "-C", "/proc", worker, f"steps={rank + 1}", preload=False, env=env)
    assert counts(the_profile(run)) == {0: 1, 1: 2}
    assert not litter(run)


def test_rank_alone_is_no_launcher(run, worker):
    result = run(worker, "steps=1", preload=False, env={"RANK": 1, "WORLD_SIZE": 2})
    assert (counts(result.profile), len(result.profile.ranks)) == ({0: 1}, 1)


def test_a_command_of_an_interactive_step_is_on_its_own(run, worker):
    variables = [f"{name}={value}" for name, value in {**srun(0, 4), "SLURM_PTY_PORT": 1}.items()]
    on_terminal = "import pty, sys; pty.spawn(sys.argv[1:])"
    shell = "env", *variables, "sh", "-c", f"{worker} steps=1; exit"
    result = run(sys.executable, "-c", on_terminal, *shell, preload=False)
    assert (len(result.profile.ranks), litter(run)) == (1, set())


def test_the_lowest_rank_names_the_output(run, start):
    output = {"GPROF_MPI_OUTPUT": "%p/job.hdf"}
    last = start({**torchrun(1, 2), **output}, "steps=2", "await=go")
    await_markers(run, 1)
    first = start({**torchrun(0, 2), **output}, "steps=1")
    end(first)
    (run.folder / "go").touch()
    end(last)
    assert the_profile(run).path == run.folder / f"{first.pid}/job.hdf"
    assert counts(the_profile(run)) == {0: 1, 1: 2}


@pytest.mark.mpi
@pytest.mark.parametrize("outer", [{}, torchrun(1, 8)], ids=["mpirun", "mpirun in torchrun"])
def test_mpirun_of_a_program_without_mpi(run, worker, outer):
    script = f"{worker} steps=$((${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} + 1)); exit"
    result = run("sh", "-c", script, ranks=3, preload=False, env=outer)
    assert (counts(result.profile), len(result.profile.ranks)) == ({0: 1, 1: 2, 2: 3}, 3)
    assert not litter(run)


@pytest.mark.mpi
def test_torchrun_in_mpirun(run, worker):
    variables = " ".join(f"{name}={value}" for name, value in torchrun(0, 4, 2).items())
    rank = "$((2 * ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} + local))"
    agent = f"for local in 0 1; do {variables} RANK={rank} {worker} steps=1 & done; wait"
    result = run("sh", "-c", agent, ranks=2, preload=False)
    assert counts(result.profile) == dict.fromkeys(range(4), 1)


@pytest.mark.timing
def test_a_late_rank_completes_the_partial_profile(run, start):
    settings = {**SHORT_TIMEOUTS, "GPROF_MPI_OUTPUT": "job.hdf", "GPROF_MPI_TIMELINE": 1}
    (run.folder / "job.hdf").write_text("an earlier profile")
    stderr = end(start({**torchrun(1, 2), **settings}, "busy=300"))
    assert "worker on 2 ranks, partial (1 profiled)" in stderr
    assert "recovered" not in stderr
    attributes = Profile(run.folder / "job.1.hdf").attributes
    assert (attributes["complete"], attributes["partial"]) == (1, 1)

    stderr = end(start({**torchrun(0, 2), **settings}, "busy=300"))
    assert "rank 0 started after the others had ended" in stderr
    assert {path.name for path in run.find("*.hdf")} == {"job.hdf", "job.1.hdf"}
    assert (run.folder / "job.hdf").read_text() == "an earlier profile"
    profile = Profile(run.folder / "job.1.hdf")
    assert (counts(profile, "busy"), profile.attributes["partial"]) == ({0: 1, 1: 1}, 0)
    assert not litter(run)

    # The ranks ran one after the other, and so they do on both time axes.
    width = profile.bins[0].end_ns
    assert profile.ranks[1].start_ns == 0
    assert profile.ranks[0].start_ns > 300 * MS - width
    bins = profile.node_bins.where(name="busy")
    assert bins.total("total_ns") == profile.timings.total("total_ns", name="busy")
    assert sum(row.ranks == 2 for row in bins) <= 2
    events = {event.rank: event for event in profile.timeline.where(name="busy")}
    assert events[1].end_ns < 0 < events[0].start_ns


def test_a_late_rank_leaves_a_file_that_has_taken_the_partial_profiles_name(run, start):
    settings = {**SHORT_TIMEOUTS, "GPROF_MPI_OUTPUT": "job.hdf"}
    (run.folder / "older").write_text("the user's file")
    end(start({**torchrun(1, 2), **settings}, "steps=2"))
    time.sleep(0.02)  # a tick of the file system's clock
    (run.folder / "older").rename(run.folder / "job.hdf")
    end(start({**torchrun(0, 2), **settings}, "steps=1"))
    assert (run.folder / "job.hdf").read_bytes() == b"the user's file"
    assert counts(Profile(run.folder / "job.1.hdf")) == {0: 1, 1: 2}


def test_a_later_launch_with_the_same_variables_gives_no_late_rank(run, worker):
    agent = sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"
    for rank in range(2):
        variables = [f"{name}={value}" for name, value in torchrun(rank, 2).items()]
        command = "env", *variables, worker, f"steps={rank + 1}"
        run(*agent, *command, preload=False, env={**SHORT_TIMEOUTS, "GPROF_MPI_OUTPUT": "job.hdf"})
    assert counts(Profile(run.folder / "job.hdf")) == {0: 1}
    assert counts(Profile(run.folder / "job.1.hdf")) == {1: 2}
    assert len(list(run.folder.glob(".gprof_mpi.job.*/*.journal"))) == 1


def test_folders_that_were_kept_for_late_ranks_do_not_pile_up(run, start):
    def partial_job(step):
        before = run.find(".gprof_mpi.job.*")
        end(start({**srun(0, 2), "SLURM_STEP_ID": step, **SHORT_TIMEOUTS}, "steps=1"))
        (folder,) = run.find(".gprof_mpi.job.*") - before
        return folder

    old, unwritten, recent = map(partial_job, range(3))
    next(unwritten.glob("*.profile")).unlink()
    for folder in old, unwritten:
        os.utime(folder, (0, time.time() - 3700))
    last = partial_job(3)
    assert run.find(".gprof_mpi.job.*") == {unwritten, recent, last}
    assert len(list(unwritten.glob("*.journal"))) == 1
    assert len(run.find("*.hdf")) == 4


def test_a_rank_in_another_pid_namespace_is_not_taken_for_dead(run, start, worker, reap):
    container = "unshare", "--pid", "--fork", "--kill-child", "--mount-proc"
    if subprocess.run([*container, "true"], check=False, capture_output=True).returncode:
        pytest.skip("this machine permits no pid namespaces")
    outside = start(torchrun(0, 2), "steps=1", "await=go", "steps=1")
    await_markers(run, 1)
    end(reap(run.start(*container, worker, "steps=3", preload=False, env=torchrun(1, 2))))
    (run.folder / "go").touch()
    end(outside)
    assert counts(the_profile(run)) == {0: 2, 1: 3}
    assert not litter(run)


def test_a_rank_that_died_on_this_host_is_in_the_profile(run, start):
    survivor = start(torchrun(0, 2), "steps=1", "await=go")
    dying = start(torchrun(1, 2), "steps=2", "await=die", "kill")
    await_markers(run, 2)
    (run.folder / "die").touch()
    os.waitid(os.P_PID, dying.pid, os.WEXITED | os.WNOWAIT)  # it stays a zombie
    (run.folder / "go").touch()
    assert "worker on 2 ranks, recovered" in end(survivor)
    assert counts(the_profile(run)) == {0: 1, 1: 2}
    assert not litter(run)


def kill_job(run, start, steps, finished=()):
    """A job of three ranks in which those that are not `finished` are killed."""
    environments = [{**torchrun(rank, 3), "GPROF_MPI_OUTPUT": "out/"} for rank in range(3)]
    (run.folder / "out").mkdir(exist_ok=True)
    job = [
        start(env, f"steps={steps}", f"touch=ready{r}.{steps}", f"await=end{r}.{steps}")
        for r, env in enumerate(environments)
    ]
    eventually(lambda: len(run.find(f"ready?.{steps}")) == 3)
    await_markers(run, 3)
    for rank in finished:
        (run.folder / f"end{rank}.{steps}").touch()
        assert not end(job[rank])
    for process in job:
        process.kill()
        process.wait()
    return environments


def test_recovery_of_a_killed_job_includes_the_ranks_that_had_ended(run, start):
    kill_job(run, start, 7, finished=[1])
    result = run.recover()
    assert counts(result.profile) == {0: 7, 1: 7, 2: 7}
    assert "passing over" not in result.stderr


@pytest.mark.parametrize("finished", [[], [1]])
def test_a_killed_run_with_the_same_id_stays_out_of_the_next(run, start, finished):
    environments = kill_job(run, start, 7, finished)
    for rank in 1, 2, 0:
        end(start({**environments[rank], **SHORT_TIMEOUTS}, f"steps={rank + 1}"))
    profile = the_profile(run)
    assert (counts(profile), profile.attributes["complete"]) == ({0: 1, 1: 2, 2: 3}, 1)
    assert counts(run.recover(run.folder / "out").profile) == {0: 7, 1: 7, 2: 7}


def test_recovery_tells_apart_runs_with_one_id_and_names_what_it_passes_over(run, start):
    kill_job(run, start, 7)
    earlier = run.left_journals()
    kill_job(run, start, 8)
    first, second = sorted(run.recover("--list").stdout.splitlines())
    found = [run.recover("--run", line.split()[0]) for line in (first, second)]
    found.sort(key=lambda result: counts(result.profile)[0])
    assert [counts(result.profile) for result in found] == [
        dict.fromkeys(range(3), steps) for steps in (7, 8)
    ]
    passed_over = [line for line in found[1].lines if "passing over" in line]
    assert sorted(line.split(" in ")[1].split(": ")[0] for line in passed_over) == [
        str(path) for path in earlier
    ]


def test_a_script_that_runs_two_programs_loses_neither(run, worker, reap):
    """Rank 0 runs a third before them, and is still in the first when rank 1 has ended both."""
    first = f"{worker} region=first 'run=touch in$RANK' await=in0 await=in1 'run=$HOLD'"
    both = f"{first}; {worker} region=second; touch done"
    hold = {0: "until [ -e done ]; do sleep 0.02; done", 1: "true"}
    job = [
        reap(run.start("sh", "-c", script, preload=False, env={**torchrun(r, 2), "HOLD": hold[r]}))
        for r, script in enumerate([f"{worker} region=prepare; {both}", both])
    ]
    for process in job:
        end(process)
    found = [Profile(path).timings for path in run.find("*.hdf")]
    assert sorted([(row.name, row.rank) for row in rows] for rows in found) == [
        [("first", 0), ("first", 1)],
        [("prepare", 0)],
        [("second", 0), ("second", 1)],
    ]
    assert not litter(run)


@pytest.mark.parametrize(
    ("helper", "ranks"), [("after", 1), ("after", 2), ("before", 2), ("forked", 2)]
)
def test_a_helper_takes_neither_the_rank_nor_the_name(run, worker, start, helper, ranks):
    other = shutil.copy(worker, run.folder / "other")
    actions = {
        "after": ["steps=1", f"run={shlex.quote(str(other))} region=child"],
        "before": [f"run={shlex.quote(str(worker))} region=child", "steps=1"],
        "forked": ["fork", "steps=1"],
    }[helper]
    environments = [torchrun(rank, 2) for rank in range(2)] if ranks == 2 else [{}]
    for process in [
        start({**env, "GPROF_MPI_OUTPUT": "job.hdf"}, *actions) for env in environments
    ]:
        end(process)
    job = Profile(run.folder / "job.hdf")
    assert [(row.name, row.rank) for row in job.timings] == [("step", r) for r in range(ranks)]
    helpers = [Profile(path) for path in run.find("*.hdf") - {job.path}]
    assert [(counts(each, "child"), len(each.ranks)) for each in helpers] == [({0: 1}, 1)] * ranks
    assert not [each for each in helpers if each.path.name.startswith("job")]


def test_a_helper_keeps_an_output_of_its_own(run, worker):
    helper = f"run=GPROF_MPI_OUTPUT=own.hdf {shlex.quote(str(worker))} region=child"
    result = run(worker, "steps=1", helper, preload=False, env={"GPROF_MPI_OUTPUT": "job.hdf"})
    assert [path.name for path in result.files] == ["job.hdf", "own.hdf"]


def test_recovery_prefers_the_job_to_its_helper(run, worker):
    helper = f"run={shlex.quote(str(worker))} region=child kill; true"
    run(worker, "steps=3", helper, "kill", preload=False, status=-9)
    result = run.recover()
    assert counts(result.profile) == {0: 3}
    assert "it is of a rank's helper process" in result.lines[0]


def test_a_failed_merge_leaves_the_journals(build, run, worker):
    libdir = shutil.copytree(build.libdir, run.folder / "lib", symlinks=True)
    (libdir / "gprof_mpi/gprof-mpi-writer").unlink()
    for rank in range(2):
        env = {**torchrun(rank, 2), **SHORT_TIMEOUTS, "LD_PRELOAD": libdir / build.library.name}
        result = run(worker, f"steps={rank + 1}", preload=False, env=env)
    assert not result.files
    assert counts(run.recover_as_advised(result.lines[-1]).profile) == {0: 1, 1: 2}


@pytest.mark.mpi
def test_an_mpi_job_makes_no_merge_folder(build, run):
    program = build.compile_linked("robustness/stuck.c")
    with Job(run, program, "ring", ranks=3, env=SHORT_TIMEOUTS):
        eventually(lambda: min(r.wall_ns for r in run.recover().profile.ranks) > 1000 * MS)
        assert not run.find(".gprof_mpi.job.*")


class TestTwoHosts:
    """Ranks 0 and 1 are on host1, and ranks 2 and 3 on host2."""

    @pytest.fixture
    def cluster(self, run):
        with network_hosts(run, 2) as cluster:
            yield cluster

    @pytest.fixture
    def start(self, cluster, worker, reap):
        def start(rank, *actions, **settings):
            env = {**torchrun(rank, 4, 2), **SHORT_TIMEOUTS, **settings}
            return reap(
                cluster.start(1 + rank // 2, worker, f"steps={rank + 1}", *actions, env=env)
            )

        return start

    def test_one_file(self, run, start):
        for process in [start(rank) for rank in range(4)]:
            end(process)
        profile = the_profile(run)
        assert counts(profile) == {0: 1, 1: 2, 2: 3, 3: 4}
        assert [row.host for row in profile.ranks] == ["host1", "host1", "host2", "host2"]
        assert not litter(run)

    def test_a_line_gives_the_command_if_the_other_host_has_died(self, run, start):
        dying = [start(rank, "await=die", "kill") for rank in (2, 3)]
        await_markers(run, 2)
        (run.folder / "die").touch()
        for process in dying:
            process.wait()
        (line,) = "".join(map(end, [start(0), start(1)])).splitlines()
        assert not run.find("*.hdf")
        (journals,) = run.folder.glob("shm2/*")
        advice = line.rpartition(" ")[0]  # its last word is a folder in host1's /dev/shm
        recovered = run.recover_as_advised(f"{advice} {journals}")
        assert counts(recovered.profile) == {0: 1, 1: 2, 2: 3, 3: 4}

    def test_each_host_gets_a_partial_profile_where_no_folder_is_shared(self, run, cluster, start):
        for process in [start(rank, GPROF_MPI_OUTPUT=cluster.local_folder) for rank in range(4)]:
            end(process)
        found = [counts(Profile(path)) for path in sorted(run.find("*.hdf"))]
        assert found == [{0: 1, 1: 2}, {2: 3, 3: 4}]
        run.journals.mkdir()
        joined = run.recover(run.folder / "local1", run.folder / "local2")
        assert counts(joined.profile) == {0: 1, 1: 2, 2: 3, 3: 4}

    @pytest.mark.mpi
    def test_mpirun_of_a_program_without_mpi(self, cluster, worker):
        assert counts(cluster.mpirun(4, worker, "steps=1").profile) == dict.fromkeys(range(4), 1)
