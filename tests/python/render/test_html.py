"""The page, as headless Chromium shows it with no network."""

import pytest
from gprof_mpi.render.html import flame
from samples import ODD_LABELS, REAL_GPU
from synthetic import large_run, sampled_run


@pytest.fixture
def browse(command, browse_page, tmp_path):
    """Makes the page, runs some JavaScript in it, and returns what that returns."""

    def browse(profile, steps):
        command("html", profile, "-o", page := tmp_path / "page.html")
        return browse_page(page, steps)

    return browse


def test_pictures_zoom_and_tables(browse):
    seen = browse(
        REAL_GPU,
        """
        const names = () => texts("#table-mpi tbody tr:not([hidden]) td:first-child");
        const heading = (text) => all("#table-mpi th").find((each) => each.textContent == text);
        const box = () => all("#figure-tree .slice").find((b) => /^converge/.test(b.textContent));
        const seen = {
          seconds: $("#figure-memory").layout.xaxis.range,
          sections: texts("h2").slice(0, 3),
          arrow: texts(".wait > span"),
          parts: texts(".parts li"),
          finding: texts(".findings b")[0],
          drawn: all(".figure:has(.main-svg)").map((each) => each.id),
          matrix: $("#figure-matrix").data[0].z,
          heat: $("#figure-heat-map").data[0].z[0],
          heatName: texts("#figure-heat-map .ytick text")[0],
          first: names(),
        };
        heading("calls").click();
        seen.byCalls = names();
        heading("calls").click();
        heading("calls").click();
        seen.restored = names();
        $("#table-mpi input").value = "WAIT";
        $("#table-mpi input").dispatchEvent(new Event("input"));
        seen.found = names();
        box().dispatchEvent(new MouseEvent("click", { bubbles: true }));
        await settle();
        const tree = $("#figure-tree").data[0];
        seen.zoomedTo = tree.labels[tree.ids.indexOf(tree.level)];
        return seen;
        """,
    )
    assert seen["sections"] == ["Where the time went", "Who waits for whom", "Findings"]
    assert (seen["arrow"][0], seen["arrow"][2]) == ("the other ranks", "rank 3")
    assert [part.split(",")[0] for part in seen["parts"]] == [
        "67% outside MPI",
        "28% MPI",
        "5% starting MPI",
    ]
    assert seen["seconds"] == pytest.approx([0, 5.48], abs=0.01)
    assert seen["finding"] == 'Load imbalance in "refine"'
    assert seen["drawn"] == [
        f"figure-{key}" for key in ("memory", "tree", "gpu-tree", "heat-map", "matrix")
    ]
    mebibytes = pytest.approx(500 * 2048 * 8 / 2**20, rel=1e-3)
    assert seen["matrix"] == [
        [mebibytes if abs(a - b) == 1 else None for b in range(4)] for a in range(4)
    ]
    assert (seen["heatName"], seen["heat"]) == ("refine", pytest.approx([0, 0, 0, 2], abs=0.02))
    assert seen["first"][0] == "MPI_Allreduce"
    assert set(seen["byCalls"][:2]) == {"MPI_Isend", "MPI_Irecv"}
    assert seen["restored"] == seen["first"]
    assert seen["found"] == ["MPI_Waitall"]
    assert seen["zoomedTo"] == "converge"


def test_labels_stay_text(browse, odd_labels):
    seen = browse(
        odd_labels,
        """return { title: document.title, images: all("img").length, cells: texts("td"),
                    ticks: texts("#figure-heat-map .ytick text"),
                    legend: texts("#figure-memory .legendtext") };""",
    )
    assert (seen["title"].split()[0], seen["images"]) == ("host", 0)
    assert ODD_LABELS[0] in seen["cells"]
    assert "<b>bold</b> &amp; $x$" in seen["ticks"]
    assert any(text.startswith("<b>bold</b> &amp; $x$, rank") for text in seen["legend"])


def test_roofline_and_the_tables_of_kernels(browse, odd_kernels):
    seen = browse(
        odd_kernels,
        """return { traces: $("#figure-roofline-0").data, images: all("img").length,
                    names: texts("#figure-roofline-0 .textpoint"),
                    tables: all("#inside details").map((each) => each.id),
                    source: texts("#table-lines td:last-child") };""",
    )
    points, slope, roof = seen["traces"]
    assert sorted(points["x"]) == pytest.approx(range(1, len(ODD_LABELS) + 1))
    assert points["y"] == pytest.approx([800 * x for x in points["x"]])
    assert slope["y"] == pytest.approx([2000 * x for x in slope["x"]])
    assert (roof["x"][0], *roof["y"]) == pytest.approx((5, 10_000, 10_000))
    assert seen["tables"] == [f"table-{k}" for k in ("counters", "metrics", "lines", "occupancy")]
    assert not seen["images"]
    assert "<b>bold</b> &amp; $x$" in seen["names"]
    assert ODD_LABELS[0] in seen["source"]


@pytest.mark.slow
def test_a_large_run_by_rank_and_over_time(browse, large_profile):
    """Its ranks are shown in groups, which must keep the slowest. Drawing the page is slow, so one
    test looks at all of it."""
    seen = browse(
        large_profile,
        """const heat = $("#figure-heat-map").data[0], overTime = $("#figure-rank-time").data[0];
           const steps = $("#figure-steps"), health = $("#figure-health").data;
           const axes = () => all("#over .figure, #gpu .figure").map((each) => {
             const { range, _offset, _length } = each._fullLayout.xaxis;
             return String([...range, _offset, _length]);
           });
           const whole = axes();
           await Plotly.relayout(steps, { "xaxis.range": [0, 99] });
           await settle();
           return { whole, zoomed: axes(),
                    columns: heat.x, row: heat.z[0], senders: $("#figure-matrix").data[0].z.length,
                    views: texts("#figure-uvm .ytick text"),
                    step_ns: steps.data[0].y, mark: steps.layout.shapes[0].x0,
                    ticks: texts("#figure-steps .x2tick text"),
                    edges: overTime.y, late: overTime.z.map((row) => row[50]), clock: health[0].y,
                    crosses: health.find((trace) => trace.mode == "markers").x,
                    legend: texts("#figure-health .legendtext") };""",
    )
    assert (len(seen["row"]), seen["senders"], seen["views"]) == (200, 200, ["view 4"])
    assert len(seen["whole"]) >= 5
    assert len(set(seen["whole"])) == len(set(seen["zoomed"])) == 1
    assert seen["zoomed"][0].startswith("0,99,")
    slowest = seen["row"].index(max(seen["row"]))
    assert seen["columns"][slowest] < large_run.late_rank(3000) < seen["columns"][slowest + 1]
    assert seen["row"][slowest] == pytest.approx(20.1, abs=0.01)

    hot, slow_bin = large_run.hot_ranks(3000), large_run.SLOW_BIN
    assert seen["step_ns"][-1] / seen["step_ns"][0] == pytest.approx(large_run.SLOWER, rel=0.15)
    assert seen["mark"] == pytest.approx(slow_bin, abs=1)
    assert "500" in seen["ticks"]
    busiest = seen["late"].index(max(seen["late"]))
    assert seen["edges"][busiest] < hot[0] < seen["edges"][busiest + 1]
    assert set(seen["legend"][:4]) == {f"GPU of rank {rank}" for rank in hot}
    assert seen["clock"][slow_bin] <= 1200 < seen["clock"][slow_bin - 1]
    assert seen["crosses"] == [at + 0.5 for at in range(slow_bin, large_run.BINS)]


def test_the_flame_graph_searches_and_zooms(browse, tmp_path):
    run = sampled_run.solver()
    run.sample(["worker", ODD_LABELS[0]], 1000, thread=1)
    for number in range(flame.MAX_BOXES):
        run.sample(["worker", f"slight{number}"], 10, thread=1)
    run.out.add(
        "rank_bins", rank=0, bin=range(10), cpu_ns=7 * 10**8, read_bytes=0, written_bytes=3072
    )
    seen = browse(
        run.write(tmp_path / "run.hdf"),
        """const box = (name) => all(".boxes div").find((each) => each.textContent == name);
           const width = (name) => box(name) ? box(name).offsetWidth / $(".boxes").offsetWidth : 0;
           const enter = (selector, event, value) => {
             $(selector).value = value;
             $(selector).dispatchEvent(new Event(event));
           };
           const seen = { widths: [width("flux")], hover: [box("flux").title, box("rare").title] };
           enter(".flame input", "input", "DESC");
           seen.found = [texts(".flame output")[0], ...texts(".boxes .match")];
           box("step").click();
           seen.widths.push(width("flux"), width("dump"));
           box("main thread").click();
           seen.widths.push(width("flux"));
           enter(".flame select", "change", "other threads");
           return { ...seen, others: texts(".boxes div"), images: all("img").length,
                    boxes: JSON.parse($(".flame + script").textContent).graphs[1].boxes.length,
                    running: $("#figure-states").data[0].y[0],
                    written: $("#figure-io").data[1].y[0] };""",
    )
    assert seen["widths"] == pytest.approx([3.5 / 9, 3.5 / 6, 0, 3.5 / 9], abs=0.002)
    assert seen["hover"] == [
        "flux\n700 samples: ~3.50 s, ~38.9%",
        "rare\n6 samples: too few for a figure",
    ]
    assert seen["found"] == ["~11.1% of the time", *["descend"] * 3]
    assert (seen["others"], seen["images"]) == (["other threads", "worker", ODD_LABELS[0]], 0)
    assert (seen["boxes"], seen["running"], seen["written"]) == (flame.MAX_BOXES + 1, 70, 3)
