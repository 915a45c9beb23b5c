"""What a planted fault is, how it is run, and what its findings must be."""

import importlib
import math
import sys
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from gprof_mpi.analysis.scope import Scope
from gprof_mpi.findings.rules import find
from gprof_mpi.model.run import Run

HERE = Path(__file__).parent
TOLERANCE = 0.25
"""How far a saving may be from what the fix saves, as a share of the latter."""


@dataclass(frozen=True)
class Launch:
    ranks: int = 1
    words: tuple[str, ...] = ()
    """The program's arguments after the fault's name."""
    mpirun: tuple[str, ...] = ()
    """Options of Open MPI's launcher. Without any, ranks are not bound."""
    env: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Fault:
    name: str
    """Also the program's first argument."""
    rule: str
    program: str
    """A file in programs/. One in C is linked with the profiler; one in Python runs under it."""
    names: tuple[str, ...]
    """Texts that the first finding must have in its title, evidence, site or next step."""
    faulty: Launch = Launch()
    fixed: Launch | None = None
    """By default the same as `faulty`, with the further argument "fixed"."""
    flags: tuple[str, ...] = ()
    """For the compiler."""
    uses_standin: bool = False
    """Whether the program runs on the stand-in GPU."""

    def launch(self, is_fixed):
        if is_fixed and not self.fixed:
            return Launch(**vars(self.faulty) | {"words": (*self.faulty.words, "fixed")})
        return self.fixed if is_fixed else self.faulty

    def run(self, build, run, is_fixed):
        """Returns the profile's path."""
        how, source = self.launch(is_fixed), HERE / "programs" / self.program
        link = build.compile_with_standin if self.uses_standin else build.compile_linked
        is_python = source.suffix == ".py"
        command = (
            [build.bindir / "gprof-mpi-run", sys.executable, source]
            if is_python
            else [link(source, *self.flags)]
        )
        options = {"ranks": how.ranks, "mpirun": how.mpirun, "env": how.env, "preload": False}
        (path,) = run(*command, self.name, *how.words, **options).files
        return path


def all_faults():
    """Those of the list FAULTS in each module of faults/."""
    modules = sorted(path.stem for path in (HERE / "faults").glob("[!_]*.py"))
    return [each for name in modules for each in importlib.import_module(f"faults.{name}").FAULTS]


def _findings_and_length(path):
    """The length is that of the longest rank, without MPI's start."""
    run = Run.open(path)
    with closing(run.file):
        return find(Scope.of(run)), run.length_ns


class Outcome:
    """The findings on a fault's two profiles, beside what its fix saved."""

    def __init__(self, fault, faulty_path, fixed_path):
        self.fault = fault
        self.findings, self.length_ns = _findings_and_length(faulty_path)
        self.findings_after_fix, fixed_length_ns = _findings_and_length(fixed_path)
        self.saved_ns = self.length_ns - fixed_length_ns
        self.predicted_ns = self.findings[0].saving_ns if self.findings else math.nan

    def problems(self):
        fault = self.fault
        if not self.findings:
            yield "there is no finding"
            return
        first = self.findings[0]
        text = f"{first.title}. {first.evidence} {first.site or ''} {first.next_step}"
        if first.rule != fault.rule:
            yield f"the first finding is {first.rule}: {text}"
        for name in fault.names:
            if name not in text:
                yield f"the first finding does not name {name}: {text}"
        if abs(self.predicted_ns - self.saved_ns) > TOLERANCE * self.saved_ns:
            yield f"it predicts {self.predicted_ns:,.0f} ns, and the fix saves {self.saved_ns:,.0f}"
        if sum(each.saving_ns for each in self.findings if each.saving_ns > 0) > self.length_ns:
            yield "the savings add up to more than the run"
        for each in self.findings_after_fix:
            if each.rule == fault.rule:
                yield f"the fixed program still gets: {each.title}. {each.evidence}"
