"""Unified memory, by replay. The recorded traces are not part of the project:
GPROF_MPI_TEST_TRACES names their folder. Their expected values are those of their README."""

import csv
import os
import subprocess
from pathlib import Path

import pytest

SYNTHETIC = Path(__file__).parent / "traces"
DELIVERIES = {
    "in order": {},
    "delayed": {"GPROF_MPI_TEST_DELAY": 300},
    "shuffled": {"GPROF_MPI_TEST_SHUFFLE": 1},
}
FAULTS = {"GPROF_MPI_UVM_FAULTS": 1}
TOTALS = {
    "xplacer_bfs": {"htod": (223, 11149312)},
    "xplacer_gaussian": {"htod": (11, 1048576), "dtoh": (8, 327680)},
    "xplacer_hotspot": {"htod": (59, 2306048), "dtoh": (30, 1179648)},
    "grcuda_streams": {"htod": (1173, 2400092160), "dtoh": (60, 1966080)},
    "clue_prefetch": {"htod": (445, 37822464), "dtoh": (290, 39526400)},
    "easycuda_add": {"htod": (48, 8388608), "dtoh": (24, 4194304)},
}
SPLITS = {
    "xplacer_bfs": {
        "htod": {
            "h_graph_nodes": 8000000,
            "h_graph_mask": 1000000,
            "h_updating_graph_mask": 1000000,
            "h_graph_visited": 1000000,
            "": 149312,
        }
    },
    "xplacer_gaussian": {
        "htod": {"a": 262144, "b": 1024, "m": 262144, "": 523264},
        "dtoh": {"a": 262144, "b": 1024, "m": 64512},
    },
    "xplacer_hotspot": {
        "htod": {"FilesavingTemp": 1048576, "FilesavingPower": 1048576, "unnamed3": 208896},
        "dtoh": {"unnamed3": 1179648},
    },
}


@pytest.fixture
def replay(build, run):
    build.need("cupti_libs")
    return lambda *files, **options: run(
        build.folder / "uvm-replay", *files, preload=False, **options
    )


def recorded(name):
    folder = os.environ.get("GPROF_MPI_TEST_TRACES")
    if not folder:
        pytest.skip("GPROF_MPI_TEST_TRACES names no folder of recorded traces")
    return sorted(Path(folder).resolve().glob(f"{name}*.csv"), reverse=True)


@pytest.mark.parametrize("name", TOTALS)
@pytest.mark.parametrize(("delivery", "ranks"), [("in order", 1), ("delayed", 1), ("shuffled", 4)])
def test_recorded_totals_and_splits(replay, name, delivery, ranks):
    files = recorded(name)
    profile = replay(*files, ranks=ranks, env=DELIVERIES[delivery]).profile
    with files[0].open() as file:
        events = list(csv.DictReader(file))
    for rank in range(ranks):
        assert profile.timings.total("count", rank=rank, kind="gpu_kernel") == sum(
            event["kind"] == "kernel" for event in events
        )
        assert set(profile.uvm.totals("count", "direction")) == set(TOTALS[name])
        for direction, (count, size) in TOTALS[name].items():
            rows = profile.uvm.where(rank=rank, direction=direction)
            assert (rows.total("count"), rows.total("bytes")) == (count, size)
            assert rows.totals("bytes", "label") == SPLITS.get(name, {}).get(direction, {"": size})
            assert rows.total("total_ns") == sum(
                int(e["end_ns"]) - int(e["start_ns"]) for e in events if e["kind"] == direction
            )
    assert profile.rank_bins.totals("uvm_bytes", "rank") == profile.uvm.totals("bytes", "rank")
    assert not profile.uvm_faults


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_faults_charge_all_of_bfs_to_its_kernel(replay, delivery):
    profile = replay(*recorded("xplacer_bfs"), env=FAULTS | DELIVERIES[delivery]).profile
    assert profile.uvm.totals("count", "name") == {"Kernel": 223}
    assert profile.uvm_faults.totals("count", "event") == {"gpu_fault": 84, "cpu_fault": 39}


@pytest.mark.parametrize("delivery", ["in order", "shuffled"])
def test_bfs_without_faults_has_no_wrong_byte_that_is_certain(replay, delivery):
    rows = replay(*recorded("xplacer_bfs"), env=DELIVERIES[delivery]).profile.uvm
    assert rows.totals("bytes", "name") == {"Kernel": 10661888, "Kernel2": 311296, None: 176128}
    assert set(rows.where(attribution="certain").totals("bytes", "name")) == {"Kernel"}


def test_thrashing_and_throttling(replay):
    profile = replay(*recorded("xplacer_hotspot"), env=FAULTS).profile
    counts = profile.uvm_faults.totals("count", "event")
    assert counts == {"gpu_fault": 1528, "cpu_fault": 28, "thrashing": 16, "throttling": 1}
    assert not profile.uvm.where(direction="dtoh", kind="gpu_kernel")


def test_concurrent_kernels_are_not_guessed_between(replay):
    rows = replay(*recorded("grcuda_streams")).profile.uvm.where(direction="htod")
    charged = rows.totals("bytes", "attribution")
    assert charged == {"certain": 539787264, "ambiguous": 900268032, "none": 960036864}


def test_transfers_keep_their_causes(replay):
    profile = replay(*recorded("clue_prefetch")).profile
    assert profile.uvm.totals("bytes", "direction", "cause") == {
        ("htod", "user"): 3211264,
        ("htod", "coherence"): 6111232,
        ("htod", "prefetch"): 28499968,
        ("dtoh", "user"): 33959936,
        ("dtoh", "coherence"): 503808,
        ("dtoh", "prefetch"): 5062656,
    }


SYNTHETIC_ROWS = {
    "eviction": {
        (("waiting", "sweep"), "dtoh", "old", (), "certain"): 4096,
        (("waiting", "sweep"), "htod", "new", (), "certain"): 4096,
    },
    "two_gpus": {
        (("left",), "htod", "shared", (), "certain"): 4096,
        (("right",), "htod", "shared", (), "certain"): 8192,
        (("right",), "dtod", "shared", (), "certain"): 4096,
        (("first",), "htod", "shared", (), "ambiguous"): 1024,
        ((), "htod", "shared", (), "none"): 512,
    },
    "reuse": {
        (("k",), "htod", "field", ("setup",), "certain"): 4096,
        (("k",), "htod", "field", ("regrid",), "certain"): 1024,
        (("k",), "htod", "", (), "certain"): 2048 + 3072,
    },
    "host": {
        (("exchange", "MPI_Reduce_local"), "dtoh", "halo", (), "certain"): 4096 + 8192,
        (("exchange",), "dtoh", "halo", (), "certain"): 2048,
        ((), "dtoh", "halo", (), "certain"): 1024,
        (("stage",), "htod", "halo", (), "certain"): 16384,
        (("memset",), "htod", "halo", (), "certain"): 512,
    },
    "overrun": {
        (("scatter",), "htod", "cells", (), "certain"): 1 + 2,
        (("norm",), "htod", "cells", (), "ambiguous"): 4,
        (("gather",), "htod", "cells", (), "ambiguous"): 8,
        (("gather",), "htod", "cells", (), "certain"): 16,
    },
}


@pytest.mark.parametrize("name", SYNTHETIC_ROWS)
@pytest.mark.parametrize("delivery", ["in order", "shuffled"])
def test_synthetic_traces(replay, name, delivery):
    rows = replay(SYNTHETIC / f"{name}.csv", env=DELIVERIES[delivery]).profile.uvm
    key = ("node", "direction", "label", "origin", "attribution")
    assert rows.totals("bytes", *key) == SYNTHETIC_ROWS[name]


def test_kernel_whose_transfers_overflow_the_pending_queue(replay, tmp_path):
    """The kernel's record comes last, so the first transfers are attributed by a marked guess."""
    lines = ["kernel,1,9000000,0,7,,,,long"]
    lines += [f"htod,{100 + 10 * i},{105 + 10 * i},0,,0x1000,4096,," for i in range(100_000)]
    (tmp_path / "long.csv").write_text("\n".join(lines))
    rows = replay("long.csv", env={"GPROF_MPI_TEST_HOLD_KERNELS": 1}).profile.uvm
    assert rows.totals("count", "name", "attribution") == {
        ("long", "certain"): 65536,
        ("long", "ambiguous"): 100_000 - 65536,
    }


@pytest.mark.slow
def test_memory_does_not_grow_with_the_records(replay, tmp_path):
    script = """BEGIN { for (i = 0; i < n; i++) { t = 100 + 100 * i
        printf "kernel,%.0f,%.0f,0,7,,,,k%d\\n", t, t + 90, i % 10
        printf "gpu_fault,%.0f,%.0f,0,,4096,1,,\\n", t + 1, t + 50
        printf "htod,%.0f,%.0f,0,,%d,4096,coherence,\\n", t + 5, t + 9, 4096 * (i % 1000)
        printf "dtoh,%.0f,%.0f,0,,%d,4096,coherence,\\n", t + 95, t + 99, 4096 * (i % 1000)
    } }"""
    os.mkfifo(tmp_path / "trace.csv")
    peaks = []
    for records in (10**6, 4 * 10**6):
        steps = records // 4
        feed = ["sh", "-c", 'awk -v n="$0" "$1" >trace.csv', str(steps), script]
        with subprocess.Popen(feed, cwd=tmp_path):
            profile = replay("trace.csv", env=FAULTS).profile
        assert profile.uvm.totals("bytes", "direction", "attribution") == {
            ("htod", "certain"): steps * 4096,
            ("dtoh", "certain"): steps * 4096,
        }
        peaks.append(profile.ranks[0].rss_peak_bytes)
    print(f"peak RSS {peaks}")
    assert peaks[1] < peaks[0] + (1 << 20)  # a third of a byte for each further record


def test_trace_with_irregular_formatting(replay, tmp_path):
    text = (SYNTHETIC / "eviction.csv").read_text().replace(",", " , ").replace("htod", "HtoD")
    (tmp_path / "typed.csv").write_bytes(text.replace("\n", "\r\n\r\n").encode())
    assert replay("typed.csv").profile.uvm.totals("bytes", "label") == {"old": 4096, "new": 4096}
    (tmp_path / "bad.csv").write_text("\nhtod,1,2,0,,0x10,4k,,\n")
    assert "bad.csv:2: not a whole number: 4k" in replay("bad.csv", status=2).stderr
