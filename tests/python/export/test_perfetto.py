"""The exported trace, decoded with Perfetto's own schema and replayed by its rules for tracks."""

from collections import defaultdict
from types import SimpleNamespace

import gprof_mpi
import pytest
from harness import Runner
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent
from reference_reader import Profile, Rows
from samples import MIB, MS, ODD_LABELS, PROGRAMS, editing


def replay(trace):
    """A reader sorts events by time, and an end closes the last slice that began on its track."""
    tracks = {p.track_descriptor.uuid: p.track_descriptor for p in trace.packet}
    slices, stacks = Rows(), defaultdict(list)
    for packet in sorted(
        (p for p in trace.packet if p.HasField("track_event")), key=lambda p: p.timestamp
    ):
        event, track = packet.track_event, tracks[packet.track_event.track_uuid]
        stack = stacks[track.uuid]
        if event.type == TrackEvent.TYPE_SLICE_END:
            stack.pop().end = packet.timestamp
            continue
        found = SimpleNamespace(
            name=event.name,
            rank=int(tracks[track.parent_uuid].process.process_name.split()[1]),
            track=track.name,
            parent=stack[-1].name if stack else None,
            start=packet.timestamp,
            end=packet.timestamp if event.type == TrackEvent.TYPE_INSTANT else None,
            arrows_out=list(event.flow_ids),
            arrows_in=list(event.terminating_flow_ids),
            details={d.name: getattr(d, d.WhichOneof("value")) for d in event.debug_annotations},
        )
        slices.append(found)
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            stack.append(found)
    return slices


def arrows(slices):
    ends = {arrow: each for each in slices for arrow in each.arrows_in}
    pairs = [(each, ends.pop(arrow)) for each in slices for arrow in each.arrows_out]
    assert not ends
    return pairs


@pytest.fixture
def export(command, tmp_path):
    def export(path, *flags):
        command("export", "perfetto", path, "-o", "out.pftrace", *flags)
        return replay(Trace.FromString((tmp_path / "out.pftrace").read_bytes()))

    return export


def test_every_event_keeps_its_times_though_some_overlap(export, timeline):
    slices = [
        each
        for each in export(timeline)
        if not each.arrows_out and not each.name.startswith("receive from")
    ]
    events = Profile(timeline).timeline
    zero = min(0, *(event.start_ns for event in events))
    assert len(events) >= 2 * 6
    assert sorted(
        (s.rank, s.name, s.start, s.end, s.details.get("peer", -1)) for s in slices
    ) == sorted((e.rank, e.name, e.start_ns - zero, e.end_ns - zero, e.peer) for e in events)


def test_tracks_nesting_and_details(export, timeline):
    slices = export(timeline)
    for rank in (0, 1):
        send = slices.one(rank=rank, name="MPI_Sendrecv_replace")
        assert (send.track, send.parent) == ("thread 0 solver", "solve")
        second = slices.one(rank=rank, name="second")
        assert (second.track, second.parent) == ("GPU 0 stream 7", None)
        assert "42" in slices.one(rank=rank, name="converged").details.values()


def test_an_arrow_runs_from_each_launch_to_its_kernel(export, timeline):
    slices = export(timeline)
    pairs = [pair for pair in arrows(slices) if pair[0].name.startswith("launch ")]
    assert len(pairs) == 4
    for launch, kernel in pairs:
        assert (launch.name, launch.rank, launch.parent) == (
            f"launch {kernel.name}",
            kernel.rank,
            "solve",
        )
        assert launch.start < kernel.start


@pytest.fixture(scope="module")
def messages(build, made_once, tmp_path_factory):
    def make(path):
        run = Runner(build, tmp_path_factory.mktemp("messages"))
        result = run(build.compile(PROGRAMS / "messages.c"), ranks=2, env={"GPROF_MPI_TIMELINE": 1})
        result.files[0].rename(path)

    return made_once("messages", (), make)


@pytest.mark.mpi
def test_an_arrow_runs_from_each_send_to_its_receive(export, messages):
    pairs = {send.details["bytes"]: (send, receive) for send, receive in arrows(export(messages))}
    assert sorted(pairs) == list(range(1, 18))
    for size, (send, receive) in pairs.items():
        assert receive.details["bytes"] == size
        assert (send.name, receive.name) == (
            f"send to rank {receive.rank}",
            f"receive from rank {send.rank}",
        )
        assert send.start < receive.start
    calls = {size: (send.parent, receive.parent) for size, (send, receive) in pairs.items()}
    assert calls[1] == ("MPI_Isend", "MPI_Recv")
    assert calls[5] == ("MPI_Send", "MPI_Wait")
    assert (calls[9][1], calls[10][1]) == ("MPI_Mrecv", "MPI_Test")
    assert calls[13] == ("MPI_Start", "MPI_Wait")
    assert calls[17] == ("MPI_Sendrecv", "MPI_Sendrecv")
    assert not arrows(export(messages, "--rank", 1))


@pytest.mark.mpi
@pytest.mark.parametrize(("column", "value"), [("number", -1), ("bytes", 99)])
def test_one_doubtful_message_takes_the_arrows_from_its_channel(
    export, command, messages, tmp_path, column, value
):
    with editing(messages, tmp_path / "doubt.hdf") as file:
        rows = file["timeline_messages"]
        rows[column][list(rows["bytes"]).index(15)] = value
    sizes = {send.details["bytes"] for send, _ in arrows(export(tmp_path / "doubt.hdf"))}
    assert sizes == {2, 3, 4, 16, 17}
    assert "14 of 19 sends have no arrow" in command("export", "perfetto", "doubt.hdf").err


def test_transfers_and_allocations(export, sample):
    slices = export(sample("device", "bouncing_pages", GPROF_MPI_TIMELINE=1))
    back = slices.where(name="UVM dtoh field")
    assert [(each.details["bytes"], each.details["caused by"]) for each in back] == [
        (16 * MIB, "host touch")
    ] * 3
    assert slices.one(name="allocate cudaMallocManaged").details["space"] == "cuda managed"


def test_rank_option_and_labels(export, odd_labels):
    slices = export(odd_labels, "--rank", 1)
    assert {each.rank for each in slices} == {1}
    assert {label.replace("\udcff", r"\xff") for label in ODD_LABELS} <= {s.name for s in slices}


def test_a_rank_that_started_before_rank_0(export, timeline, tmp_path):
    with editing(timeline, tmp_path / "early.hdf") as file:
        for name in ("start_ns", "end_ns", "launch_ns"):
            column = file["timeline"][name]
            column[:] = column[:] - 10_000 * MS * (column[:] != -1)
        file["timeline_messages/start_ns"][:] -= 10_000 * MS
    usual, early = export(timeline), export(tmp_path / "early.hdf")
    assert len({a.start - b.start for a, b in zip(usual, early, strict=True)}) == 1
    assert [s.arrows_in for s in early] == [s.arrows_in for s in usual]


def test_timeline_frame(timeline):
    kernels = gprof_mpi.open(timeline).timeline.query("event == 'gpu' and rank == 1")
    assert sorted(kernels["path"]) == ["solve > first", "solve > second"]
    assert kernels["peer"].isna().all()
