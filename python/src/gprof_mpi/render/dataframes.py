"""The file's tables as pandas data frames."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gprof_mpi._util import units
from gprof_mpi._util.arrays import Flags, Ints
from gprof_mpi.analysis import counters, hot_lines, occupancy
from gprof_mpi.analysis.host import functions as host_functions
from gprof_mpi.analysis.nccl import operations as nccl_operations
from gprof_mpi.analysis.steps import Steps
from gprof_mpi.model import estimates
from gprof_mpi.model.hdf5_reader import Columns
from gprof_mpi.model.run import Run
from gprof_mpi.report.table import Table

SIGNED = ("start_ns", "end_ns", "offset_ns", "drift_ppb")
"""Columns in which -1 is a number like any other."""
FIRST_COLUMNS = ("rank", "name", "kind", "path")


def _decoded(indices: Ints, decode: Callable[[int], str]) -> pd.Categorical[str]:
    """A categorical column, for which each distinct index is decoded once. -1 becomes missing."""
    codes, distinct = pd.factorize(indices)
    texts = np.array([decode(index) if index >= 0 else None for index in distinct.tolist()], object)
    text_codes, categories = pd.factorize(texts, sort=True)
    return pd.Categorical.from_codes(text_codes[codes], pd.Index(categories))


def _numbers(values: Ints) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(values.astype(np.int64, copy=False), values == -1)


def _columns(run: Run, table: str, column: str, values: Ints) -> dict[str, Any]:
    nodes, target = run.nodes, run.file.index_target(table, column)
    if members := run.file.members(table, column):
        return {column: _decoded(values, lambda value: members.get(value, "unknown"))}
    if target == "strings":
        return {column: _decoded(values, run.text)}
    if target == "nodes" and column == "node":
        return {
            "node": _numbers(values),
            "name": _decoded(values, nodes.name.__getitem__),
            "kind": _decoded(values, lambda node: str(nodes.kind[node])),
            "path": _decoded(values, nodes.path),
            "site": _decoded(values, nodes.site),
        }
    if target == "nodes":
        return {column: _numbers(values), f"{column}_path": _decoded(values, nodes.path)}
    is_signed = column in SIGNED and table != "ranks"
    is_plain = values.dtype.kind != "i" or is_signed or column == "rank"
    return {column: values if is_plain else _numbers(values)}


def _estimates(run: Run, table: str, rows: Columns, total_ns: pd.Series[int]) -> dict[str, Any]:
    """`estimate_ns` is total_ns with the untimed calls, and `margin_ns` half its 95% interval."""
    if table == "timings":
        found = estimates.read_for(run.file, rows)
        untimed_ns = np.maximum(found["untimed_ns"], 0).astype(float)
        margin_ns = estimates.Errors.of_rows(found).margin_ns
    else:
        untimed_ns, whole, node = run.time_bins.untimed_ns, run.whole.estimates, rows["node"]
        margin_ns = whole.errors_of_part(node, untimed_ns).margin_ns
    is_estimate = (untimed_ns > 0) | (margin_ns > 0)
    estimate_ns = total_ns.fillna(0) + np.rint(untimed_ns).astype(np.int64)
    return {
        "estimated": is_estimate,
        "estimate_ns": estimate_ns.where(is_estimate, total_ns),
        "margin_ns": margin_ns,
    }


def _frame(run: Run, table: str, rows: Columns) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for column, values in rows.items():
        columns |= {
            k: v
            for k, v in _columns(run, table, column, values).items()
            if k == column or k not in rows
        }
    frame = pd.DataFrame(columns, copy=False)
    if "timed" in frame and "total_ns" in frame:
        # A bin can have time and no timed call, since a call is counted in the bin where it ends.
        has_time = (rows["timed"] != 0) | ((rows["total_ns"] > 0) & (table == "node_bins"))
        frame["total_ns"] = frame["total_ns"].where(has_time)
        frame = frame.assign(**_estimates(run, table, rows, frame["total_ns"]))
    first = [column for column in FIRST_COLUMNS if column in frame]
    return frame[first + [column for column in frame.columns if column not in first]]


def whole_table(run: Run, table: str) -> pd.DataFrame:
    return _frame(run, table, run.read(table, *run.file.columns(table)))


def nccl(run: Run) -> pd.DataFrame:
    """Texts are decoded here, since a profile of an earlier release has no such table."""
    rows, nodes = nccl_operations.by_rank(run), run.nodes
    texts = ("communicator", "datatype", "algorithm", "protocol")
    columns: dict[str, Any] = {
        "rank": rows["rank"],
        "name": _decoded(rows["function"], run.text),
        "path": _decoded(rows["node"], nodes.path),
        **{key: _decoded(rows[key], run.text) for key in texts},
        **{key: _numbers(rows[key]) for key in ("node", "members", *nccl_operations.SUMS)},
        "device_ns": rows["device_ns"],
    }
    frame = pd.DataFrame(columns, copy=False)
    return frame.assign(total_ns=frame["total_ns"].where(rows["timed"] > 0))


def bins(run: Run, steps: Steps | None) -> pd.DataFrame:
    frame = whole_table(run, "bins")
    if steps:
        first = steps.done[:-1].astype(np.int64)
        return frame.assign(first_step=first, steps=steps.ended, step_ns=steps.step_ns_by_bin)
    return frame


def timings_of(run: Run, wanted: Flags) -> pd.DataFrame:
    """The rows of /timings for some nodes, without ever holding the others."""
    columns: Sequence[str] = [name for name in run.file.columns("timings") if name != "rank"]
    parts = [
        {name: values[wanted[rows["node"]]] for name, values in rows.items()}
        for rows in run.file.blocks("timings", *columns, ranks=run.ranks)
    ]
    none = np.zeros(0, np.int64)
    rows = {
        name: np.concatenate([none, *(part.pop(name) for part in parts)])
        for name in ("rank", *columns)
    }
    return _frame(run, "timings", rows)


def with_labels(run: Run, frame: pd.DataFrame) -> pd.DataFrame:
    """Adds the column `label`: the Kokkos label of each row's kernel."""
    names, nodes = pd.Categorical(run.labels.name), frame["node"].to_numpy(int, na_value=-1)
    frame.insert(1, "label", names[run.labels.of[nodes]].remove_unused_categories())
    return frame


def _of_kernels(run: Run, table: str, more: Callable[[Columns], dict[str, Any]]) -> pd.DataFrame:
    if not (rows := run.read(table, *run.file.columns(table))):
        return pd.DataFrame()
    return with_labels(run, _frame(run, table, rows).assign(**more(rows)))


def launches(run: Run) -> pd.DataFrame:
    def more(rows: Columns) -> dict[str, Any]:
        found = occupancy.of_shapes(run, occupancy.shapes_of(run, rows))
        limiter = _decoded(found.limiters, occupancy.limiter_names)
        return {"resident_blocks": found.blocks, "occupancy": found.share, "limiter": limiter}

    return _of_kernels(run, "launches", more)


def counter_values(run: Run) -> pd.DataFrame:
    return _of_kernels(run, "counters", lambda rows: {"value": counters.values_of(rows)})


def pc_samples(run: Run) -> pd.DataFrame:
    def more(rows: Columns) -> dict[str, Any]:
        texts = {
            "function": hot_lines.functions_of(run, rows),
            "text": hot_lines.texts_of(run, rows),
        }
        return {key: _decoded(values, run.text) for key, values in texts.items()}

    return _of_kernels(run, "pc_samples", more)


def functions(run: Run) -> pd.DataFrame:
    parts, found = list(host_functions.rank_function_blocks(run)), run.stacks.functions
    figures = ("self_ns", "total_ns", "io_ns", "wait_ns", "samples", "total_samples")
    rows = {
        key: np.concatenate([np.zeros(0), *(part.pop(key) for part in parts)]).astype(np.int64)
        for key in ("rank", "function", *figures)
    }
    order = np.lexsort((-rows["total_ns"], -rows["self_ns"]))
    function = rows["function"][order]
    columns: dict[str, Any] = {
        "rank": rows["rank"][order],
        "function": _decoded(function, found.name.__getitem__),
    }
    for key, values in host_functions.places(run).items():
        is_text = key in ("module", "file")
        columns[key] = (
            _decoded(values[function], run.text) if is_text else _numbers(values[function])
        )
    columns["code"] = _decoded(function, lambda each: str(found.kind[each]))
    return pd.DataFrame(columns | {key: rows[key][order] for key in figures}, copy=False)


def from_report(table: Table) -> pd.DataFrame:
    frame = pd.DataFrame(table.records(), columns=[column.key for column in table.data_columns])
    measures = [
        c.key for c in table.data_columns if c.number in (units.time, units.share, units.factor)
    ]
    rest = frame.drop(columns=measures).convert_dtypes()
    return pd.concat([rest, frame[measures].astype(float)], axis=1)[frame.columns]
