"""The NCCL operations that are stuck, from /nccl_hangs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import Groups, Ints
from gprof_mpi.model.run import Run


@dataclass(frozen=True)
class Call:
    """What some ranks called. -1 is none, or unknown."""

    ranks: Ints
    function: str | None
    bytes: int
    peer: int
    node: int
    age_ns: int
    """The least of those ranks'."""


@dataclass(frozen=True)
class Hang:
    communicator: str
    number: int
    """Of the collective on its communicator; -1 for a send or receive."""
    reason: str
    calls: list[Call]
    """Several only if the ranks' calls differ; the most common first."""
    missing: Ints
    """The ranks that have not called it."""
    unrecorded: int
    """How many members left no record of their calls."""


def _hang(run: Run, rows: dict[str, Ints]) -> Hang:
    reason = run.file.names("nccl_hangs", "reason", rows["reason"][:1])[0]
    has_called, calls = rows["has_called"] > 0, []
    called = {key: values[has_called] for key, values in rows.items()}
    if has_called.any():
        keys = ("function", "bytes", "peer") if reason == "mismatch" else ("hang",)
        groups = Groups(*(called[key] for key in keys))
        for group in range(len(groups)):
            own = {key: values[groups.of == group] for key, values in called.items()}
            known = int(np.argmax(own["function"] >= 0))
            function = run.text(own["function"][known]) if own["function"][known] >= 0 else None
            size, peer, node = (int(own[key][known]) for key in ("bytes", "peer", "node"))
            calls.append(Call(own["rank"], function, size, peer, node, int(own["age_ns"].min())))
    number = int(rows["number"][0])
    return Hang(
        run.text(rows["communicator"][0]),
        number,
        reason,
        sorted(calls, key=lambda call: -len(call.ranks)),
        rows["rank"][~has_called],
        max(int(rows["size"][0]) - len(has_called), 0) if number >= 0 else 0,
    )


def hangs(run: Run, most: int) -> tuple[list[Hang], int]:
    """The first few, with the likeliest cause of the others first, and how many there are."""
    if not run.file.length("nccl_hangs"):
        return [], 0
    rows = run.whole.read("nccl_hangs", *run.file.columns("nccl_hangs"))
    numbers = np.unique(rows["hang"])
    found = [
        _hang(run, {key: values[rows["hang"] == number] for key, values in rows.items()})
        for number in numbers[:most]
    ]
    return found, len(numbers)


def last_frame(run: Run, rank: int) -> int:
    """Where the rank's main thread stayed; -1 if that is unknown."""
    ranks, frames = run.whole.read("last_places", "rank", "frame").values()
    return int(np.append(frames[ranks == rank], -1)[0])
