"""Time in reading and writing files, and in turning numbers into text for them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.abbreviate import brief
from gprof_mpi._util.arrays import Groups
from gprof_mpi.analysis.blame_sites import caller_outside_library, function_name
from gprof_mpi.analysis.host import files, program_code
from gprof_mpi.analysis.host.functions import main_callees
from gprof_mpi.analysis.host.io_time import IoTime, io_time
from gprof_mpi.analysis.host.places import in_function, main_place
from gprof_mpi.analysis.host.samples import MIN_SAMPLES, Samples
from gprof_mpi.findings.base import Context, Finding, advice, argmax_among, assuming
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.run import Run
from gprof_mpi.model.stacks import NONE

SMALL_BYTES, MANY_CALLS = 64 << 10, 100
"""This many reads or writes, of less than that on average, are worth a mention."""
PAGE_FAULTS = "(page faults)"
"""The path in /files of the time that a thread slept in page faults."""
LESS_OUTPUT = "Write less, or less often: see the output intervals in the program's input."
FASTER_FILES = "Keep the files on a faster file system, such as a local disk or scratch."


@dataclass(frozen=True)
class _Culprit:
    title: str
    evidence: str
    next_step: str
    function: str | None
    site: str | None


def _traffic(run: Run, rank: int, is_read: bool) -> tuple[str, bool]:
    """A sentence on a rank's bytes and calls, and whether those are many and small."""
    amounts, (verb, size, count) = (
        files.amounts_by_rank(run),
        ("reads", "read_bytes", "read_calls")
        if is_read
        else ("writes", "written_bytes", "write_calls"),
    )
    moved, calls = amounts[size][rank], amounts[count][rank]
    if not calls > 0:
        return "", False
    who = f"Rank {rank}" if len(run.ranks) > 1 else "The program"
    text = f" {who} {verb} {units.size(moved)} in {units.counted(int(calls), 'call')}."
    return text, bool(calls >= MANY_CALLS and moved / calls < SMALL_BYTES)


def _busiest_path(run: Run, is_read: bool) -> str:
    key = "read_ns" if is_read else "write_ns"
    rows = [row for row in files.file_rows(run) if row[key] > 0]
    return str(max(rows, key=lambda row: row["ranks"] * row[key])["name"]) if rows else ""


def _busiest_file(run: Run, is_read: bool) -> str:
    path = _busiest_path(run, is_read)
    if not path or path == PAGE_FAULTS:
        return ""
    return f' The busiest file is "{path if len(path) <= 70 else "..." + path[-67:]}".'


def _callee(run: Run, samples: Samples) -> str:
    (name,) = main_callees(run, Groups(np.zeros(len(samples), np.int64)), samples)
    return f", mostly in {brief(name, 80)}" if name else ""


def _sampled(run: Run, samples: Samples, what: str) -> tuple[str, str, str, str]:
    """The title, a sentence of evidence, the function and its site."""
    place = main_place(run, samples)
    assert place
    here = samples[in_function(run, samples, place.function)]
    if place.share < 0.5:
        evidence = (
            f" Only {units.share(place.share)} of it is in that function{_callee(run, here)}."
        )
        return f"{what}, above all in {place.name}", evidence, place.name, place.site
    evidence = f" It is{_callee(run, here)[1:]}." if _callee(run, here) else ""
    return f"{what} in {place.name}", evidence, place.name, place.site


def _converting(run: Run, samples: Samples, is_read: bool) -> _Culprit:
    what = "Parsing text input" if is_read else "Formatting text for output"
    title, evidence, function, site = _sampled(run, samples, what)
    moved = files.amounts_by_rank(run)["read_bytes" if is_read else "written_bytes"]
    evidence += _traffic(run, int(np.nanargmax(moved)), is_read)[0] + _busiest_file(run, is_read)
    next_step = advice(
        "Use a binary input or restart file, if the program has one."
        if is_read
        else f"{LESS_OUTPUT} Choose a binary format if it has one.",
        "keep the numbers in binary, as HDF5 and netCDF do.",
    )
    return _Culprit(title, evidence, next_step, function, site)


def _in_files(run: Run, found: IoTime) -> _Culprit:
    is_read = files.is_mostly_read(run)
    if is_read and _busiest_path(run, is_read) == PAGE_FAULTS:
        title, _, function, site = _sampled(run, found.in_files, "Waiting for pages from disk")
        return _Culprit(
            title,
            " Those are page faults: in libraries at their first use, in mapped files, or in swap.",
            "If a second run has them too, look for a host that is short of memory, and keep the "
            "program and its mapped files on a faster file system.",
            function,
            site,
        )
    what = "Reading files" if is_read else "Writing files"
    title, evidence, function, site = _sampled(run, found.in_files, what)
    traffic, are_small = _traffic(run, found.worst_rank, is_read)
    in_source = "let all ranks share the work, or do it while they compute."
    if "sync" in _callee(run, found.in_files):
        in_source = "synchronise the file only at checkpoints."
    elif are_small:
        in_source = "move the data in fewer and larger calls, and in binary."
    remedy = FASTER_FILES if is_read else f"{LESS_OUTPUT} {FASTER_FILES}"
    if not is_read and _busiest_path(run, is_read).startswith("/dev/pts/"):
        remedy = "That is the standard output or error. Print less, or log to a file."
    return _Culprit(
        title,
        evidence + traffic + _busiest_file(run, is_read),
        advice(remedy, in_source),
        function,
        site,
    )


def _in_mpi(run: Run) -> _Culprit:
    nodes, timings = run.nodes, run.timings
    is_io = nodes.of_kind("mpi") & nodes.of_role("io")
    node = argmax_among(timings.time.sum, is_io)
    ranks = max(int(timings.time.ranks[node]), 1)
    evidence = (
        f" {nodes.name[node]} takes {units.time(timings.time.mean[node])} in "
        f"{units.counted(round(timings.count[node] / ranks), 'call')}."
    )
    is_read = timings.bytes_received[is_io].sum() > timings.bytes[is_io].sum()
    moved = (timings.bytes_received if is_read else timings.bytes) * is_io
    calls = timings.count[moved > 0].sum()
    in_source = "use collective calls, with few and large pieces for each rank."
    if calls:
        evidence += (
            f" A rank {'reads' if is_read else 'writes'} {units.size(moved.sum() / ranks)}, "
            f"{units.size(moved.sum() / calls)} at a time."
        )
    if not moved[node] and timings.count[node] >= MANY_CALLS * ranks:
        in_source = f"call {nodes.name[node]} only now and then, and gather small pieces first."
    function = nodes.calling_function(node)
    call, site = nodes.call(node), nodes.site(node)
    if not function and (caller := caller_outside_library(run, node)) != NONE:
        function = function_name(run, run.stacks.frames.function[caller])
        site = program_code.site(run, caller) or ""
        call = f"{nodes.name[node]} under {function}"
    return _Culprit(
        f"File I/O through {call}",
        evidence + _busiest_file(run, bool(is_read)),
        advice(FASTER_FILES if is_read else f"{LESS_OUTPUT} {FASTER_FILES}", in_source),
        function or nodes.name[node],
        site or None,
    )


def file_io(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run = context.run
    found = io_time(run)
    parts = (found.in_files, found.formatting, found.parsing)
    times = [part.time_ns.sum() * (part.count.sum() >= MIN_SAMPLES) for part in parts]
    if not context.is_significant(found.added_ns) or not max(*times, found.mpi_ns):
        return
    largest = int(np.argmax([*times, found.mpi_ns]))
    if largest == len(parts):
        culprit = _in_mpi(run)
    elif largest:
        culprit = _converting(run, parts[largest], parts[largest] is found.parsing)
    else:
        culprit = _in_files(run, found)

    mean_ns, ranks = found.total_ns / run.recorded_ranks, run.recorded_ranks
    is_uneven = found.worst_ns > 1.5 * mean_ns
    what = "on file I/O" + " and on converting numbers for it" * bool(times[1] + times[2])
    evidence = (
        f"Rank {found.worst_rank} spends {units.time(found.worst_ns)} {what}, and the others wait "
        "for it."
        if is_uneven
        else f"{'A rank' if ranks > 1 else 'The program'} spends {units.time(mean_ns)} {what}."
    )
    finding = Finding(
        "io",
        culprit.title,
        f"{evidence}{culprit.evidence} " + assuming("nearly all of it can be avoided"),
        culprit.next_step,
        found.added_ns,
        culprit.function,
        found.worst_rank if is_uneven else None,
        limit_ns=found.worst_ns,
        site=culprit.site,
    )
    own_ns = min(mean_ns, found.added_ns)
    in_files_ns = own_ns * (1 - found.converting_ns / found.total_ns)
    yield Claim(
        finding, io_ns=min(in_files_ns, ledger.io_ns), idle_ranks_ns=found.added_ns - own_ns
    )
