"""Views of jobs in Prometheus's text format. A job's series do not grow with its size or age."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, TextIO, get_args

from gprof_mpi._util import units
from gprof_mpi.analysis.gpu_health import THROTTLES
from gprof_mpi.report.content import Report
from gprof_mpi.watch.journals import SECOND
from gprof_mpi.watch.tracker import State

MAX_ROWS, MAX_GPUS, MAX_LABEL_LENGTH = 10, 16, 200
HELP = {
    "jobs": "Jobs that may be running.",
    "state": "1 for the state that the job is in.",
    "ranks": "Ranks of the job.",
    "ranks_seen": "Ranks that these metrics cover.",
    "ranks_waiting": "Ranks that have waited for longer than progress usually takes.",
    "holding_up": "1 for a rank that holds up a stalled job.",
    "data_age_seconds": "Age of the journals or backups.",
    "elapsed_seconds": "How long the job has run.",
    "progress_per_second": "Recent rate of steps, or else of calls.",
    "usual_progress_per_second": "The median of that rate over the run.",
    "no_progress_seconds": "For how long a stalled or busy job has shown no progress, at least.",
    "time_ratio": "Share of the main threads' recent time.",
    "function_ratio": "A function's share of the recent sampled work.",
    "kernel_ratio": "A kernel's share of the recent time in kernels.",
    "rank_useful_ratio": "Share of a slow rank's recent time outside communication.",
    "memory_bytes": "Most on one rank: peak resident memory, or what is allocated in a space.",
    "gpu_clock_hertz": "Mean clock of a GPU's multiprocessors.",
    "gpu_power_watts": "A GPU's recent mean power.",
    "gpu_temperature_celsius": "A GPU's highest temperature.",
    "gpu_memory_bytes": "Most memory in use on a GPU, by all processes.",
    "gpu_throttled_ratio": "Share of a GPU's recent readings with its clocks lowered.",
}
Sample = tuple[str, dict[str, Any], float | None]


def _samples(view: Report) -> Iterator[Sample]:
    facts, progress = view.facts, view.facts["progress"]
    rows = {table.key: table.rows for table in view.tables}
    for state in get_args(State):
        yield "state", {"state": state}, int(state == facts["state"])
    yield "ranks", {}, facts["ranks"]
    yield "ranks_seen", {}, facts["ranks_seen"]
    yield "ranks_waiting", {}, len(facts["waiting_ranks"])
    for rank in facts["held_up_by"][:MAX_ROWS]:
        yield "holding_up", {"rank": rank}, 1
    yield "data_age_seconds", {}, facts["age_ns"] / SECOND
    yield "elapsed_seconds", {}, facts["elapsed_ns"] / SECOND
    yield "progress_per_second", {"unit": progress["unit"]}, progress["per_s"]
    yield "usual_progress_per_second", {"unit": progress["unit"]}, progress["usual_per_s"]
    yield "no_progress_seconds", {}, progress["none_for_ns"] / SECOND
    for part, ns in (split := facts["split"] or {}).items():
        yield (
            "time_ratio",
            {"part": part.removesuffix("_ns")},
            ns / (sum(split.values()) or math.nan),
        )
    for kind in ("function", "kernel"):
        for row in rows[f"{kind}s"][:MAX_ROWS]:
            yield f"{kind}_ratio", {kind: row["name"]}, row["share"]
    for row in rows["slowest_ranks"][:MAX_ROWS]:
        yield "rank_useful_ratio", {"rank": row["rank"]}, row["useful_share"]
    for row in rows["memory"][:MAX_ROWS]:
        yield "memory_bytes", {"space": row["space"]}, row["bytes"]
    for row in rows["gpus"][:MAX_GPUS]:
        gpu = {"gpu": row["name"]}
        yield "gpu_clock_hertz", gpu, row["sm_mhz"] * 1e6
        yield "gpu_power_watts", gpu, row["power_mw"] / 1000
        yield "gpu_temperature_celsius", gpu, row["temperature_c"]
        yield "gpu_memory_bytes", gpu, row["memory_bytes"]
        for key in THROTTLES:
            yield "gpu_throttled_ratio", gpu | {"reason": key.removeprefix("throttled_")}, row[key]


def _label(value: object) -> str:
    text = units.printable(units.shortened(str(value), MAX_LABEL_LENGTH))
    return text.replace("\\", "\\\\").replace('"', '\\"')


def write_metrics(views: list[Report], jobs: int, out: TextIO) -> None:
    """An unknown value has no series. Rows whose labels come out alike are added up, since one
    duplicate makes a collector refuse the whole file."""
    series: dict[str, dict[str, float]] = {name: {} for name in HELP}
    series["jobs"][""] = jobs
    for view in views:
        job = {key: view.facts[key] for key in ("run", "program", "batch_job") if view.facts[key]}
        for name, labels, value in _samples(view):
            if value is not None and math.isfinite(value):
                text = ",".join(f'{key}="{_label(each)}"' for key, each in (job | labels).items())
                series[name][f"{{{text}}}"] = series[name].get(f"{{{text}}}", 0) + value
    for name, values in series.items():
        if values:
            out.write(f"# HELP gprof_mpi_{name} {HELP[name]}\n# TYPE gprof_mpi_{name} gauge\n")
            out.writelines(f"gprof_mpi_{name}{key} {value:.15g}\n" for key, value in values.items())
