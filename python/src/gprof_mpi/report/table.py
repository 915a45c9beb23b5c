"""A table of a report, before it becomes text, HTML, CSV, JSON or a data frame."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

from gprof_mpi._util import units
from gprof_mpi.analysis.rows import Row

PARTIAL_MARK, ESTIMATE_MARK = "*", "~"


@dataclass(frozen=True)
class Column:
    key: str
    heading: str | None = None
    """None for a column that is only in JSON, CSV and frames, and not in text or HTML."""
    number: Callable[[float], str] | None = None
    """How to show a number; None for text."""
    priority: int = 0
    """A narrow terminal drops the columns with the highest value first, and never one with 0. Below
    5, a column is important: it fits in 80 columns, and its text goes on a line of its own."""
    can_be_partial: bool = False
    """Whether the value covers only the timed calls, and so is marked in a row that is
    `partial`. In a row that `is_sampled`, such a value is marked as an estimate."""
    show: Callable[[Row], str] | None = None
    """Formats the cell for text and HTML, in place of `number`."""
    is_function: bool = False
    """A narrow terminal keeps room for the class of each name, if this is the first column."""
    margin: str = ""
    """The key of the half-width of the value's 95% interval, which a row has for an estimate."""
    is_code: bool = False
    """Text that does not fit is cut at its end, and not abbreviated as a name is."""
    is_only_shown: bool = False
    """Another view of a column that JSON, CSV and frames already have."""

    def text(self, row: Row) -> str:
        value = self.show(row) if self.show else row.get(self.key)
        if value is None:
            return ""
        if isinstance(value, str) or self.number is None:
            return units.printable(units.shortened(str(value), units.MAX_TEXT_LENGTH))
        is_marked = self.can_be_partial and row.get("partial") and not math.isnan(value)
        if row.get(self.margin) is not None:
            return PARTIAL_MARK * bool(is_marked) + units.estimate(value, row[self.margin])
        if self.can_be_partial and (row.get("is_sampled") or (row.get("estimated") and value > 0)):
            return PARTIAL_MARK * bool(is_marked) + ESTIMATE_MARK + self.number(value)
        return PARTIAL_MARK * bool(is_marked) + self.number(value)


@dataclass(frozen=True)
class Table:
    """Rows are sorted with the most important first. Rows that have a `depth` are a tree in
    depth-first order instead, and each has a `weight` for its importance."""

    key: str
    title: str
    columns: list[Column]
    rows: list[Row] = field(repr=False)
    omitted: int = 0
    notes: list[str] = field(default_factory=list)
    """Added to the report's notes if the table has rows."""
    legend: list[str] = field(default_factory=list)
    """Sentences on how to read the figures, which stand below the table."""
    hints: list[str] = field(default_factory=list)
    """What its words mean, for a newcomer. Unlike the legend, they are not in JSON."""
    leads: bool = False
    """Whether it is shown before the findings."""

    @property
    def is_tree(self) -> bool:
        return any(column.key == "depth" for column in self.columns)

    @property
    def data_columns(self) -> list[Column]:
        """The columns of JSON, CSV and frames."""
        return [column for column in self.columns if not column.is_only_shown]

    @property
    def shown_columns(self) -> list[Column]:
        """The columns of text and HTML: those with a heading and at least one value."""
        return [c for c in self.columns if c.heading is not None and any(map(c.text, self.rows))]

    def needed(self, sentences: list[str], dropped: Collection[str] = ()) -> list[str]:
        """Leaves out each "HEADING is ..." whose column is not shown."""
        hidden = {column.heading for column in self.columns}
        hidden -= {column.heading for column in self.shown_columns} - set(dropped)
        return [each for each in sentences if each.partition(" is ")[0] not in hidden]

    def _keep(self, wanted: set[int]) -> list[Row]:
        """The wanted rows, and in a tree their ancestors."""
        kept, depth = [], 0
        for index in reversed(range(len(self.rows))):
            row = self.rows[index]
            if index in wanted or row.get("depth", 0) < depth:
                kept.append(row)
                depth = row.get("depth", 0)
        return kept[::-1]

    def top(self, count: int) -> Table:
        """The `count` most important rows, and in a tree their ancestors. 0 keeps all."""
        order = sorted(range(len(self.rows)), key=lambda index: -self.rows[index].get("weight", 0))
        rows = self._keep(set(order[: count or None]))
        return replace(self, rows=rows, omitted=self.omitted + len(self.rows) - len(rows))

    def only(self, is_wanted: Callable[[Row], object]) -> Table:
        """The wanted rows, and in a tree their ancestors."""
        rows = self._keep({index for index, row in enumerate(self.rows) if is_wanted(row)})
        return replace(self, rows=rows, omitted=self.omitted + len(self.rows) - len(rows))

    def without_negligible(self, least_ns: float) -> Table:
        """Drops the rows whose times are all known and below `least_ns`, and the `detail` rows,
        which have no time of their own. Rows that are still `open` stay, since a job may hang
        there."""

        def is_negligible(row: Row) -> bool:
            times = (row["max_ns"], row.get("gpu_ns") or 0)
            is_short = all(time < least_ns for time in times) and not row.get("partial")
            return bool(is_short or row.get("detail")) and not row.get("open")

        return self.only(lambda row: not is_negligible(row))

    def matching(self, pattern: re.Pattern[str]) -> Table:
        """Rows with a match in a name or, in a tree, in that of an ancestor."""
        wanted, inside = set(), math.inf
        for index, row in enumerate(self.rows):
            depth = row.get("depth", 0)
            if depth <= inside:
                names = (row.get(key) or "" for key in ("name", "view", "space", "behind"))
                inside = depth if any(map(pattern.search, names)) else math.inf
            if depth >= inside:
                wanted.add(index)
        return replace(self, rows=self._keep(wanted))

    @property
    def measured_rows(self) -> list[Row]:
        """Without the sampled functions that are shown among the nodes of the call tree."""
        return [row for row in self.rows if not row.get("is_sampled")]

    def records(self) -> list[Row]:
        """Plain values, with None for both unknown and not applicable."""
        keys = [column.key for column in self.data_columns]
        return [{key: plain(row.get(key)) for key in keys} for row in self.measured_rows]


def plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    return value
