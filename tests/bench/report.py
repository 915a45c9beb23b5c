"""Prints the time and memory that gprof-mpi takes, on a small profile and on a generated large one.

    python tests/bench/report.py [--ranks 100000] [--rounds 3] [--samples] [--keep FILE]

It checks only that the answers are right. Speed is for the reader to judge.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "python"))
from synthetic import large_run

SMALL = Path(__file__).parents[1] / "fixtures/halo_kokkos_gpu.hdf"


def run_once(*arguments):
    with tempfile.TemporaryFile("w+") as out:
        start = time.perf_counter()
        command = [sys.executable, "-m", "gprof_mpi", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        assert status == 0, command
        out.seek(0)
        return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, out.read()


def measure(title, goal, rounds, *arguments):
    wall, cpu, mebibytes, output = min(run_once(*arguments) for _ in range(rounds))
    load = os.getloadavg()[0]
    figures = f"{wall:.2f} s, CPU {cpu:.2f} s, {mebibytes:.0f} MiB"
    print(f"{title}: {figures} (goal {goal}; load {load:.1f})")
    return output


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ranks", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    parser.add_argument("--samples", action="store_true", help="256 rows for each rank")
    parser.add_argument("--keep", type=Path, help="the large profile; made if it is missing")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        large, page = options.keep or Path(folder, "large.hdf"), Path(folder, "large.html")
        if not large.exists():
            # In a process of its own, since a child inherits its parent's peak memory.
            with multiprocessing.Pool(1) as pool:
                pool.apply(large_run.generate, (large, options.ranks, options.samples))
        print(f"{options.ranks:,} ranks, {large.stat().st_size / 1e6:.0f} MB")

        measure("report, small", "1 s", options.rounds, "report", SMALL)
        text = measure("report, large", "5 s, 1 GiB", options.rounds, "report", large)
        hot, prose = large_run.hot_ranks(options.ranks), " ".join(text.split())
        assert "2. Steps are" in prose
        assert f"on ranks {hot[0]}-{hot[-1]}, whose GPUs were throttled for heat" in prose
        assert '1. Load imbalance in "phase 7"' in prose
        text = measure("a window of it", "none", options.rounds, "report", large, "--time", "40-50")
        assert "rounded to 10 bins" in text
        rank = large_run.late_rank(options.ranks)
        one = measure(
            "one rank of it", "none", options.rounds, "report", large, "-r", rank, "-f", "json"
        )
        assert json.loads(one)["tree"][0]["name"] == "phase 7"
        measure("html, large", "20 s", options.rounds, "html", large, "-o", page)
        print(f"the page has {page.stat().st_size / 1e6:.1f} MB (goal 15 MB)")


if __name__ == "__main__":
    main()
