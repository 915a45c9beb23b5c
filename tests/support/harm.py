"""For the tests of programs/harm/: linked programs, failing calls, and jobs that go on running."""

import contextlib
import os
import shlex
import shutil
import signal
import struct
import subprocess
import time

WRITER = "gprof_mpi/gprof-mpi-writer"


def program(build, name, *flags):
    return build.compile(f"harm/{name}.c", *flags, *build.pkg_config())


def count_from(name, default):
    return int(os.environ.get(f"GPROF_MPI_TEST_{name}", default))


def rank_in(journal):
    return struct.unpack_from("i", journal.read_bytes(), 40)[0]


def shim(build):
    return build.compile("harm/fail.c", "-shared", "-fPIC", "-Wl,--as-needed", name="fail.so")


def failing(build, module, *calls, **more):
    """Words to put before a command, so that the module's calls fail; fail.c has the variables."""
    variables = {"IN": module, **({"CALLS": f",{','.join(calls)},"} if calls else {}), **more}
    words = [f"FAIL_{name.upper()}={value}" for name, value in variables.items()]
    return ["env", f"LD_PRELOAD={shim(build)}", *words]


def held_back(ranks, pattern, count=1, then=":"):
    """Words to put before a command, so that some ranks start only once `count` files exist, and
    they have run `then`. `ranks` and `pattern` are the shell's patterns."""
    wait = f"until [ $(ls {pattern} 2>/dev/null | wc -l) -ge {count} ]; do sleep 0.02; done"
    script = f"case ${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} in {ranks}) {wait}; {then};; esac"
    return ["sh", "-c", f'{script}; exec "$@"', "sh"]


class Tree:
    """A copy of the installed tree, to move or to break."""

    def __init__(self, build, folder):
        prefix = os.path.commonpath([build.bindir, build.libdir])
        shutil.copytree(prefix, folder, symlinks=True)
        self.prefix = folder
        self.bindir = folder / build.bindir.relative_to(prefix)
        self.libdir = folder / build.libdir.relative_to(prefix)
        self.launcher, self.writer = self.bindir / "gprof-mpi-run", self.libdir / WRITER
        self.real_writer = build.libdir / WRITER

    def wrap_writer(self, words):
        """The writer gets no environment, so only a script in its place can give it one. The trial
        at the start of a run goes straight to the real writer."""
        command = shlex.join(map(str, [*words, self.real_writer]))
        trial = f'[ "$1" = --trial ] && exec {shlex.quote(str(self.real_writer))} "$1"'
        self.writer.write_text(f'#!/bin/sh\nPATH=/usr/bin:/bin\n{trial}\nexec {command} "$@"\n')

    def take_hdf5_from_writer(self):
        """As when the module that it was built with is gone."""
        self.writer.write_bytes(self.writer.read_bytes().replace(b"libhdf5", b"libgone"))


def eventually(function, seconds=60):
    """The first true result of the function."""
    deadline = time.monotonic() + seconds
    while not (result := function()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def is_running(pid):
    with contextlib.suppress(OSError), open(f"/proc/{pid}/stat") as file:
        return file.read().rpartition(") ")[2][0] not in "ZX"
    return False


class Job:
    """A job whose ranks have all called say_ready. It does not outlive the `with`."""

    def __init__(self, run, *command, ranks=None, **options):
        self.process = run.start(*command, ranks=ranks, preload=False, **options)
        self.count, self.pids = ranks or 1, []

    def __enter__(self):
        for _ in range(self.count):
            line = self.process.stdout.readline()
            assert line.startswith("ready"), self.process.communicate()
            self.pids.append(int(line.split()[1]))
        return self

    def finish(self):
        stdout, stderr = self.process.communicate(timeout=120)
        assert (self.process.returncode, stdout) == (0, "done\n"), stderr
        return stderr

    def kill(self):
        for pid in self.pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        eventually(lambda: not any(map(is_running, self.pids)))
        try:
            self.process.communicate(timeout=20)
        except subprocess.TimeoutExpired:
            # With its ranks dead, Open MPI 4.1's mpirun can deadlock in PMIx_server_finalize.
            self.process.kill()
            self.process.communicate()

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.kill()
