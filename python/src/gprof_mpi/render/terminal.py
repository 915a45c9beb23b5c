"""A report as text that fits the terminal. All of it is printed as rich's Text, so that no label is
read as markup."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.console import Console
from rich.text import Text

from gprof_mpi._util import units
from gprof_mpi.render.terminal_table import GAP, FittedTable
from gprof_mpi.report.content import Report
from gprof_mpi.report.table import Table

MAX_PROSE_WIDTH = 100
GLUE = "\ue000"
"""Stands for the space between a number and its unit while lines are wrapped. No printable text has
this character."""


@dataclass
class _Key:
    """What is said once at the end, for all tables."""

    hints: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    has_more_rows: bool = False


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


def _table(console: Console, table: Table, key: _Key) -> Iterator[Text]:
    fitted = FittedTable(table, console.width)
    key.dropped += fitted.dropped
    key.hints += table.needed(table.hints, fitted.dropped)
    key.has_more_rows |= table.omitted > 0
    yield from fitted.lines()
    if table.omitted:
        yield Text(f"{GAP}and {table.omitted:,} more", "dim")
    for text in table.needed(table.legend, fitted.dropped):
        yield from _prose(console, text, GAP, "dim")


def _key_lines(console: Console, key: _Key) -> Iterator[Text]:
    more = ["--top 0 shows all rows."] * key.has_more_rows
    if key.dropped:
        more.append(f"A wider terminal also shows: {', '.join(dict.fromkeys(key.dropped))}.")
    if key.hints or more:
        yield from (Text(), Text("How to read the tables", "bold"))
    for text in [*dict.fromkeys(key.hints), *[" ".join(more)] * bool(more)]:
        yield from _prose(console, text, "- ", "dim")


def body_lines(report: Report, console: Console, key: _Key | None = None) -> list[Text]:
    """All but the key to the tables."""
    lines, key = list(_prose(console, report.title, style="bold")), key or _Key()
    for text in report.summary:
        lines += _prose(console, text)
    for text in report.notes:
        lines += _prose(console, text, "! ", "yellow")
    for table in report.tables:
        if table.rows and table.leads:
            lines += [Text(), *_table(console, table, key)]
    if report.findings is not None:
        lines += [Text(), *_findings(console, report)]
    for table in report.tables:
        if table.rows and not table.leads:
            lines += [Text(), *_table(console, table, key)]
    return lines


def show(report: Report, console: Console) -> None:
    lines = body_lines(report, console, key := _Key())
    if report.findings is None and not any(table.rows for table in report.tables):
        lines += [Text(), Text("No rows.")]
    for line in [*lines, *_key_lines(console, key)]:
        console.print(line, soft_wrap=True)
