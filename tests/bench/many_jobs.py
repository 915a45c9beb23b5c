"""Prints the time and memory that `gprof-mpi fleet` takes on a made-up centre, and what it finds.

    python tests/bench/many_jobs.py [--profiles 10000] [--keep FOLDER]

Each file is a real or generated profile of about its job's size, with the digest of a job of
tests/python/synthetic/fleet.py. 10,000 take about 3 GB. A regression, a slow host and a slow GPU
are planted. It checks only that the answers are right. Speed is for the reader to judge.
"""

import argparse
import json
import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import h5py
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "python"))
from gprof_mpi.fleet.reading import read_job
from synthetic import large_run
from synthetic.fleet import Centre, Workload, with_checksum

SMALL = Path(__file__).parents[1] / "fixtures/halo_kokkos_gpu.hdf"
HOST, GPU = "c20", "H100 GPU-g30-2"


class Template:
    """A profile with room for a deflated digest, which is replaced in its bytes: that is several
    times as quick as HDF5 would be."""

    def __init__(self, path, ranks):
        if ranks > 32:
            large_run.generate(path, ranks)
        else:
            shutil.copyfile(SMALL, path)
        self.words = 4000 + 12 * ranks
        noise = np.random.default_rng(0).integers(0, 1 << 40, self.words)
        with h5py.File(path, "r+") as file:
            made = file.create_dataset("digest/word", data=noise, chunks=noise.shape, compression=1)
            self.chunk = made.id.get_chunk_info(0)
        self.content = path.read_bytes()

    def write(self, path, words):
        packed = zlib.compress(words.tobytes().ljust(8 * self.words, b"\0"), 1)
        assert len(words) <= self.words
        assert len(packed) <= self.chunk.size
        content = bytearray(self.content)
        content[self.chunk.byte_offset : self.chunk.byte_offset + len(packed)] = packed
        path.write_bytes(with_checksum(content))


def generate(folder, profiles):
    """One job in fifty has 256 ranks, and one in a thousand 4,096."""
    centre = Centre(1, max(profiles // 25, 4), hosts=64)
    centre.slow = {HOST: 1.25, GPU: 1.25}
    planted = Workload("planted", "ada", 8, slower=1.2, slower_from=profiles // 100 * 2 // 3)
    special = {1000: Workload("huge", "bob", 4096, True), 100: planted}
    special[49] = Workload("large", "eve", 256)
    templates = {n: Template(folder / f".{n}.hdf", n) for n in (32, 256, 4096)}
    for number in range(1, profiles + 1):
        work = next((each for period, each in special.items() if number % period == 0), None)
        (day := folder / f"day{number // 100}").mkdir(exist_ok=True)
        template = templates[max(work.ranks, 32) if work else 32]
        template.write(day / f"{number}.hdf", centre.job(work))
    for ranks, template in templates.items():
        template.write(folder / f".{ranks}.hdf", centre.job(Workload("one", "ada", ranks, True)))


def proportional_memory(pid):
    """In MiB, of a process and its children, with the pages that they share counted once."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    except (OSError, IndexError):
        return 0
    return own / 1024 + sum(map(proportional_memory, children))


def measure(title, goal, *arguments, env):
    with tempfile.TemporaryFile("w+") as out:
        before, start, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
        command = [sys.executable, "-m", "gprof_mpi", "fleet", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=out, env=env)
        while process.poll() is None:
            peak = max(peak, proportional_memory(process.pid))
            time.sleep(0.2)
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        assert process.returncode == 0, command
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        figures = f"{wall:.1f} s, CPU {cpu:.1f} s, {peak:.0f} MiB"
        print(f"{title}: {figures} (goal {goal}; load {os.getloadavg()[0]:.1f})", flush=True)
        out.seek(0)
        return out.read()


def one_profile(folder):
    for ranks in (32, 256, 4096):
        path, start = folder / f".{ranks}.hdf", time.process_time()
        assert all(read_job(path).ranks == ranks for _ in range(20))
        cpu_ms = (time.process_time() - start) * 1000 / 20
        print(
            f"the row of {ranks:,} ranks, {path.stat().st_size / 1e6:.1f} MB: CPU {cpu_ms:.1f} ms"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--profiles", type=int, default=10_000)
    parser.add_argument("--keep", type=Path, help="the folder of profiles; made if it is missing")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, env = (
            options.keep or Path(scratch, "profiles"),
            os.environ | {"XDG_CACHE_HOME": scratch},
        )
        if not folder.exists():
            folder.mkdir()
            with multiprocessing.Pool(1) as pool:
                pool.apply(generate, (folder, options.profiles))
        one_profile(folder)
        print(measure("first call", "60 s, 1 GiB", folder, "--processes", 2, env=env))
        measure("second call", "3 s", folder, env=env)
        found = json.loads(measure("as JSON", "none", folder, "-f", "json", env=env))
        assert len(found["jobs"]) == options.profiles
        assert [row["name"] for row in found["regressions"]] == ["planted"]
        assert {row["name"] for row in found["hardware"]} == {HOST, GPU}


if __name__ == "__main__":
    main()
