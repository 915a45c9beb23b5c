"""Prints how soon gprof-mpi watch shows a planted fault in a terminal, and its own CPU time.
It needs perf.

Run it as a test file, so that it finds the build: pytest -s tests/bench/watch_latency.py
"""

import os
import random
import signal
import subprocess
import sys
import time

import pytest
from harness import SEED, SOURCE
from running_job import Job
from terminal import Terminal

ROUNDS = int(os.environ.get("GPROF_MPI_BENCH_ROUNDS", "5"))
SHOWN = {"slow": "Slower:", "hang": "Held up by rank 1"}


@pytest.mark.parametrize("fault", SHOWN)
def test_latency(build, run, fault):
    program = build.compile_linked(SOURCE / "tests/python/programs/watched.c")
    env = run.environment({"PATH": f"{build.bindir}:{os.environ['PATH']}"})
    command, delays, moments = (sys.executable, "-m", "gprof_mpi", "watch"), [], random.Random(SEED)
    with Job(run, program, "flux", ranks=2), Terminal(command, env) as terminal:
        terminal.wait_for("Running:", "usually")
        # getrusage misses the writer, whose time Linux adds to no parent's.
        counting = ["perf", "stat", "-x,", "-e", "task-clock", "-p", str(terminal.process.pid)]
        start, perf = (
            time.monotonic(),
            subprocess.Popen(counting, stderr=subprocess.PIPE, text=True),
        )
        for _ in range(ROUNDS):
            terminal.wait_for("Running:")
            time.sleep(3 + moments.random())
            terminal.wait_for("Running:")
            (run.folder / fault).touch()
            planted = time.monotonic()
            terminal.wait_for(SHOWN[fault])
            delays.append(time.monotonic() - planted)
            (run.folder / fault).unlink()
        perf.send_signal(signal.SIGINT)
        cpu_ms = float(perf.communicate()[1].strip().partition(",")[0])
        share = cpu_ms / 1000 / (time.monotonic() - start)
    print(f"\n{fault}: shown after {', '.join(f'{each:.1f}' for each in sorted(delays))} s")
    print(f"watch took {share:.1%} of a core")
