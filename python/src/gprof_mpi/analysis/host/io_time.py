"""What file I/O costs a run: in system calls, in stdio, in MPI-IO, and in converting numbers."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import Flags, known_max, sum_by_key
from gprof_mpi.analysis.cache import cached_per_run
from gprof_mpi.analysis.host.files import amounts_by_rank, is_mostly_read
from gprof_mpi.analysis.host.places import known_frames
from gprof_mpi.analysis.host.samples import Samples, sample_totals
from gprof_mpi.model.run import Run

FORMATS, PARSES = re.compile("printf"), re.compile(r"scanf|strto(?:d|f|ld)|^atof$")
"""In the names of the C library's functions that convert between numbers and text in memory."""
NOT_PYTHONS = re.compile(r"(?:^|/)lib(?!python)[^/]*\.so[.\d]*$")
"""The path of a shared library that is neither Python's interpreter nor one of its modules."""
MIN_TEXT_BYTES_PER_NS = 0.001
"""Those convert some 10 MB a second or more. With under a tenth of that read or written, their text
is not for files."""
MIN_IO_SAMPLES = 3


@dataclass(frozen=True)
class IoTime:
    """Sums over the ranks' main threads."""

    in_files: Samples
    """Outside MPI."""
    formatting: Samples
    parsing: Samples
    mpi_ns: float
    worst_rank: int
    worst_ns: float
    """The rank that spends the longest, and its time."""
    added_ns: float
    """How much shorter the run would be without any of it."""

    @property
    def converting_ns(self) -> float:
        return float(self.formatting.time_ns.sum() + self.parsing.time_ns.sum())

    @property
    def total_ns(self) -> float:
        return float(self.in_files.time_ns.sum()) + self.converting_ns + self.mpi_ns


def _converting(run: Run, samples: Samples, names: re.Pattern[str]) -> Flags:
    functions = run.stacks.functions
    converts = np.zeros(len(functions), bool)
    for function in np.flatnonzero(functions.in_c_library).tolist():
        converts[function] = bool(names.search(functions.name[function]))
    found: Flags = converts[run.stacks.frames.function[samples.frame]]
    return found & samples.doing(run, "computing")


def _in_python_io(run: Run, samples: Samples) -> Flags:
    """The computing in the functions of Python's libraries that make the calls for files, as
    numpy.savetxt does. They do little else than convert. That is not so if they call a compiled
    library, such as a compiler that reads its headers."""
    whole, function = run.whole, run.stacks.frames.function[known_frames(run.whole)]
    every = sample_totals(whole).samples
    io = every[every.doing(run, "io") & every.are_work(run)]
    count = sum_by_key(function[io.frame], io.count, len(run.stacks.functions))
    does_io = whole.stacks.functions.in_python_library & (
        count >= max(MIN_IO_SAMPLES, io.count.sum() / 4)
    )
    found: Flags = does_io[function[samples.frame]] & samples.doing(run, "computing")
    modules = run.stacks.functions.module
    rows = np.flatnonzero(found)
    found[rows] = [not NOT_PYTHONS.search(modules[owner]) for owner in samples[rows].owners(run)]
    return found


def _parts(run: Run) -> tuple[Samples, Samples, Samples]:
    samples = sample_totals(run).samples
    samples = samples[samples.is_main_thread & samples.are_work(run)]
    formats, parses = _converting(run, samples, FORMATS), _converting(run, samples, PARSES)
    in_python = _in_python_io(run, samples) & ~formats & ~parses
    is_read = bool(in_python.any()) and is_mostly_read(run.whole)
    return (
        samples[samples.doing(run, "io")],
        samples[formats | (in_python & (not is_read))],
        samples[parses | (in_python & is_read)],
    )


@cached_per_run
def io_time(run: Run) -> IoTime:
    in_files, *converting = _parts(run)
    amounts, mpi_ns = amounts_by_rank(run), run.timings.mpi_io_ns
    is_for_files = [
        np.nansum(amounts[moved]) >= MIN_TEXT_BYTES_PER_NS * part.time_ns.sum()
        for part, moved in zip(converting, ("written_bytes", "read_bytes"), strict=True)
    ]
    formatting, parsing = (
        part[np.full(len(part), counts)]
        for part, counts in zip(converting, is_for_files, strict=True)
    )

    def sampled_ns(parts: tuple[Samples, ...]) -> float:
        counted = zip(parts, (True, *is_for_files), strict=True)
        return sum(float(part.time_ns.sum()) for part, counts in counted if counts)

    # Only a few ranks' samples are read: those with the most work in the functions that do I/O.
    suspects, totals = {int(np.argmax(mpi_ns))}, sample_totals(run)
    for part in (in_files, formatting, parsing):
        if len(part):
            owner = np.argmax(sum_by_key(part.owners(run), part.time_ns, 0))
            suspects.add(int(totals.work.max_rank[owner]))
    sampled = {rank: sampled_ns(_parts(run.select(rank))) for rank in sorted(suspects) if rank >= 0}
    rank = max(sampled, key=lambda rank: sampled[rank] + mpi_ns[rank])
    worst_ns = sampled[rank] + float(mpi_ns[rank])

    # A rank that writes while the others still have work to do delays nobody.
    of_another = (sampled_ns((in_files, formatting, parsing)) - sampled[rank]) / max(
        totals.ranks - 1, 1
    )
    needed_ns = run.useful_ns - of_another
    needed_ns[rank] = run.useful_ns[rank] - sampled[rank]
    added_ns = float(np.fmin(worst_ns, run.length_ns - known_max(needed_ns)))
    return IoTime(in_files, formatting, parsing, float(mpi_ns.sum()), rank, worst_ns, added_ns)


def main_threads_computing(run: Run) -> Samples:
    """Outside MPI, and without the conversions that count as I/O."""
    samples, found = sample_totals(run).samples, io_time(run)
    samples = samples[samples.is_main_thread & samples.doing(run, "computing")]
    for_files = np.append(found.formatting.frame, found.parsing.frame)
    return samples[samples.are_work(run) & ~np.isin(samples.frame, for_files)]
