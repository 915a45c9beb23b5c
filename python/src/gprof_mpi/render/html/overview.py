"""The two pictures with which the page leads: the split of the run, and who waits for whom."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Ints, known_mean
from gprof_mpi.analysis.awaited_ranks import Awaited, awaited_ranks
from gprof_mpi.analysis.host.split import time_split
from gprof_mpi.analysis.nccl.time import nccl_time
from gprof_mpi.model.run import Run
from gprof_mpi.render.html.markup import text
from gprof_mpi.report.host_summary import PARTS

COLOURS = {
    "computing": "#9ec3e6",
    "outside MPI": "#9ec3e6",
    "MPI": "#f2b880",
    "MPI: waiting for other ranks": "#ef8a4c",
    "MPI: latency of small messages": "#f2b880",
    "MPI: moving data": "#f8d9b4",
    "MPI: the rest": "#dcc3a8",
    "starting MPI": "#e8d5c4",
    "NCCL calls": "#e8d5c4",
    "NCCL: waiting for other ranks": "#ef8a4c",
    "NCCL: moving data": "#f8d9b4",
    "NCCL": "#f2b880",
    "waiting for the GPU": "#8fcf9f",
    "I/O": "#c3b1e1",
    "idle": "#d5d9e0",
    "waiting for threads": "#f0dc82",
    "waiting for a core": "#ef9a9a",
    "in gprof_mpi": "#c9b8a8",
    "not sampled": "#b4bac4",
}
MPI_PARTS = {
    "waiting_ns": "MPI: waiting for other ranks",
    "latency_ns": "MPI: latency of small messages",
    "transfer_ns": "MPI: moving data",
}
MIN_SHARE, MIN_LABELLED_SHARE = 0.005, 0.06


def _mpi_parts(run: Run, mpi_ns: float) -> dict[str, float]:
    """Divides a rank's mean time in MPI, as far as the profile can."""
    start_ns = min(float(np.nansum(run.timings.init_ns)) / run.recorded_ranks, mpi_ns)
    rest_ns, rows = mpi_ns - start_ns, run.read("rank_waits", *MPI_PARTS, "polling_ns")
    means = {key: np.maximum(rows[key], 0).sum(dtype=float) / run.recorded_ranks for key in rows}
    means["waiting_ns"] = max(means["waiting_ns"] - means.pop("polling_ns"), 0)  # is outside MPI
    if nccl := nccl_time(run):  # /rank_waits includes it
        waiting_ns = float(np.nan_to_num(nccl.waiting_ns))
        means["waiting_ns"] = max(means["waiting_ns"] - waiting_ns, 0)
        moving_ns = means["latency_ns"] + means["transfer_ns"]
        of_mpi = max(1 - (nccl.total_ns - waiting_ns) / moving_ns, 0) if moving_ns else 0
        means |= {key: of_mpi * means[key] for key in ("latency_ns", "transfer_ns")}
    if not (known_ns := sum(means.values())):
        return {"MPI": rest_ns, "starting MPI": start_ns}
    scale = min(rest_ns / known_ns, 1)
    parts = {MPI_PARTS[key]: scale * time_ns for key, time_ns in means.items()}
    return parts | {"MPI: the rest": rest_ns - scale * known_ns, "starting MPI": start_ns}


def _gpu_wait_parts(run: Run, wait_ns: float) -> dict[str, float]:
    """The host's waiting for the GPU is taken to cover the time in which that only communicated."""
    if not (nccl := nccl_time(run)):
        return {"waiting for the GPU": wait_ns}
    exposed_ns = min(float(run.exposed_ns.sum()) / run.recorded_ranks, wait_ns)
    parts = {"NCCL": exposed_ns}
    if (waiting := nccl.waiting_ns / nccl.total_ns) >= 0:
        parts = {
            "NCCL: waiting for other ranks": waiting * exposed_ns,
            "NCCL: moving data": (1 - waiting) * exposed_ns,
        }
    return parts | {"waiting for the GPU": wait_ns - exposed_ns}


def _parts(run: Run) -> dict[str, float]:
    if split := time_split(run):
        parts = dict(zip(PARTS, asdict(split).values(), strict=True))
    else:
        parts = {"outside MPI": known_mean(run.useful_ns), "MPI": known_mean(run.mpi_ns)}
        parts["NCCL"] = known_mean(run.outside_mpi_ns - run.useful_ns)
    divided: dict[str, float] = {}
    for name, time_ns in parts.items():
        if name == "MPI" and run.file.length("nccl") and not (run.mpi_ns > 0).any():
            divided["NCCL calls"] = time_ns
        elif name == "MPI":
            divided |= _mpi_parts(run, time_ns)
        else:
            divided |= (
                _gpu_wait_parts(run, time_ns) if name == "waiting for the GPU" else {name: time_ns}
            )
    return divided


def split_bar(run: Run) -> str:
    parts = _parts(run)
    if not (whole_ns := sum(parts.values())) > 0:
        return ""
    boxes, entries = [], []
    for name, time_ns in parts.items():
        if (share := float(time_ns / whole_ns)) >= MIN_SHARE:
            label, look = text(units.share(share)), f"background: {COLOURS[name]}"
            boxes.append(
                f'<span style="flex: {share:.4f}; {look}" title="{name}">'
                f"{label * (share >= MIN_LABELLED_SHARE)}</span>"
            )
            entries.append(
                f'<li><i style="{look}"></i><b>{label}</b> {name}, {units.time(time_ns)}</li>'
            )
    whose = "the average rank's" if len(run.ranks) > 1 else "the"
    return (
        f'<div class="split">{"".join(boxes)}</div><ul class="parts">{"".join(entries)}</ul>'
        f'<p class="hint">The time of {whose} main thread. Calls of MPI and CUDA are measured, '
        "and the rest is an estimate.</p>"
    )


def _ranks(ranks: Ints, if_unknown: str) -> str:
    if not len(ranks):
        return if_unknown
    is_few = np.count_nonzero(np.diff(ranks) > 1) < 3
    return units.ranks(ranks) if is_few else units.counted(len(ranks), "rank")


def _arrow(row: Awaited, wall_ns: float, most_ns: float) -> str:
    waiting = _ranks(row.waiting, "the other ranks" if len(row.late) else "all ranks")
    verb = "waits" if len(row.waiting) == 1 else "each wait"
    amount = text(f"{verb} ~{units.time_and_share(row.mean_ns, wall_ns)} for")
    thickness = 2 + 14 * row.mean_ns / most_ns
    return (
        f'<div class="wait"><span class="who">{waiting}</span>'
        f'<span class="arrow">{amount}<i style="--thickness: {thickness:.0f}px"></i></span>'
        f'<span class="whom">{_ranks(row.late, "ranks that are not known")}</span></div>'
    )


def waiting_arrows(run: Run, wall_ns: float) -> str:
    if len(run.ranks) < 2 or not (run.file.length("waits") or run.file.length("rank_waits")):
        return ""
    rows = [row for row in awaited_ranks(run) if not row.mean_ns < MIN_SHARE * wall_ns]
    if not rows:
        return "<p>The ranks hardly wait for each other.</p>"
    most_ns = max(row.mean_ns for row in rows)
    hint = (
        "A rank's arrow points to the rank that caused most of its waiting."
        if run.file.length("rank_waits")
        else "In each call, the rank that waited least is taken for the late one."
    )
    return "".join(_arrow(row, wall_ns, most_ns) for row in rows) + f'<p class="hint">{hint}</p>'
