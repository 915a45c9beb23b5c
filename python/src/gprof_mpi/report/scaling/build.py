"""Puts the report on a scaling study together, with its verdict first."""

from __future__ import annotations

import math
from dataclasses import asdict

from gprof_mpi._util import units
from gprof_mpi.analysis.scaling import noise
from gprof_mpi.analysis.scaling.prediction import Unsupported, predict
from gprof_mpi.analysis.scaling.study import Study
from gprof_mpi.report.build import DEFAULT_ROWS
from gprof_mpi.report.content import Report
from gprof_mpi.report.scaling import tables
from gprof_mpi.report.scaling.notes import study_notes
from gprof_mpi.report.table import ESTIMATE_MARK, Table

WHOLE_RUN_DIFFERS = 0.03


def _worth(study: Study, least_efficiency: float) -> str:
    best, base = study.worth_paying_for(least_efficiency), study.base
    limit, efficiency = units.share(least_efficiency), study.efficiency(best)
    condition = ", if the problem grew" * (study.is_kind_in_doubt and study.is_weak)
    text = f"Worth paying for{condition}: {study.named(best)}"
    if best is base:
        text += f", since no other size is faster at an efficiency of {limit} or more."
    else:
        text += f", at an efficiency of {units.share(efficiency)}"
        if abs((whole := study.whole_efficiency(best)) - efficiency) >= WHOLE_RUN_DIFFERS:
            text += f" ({units.share(whole)} for the whole run)"
        text += "." if best is study.largest else f"; larger sizes are slower or under {limit}."
    if following := next((each for each in study.sizes if each.amount > best.amount), None):
        cost = efficiency / study.efficiency(following)
        speed = following.amount / best.amount / cost
        text += (
            f" Going to {study.named(following)} gives {units.factor(speed)} times the speed, and "
            f"the same work costs {units.factor(cost)} times as much."
        )
    return text


def _main_cause(study: Study, causes: Table) -> str:
    largest = study.largest
    lost = 1 - study.whole_efficiency(largest)
    if not causes.rows or math.isnan((row := causes.rows[0])["added_ns"]):
        return "No part of the program is known to add more time than noise does."
    over = f"{units.share(lost)} of the run is beyond perfect scaling, and " * (lost > 0)
    return (
        f"At {study.named(largest)}, {over}{units.quoted(tables.cause_name(row))} adds the most, "
        f"{ESTIMATE_MARK * row['estimated']}{units.time(row['added_ns'])}: {tables.behaviour(row)}."
    )


def _what_is_compared(study: Study) -> str:
    if not study.is_of_loops:
        return "The time compared is the whole run, less MPI_Init."
    text = (
        "The time compared is the main loop's. Factors and added times are for the whole run, less "
        "MPI_Init."
    )
    if not math.isnan(study.borrowed_start_ns):
        text += (
            " Nothing marks the loop on one rank, so the time outside it is estimated from the "
            f"next size, as {units.time(study.borrowed_start_ns)}."
        )
    return text


def _noise(study: Study) -> str:
    spread, freedom = noise.pooled_spread([*map(study.compared_ns, s.runs)] for s in study.sizes)
    if freedom:
        return f"Repeats differ by {spread:.1%}. What adds less than its own noise is not listed."
    return f"No size is repeated, so times are taken to vary by {noise.ASSUMED_SPREAD:.0%}."


def _add_prediction(report: Report, study: Study) -> None:
    try:
        found = predict(study)
    except Unsupported as why:
        report.summary.append(f"No prediction for a larger size: {why}.")
        report.facts |= {"prediction": None, "why_no_prediction": str(why)}
        return
    ideal_ns = study.time_ns(study.base) * (1 if study.is_weak else study.base.amount / found.size)
    low, high = (units.share(ideal_ns / each) for each in (found.high_ns, found.low_ns))
    report.summary.append(
        f"Predicted for {units.counted(found.size, study.unit)}, if no new limit sets in: "
        f"{units.time(found.low_ns)} to {units.time(found.high_ns)} (95% interval), an efficiency "
        f"of {low} to {high}."
    )
    report.facts |= {"prediction": asdict(found), "why_no_prediction": None}


def build_scaling(study: Study, least_efficiency: float, top: int | None) -> Report:
    kind, program = "weak" if study.is_weak else "strong", study.runs[0].program
    causes = tables.causes_table(study).top(DEFAULT_ROWS if top is None else top)
    report = Report(
        f"{units.shortened(program, 60)}: {kind} scaling from {study.base.amount:,} to "
        f"{units.counted(study.largest.amount, study.unit)}, {len(study.runs)} runs",
        [_worth(study, least_efficiency), _main_cause(study, causes)],
        study_notes(study),
        [tables.sizes_table(study), tables.factors_table(study), causes],
        {
            "program": program,
            "scaling": kind,
            "is_scaling_given": study.is_kind_given,
            "unit": study.unit,
            "compared": "main_loop" if study.is_of_loops else "whole_run",
            "worth_paying_for": study.worth_paying_for(least_efficiency).amount,
            "min_efficiency": least_efficiency,
        },
    )
    _add_prediction(report, study)
    report.summary.append(f"{_what_is_compared(study)} {_noise(study)}")
    return report
