"""Fits a table to the terminal's width. In this order, it shortens names, drops the columns that
say least, moves text to a line of its own, and drops further columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from gprof_mpi._util.abbreviate import cut, kept_apart, least_width, telling_width, with_class
from gprof_mpi.report.table import Column, Table

GAP, SITE_LEAD = "  ", "  in "
WANTED_WIDTHS, DISPENSABLE = (44, 24), 5
"""Up to these widths of the first text column and of any other, columns of this priority or more
are dropped before text is cut."""
MIN_FIRST_WIDTH = 16
MIN_NAME_WIDTH = 16
"""A tree's indentation gives way before its names get narrower than this."""


class FittedTable:
    def __init__(self, table: Table, width: int) -> None:
        self._table, self._width, self._columns = table, width, table.shown_columns
        self._first = self._columns[0]
        self._cells = {column: list(map(column.text, table.rows)) for column in self._columns}
        names = zip(table.rows, self._cells[self._first], strict=True)
        self._functions = {name for row, name in names if row.get("is_sampled")}
        self._below: list[Column] = []
        self.dropped: list[str] = []
        """The headings of the columns that have no room."""
        self._widths = self._choose_widths()

    def _indents(self, width: int) -> list[str]:
        """Two spaces for each level, or one if that leaves the names too little room. Beyond the
        deepest level that fits, a row starts with its depth as a number."""
        depths = [row.get("depth", 0) for row in self._table.rows]
        room = max(min(width - MIN_NAME_WIDTH, 40), 6)
        step = 2 if 2 * max(depths) <= room else 1
        return [GAP + (" " * step * d if step * d <= room else f"{d}>".rjust(room)) for d in depths]

    def _widest(self, column: Column, measure: Callable[[str], int]) -> int:
        if column is not self._first:
            return max(cell_len(column.heading or ""), *map(measure, self._cells[column]))
        rows = zip(self._indents(self._width), self._cells[column], strict=True)
        return max(cell_len(self._table.title), *(len(at) + measure(text) for at, text in rows))

    def _uncut_width(self, text: str) -> int:
        is_function = self._first.is_function or text in self._functions
        return cell_len(with_class(text)) if is_function else telling_width(text)

    def _spare(self, widths: dict[Column, int]) -> int:
        return self._width + len(GAP) - sum(widths[column] + len(GAP) for column in self._columns)

    def _drop(self, needed: dict[Column, int], least_priority: int) -> None:
        while self._spare(needed) < 0:
            last = max(self._columns, key=lambda column: column.priority)
            if last.priority < least_priority:
                return
            self._columns.remove(last)
            self.dropped.append(last.heading or "")

    def _choose_widths(self) -> dict[Column, int]:
        first = self._first
        widths = {column: self._widest(column, cell_len) for column in self._columns}
        if deepest := max(row.get("depth", 0) for row in self._table.rows):
            widths[first] = max(widths[first], MIN_NAME_WIDTH + 2 * min(deepest, 20))
        texts = [column for column in self._columns if not column.number]
        needed = widths | {
            column: min(self._widest(column, least_width), WANTED_WIDTHS[1]) for column in texts
        }
        needed[first] = min(self._widest(first, self._uncut_width), WANTED_WIDTHS[0])
        self._drop(needed, DISPENSABLE)
        for column in sorted(texts, key=lambda column: -needed[column]):
            if column is not first and column in self._columns and self._spare(needed) < 0:
                self._columns.remove(column)
                self._below.append(column)
        self._below.sort(key=texts.index)
        wanted, needed[first] = dict(needed), min(needed[first], MIN_FIRST_WIDTH)
        self._drop(needed, 1)
        while self._spare(widths) < 0 and (
            wide := [c for c in self._columns if c in texts and widths[c] > min(needed[c], 8)]
        ):
            widths[max(wide, key=lambda c: (widths[c] > needed[c], widths[c] / wanted[c]))] -= 1
        return widths

    def _names(self) -> Iterator[tuple[str, str, str]]:
        """For each row: its name as a line of its own if it would be cut, its cell, and its call
        site if that is to go below."""
        width, rows = self._widths[self._first], self._table.rows
        indents, parts = self._indents(width), []
        for row, indent, text in zip(rows, indents, self._cells[self._first], strict=True):
            site = str(row.get("numbered_site") or "")
            if not text.endswith(f" in {site}") or len(indent) + least_width(text) <= width:
                site = ""
            name = text.removesuffix(f" in {site}") if site else text
            is_alone = len(indent) + self._uncut_width(name) > width
            parts.append((indent, name, site, is_alone))
        # The instances of a template are told apart together, so they need the same room.
        long = {name.partition("<")[0] for _, name, _, alone in parts if alone and "<" in name}
        parts = [(*part[:3], part[3] or part[1].partition("<")[0] in long) for part in parts]

        def shortened(indent: str, is_alone: bool) -> dict[str, str]:
            names = (name for at, name, _, alone in parts if (at, alone) == (indent, is_alone))
            return kept_apart(names, (self._width if is_alone else width) - len(indent))

        short = {key: shortened(*key) for key in {(part[0], part[3]) for part in parts}}
        room = self._width - max(map(len, indents)) - len(SITE_LEAD)
        sites = kept_apart((part[2] for part in parts), room)
        for indent, name, site, is_alone in parts:
            line = indent + short[indent, is_alone][name]
            below = site and " " * len(indent) + SITE_LEAD + sites[site]
            yield line * is_alone, set_cell_size(line * (not is_alone), width), below

    def _fitted(self, column: Column, width: int) -> list[str]:
        texts = self._cells[column]
        if column.number:
            return [text.rjust(width) for text in texts]
        short = {t: cut(t, width) for t in texts} if column.is_code else kept_apart(texts, width)
        return [set_cell_size(short[text], width) for text in texts]

    def _heading(self, column: Column) -> str:
        text = self._table.title if column is self._first else column.heading or ""
        width = self._widths[column]
        return text.rjust(width) if column.number else set_cell_size(cut(text, width), width)

    def lines(self) -> Iterator[Text]:
        others, indent = self._columns[1:], GAP * 2
        headings = list(map(self._heading, self._columns))
        if cell_len(self._table.title) > self._widths[self._first]:
            yield Text(cut(self._table.title, self._width), "bold")
            headings[0] = " " * self._widths[self._first]
        yield Text(GAP.join(headings).rstrip(), "bold")
        cells = [self._fitted(column, self._widths[column]) for column in others]
        leads = [f"{indent}{column.heading}: " for column in self._below]
        below = [
            self._fitted(column, self._width - len(lead))
            for column, lead in zip(self._below, leads, strict=True)
        ]
        for at, (alone, name, site) in enumerate(self._names()):
            if alone:
                yield Text(alone)
            yield Text(GAP.join([name, *(column[at] for column in cells)]).rstrip())
            if site:
                yield Text(site, "dim")
            for lead, texts in zip(leads, below, strict=True):
                if text := texts[at].rstrip():
                    yield Text(lead + text, "dim")
