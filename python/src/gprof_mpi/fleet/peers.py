"""Compares the hosts of one job with each other, and likewise its GPUs. One job cannot tell slow
hardware from uneven work, so this only names suspects; slow_hardware.py judges them."""

from __future__ import annotations

import zlib
from collections.abc import Iterable

import numpy as np

from gprof_mpi._util.arrays import Floats, Ints
from gprof_mpi.fleet.chance import MAD_TO_DEVIATION
from gprof_mpi.fleet.job import Suspect

MIN_EXCESS, MIN_LOST_SHARE = 0.08, 0.02
MIN_DEVIATIONS, MIN_PEERS_FOR_SCATTER = 4, 8
MAX_SUSPECTS = 32


def hashes(names: Iterable[str]) -> bytes:
    codes = [zlib.crc32(name.encode(errors="replace")) for name in names]
    return np.array(codes, np.uint32).tobytes()


def _median(values: Floats) -> float:
    """The lower one, so that of two members the faster is the measure."""
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle])


def _slow(time_ns: Floats, wall_ns: float) -> list[tuple[int, float, float]]:
    """The place, excess and lost share of each member that stands out."""
    usual = _median(time_ns)
    least = max(MIN_EXCESS * usual, MIN_LOST_SHARE * wall_ns)
    if len(time_ns) >= MIN_PEERS_FOR_SCATTER:
        least = max(least, MIN_DEVIATIONS * MAD_TO_DEVIATION * _median(abs(time_ns - usual)))
    extra = time_ns - usual
    places = np.flatnonzero((extra >= least) & (usual > 0))
    places = places[np.argsort(-extra[places])[:MAX_SUSPECTS]]
    return [(int(at), extra[at] / usual, min(extra[at] / wall_ns, 1)) for at in places]


def _members(of_rank: Ints) -> tuple[Ints, Ints]:
    """The first rank of each distinct member in ascending order, and each rank's member."""
    _, first, member = np.unique(of_rank, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[member]


def compare_hosts(
    host: Ints, useful_ns: Floats, wall_ns: float, strings: list[str]
) -> tuple[bytes, list[Suspect]]:
    """A host's time is the median of its ranks' time outside MPI."""
    is_known = (host >= 0) & (useful_ns >= 0)
    host, useful_ns = host[is_known], useful_ns[is_known]
    if not len(host) or host.min() == host.max():
        return b"", []
    first, member = _members(host)
    sizes = np.bincount(member)
    time_ns = useful_ns[np.lexsort((useful_ns, member))][sizes.cumsum() - sizes + (sizes - 1) // 2]
    names = [strings[index] for index in host[first].tolist()]
    # Rank 0 often has extra work, and schedulers tend to give it the same host.
    slow = [each for each in _slow(time_ns, wall_ns) if each[0] or sizes[0] > 1]
    return hashes(names), [Suspect(names[each[0]], "", *each) for each in slow]


def compare_gpus(
    gpu: Ints, host: Ints, work_ns: Floats, wall_ns: float, strings: list[str]
) -> tuple[bytes, list[Suspect]]:
    """A GPU's time is the mean of its ranks' GPU work."""
    is_known = (gpu >= 0) & (work_ns > 0)
    gpu, host, work_ns = gpu[is_known], host[is_known], work_ns[is_known]
    if not len(gpu) or gpu.min() == gpu.max():
        return b"", []
    first, member = _members(gpu)
    time_ns = np.bincount(member, work_ns) / np.bincount(member)
    names = [strings[index] for index in gpu[first].tolist()]
    return hashes(names), [
        Suspect(names[each[0]], strings[host[first[each[0]]]] or "?", *each)
        for each in _slow(time_ns, wall_ns)
    ]
