"""gprof-mpi watch on real jobs: programs/watched.c, whose faults are switched on by files."""

import json
import os
import shutil
import signal
import subprocess
import sys
import termios
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families
from running_job import Job, eventually
from samples import PROGRAMS
from terminal import Terminal

pytestmark = pytest.mark.timing

LABEL = 'flux "\\\x1b[2J\x1b]0;owned\x07\n[bold]'
ESCAPED = 'flux "\\\\x1b[2J\\x1b]0;owned\\x07\\n[bold]'
WATCH = sys.executable, "-m", "gprof_mpi", "watch", "--interval", "1s"


@pytest.fixture
def watching(build, run, tmp_path, monkeypatch):
    """Sets the variables for watch, and checks that it leaves no temporary file."""
    (scratch := tmp_path / "100%j").mkdir()
    monkeypatch.setenv("PATH", f"{build.bindir}:{os.environ['PATH']}")
    monkeypatch.setenv("GPROF_MPI_JOURNAL_DIR", str(run.journals))
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    yield dict(os.environ, TMPDIR=str(scratch))
    assert not list(scratch.iterdir())


def start(build, run, **options):
    return Job(run, build.compile_linked(PROGRAMS / "watched.c"), LABEL, **options)


def metrics(text):
    return [each for family in text_string_to_metric_families(text) for each in family.samples]


def test_a_terminal_shows_progress_a_hang_and_the_end(build, run, watching):
    with start(build, run, ranks=3) as job, Terminal(WATCH, watching) as terminal:
        shown = terminal.wait_for("steps/s in the last", "Last ", "Slowest ranks", ESCAPED)
        assert shown.startswith("watched: 3 ranks")
        assert not terminal.screen.title

        (run.folder / "hang").touch()
        cause = "Held up by rank 2: ranks 0-1 wait, and rank 2 is asleep."
        terminal.wait_for("Stalled: no progress", cause, "wait_for_licence at watched.c")
        for columns, lines in (40, 12), (150, 50):
            terminal.resize(columns, lines)
            shown = terminal.wait_for("watched: 3 ranks", cause)
        assert cause in shown
        assert "Slowest ranks" in shown

        os.kill(job.pids[0], signal.SIGSTOP)
        terminal.wait_for("is dead or stopped")
        os.kill(job.pids[0], signal.SIGCONT)
        (run.folder / "end").touch()
        (run.folder / "hang").unlink()
        job.finish()
        assert terminal.finish() == 0
        assert "gprof-mpi: the job has ended" in terminal.read()
        assert termios.tcgetattr(terminal.slave) == terminal.modes
    assert len(run.find("*.hdf")) == 1
    assert not run.left_journals()


def test_several_jobs_backups_and_a_killed_job(build, run, watching, command, data, tmp_path):
    backing_up = {"GPROF_MPI_BACKUP_INTERVAL": "1s"}
    with start(build, run, env=backing_up) as first, start(build, run) as second:
        (backup,) = eventually(lambda: list(run.folder.glob("*.journals")))
        older = backup.name.split(".")[1]
        found = metrics(command("watch", "-f", "prometheus", "--interval", "0.5s").out)
        assert [each.value for each in found if each.name == "gprof_mpi_jobs"] == [2]
        kernels = [each for each in found if each.name == "gprof_mpi_kernel_ratio"]
        assert {each.labels["kernel"] for each in kernels} <= {ESCAPED}
        assert len({each.labels["run"] for each in found if "run" in each.labels}) == 2
        newest = data("watch", "--once", "--interval", "100ms")
        assert newest["run"] != older
        assert f"Also here, for --run: {older} (watched)." in newest["notes"]

        (tmp_path / "elsewhere").mkdir()
        shutil.copy(backup, tmp_path / "elsewhere")
        first.kill()
        second.kill()

    journals = {path: path.read_bytes() for path in run.left_journals()}
    with pytest.MonkeyPatch.context() as patch:
        now_ns = max(path.stat().st_mtime_ns for path in tmp_path.glob("elsewhere/*")) + 600 * 10**9
        patch.setattr("time.time_ns", lambda: now_ns)
        assert "From backups that are 10 min old" in command("watch", "--once", "elsewhere").out
        dead = command("watch", "--once", "--run", older[:12].upper()).out
        assert "No sign of life for 10 min" in dead
        assert f"--run{older}{run.journals}makes" in "".join(dead.split())
        assert metrics(command("watch", "-f", "prometheus").out)[0].value == 0
    assert {path: path.read_bytes() for path in run.journals.iterdir()} == journals


def test_no_job(watching, command, monkeypatch):
    assert "no job in" in command("watch", "--once", status=2).err
    assert [each.value for each in metrics(command("watch", "-f", "prometheus").out)] == [0]
    assert "such as 5s" in command("watch", "--interval", "nan", status=2).err
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    assert "needs gprof-mpi-recover" in command("watch", status=2).err


@pytest.mark.parametrize(("key", "status"), [(b"q", 0), (b"\x03", 130)])
def test_leaving_restores_the_terminal(watching, key, status):
    with Terminal(WATCH, watching) as terminal:
        terminal.wait_for("Waiting for a job")
        terminal.type(key)
        assert terminal.finish() == status
        assert termios.tcgetattr(terminal.slave) == terminal.modes
        assert b"\x1b[?1049l" in terminal.output
        assert not terminal.screen.cursor.hidden


def test_sigterm_during_a_snapshot_leaves_nothing(build, run, watching, tmp_path):
    """The second snapshot's recovery is held up once it has written its file."""
    (tmp_path / "bin").mkdir()
    (wrapper := tmp_path / "bin/gprof-mpi-recover").write_text(
        f'#!/bin/sh\n"{build.bindir}/gprof-mpi-recover" "$@"\n'
        "if [ -e hold ]; then echo $$ >held.tmp; mv held.tmp held; exec sleep 100; fi\n"
    )
    wrapper.chmod(0o755)
    env = watching | {"PATH": f"{wrapper.parent}:{watching['PATH']}"}
    how = {"env": env, "cwd": tmp_path, "stdout": subprocess.PIPE, "text": True}
    with start(build, run), subprocess.Popen([*WATCH, "-f", "json"], **how) as watch:
        try:
            view = json.loads("".join(iter(watch.stdout.readline, "}\n")) + "}")
            (tmp_path / "hold").touch()
            eventually((tmp_path / "held").exists)
            assert list(tmp_path.glob("100%j/*/snapshot.hdf"))
        finally:
            watch.terminate()
        assert watch.wait(60) == 128 + signal.SIGTERM
    assert view["program"] == "watched"
    assert not os.path.exists(f"/proc/{int((tmp_path / 'held').read_text())}")


def test_a_job_that_has_ended_without_a_profile(build, run, watching, command):
    (run.folder / "end").touch()
    with start(build, run, env={"GPROF_MPI_MERGE": 0}) as job:
        job.finish()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("time.time_ns", lambda now=time.time_ns: now() + 3 * 86400 * 10**9)
        assert "got to its end 3 d 0 h ago" in command("watch", "--once").out
