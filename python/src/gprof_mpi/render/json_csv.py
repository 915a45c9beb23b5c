"""A report as JSON or CSV."""

from __future__ import annotations

import csv
import json
from typing import Any, TextIO

from gprof_mpi._util import units
from gprof_mpi.report.content import Report, findings_table
from gprof_mpi.report.table import Table, plain


def _plain_facts(facts: Any) -> Any:
    return (
        {k: _plain_facts(v) for k, v in facts.items()} if isinstance(facts, dict) else plain(facts)
    )


def write_json(report: Report, out: TextIO) -> None:
    tables = [] if report.findings is None else [findings_table(report.findings)]
    content = _plain_facts(report.facts) | {"notes": report.notes}
    content["legend"] = list(dict.fromkeys(line for each in report.tables for line in each.legend))
    if report.findings is not None:
        content["not_checked"] = report.not_checked
        content["why_no_findings"] = None if report.findings else report.why_no_findings
    content |= {table.key: table.records() for table in tables + report.tables}
    json.dump(content, out, indent=1, allow_nan=False)
    out.write("\n")


def _cell(value: Any) -> Any:
    """Guards against formula injection: a spreadsheet takes a leading apostrophe to mean text."""
    if not isinstance(value, str):
        return value
    text = units.printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_csv(table: Table, out: TextIO) -> None:
    # Text is always quoted, for spreadsheets that would split it at a semicolon.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(column.key for column in table.data_columns)
    writer.writerows(map(_cell, record.values()) for record in table.records())
