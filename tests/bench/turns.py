"""Times the steps of one program under several tools, in runs that take turns on one core.

A virtual core changes its speed by a fifth from one second to the next, which hides a tool's cost
if the runs follow one another. The program must print "Wall clock SECONDS" after each step.
"""

import os
import random
import re
import signal
import time
from contextlib import ExitStack

from harness import Result, Runner

TURN_SECONDS = 0.25  # more than a period of all that our threads do
CORE = max(os.sched_getaffinity(0))


def clocks_in(output):
    return [float(clock) for clock in re.findall(r"Wall clock (\S+)\n", output)]


class Contender:
    """A run in a folder of its own, which is stopped after its first step."""

    def __init__(self, run, tool, command):
        self.run = Runner(run.build, run.folder / tool.name)
        self.run.folder.mkdir()
        self.output = self.run.folder / "steps"
        self.output.touch()
        to_file = "sh", "-c", 'exec "$@" >>steps', "sh"
        self.process = self.run.start(
            *to_file, *tool.prefix, *command, preload=False, env=tool.unset
        )

    def stop_after_first_step(self):
        """False if that has yet to come."""
        assert self.process.poll() is None, self.process.stderr.read()
        if not clocks_in(self.output.read_text()):
            return False
        self.process.send_signal(signal.SIGSTOP)
        for thread in os.listdir(f"/proc/{self.process.pid}/task"):
            os.sched_setaffinity(int(thread), {CORE})
        return True

    def take_turn(self):
        """The mean time of the steps that lay wholly in the turn; None if there were none."""
        start = self.output.stat().st_size
        self.process.send_signal(signal.SIGCONT)
        time.sleep(TURN_SECONDS)
        self.process.send_signal(signal.SIGSTOP)
        # The first clock may have been read before the last stop.
        clocks = clocks_in(self.output.read_text()[start:])[1:]
        return (clocks[-1] - clocks[0]) / (len(clocks) - 1) if clocks[1:] else None

    def finish(self):
        self.process.send_signal(signal.SIGCONT)
        _, stderr = self.process.communicate()
        assert self.process.returncode == 0, (self.run.folder.name, stderr)
        return Result(self.process, self.output.read_text(), stderr, sorted(self.run.find("*.hdf")))


def in_turns(run, tools, command):
    """Each round's seconds for a step, by the tool's name; and each run's result."""
    with ExitStack() as stack:
        runs = {tool.name: Contender(run, tool, command) for tool in tools}
        for each in runs.values():
            stack.callback(each.process.kill)
        starting = list(runs.values())
        while starting := [each for each in starting if not each.stop_after_first_step()]:
            time.sleep(0.01)
        rounds, chance = [], random.Random(0)
        while all(each.process.poll() is None for each in runs.values()):
            order = chance.sample(list(runs), len(runs))
            rounds.append({name: runs[name].take_turn() for name in order})
        whole = [each for each in rounds if all(each.values())][:-1]
        return whole, {name: each.finish() for name, each in runs.items()}
