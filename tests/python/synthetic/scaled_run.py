"""A made-up program that runs at any size. Times are in ms, for each rank or for all alike."""

import numpy as np

from synthetic.builder import MS, ProfileBuilder

BINS, STEPS, PERIOD_MS, INIT_MS = 40, 1000, 10, 500


class ScaledRun:
    """Work is timed as a region, or sampled as a function, and a collective follows it."""

    def __init__(self, ranks, seed=0, noise=0.0, threads=1):
        """Each part of a run is off by a common factor, whose standard deviation is `noise`."""
        self.out, self._rank, self._threads = ProfileBuilder(), np.arange(ranks), threads
        self._random, self._noise = np.random.default_rng([seed, ranks, threads]), noise
        self._now_ms, self._wait_ms, self._transfer_ms = np.zeros((3, ranks))
        self._functions, self._loop_node = 0, None
        self._timed("mpi", "MPI_Init", INIT_MS, role="startup", count=1)

    def _varied(self, ms):
        return np.broadcast_to(ms, self._rank.shape) * (1 + self._noise * self._random.normal())

    def _timed(self, kind, name, ms, role="work", count=STEPS):
        node, ns = self.out.node(kind, name, role=role), np.multiply(ms, MS)
        self.out.add(
            "timings", rank=self._rank, node=node, count=count, timed=count, total_ns=ns, main_ns=ns
        )
        return node

    def on_rank_0(self, ms):
        return ms * (self._rank == 0)

    def region(self, name, ms):
        self._timed("region", name, ms := self._varied(ms))
        self._now_ms = self._now_ms + ms

    def kernel(self, name, ms):
        """The host waits for it."""
        self._timed("gpu_kernel", name, ms := self._varied(ms))
        self._timed("cuda_api", f"wait for {name}", ms, role="device_wait")
        self._now_ms = self._now_ms + ms

    def function(self, name, ms, is_threaded=False):
        """The main thread's samples are as noisy as real ones."""
        out, frame, ms = self.out, self._functions, self._varied(ms)
        self._functions += 1
        out.add("functions", name=name, kind="native", module="/bin/app")
        out.add("frames", parent=-1, function=frame)
        for is_main, threads in ((1, 1), (0, (self._threads - 1) * is_threaded)):
            count = self._random.poisson(threads * ms / PERIOD_MS)
            if count.any():
                out.add(
                    "samples", rank=self._rank[count > 0], is_main_thread=is_main, node=-1,
                    frame=frame, activity="computing", is_blocked=0, count=count[count > 0],
                    time_ns=count[count > 0] * PERIOD_MS * MS,
                )  # fmt: skip
        self._now_ms = self._now_ms + ms

    def collective(self, name, ms=0):
        """It takes `ms` from when the last rank arrives."""
        wait_ms, ms = self._now_ms.max() - self._now_ms, self._varied(ms)
        self._loop_node = node = self._timed("mpi", name, wait_ms + ms, role="communication")
        ranks = len(self._rank)
        self.out.add(
            "waits", node=node, method="estimate", ranks=ranks, mean_ns=wait_ms.mean() * MS
        )
        self._wait_ms, self._transfer_ms = self._wait_ms + wait_ms, self._transfer_ms + ms
        self._now_ms = self._now_ms + wait_ms + ms

    def _add_bins(self, wall_ms, start_ms, shows_loop):
        edges, ranks = np.linspace(0, wall_ms, BINS + 1), len(self._rank)
        self.out.add("bins", bin=range(BINS), start_ns=edges[:-1] * MS, end_ns=edges[1:] * MS)
        if shows_loop:
            done = np.interp(edges, [start_ms, wall_ms], [0, STEPS]).astype(int)
            (at,) = np.nonzero(count := np.diff(done) * ranks)
            self.out.add(
                "node_bins", node=self._loop_node, bin=at, ranks=ranks, count=count[at],
                timed=count[at], total_ns=0, max_ns=0, max_rank=0,
            )  # fmt: skip

    def write(self, path, set_up_ms=0, shows_loop=False, gpus=0, host_cpus=-1, **metadata):
        """`set_up_ms` passes before the loop, outside any region. With `host_cpus`, all ranks are
        on one host."""
        out, rank, ranks = self.out, self._rank, len(self._rank)
        wall_ms = INIT_MS + set_up_ms + self._now_ms
        self._add_bins(wall_ms.max(), INIT_MS + set_up_ms, shows_loop)
        host = "a" if host_cpus > 0 else np.char.add("host", (rank // 16).astype(str))
        gpu = np.char.add("H100 GPU-", (rank % gpus).astype(str)) if gpus else None
        out.add(
            "ranks", rank=rank, host=host, host_cpus=host_cpus, start_ns=0, wall_ns=wall_ms * MS,
            mpi_ns=(INIT_MS + self._wait_ms + self._transfer_ms) * MS, gpu=gpu,
        )  # fmt: skip
        if ranks > 1:
            out.add(
                "rank_waits", rank=rank, waiting_ns=self._wait_ms * MS, polling_ns=0, latency_ns=0,
                transfer_ns=self._transfer_ms * MS,
            )  # fmt: skip
        thread, busy_ns = np.arange(self._threads), wall_ms[:, None] * MS
        out.add(
            "thread_times", rank=rank[:, None], thread=thread, is_main_thread=thread == 0,
            cpu_ns=busy_ns, computing_ns=busy_ns / 2, runnable_ns=0,
        )  # fmt: skip
        out.add("collectors", rank=rank, name="mpi", state="active")
        for key, value in ({"program": "app", "command": "app -n 100"} | metadata).items():
            out.add("metadata", key=key, value=value)
        return out.write(path)
