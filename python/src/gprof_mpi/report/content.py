"""A report's content, whatever form it is shown in."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field

from gprof_mpi._util import units
from gprof_mpi.analysis.rows import Row
from gprof_mpi.findings.base import Finding
from gprof_mpi.report.table import Column, Table


@dataclass
class Report:
    title: str
    summary: list[str]
    notes: list[str]
    tables: list[Table]
    facts: Row = field(default_factory=dict)
    """What the title and summary say, as values for JSON."""
    findings: list[Finding] | None = None
    """None if none were looked for."""
    not_checked: list[str] = field(default_factory=list)
    """What the findings' rules did not look for."""
    wall_ns: float = math.nan
    is_of_windows: bool = False
    """Whether it covers windows. Its tables then mean nothing without the title and summary, so CSV
    output prints those too."""
    why_no_findings: str = ""
    """What is said in their place, with how much of the run the rules looked into."""

    def saving(self, finding: Finding) -> str:
        if math.isnan(finding.saving_ns):
            return ""
        share = units.share(min(finding.saving_ns / self.wall_ns, 1))
        return f"could save {units.time(finding.saving_ns)} ({share})"


def findings_table(findings: list[Finding]) -> Table:
    keys: tuple[str, ...] = (
        "rule",
        "title",
        "saving_ns",
        "subject",
        "rank",
        "evidence",
        "next_step",
        "step",
    )
    keys += ("start_ns", "limit_ns", "site")
    return Table(
        "findings", "Findings", [Column(key) for key in keys], [asdict(f) for f in findings]
    )
