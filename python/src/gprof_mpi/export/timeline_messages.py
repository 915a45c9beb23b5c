"""Joins each send of the timeline to its receive, by the numbers of message_matching.h."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gprof_mpi._util.arrays import Flags, Groups, Ints
from gprof_mpi.model.hdf5_reader import Columns
from gprof_mpi.model.run import Run

COLUMNS = ("rank", "is_send", "peer", "channel", "number", "start_ns", "thread", "bytes")


@dataclass(frozen=True)
class Messages:
    ends: Columns
    """The sends and receives that have a partner, in order of rank. The two ends of a message have
    the same `arrow`, from 1."""
    sends: int
    """How many sends to the chosen ranks the timeline has, with or without a partner."""

    @property
    def arrows(self) -> int:
        return len(self.ends["arrow"]) // 2

    def of_rank(self, rank: int) -> Columns:
        start, stop = np.searchsorted(self.ends["rank"], [rank, rank + 1])
        return {name: values[start:stop] for name, values in self.ends.items()}


def _dense(values: Ints) -> Ints:
    """Small numbers in place of hashes, which Groups cannot combine."""
    return np.unique(values, return_inverse=True)[1]


def _is_certain(rows: Columns, channels: Groups) -> Flags:
    has_no_number = rows["number"] < 0
    withdrawn = rows["rank"][has_no_number & (rows["peer"] < 0)]
    is_withdrawn = (rows["is_send"] > 0) & np.isin(rows["rank"], withdrawn)
    is_certain: Flags = (channels.sum(has_no_number) == 0)[channels.of] & ~is_withdrawn
    return is_certain


def messages(run: Run) -> Messages:
    """Those between the ranks of `run`."""
    rows = run.read("timeline_messages", *COLUMNS)
    is_send = rows["is_send"] > 0
    is_inside = (rows["peer"] >= run.ranks.start) & (rows["peer"] < run.ranks.stop)
    if not is_inside.any():
        return Messages({name: np.zeros(0, np.int64) for name in (*COLUMNS, "arrow")}, 0)
    sender = np.where(is_send, rows["rank"], rows["peer"])
    receiver = np.where(is_send, rows["peer"], rows["rank"])
    channels = Groups(sender, receiver, _dense(rows["channel"]))
    pairs = Groups(channels.of, rows["number"])
    sign = np.where(is_send, -1, 1)
    is_whole = (pairs.count(is_send * 1) == 1) & (pairs.count(~is_send * 1) == 1)
    # Sizes that differ prove that one end made calls that were not seen, as through PMPI.
    is_wrong = is_whole & (pairs.count(sign * rows["bytes"]) != 0)
    is_sound = (channels.sum(is_wrong[pairs.of]) == 0)[channels.of]
    # The error of the clocks can put a receive before its send, and that would reverse the arrow.
    is_forward = pairs.count(sign * rows["start_ns"]) > 1
    kept = (is_whole & is_forward)[pairs.of] & is_sound & _is_certain(rows, channels)
    ends = {name: values[kept] for name, values in rows.items()}
    return Messages(ends | {"arrow": pairs.of[kept] + 1}, int((is_send & is_inside).sum()))
