"""What differs between the earlier and the later runs of a regression."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from statistics import median

from gprof_mpi._util import units
from gprof_mpi.fleet.job import Job
from gprof_mpi.fleet.regressions import Regression
from gprof_mpi.fleet.series import per_repeat

COMPARED_RUNS = 9
"""So many runs on either side of the change."""
MIN_GROWTH = 0.25
"""A function, region or call is named if it has this share of the added time."""


def _sides(regression: Regression) -> tuple[list[Job], list[Job]]:
    return regression.earlier[-COMPARED_RUNS:], regression.later[:COMPARED_RUNS]


def _input_words(job: Job) -> set[str]:
    arguments = job.command.partition(" ")[2]
    return set(re.split(r"[\s/]+", f"{arguments} {job.directory}")) - {""}


def changed_input(regression: Regression) -> str:
    """A clause, if some word of the arguments or the directory is in all runs on one side of the
    change and in none on the other."""
    before, after = (list(map(_input_words, side)) for side in _sides(regression))
    gone = set.intersection(*before) - set.union(*after)
    come = set.intersection(*after) - set.union(*before)
    if len(after) == 1 and len(set(map(frozenset, before))) > 1:
        come = set()  # every run has words of its own
    parts = [
        f"{verb} {units.quoted(' '.join(sorted(words)))}"
        for verb, words in (("lost", gone), ("gained", come))
        if words
    ]
    return f"its arguments or directory {' and '.join(parts)}" if parts else ""


def _facts(job: Job) -> dict[str, str]:
    facts: dict[str, str] = json.loads(job.facts_json or "{}")
    return facts | {
        "the executable": job.command.partition(" ")[0],
        "cores": units.count(job.cores),
    }


def changed_facts(regression: Regression) -> list[str]:
    """Each build, version or setting that had one usual value before, and has another after."""
    before, after = (list(map(_facts, side)) for side in _sides(regression))
    found = []
    for key in sorted({key for facts in before + after for key in facts}):
        olds, news = (Counter(each.get(key, "none") for each in side) for side in (before, after))
        (old, old_count), (new, new_count) = olds.most_common(1)[0], news.most_common(1)[0]
        if old != new and 2 * old_count > len(before) and 2 * new_count > len(after):
            found.append(f"{key}: {old} -> {new}")
    return found


def _growth(regression: Regression, time_of: Callable[[Job], float]) -> float:
    before, after = (
        median(per_repeat(time_of(job), job) for job in side) for side in _sides(regression)
    )
    return after - before


def what_grew(regression: Regression) -> str:
    """The function, region, kernel or call that has most of the added time. Others wait in MPI for
    a function that got slower, so a function that explains enough comes first."""
    times = {job: json.loads(job.times_json or "{}") for side in _sides(regression) for job in side}
    added = _growth(regression, lambda job: job.length_ns)
    names = sorted({name for each in times.values() for name in each})
    growth = {n: _growth(regression, lambda job, n=n: times[job].get(n, 0)) for n in names}  # type: ignore[misc]
    for noun in ("function ", "call "):
        most = max((n for n in names if n.startswith(noun)), key=growth.__getitem__, default="")
        if most and growth[most] >= MIN_GROWTH * added > 0:
            share = units.share(min(growth[most] / added, 1))
            return f"{units.quoted(most.removeprefix(noun))}, by {share} of the added time"
    return ""
