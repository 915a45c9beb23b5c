"""The timeline in Perfetto's own format: a process for each rank, with a track for each thread and
GPU stream, and an arrow from each launch to its kernel and from each send to its receive."""

from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as pb  # type: ignore[import-untyped]

from gprof_mpi.export.timeline import require_timeline
from gprof_mpi.export.timeline_messages import messages
from gprof_mpi.export.timeline_slices import Slice, lanes, tracks
from gprof_mpi.model.hdf5_reader import Columns
from gprof_mpi.model.run import Run

PACKETS_AT_ONCE = 10_000


class Writer:
    def __init__(self, out: BinaryIO, zero_ns: int) -> None:
        """Perfetto has no negative times, so all count from `zero_ns`."""
        self._out, self._zero_ns = out, zero_ns
        self._trace, self._track_ids = pb.Trace(), itertools.count(1)

    def flush(self) -> None:
        """Writes the packets so far. Concatenated traces form one valid trace."""
        self._out.write(self._trace.SerializeToString())
        self._trace = pb.Trace()

    def _packet(self, **fields: Any) -> Any:
        if len(self._trace.packet) >= PACKETS_AT_ONCE:
            self.flush()
        return self._trace.packet.add(trusted_packet_sequence_id=1, **fields)

    def _track(self, **fields: Any) -> int:
        uuid = next(self._track_ids)
        self._packet(track_descriptor={"uuid": uuid, **fields})
        return uuid

    def _event(self, track: int, time: int, kind: int) -> Any:
        event = self._packet(timestamp=time - self._zero_ns).track_event
        event.type, event.track_uuid = kind, track
        return event

    def _begin(self, track: int, piece: Slice) -> None:
        kind = pb.TrackEvent.TYPE_INSTANT if piece.end is None else pb.TrackEvent.TYPE_SLICE_BEGIN
        event = self._event(track, piece.start, kind)
        event.name = piece.name
        event.categories.append(piece.category)
        if piece.arrow_out is not None:
            event.flow_ids.append(piece.arrow_out)
        if piece.arrow_in is not None:
            event.terminating_flow_ids.append(piece.arrow_in)
        for name, value in piece.details:
            field = "string_value" if isinstance(value, str) else "int_value"
            event.debug_annotations.add(name=name, **{field: value})

    def _lane(self, track: int, slices: list[Slice]) -> None:
        ends: list[int] = []

        def close_until(time: float) -> None:
            while ends and ends[-1] <= time:
                self._event(track, ends.pop(), pb.TrackEvent.TYPE_SLICE_END)

        for piece in slices:
            close_until(piece.start)
            self._begin(track, piece)
            if piece.end is not None:
                ends.append(piece.end)
        close_until(math.inf)

    def write_rank(self, run: Run, message_ends: Columns) -> None:
        rank = run.ranks[0]
        pid = rank + 1  # real pids repeat between hosts, and Perfetto reserves 0 for the kernel
        name = f"rank {rank} on {run.text(run.host[0])}"
        process = self._track(process={"pid": pid, "process_name": name})
        for (*_, name), slices in sorted(tracks(run, message_ends).items()):
            for lane in lanes(slices):
                self._lane(self._track(parent_uuid=process, name=name), lane)


def write(run: Run, path: Path) -> list[str]:
    """Returns notes on what the trace lacks."""
    require_timeline(run)
    ranks: list[int] = []
    zero_ns = 0  # a rank can start before rank 0
    for rows in run.file.blocks("timeline", "start_ns", "launch_ns", ranks=run.ranks):
        ranks += np.unique(rows["rank"]).tolist()
        launches = rows["launch_ns"][rows["launch_ns"] != -1]
        zero_ns = int(min(zero_ns, rows["start_ns"].min(), launches.min(initial=0)))
    matched = messages(run)
    with path.open("wb") as out:
        writer = Writer(out, zero_ns)
        for done, rank in enumerate(ranks):
            run.file.on_progress("events", done, len(ranks))
            writer.write_rank(run.select(rank), matched.of_rank(rank))
        writer.flush()
    if matched.arrows == matched.sends:
        return []
    return [
        f"{matched.sends - matched.arrows:,} of {matched.sends:,} sends have no arrow: the "
        "timeline lacks their receive, or it is not certain which that is."
    ]
