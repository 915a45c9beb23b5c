"""A report's parts as HTML. Every string must go through `text`, which escapes it."""

from __future__ import annotations

import html

from gprof_mpi._util import units
from gprof_mpi._util.abbreviate import cut, kept_apart
from gprof_mpi.analysis.rows import Row
from gprof_mpi.report.content import Report
from gprof_mpi.report.table import Column, Table, plain

MAX_CELL_LENGTH, MAX_TITLE_LENGTH = 70, 1000
"""A longer text is abbreviated, and the pointer brings up more of it."""
MAX_INDENTS = 20


def text(content: str) -> str:
    return html.escape(units.printable(content))


def summary(lines: list[str]) -> str:
    return "".join(f'<p class="summary">{text(line)}</p>' for line in lines)


def notes(report: Report) -> str:
    return "".join(f'<p class="note"><b>!</b> {text(note)}</p>' for note in report.notes)


def findings(report: Report) -> str:
    items = [
        f"<li><b>{text(finding.title)}</b> "
        f'<span class="saving">{text(report.saving(finding))}</span>'
        f"<br>{units.glued(text(finding.evidence), '&nbsp;')}"
        + (f"<br><i>In:</i> {text(finding.site)}" if finding.site else "")
        + f"<br><i>Try:</i> {text(finding.next_step)}</li>"
        for finding in report.findings or []
    ]
    found = f'<ol class="findings">{"".join(items)}</ol>'
    return (found if items else f"<p>{text(report.why_no_findings)}</p>") + _hints(
        report.not_checked
    )


def _hints(lines: list[str]) -> str:
    return "".join(f'<p class="hint">{text(line)}</p>' for line in lines if line)


def _cells(column: Column, rows: list[Row], is_first: bool) -> list[str]:
    texts = [column.text(row) for row in rows]
    is_name = not column.is_code
    short = kept_apart(texts, MAX_CELL_LENGTH) if is_name else {t: cut(t, 300) for t in texts}
    cells = []
    for row, whole in zip(rows, texts, strict=True):
        shown = "  " * min(row.get("depth", 0) * is_first, MAX_INDENTS) + text(short[whole])
        if not column.number:
            title = f' title="{text(cut(whole, MAX_TITLE_LENGTH))}"' * (short[whole] != whole)
            cells.append(f'<td class="text"{title}>{shown}</td>')
        elif (value := plain(row.get(column.key))) is None:
            cells.append(f"<td>{shown}</td>")
        else:
            cells.append(f'<td data-value="{value}">{shown}</td>')
    return cells


def table(content: Table) -> str:
    columns = content.shown_columns
    head = "".join(
        f"<th{'' if c.number else ' class=text'}>{text(c.heading or 'name')}</th>" for c in columns
    )
    cells = (_cells(column, content.rows, column is columns[0]) for column in columns)
    body = "".join(f"<tr>{''.join(row)}</tr>\n" for row in zip(*cells, strict=True))
    notes = [*content.needed(content.legend), " ".join(content.needed(content.hints))]
    hints = _hints([f"and {content.omitted:,} more"] * bool(content.omitted) + notes)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{hints}"


def notebook_view(report: Report) -> str:
    parts = [f"<h3>{text(report.title)}</h3>", summary(report.summary), notes(report)]
    if report.findings is not None:
        parts += ["<h4>Findings</h4>", findings(report)]
    parts += [f"<h4>{text(each.title)}</h4>{table(each)}" for each in report.tables if each.rows]
    style = "<style>.gprof-mpi .text { text-align: left; white-space: pre; }</style>"
    # The other two classes keep MathJax from reading a label as a formula.
    return f'<div class="gprof-mpi tex2jax_ignore mathjax_ignore">{style}{"".join(parts)}</div>'
