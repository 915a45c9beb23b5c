"""Jobs that go on running while a test watches, delays or kills them."""

import contextlib
import os
import signal
import struct
import subprocess
import time


def rank_in(journal):
    return struct.unpack_from("i", journal.read_bytes(), 40)[0]


def delay_start(ranks, pattern, count=1, then=":"):
    """Words to put before a command, so that some ranks start only once `count` files exist, and
    they have run `then`. `ranks` and `pattern` are the shell's patterns."""
    wait = f"until [ $(ls {pattern} 2>/dev/null | wc -l) -ge {count} ]; do sleep 0.02; done"
    script = f"case ${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} in {ranks}) {wait}; {then};; esac"
    return ["sh", "-c", f'{script}; exec "$@"', "sh"]


def eventually(function, seconds=60, pause=0.05):
    """The first true result of the function."""
    deadline = time.monotonic() + seconds
    while not (result := function()):
        assert time.monotonic() < deadline, f"the condition did not hold within {seconds} s"
        time.sleep(pause)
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
