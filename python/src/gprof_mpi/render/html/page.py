"""The one self-contained page of `gprof-mpi html`."""

from __future__ import annotations

from collections.abc import Iterator

from gprof_mpi.analysis.scope import Scope
from gprof_mpi.analysis.transfers import Transfers
from gprof_mpi.findings.base import Finding
from gprof_mpi.model import rank_bins
from gprof_mpi.model.run import Run
from gprof_mpi.render.html import figures, flame, markup, overview, roofline, time_figures
from gprof_mpi.render.html.document import document, figure_box, json_script, table_box
from gprof_mpi.report import host_summary
from gprof_mpi.report.build import FINDINGS, TABLES, build_report
from gprof_mpi.report.table import Column, Table

MAX_ROWS = 1000


def _flame_graph(run: Run) -> str:
    if not (graphs := flame.flame_graphs(run)):
        return ""
    return (
        '<p class="hint">Sampled call stacks, with callers on top. A box has the colour of what it '
        "mostly did. Its time is the mean of a rank, without waiting for a core. Click a box to "
        "zoom, and the top one to return.</p>"
        '<div class="flame"><input type="search" placeholder="Search" '
        'aria-label="Search functions"><select aria-label="Threads"></select><output></output>'
        '<span class="key"></span><div class="scroll"><div class="boxes"></div></div></div>'
        + json_script(graphs)
    )


def _metadata(run: Run) -> Table:
    rows = [
        {"name": key, "value": value} for key, values in run.metadata.items() for value in values
    ]
    return Table("metadata", "Metadata", [Column("name", ""), Column("value", "value")], rows).top(
        MAX_ROWS
    )


def _over_time(scope: Scope, findings: list[Finding], tables: dict[str, Table]) -> list[str]:
    run = scope.run
    maps = time_figures.rank_by_time(run)
    busiest = " A row of several ranks shows the busiest." * (
        len(run.ranks) > figures.MAX_RANK_GROUPS
    )
    is_marked = any(finding.step is not None for finding in findings)
    return [
        figure_box(
            "steps",
            "Time for each step. Only whole steps are counted, which can add a ripple."
            + " The dotted line marks the slowdown." * is_marked,
            time_figures.step_time(scope, findings),
        ),
        figure_box(
            "rank-time",
            "Time outside MPI. Where one rank is dark and the rest are pale, they wait for it."
            + busiest,
            maps.get(rank_bins.OUTSIDE_MPI),
        ),
        figure_box(
            "gpu-time",
            "GPU work, as a part of the time. Streams that overlap can pass 100%."
            + busiest
            + " It is partly estimated; the table of bins has the intervals."
            * bool((run.gpu_untimed_ns > 0).any()),
            maps.get("gpu_work_ns"),
        ),
        figure_box(
            "states",
            "What the main thread did, as the mean of the ranks. A rank that waits in MPI usually "
            "counts as running.",
            time_figures.thread_states(run),
        ),
        figure_box(
            "io",
            "Read and written by all ranks, with pipes and sockets.",
            time_figures.io_rates(run),
        ),
        figure_box(
            "memory",
            " ".join(
                [
                    "Memory. Each kind is shown on the rank that had the most of it.",
                    *tables["memory"].legend,
                ]
            ),
            time_figures.memory_history(run, tables["memory"]),
        ),
        table_box(tables["bins"], is_open=False),
    ]


def _gpu_health(run: Run, gpus: Table) -> list[str]:
    hint = "A red cross marks where the GPU was throttled."
    if len(gpus.rows) > time_figures.MAX_GPUS:
        hint = f"The most throttled or slowest GPUs, and the fastest. {hint}"
    return [
        figure_box("health", hint, time_figures.health_panels(run, gpus)),
        table_box(gpus.top(MAX_ROWS)),
    ]


def _inside_kernels(tables: dict[str, Table]) -> list[str]:
    hint = (
        "Roofline. A kernel near the slope is bound by memory, and one near its precision's roof "
        "by arithmetic. Tensor cores are not counted, so a kernel that uses them is drawn too "
        "low. One with no counted operations or no DRAM traffic has no point."
    )
    rooflines = roofline.rooflines(tables["counters"])
    return [
        *(figure_box(f"roofline-{at}", hint, each) for at, each in enumerate(rooflines)),
        *(table_box(tables[key]) for key in ("counters", "metrics", "lines", "occupancy")),
    ]


def _sections(run: Run, tables: dict[str, Table]) -> Iterator[tuple[str, list[str]]]:
    tree = tables["tree"]
    yield (
        "Call tree",
        [
            figure_box(
                "tree",
                "Time on the CPU, as the mean of a rank. Regions are blue, MPI orange, Kokkos "
                "violet and CUDA green. Click a box to zoom.",
                figures.icicle(run, tree, False),
            ),
            figure_box(
                "gpu-tree",
                "GPU time, under what launched it.",
                figures.icicle(run, tree, True) if run.uses_gpu else None,
            ),
            table_box(tree, is_open=False),
            table_box(tables["bottom-up"], is_open=False),
        ],
    )
    yield (
        "Kernels and regions",
        [
            figure_box(
                "heat-map",
                "Self time by rank. A column of several ranks shows the slowest. Drag to zoom.",
                figures.heat_map(run),
            ),
            table_box(tables["kernels"]),
            table_box(tables["gpu-functions"]),
            table_box(tables["gpu-idle"]),
            table_box(tables["regions"], is_open=False),
        ],
    )
    yield "Inside kernels", _inside_kernels(tables)
    yield (
        "Communication",
        [
            figure_box(
                "matrix",
                "Bytes sent from rank to rank, without collectives.",
                figures.communication(run),
            ),
            *(table_box(tables[key]) for key in ("mpi", "waits", "callers", "sizes", "peers")),
            *(table_box(tables[key]) for key in ("nccl-calls", "nccl-sizes")),
        ],
    )
    yield "Threads and I/O", [table_box(tables[key]) for key in ("threads", "io", "files", "idle")]
    yield "Memory", [table_box(tables["memory"]), table_box(tables["at-peak"])]
    yield (
        "Transfers",
        [
            figure_box(
                "uvm",
                "Unified memory, by array.",
                figures.uvm_by_view(Transfers(run, only_uvm=True).views()),
            ),
            table_box(tables["views"]),
            table_box(tables["moves"]),
        ],
    )
    yield (
        "Run",
        [table_box(tables["ranks"], is_open=False), table_box(_metadata(run), is_open=False)],
    )


def page(scope: Scope) -> str:
    # The GPU table is built apart and uncut, since the figure of GPU health needs its last row.
    keys = [FINDINGS, *(key for key in TABLES if key not in ("gpus", "functions", "nccl"))]
    run, report = scope.run, build_report(scope, keys, top=MAX_ROWS)
    tables = {table.key: table for table in report.tables}
    facts = [line for line in report.summary if line not in host_summary.split_lines(run)]
    sections = [
        ("Where the time went", [overview.split_bar(run), markup.summary(facts)]),
        (
            "Who waits for whom",
            [
                overview.waiting_arrows(run, report.wall_ns),
                figure_box(
                    "waiting", "A dark column is a rank that holds up many.", figures.waiting(run)
                ),
            ],
        ),
        ("Findings", [markup.findings(report)]),
        (
            "Functions",
            [
                _flame_graph(run),
                *(table_box(tables[key]) for key in ("last-stacks", "top-functions", "source")),
            ],
        ),
        ("Over time", _over_time(scope, report.findings or [], tables)),
        ("GPU health", _gpu_health(run, TABLES["gpus"](scope))),
        *_sections(run, tables),
    ]
    return document(report, sections)
