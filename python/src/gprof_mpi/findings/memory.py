"""Data that moves too often or too slowly, or hardly fits."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Groups, divide, nan_if_unknown
from gprof_mpi.analysis.memory import alive_at_peak, pool_owner
from gprof_mpi.analysis.transfers import Transfers
from gprof_mpi.findings.base import Context, Finding, argmax_among, assuming, called_from
from gprof_mpi.findings.ledger import Claim, Ledger
from gprof_mpi.model.memory_spaces import DEVICE_SPACE, MANAGED_SPACE

MAX_VIEWS = 3
LARGE_COPY_BYTES = 64 << 10
NEARLY_FULL = 0.9
REMEDIES = {  # by how the data returns to the host
    "copy": "Keep the data on the device: move the host's work on it into a kernel, or hand device "
    "buffers to a GPU-aware MPI.",
    "UVM user": "Keep the data on the device: move the host's work on it into a kernel.",
    "UVM eviction": "The driver evicts it for lack of room: use less memory on each GPU.",
}


def bouncing_views(context: Context, ledger: Ledger) -> Iterator[Claim]:
    times = (context.run.read(table, "rank", "total_ns") for table in ("copies", "uvm"))
    most_ns = sum(np.bincount(t["rank"], t["total_ns"]).max(initial=0) for t in times)
    if not context.is_significant(most_ns):  # spares sorting a large run's rows
        return
    transfers = Transfers(context.run)
    views = [
        view
        for view in transfers.views()[:MAX_VIEWS]
        if context.is_significant(view["lost_ns"] or 0)
    ]
    moves = transfers.moves() if views else []
    for view in views:
        there, back = (
            next(m for m in moves if (m["view_key"], m["direction"]) == (view["view_key"], way))
            for way in ("htod", "dtoh")
        )
        up, down = (
            units.size_bound(view[key], view[f"{key}_at_most"])
            for key in ("htod_bytes", "dtoh_bytes")
        )
        evidence = (
            f"{up} go to the device, most for "
            f"{units.quoted(there['behind'])}, and {down} come back, "
            f"most for {units.quoted(back['behind'])}"
        )
        if not math.isnan(view["round_trips"]):
            evidence += f": {units.count(view['round_trips'])} round trips on a rank"
        if (view["allocations"] or 0) > 1:
            evidence += f". {units.count(view['allocations'])} allocations share this label"
        next_step = REMEDIES.get(back["by"], "Touch it only from kernels, or prefetch it each way.")
        title = f"{units.quoted(view['view'])} bounces between host and device"
        saving = min(view["lost_ns"], context.run.length_ns)
        finding = Finding(
            "bouncing",
            title,
            evidence + ".",
            next_step,
            saving,
            view["view"],
            limit_ns=view["mean_ns"],
        )
        yield Claim(finding, gpu_work_ns=saving)


def pageable_copies(context: Context, ledger: Ledger) -> Iterator[Claim]:
    run, timings = context.run, context.run.timings
    is_large = divide(timings.bytes, timings.count) >= LARGE_COPY_BYTES
    is_pageable = run.nodes.of_operation("copy_htod_pageable", "copy_dtoh_pageable") & is_large
    time, moved = timings.time.sum[is_pageable].sum(), timings.bytes[is_pageable].sum()
    saving = min(time / context.gpu_ranks, run.length_ns) / 2
    if context.is_significant(saving):
        node = argmax_among(timings.time.sum, is_pageable)
        while run.nodes.kind[run.nodes.parent[node]] in ("cuda_api", "kokkos_copy"):
            node = int(run.nodes.parent[node])
        least = "at least " * bool(timings.is_partial[is_pageable].any())
        finding = Finding(
            "pageable",
            "Copies through pageable host memory",
            f"A rank copies {units.size(moved / context.gpu_ranks)} in "
            f"{least}{units.time(time / context.gpu_ranks)}, most of it {called_from(run, node)}. "
            + assuming("pinned memory is twice as fast"),
            "Allocate the host side with cudaMallocHost, or in Kokkos::SharedHostPinnedSpace.",
            saving,
            run.nodes.name[run.nodes.parent[node]],
            limit_ns=time / context.gpu_ranks,
        )
        yield Claim(finding, gpu_work_ns=saving)


def near_limit(context: Context) -> Iterator[Finding]:
    run = context.run
    peaks = run.read("memory_peaks", "rank", "space", "bytes")
    spaces = {int(space): run.text(space) for space in np.unique(peaks["space"])}
    on_device = np.isin(peaks["space"], [s for s in spaces if DEVICE_SPACE.fullmatch(spaces[s])])
    is_managed = np.isin(peaks["space"], [s for s in spaces if spaces[s] == MANAGED_SPACE])
    device, managed = np.zeros((2, len(run.ranks)))
    np.maximum.at(device, peaks["rank"][on_device], peaks["bytes"][on_device].astype(float))
    managed[peaks["rank"][is_managed]] = peaks["bytes"][is_managed]

    gpus = Groups(run.gpu)
    capacity = nan_if_unknown(run.read("ranks", "gpu_memory_bytes")["gpu_memory_bytes"])[gpus.first]
    used = gpus.sum(device + managed)
    is_full = (divide(used, capacity) >= NEARLY_FULL) & (run.gpu[gpus.first] >= 0)
    if not is_full.any():
        return
    worst = argmax_among(divide(used, capacity), is_full)
    ranks, rank = np.flatnonzero(gpus.of == worst), argmax_among(device + managed, gpus.of == worst)
    evidence = (
        f"The peaks of device{' and managed' * bool(managed[ranks].any())} memory on "
        f"{units.ranks(ranks)} come to {units.size(used[worst])}, and the GPU has "
        f"{units.size(capacity[worst])}."
    )
    space = spaces[
        peaks["space"][
            argmax_among(peaks["bytes"], (peaks["rank"] == rank) & (on_device | is_managed))
        ]
    ]
    next_step = (
        "Free or shrink what is alive at the peak (report --table at-peak), or use more GPUs."
    )
    if owner := pool_owner(run):
        evidence += f" That is the pool of {owner}'s caching allocator, which may be partly unused."
        next_step = f"See in {owner}'s own memory statistics how much of the pool is in use."
    elif alive := alive_at_peak(run, space, rank):
        evidence += (
            f" The most is in {units.quoted(alive[0]['name'])}: {units.size(alive[0]['bytes'])}."
        )
    yield Finding(
        "memory-limit",
        f"{owner}'s pool nearly fills the GPU" if owner else "GPU memory is near its limit",
        evidence,
        next_step,
        math.nan,
        run.text(run.gpu[rank]),
        rank,
    )
