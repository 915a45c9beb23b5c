"""A report as text that fits the terminal. All of it is printed as rich's Text, so that no label is
read as markup."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from gprof_mpi._util import units
from gprof_mpi._util.abbreviate import abbreviated, cut, kept_apart, least_width, with_class
from gprof_mpi.report.content import Report
from gprof_mpi.report.table import Column, Table

GAP = "  "
MAX_PROSE_WIDTH = 100
GLUE = "\ue000"
"""Stands for the space between a number and its unit while lines are wrapped. No printable text has
this character."""
MIN_WIDTHS = (26, 14)
"""The least width of the first text column, and of any other. Columns are dropped before text gets
narrower."""
WANTED_WIDTHS, DISPENSABLE = (44, 22), 5
"""Up to these widths, columns of this priority or more are dropped before text is cut."""
MIN_NAME_WIDTH = 20
"""A tree's indentation gives way before its names get narrower than this."""


def _prose(console: Console, text: str, lead: str = "", style: str = "") -> Iterator[Text]:
    width = max(min(console.width, MAX_PROSE_WIDTH) - len(lead), 10)
    glued = Text(units.glued(units.printable(text), GLUE))
    for number, line in enumerate(glued.wrap(console, width)):
        start = " " * len(lead) if number else lead
        yield Text(start + line.plain.replace(GLUE, " ").rstrip(), style)


def _findings(console: Console, report: Report) -> Iterator[Text]:
    yield Text("Findings", "bold")
    if not report.findings:
        yield from _prose(console, report.why_no_findings, GAP)
    for number, finding in enumerate(report.findings or [], 1):
        lead, saving = f"{number}. ", report.saving(finding)
        yield from _prose(console, finding.title + f": {saving}" * bool(saving), lead, "bold cyan")
        yield from _prose(console, finding.evidence, " " * len(lead))
        if finding.site:
            yield from _prose(console, finding.site, " " * len(lead) + "In: ")
        yield from _prose(console, finding.next_step, " " * len(lead) + "Try: ")
    for text in report.not_checked:
        yield from _prose(console, text, GAP, "dim")


def _indents(table: Table, width: int) -> list[str]:
    """Two spaces for each level, or one if that leaves the names too little room. Beyond the
    deepest level that fits, a row starts with its depth as a number."""
    depths = [row.get("depth", 0) for row in table.rows]
    room = max(min(width - MIN_NAME_WIDTH, 40), 3)
    step = 2 if 2 * max(depths) <= room else 1
    return [GAP + (" " * step * d if step * d <= room else f"{d}>".rjust(room)) for d in depths]


def _fitted(heading: str, texts: list[str], indents: list[str], width: int) -> list[str]:
    rows = list(zip(indents, texts, strict=True))
    short = {
        indent: kept_apart((text for at, text in rows if at == indent), width - len(indent))
        for indent in set(indents)
    }
    heading = kept_apart([heading], width)[heading]
    lines = [heading, *(indent + short[indent][text] for indent, text in rows)]
    return [set_cell_size(line, width) for line in lines]


def _widths(table: Table, cells: dict[Column, list[str]], width: int) -> dict[Column, int]:
    """The columns that fit, and the width of each. `cells` start with the heading."""
    columns = list(cells)
    first, indents = columns[0], ["", *_indents(table, width)]

    def widest(column: Column, measure: Callable[[str], int]) -> int:
        lines = zip(indents, cells[column], strict=True)
        return max(len(indent) * (column is first) + measure(text) for indent, text in lines)

    def spare(taken: dict[Column, int]) -> int:
        return width - sum(taken[column] for column in columns) - len(GAP) * (len(columns) - 1)

    widths = {column: widest(column, cell_len) for column in columns}
    if deepest := max(row.get("depth", 0) for row in table.rows):  # short names need room too
        widths[first] = max(widths[first], MIN_NAME_WIDTH + 2 * min(deepest, 20))
    texts = [column for column in columns if not column.number]
    least = widths | {c: min(widths[c], MIN_WIDTHS[c is not first]) for c in texts}
    wanted = widths | {
        c: min(widths[c], WANTED_WIDTHS[c is not first and not c.is_code]) for c in texts
    }
    measure = (lambda text: cell_len(with_class(text))) if first.is_function else least_width
    wanted[first] = max(min(widest(first, measure), wanted[first]), least[first])
    least[first] = wanted[first] if first.is_function else least[first]
    for needed, priority in ((wanted, DISPENSABLE), (least, 1)):
        while spare(needed) < 0:
            if (last := max(columns, key=lambda column: column.priority)).priority < priority:
                break
            columns.remove(last)
    while spare(widths) < 0 and (wide := [c for c in columns if c in texts and widths[c] > 8]):
        widths[max(wide, key=lambda c: (widths[c] > least[c], widths[c] / wanted[c]))] -= 1
    return {column: widths[column] for column in columns}


def _cut_sites(table: Table, texts: list[str], width: int, line_width: int) -> Iterator[str]:
    """For each row of a tree, a line with its call site if `width` has no room for that."""
    for row, indent, text in zip(table.rows, _indents(table, width), texts, strict=True):
        site, lead = row.get("numbered_site"), " " * len(indent) + "  at "
        is_cut = table.is_tree and site and len(indent) + least_width(text) > width
        yield lead + abbreviated(str(site), line_width - len(lead)) if is_cut else ""


def _table(console: Console, table: Table) -> Iterator[Text]:
    columns = table.shown_columns
    cells = {column: [column.heading or "", *map(column.text, table.rows)] for column in columns}
    cells[columns[0]][0] = table.title
    fitted, widths = [], _widths(table, cells, console.width)
    sites = ["", *_cut_sites(table, cells[columns[0]][1:], widths[columns[0]], console.width)]
    for column, width in widths.items():
        heading, *texts = cells[column]
        if column.number:
            fitted.append([cell.rjust(width) for cell in cells[column]])
        elif column.is_code:
            fitted.append([set_cell_size(cut(cell, width), width) for cell in cells[column]])
        else:
            indents = _indents(table, width) if column is columns[0] else [""] * len(texts)
            fitted.append(_fitted(heading, texts, indents, width))
    for line, parts in enumerate(zip(*fitted, strict=True)):
        yield Text(GAP.join(parts).rstrip(), "" if line else "bold")
        if sites[line]:
            yield Text(sites[line], "dim")
    if table.omitted:
        yield Text(f"{GAP}and {table.omitted:,} more", "dim")
    for text in table.legend:
        yield from _prose(console, text, GAP, "dim")


def show(report: Report, console: Console) -> None:
    lines = list(_prose(console, report.title, style="bold"))
    for text in report.summary:
        lines += _prose(console, text)
    for text in report.notes:
        lines += _prose(console, text, "! ", "yellow")
    for table in report.tables:
        if table.rows and table.leads:
            lines += [Text(), *_table(console, table)]
    if report.findings is not None:
        lines += [Text(), *_findings(console, report)]
    for table in report.tables:
        if table.rows and not table.leads:
            lines += [Text(), *_table(console, table)]
    if report.findings is None and not any(table.rows for table in report.tables):
        lines += [Text(), Text("No rows.")]
    for line in lines:
        console.print(line, soft_wrap=True)
