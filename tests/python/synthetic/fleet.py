"""A made-up centre, whose jobs exist as the words of their /digest.

It is healthy unless a fault is planted, but as untidy as a real one. Runs of one input scatter by 1
to 5%, and one in thirty is up to twice as slow by accident. Users change their inputs, for good or
from run to run, with or without a change to the command, and vary the number of steps. Rank 0 has
extra work, some programs overload a fixed part of their ranks, and the scheduler favours the first
hosts.
"""

import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta

import h5py
import numpy as np

PER_HOST, NODES, FUNCTIONS = 4, 100, 300
FIGURES = ["computing_ns", "mpi_ns", "gpu_wait_ns", "io_ns", "idle_ns", "thread_wait_ns"]
FIGURES += ["core_wait_ns", "tool_ns", "not_sampled_ns", "sent_bytes", "gpu_energy_mj"]
MEMBERS = {
    "nodes/kind": ["region", "mpi"],
    "nodes/role": ["work", "communication"],
    "job_figures/figure": FIGURES,
}
FIXED_TEXTS = ["solve", "MPI_Allreduce", "0-7", "8-15", "16-23", "24-31"]
FIXED_TEXTS += [f"Solver::part{number}(Grid&)" for number in range(FUNCTIONS)]
SETTINGS = {f"GPROF_MPI_SETTING_{number}": str(number % 2) for number in range(32)}


def _padded(content):
    return content + bytes(8 - len(content) % 8)


def encode(columns, texts):
    lines = (
        " ".join([key, str(len(each)), *MEMBERS.get(key, ())]) for key, each in columns.items()
    )
    values = np.concatenate([np.asarray(each, np.int64) for each in columns.values()])
    header, words = "\n".join(["1 1", *lines]).encode(), "\0".join([*texts, ""]).encode()
    return np.frombuffer(_padded(header) + values.tobytes() + _padded(words), np.int64)


def with_checksum(content):
    return content + b"gprof_mpi crc32 %08x" % zlib.crc32(content)


def write(path, words, body):
    """A copy of the profile `body`, which gives the findings, with this digest."""
    path.write_bytes(body.read_bytes())
    with h5py.File(path, "r+") as file:
        file["digest/word"] = words
    path.write_bytes(with_checksum(path.read_bytes()))


@dataclass
class Workload:
    program: str
    user: str
    ranks: int
    on_gpus: bool = False
    step_s: float = 1
    noise: float = 0.02
    inputs: str = "one"
    """Or "blocks": another after some runs; "sweep": another each time; "hidden": a sweep that
    shows in nothing but the time."""
    varies_steps: bool = False
    is_uneven: bool = False
    slower: float = 1
    """A planted regression, which comes with a new MPI library."""
    slower_from: int = 0
    runs: int = 0
    size: float = 1


class Centre:
    def __init__(self, seed, workloads, sizes=(1, 4, 8, 16, 32), hosts=48):
        self.random = random = np.random.default_rng(seed)
        self.hosts, self.slow, self._jobs = hosts, {}, 0
        """`slow` has the factor of each planted host or GPU."""
        self.workloads = [
            Workload(
                f"app{number % max(workloads // 4, 1)}", f"user{number}", int(random.choice(sizes)),
                random.random() < 0.4, random.lognormal(0, 1), random.uniform(0.01, 0.05),
                random.choice(["one", "one", "blocks", "sweep", "hidden"]), random.random() < 0.3,
                random.random() < 0.3,
            )
            for number in range(workloads)
        ]  # fmt: skip

    def _input(self, work):
        """Its size, and the part of that which shows in memory and messages."""
        if work.inputs != "one" and (work.inputs != "blocks" or self.random.random() < 0.15):
            work.size = self.random.lognormal(0, 0.5)
        return work.size, 1 if work.inputs == "hidden" else work.size

    def _places(self, work):
        count = -(-work.ranks // PER_HOST)
        free = max(self.hosts - count, 0) + 1
        first = 0 if self.random.random() < 0.2 else self.random.integers(free)
        hosts = [f"{'g' if work.on_gpus else 'c'}{first + at}" for at in range(count)]
        gpus = [f"H100 GPU-{hosts[r // PER_HOST]}-{r % PER_HOST}" for r in range(work.ranks)]
        return hosts, gpus if work.on_gpus else []

    def job(self, work=None):
        """The digest of the next job."""
        random = self.random
        work = work or self.workloads[random.integers(len(self.workloads))]
        (size, seen), (hosts, gpus) = self._input(work), self._places(work)
        steps = int(random.choice([500, 1000, 4000])) if work.varies_steps else 1000
        is_slower = work.slower > 1 and work.runs >= work.slower_from
        work.runs, self._jobs = work.runs + 1, self._jobs + 1
        rank = np.arange(work.ranks)
        host = rank // PER_HOST

        accident = random.uniform(1.2, 2) if random.random() < 1 / 30 else 1
        each = random.lognormal(0, 0.01, work.ranks) * random.lognormal(0, 0.015, len(hosts))[host]
        each *= np.where(rank == 0, 1.15, 1) * np.where(work.is_uneven & (host == 1), 1.3, 1)
        each *= np.where(host == random.integers(len(hosts)), accident, 1)
        each *= np.array([self.slow.get(name, 1) for name in hosts])[host]
        each *= [self.slow.get(name, 1) for name in gpus] or 1
        step_ns = work.step_s * 1e9 * size * random.lognormal(0, work.noise)
        useful = each * step_ns * (steps * (work.slower if is_slower else 1) + 50)
        wall = 1.1 * useful.max()
        mean = useful.mean()

        started = datetime(2026, 1, 1) + timedelta(minutes=20 * self._jobs)
        metadata = SETTINGS | {
            "program": work.program, "user": work.user, "job.id": str(self._jobs),
            "started": f"{started.isoformat()}Z", "directory": f"/home/{work.user}",
            "command": f"{work.program} input" + f" --seed {self._jobs}" * (work.inputs == "sweep"),
            "mpi.library": "Open MPI v5.0.1" if is_slower else "Open MPI v4.1.6",
        }  # fmt: skip
        texts = [*FIXED_TEXTS, *metadata, *metadata.values(), *hosts, *gpus]
        keys = len(FIXED_TEXTS) + np.arange(len(metadata))
        first_host, same = keys[-1] + len(metadata) + 1, np.ones(work.ranks)
        node, function = np.arange(NODES), np.arange(FUNCTIONS)
        figures = [mean, wall - mean, *[0] * 7, 1e5 * steps * seen, 0.0004 * wall * len(gpus)]
        known = len(figures) - (not gpus)
        columns = {
            "metadata/key": keys, "metadata/value": keys + len(metadata),
            "job_figures/figure": range(known), "job_figures/value": figures[:known],
            "ranks/host": first_host + host, "ranks/pid": 1000 + rank, "ranks/wall_ns": wall * same,
            "ranks/mpi_ns": wall - useful, "ranks/cpus": 2 + rank % PER_HOST,
            "ranks/host_cpus": 32 * same, "ranks/gpu_ns": 0.8 * useful * bool(gpus),
            "ranks/gpu": first_host + len(hosts) + rank if gpus else -same,
            "ranks/rss_peak_bytes": 1e9 * seen * random.lognormal(0, 0.005) * same,
            "nodes/parent": 0 * node - 1, "nodes/kind": node > 0, "nodes/role": node > 0,
            "nodes/label": node > 0, "nodes/detached": 0 * node, "summary/node": node,
            "summary/ranks": 0 * node + work.ranks, "summary/count": 0 * node + steps * work.ranks,
            "summary/mean_ns": np.where(node, (wall - mean) / (NODES - 1), mean),
            "functions/name": 6 + function, "function_summary/function": function,
            "function_summary/ranks": 0 * function + work.ranks,
            "function_summary/mean_ns": mean / 2.0 ** (1 + function),
        }  # fmt: skip
        return encode(columns, texts)
