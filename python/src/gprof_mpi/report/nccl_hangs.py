"""The notes on NCCL operations that are stuck."""

from __future__ import annotations

from pathlib import PurePosixPath

from gprof_mpi._util import units
from gprof_mpi._util.abbreviate import brief
from gprof_mpi.analysis.nccl.hangs import Call, Hang, hangs, last_frame
from gprof_mpi.model.run import Run

MAX_HANGS, MAX_CALLS, MAX_FRAMES = 3, 4, 4
REASONS = {"missing_rank": "a rank is missing", "mismatch": "the calls differ"}


def _called(run: Run, hang: Hang, call: Call) -> str:
    text = f"{units.ranks(call.ranks)} called {call.function or 'it'}"
    if call.bytes >= 0:
        text += (
            f" of {call.bytes:,} bytes" if len(hang.calls) > 1 else f" of {units.size(call.bytes)}"
        )
    if call.peer >= 0 and hang.number >= 0:
        text += f" with root {call.peer}"
    if call.node >= 0 and (caller := int(run.nodes.parent[call.node])) >= 0:
        text += f" in {units.shortened(run.nodes.path(caller), 200)}"
    return text + (f", {units.time(call.age_ns)} earlier" if call.age_ns >= 0 else "")


def _stack(run: Run, rank: int) -> str:
    if (innermost := last_frame(run, rank)) < 0:
        return ""
    stacks, places = run.stacks, []
    for frame in stacks.frames.lineage(innermost):
        function = stacks.frames.function[frame]
        if stacks.functions.kind[function] != "c_library":
            file = units.shortened(PurePosixPath(run.text(stacks.file_text[frame])).name, 80)
            line = f" at {file}:{stacks.line[frame]}" if stacks.line[frame] > 0 else ""
            places.append(brief(stacks.functions.name[function], 80) + line)
    return f" Rank {rank} is in {', called from '.join(places[:MAX_FRAMES])}." if places else ""


def _note(run: Run, hang: Hang) -> str:
    parts = [_called(run, hang, call) for call in hang.calls[:MAX_CALLS]]
    if len(hang.missing):
        verb = "have" if len(hang.missing) > 1 else "has"
        what = "it" if hang.number >= 0 else "its side of it"
        parts.append(f"{units.ranks(hang.missing)} {verb} not called {what}")
    if hang.unrecorded:
        parts.append(f"{units.counted(hang.unrecorded, 'member')} left no record of their calls")
    operation = f"collective {hang.number:,}" if hang.number >= 0 else "a message"
    details = "; ".join(parts)
    return (
        f"Stuck in NCCL: {operation} on communicator {hang.communicator}: "
        f"{REASONS.get(hang.reason, 'it has not finished')}. {details[:1].upper()}{details[1:]}."
        + (_stack(run, int(hang.missing[0])) if len(hang.missing) else "")
    )


def hang_notes(run: Run) -> list[str]:
    """Always of all ranks."""
    found, count = hangs(run, MAX_HANGS)
    more = count - len(found)
    return [_note(run, hang) for hang in found] + [f"There are {more:,} more in /nccl_hangs."] * (
        more > 0
    )
