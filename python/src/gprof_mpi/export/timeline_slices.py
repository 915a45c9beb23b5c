"""One rank's timeline, as slices on tracks."""

from __future__ import annotations

from collections import defaultdict, namedtuple
from collections.abc import Iterator
from dataclasses import dataclass, field

from gprof_mpi._util import units
from gprof_mpi.export.timeline import UVM_EVENTS, event_name
from gprof_mpi.model.call_tree import ROOT
from gprof_mpi.model.hdf5_reader import Columns
from gprof_mpi.model.run import Run

Event = namedtuple(
    "Event", "id event node start_ns end_ns thread device stream launch_ns peer bytes space label"
)
Details = list[tuple[str, str | int]]
Track = tuple[int, int, int, str]
"""Three numbers that give the track's place in the order, and then its name."""

INSTANT_EVENTS = ("mark", "allocate", "free")
MAX_NAME_LENGTH = 1000


@dataclass(slots=True)
class Slice:
    name: str
    category: str
    start: int
    end: int | None
    """None for an instant event."""
    depth: int = 0
    """The depth in its thread's call tree. GPU work has 0: it overlaps, but never nests."""
    details: Details = field(default_factory=list)
    arrow_out: int | None = None
    arrow_in: int | None = None
    """The ids of flow arrows, which are unique in the trace. Those of messages are below 2**32."""


def _details(run: Run, event: Event, kind: str) -> Details:
    numbers = {"peer": event.peer, "bytes": event.bytes}
    texts = {"space": run.text(event.space), "label": run.text(event.label)}
    texts["site"] = run.nodes.site(event.node)
    if kind in UVM_EVENTS and event.node != ROOT:
        texts["caused by"] = run.nodes.path(event.node)
    details: Details = [(name, number) for name, number in numbers.items() if number >= 0]
    return details + [(name, text) for name, text in texts.items() if text]


def _payloads(run: Run) -> dict[int, Details]:
    payloads = defaultdict[int, Details](list)
    rows = run.read("timeline_fields", "id", "field", "value")
    for event, name, value in zip(*rows.values(), strict=True):
        payloads[event].append((run.text(name), run.text(value)))
    return payloads


def _message_ends(ends: Columns) -> Iterator[tuple[int, Slice]]:
    """An instant inside each call, with the call's thread. Perfetto draws an arrow to the start of
    a slice, and a receive that waits starts before the send."""
    names = ("is_send", "peer", "start_ns", "thread", "bytes", "arrow")
    for is_send, peer, time, thread, size, arrow in zip(
        *(ends[name].tolist() for name in names), strict=True
    ):
        details: Details = [("peer", peer), ("bytes", size)]
        if is_send:
            piece = Slice(f"send to rank {peer}", "message", time, None, 0, details, arrow)
        else:
            piece = Slice(f"receive from rank {peer}", "message", time - 1, None, 0, details)
            piece.arrow_in = arrow
        yield thread, piece


def tracks(run: Run, message_ends: Columns) -> dict[Track, list[Slice]]:
    """The slices on each track of `run`, which must have one rank."""
    numbers, names = run.read("threads", "thread", "name").values()
    thread_names = dict(zip(numbers.tolist(), map(run.text, names), strict=True))

    def thread(number: int) -> Track:
        name = f"thread {number} {thread_names.get(number, '')}" if number >= 0 else "no thread"
        return 0, number, 0, name.rstrip()

    found = defaultdict[Track, list[Slice]](list)
    kinds, payloads = run.file.members("timeline", "event"), _payloads(run)
    columns = run.read("timeline", *Event._fields).values()
    for event in map(Event, *(column.tolist() for column in columns)):
        kind = kinds.get(event.event, "unknown")
        piece = Slice(
            units.shortened(event_name(run, kind, event.node, event.label), MAX_NAME_LENGTH),
            str(run.nodes.kind[event.node]) if kind in ("span", "gpu") else kind,
            event.start_ns,
            None if kind in INSTANT_EVENTS else max(event.end_ns, event.start_ns),
            int(run.nodes.depth[event.node]) if kind == "span" else 0,
            _details(run, event, kind) + payloads.get(event.id, []),
        )
        if kind == "gpu":
            name = f"GPU {event.device} stream {event.stream}"
            found[1, event.device, event.stream, name].append(piece)
        elif kind in UVM_EVENTS:
            found[2, 0, 0, UVM_EVENTS[kind]].append(piece)
        else:
            found[thread(event.thread)].append(piece)
        if kind == "gpu" and event.launch_ns != -1:
            launch = Slice(f"launch {piece.name}", "launch", event.launch_ns, None)
            if launch.start <= piece.start:  # else clock error would reverse the arrow
                launch.arrow_out = piece.arrow_in = (run.ranks[0] + 1 << 32) + event.id
            found[thread(event.thread)].append(launch)
    for number, piece in _message_ends(message_ends):
        found[thread(number)].append(piece)
    return found


def lanes(slices: list[Slice]) -> list[list[Slice]]:
    """Splits a track into lanes within which slices nest properly, each in order of start. A slice
    at the top of the call tree is never nested in another, even where their times would allow
    it."""
    lanes: list[list[Slice]] = [[]]
    open_ends: list[list[int]] = [[]]
    for piece in sorted(slices, key=_order):
        lane = 0
        while piece.end is not None:
            ends = open_ends[lane]
            while ends and ends[-1] <= piece.start:
                ends.pop()
            if not ends or (piece.depth and piece.end <= ends[-1]):
                ends.append(piece.end)
                break
            lane += 1
            if lane == len(lanes):
                lanes.append([])
                open_ends.append([])
        lanes[lane].append(piece)
    return lanes


def _order(piece: Slice) -> tuple[int, bool, int, int]:
    return piece.start, piece.end is None, -(piece.end or 0), piece.depth
