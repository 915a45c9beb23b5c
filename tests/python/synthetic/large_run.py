"""A made-up large GPU run, in the writer's layout and with its compression.

Each rank has 200 nodes: MPI_Init, MPI_Finalize and 18 regions, each with four Kokkos kernels and
their GPU kernels, an MPI call, and a CUDA call with nothing beneath it. Times carry 2% of noise, so
that they compress as badly as real ones. One rank has LATE_NS more work in "phase 7".

There are 64 bins of time, the most there can be. From SLOW_BIN on, the GPUs of four ranks are
throttled for heat and one kernel takes longer there. The bins only resemble the totals.

With `samples`, each rank also has 256 rows of samples, from a tree of 20,000 frames in 2,000
functions.
"""

import numpy as np

from synthetic.builder import ProfileBuilder

PHASES, KERNELS, STEPS = 18, 4, 1000
LATE_NS, MESSAGE_BYTES, RANKS_PER_HOST = 20 * 10**9, 1 << 20, 8
BINS, BIN_NS, SLOW_BIN, SLOWER, WATTS = 64, 10**9, 40, 1.5, 500
FUNCTIONS, FRAMES, SAMPLE_ROWS = 2000, 20_000, 256
NEIGHBOURS = (-100, -10, -1, 1, 10, 100)


def late_rank(ranks):
    return ranks * 2 // 3


def hot_ranks(ranks):
    return np.arange(4) + ranks // 5


def gpu_names(rank):
    return [[f"GPU-{each:08x}"] for each in rank.flat]


def steps_in_bins():
    """For each bin; the first two are spent in MPI_Init."""
    speed = np.select([np.arange(BINS) < 2, np.arange(BINS) < SLOW_BIN], [0, SLOWER], 1)
    return speed * STEPS / speed.sum()


def tree():
    """Parent, kind, name and self time of each node."""
    nodes = [(-1, "mpi", "MPI_Init", 2e9), (-1, "mpi", "MPI_Finalize", 0)]
    for phase in range(PHASES):
        region = len(nodes)
        nodes.append((-1, "region", f"phase {phase}", 1e8))
        for kernel in range(KERNELS):
            nodes.append((region, "kokkos_for", f"kernel {phase}.{kernel}", 5e6))
            nodes.append((len(nodes) - 1, "gpu_kernel", f"run<Functor{phase}_{kernel}>", 5e8))
        nodes.append((region, "cuda_api", "cuStreamSynchronize", KERNELS * 5e8))
        nodes.append((region, "mpi", "MPI_Allreduce" if phase % 2 else "MPI_Sendrecv", 5e7))
    return [np.array(column) for column in zip(*nodes, strict=True)]


def write_ranks(out, rank, ranks, random):
    parent, kind, name, self_ns = tree()
    node, is_mpi = np.arange(len(parent)), kind == "mpi"
    calls = node[is_mpi][2:]
    time = self_ns * random.uniform(0.99, 1.01, (len(rank), len(node)))
    late = node[name == "phase 7"][0]
    time[:, [late]] += LATE_NS * (rank == late_rank(ranks))
    time[:, [calls[7]]] += LATE_NS * (rank != late_rank(ranks))
    time = time.astype(np.int64)
    wall = time[:, kind != "gpu_kernel"].sum(axis=1, keepdims=True) + 10**8
    for child in node[(parent >= 0) & (kind != "gpu_kernel")]:
        time[:, parent[child]] += time[:, child]

    count = np.where(node < 2, 1, STEPS * (1 + node % 3))
    sent = np.isin(node, calls) * count * MESSAGE_BYTES
    wait = np.where(np.isin(node, calls), time - 4 * 10**7, -1)
    out.add(
        "timings", rank=rank, node=node, count=count, timed=count * (node != 1), total_ns=time,
        min_ns=time // count // 2, max_ns=time // count * 2, stddev_ns=time // count // 9,
        bytes=sent, bytes_received=sent, open=0, wait_ns=-1, wait_estimate_ns=wait,
    )  # fmt: skip
    out.add(
        "ranks", rank=rank, wall_ns=wall, mpi_ns=time[:, is_mpi].sum(axis=1, keepdims=True),
        gpu_ns=time[:, kind == "gpu_kernel"].sum(axis=1, keepdims=True), rss_peak_bytes=1 << 30,
        host=[[f"node{r // RANKS_PER_HOST}"] for r in rank.flat],
        gpu=gpu_names(rank), gpu_memory_bytes=80 << 30,
        start_ns=0, host_cpus=64, numa_node=0, preemptions=100,
        cpus=np.array([f"{8 * at}-{8 * at + 7}" for at in range(8)])[rank % RANKS_PER_HOST],
    )  # fmt: skip
    out.add(
        "message_sizes", rank=rank, node=calls, size_class=MESSAGE_BYTES, group_size=0,
        count=count[calls], total_ns=time[:, calls], min_ns=10**4,
    )  # fmt: skip
    peer = (rank + np.array(NEIGHBOURS)) % ranks
    out.add("messages", rank=rank, peer=peer, count=STEPS, bytes=MESSAGE_BYTES, bytes_fetched=0)
    return wait[:, calls].sum(axis=0)


def write_memory(out, rank, random):
    spaces = np.array(["Host", "Cuda", "cuda:0 device"])
    views = np.array([f"view {number}" for number in range(10)])
    peak = random.integers(30 << 30, 31 << 30, (len(rank), 1)) // np.array([30, 1, 1])
    out.add("memory_peaks", rank=rank, space=spaces, bytes=peak, time_ns=15 * 10**9, node=2)
    out.add(
        "memory_at_peak", rank=rank, space=spaces[1], label=views, origin=2, count=1,
        bytes=peak[:, [1]] // len(views),
    )  # fmt: skip
    step = np.arange(16)
    out.add(
        "memory_history", rank=rank[:, None], space=spaces[:, None], time_ns=step * 10**9,
        bytes=peak[:, :, None] * (step + 1) // 16,
    )  # fmt: skip
    noise = random.integers(10**7, 2 * 10**7, (len(rank), 4))
    out.add(
        "copies", rank=rank, node=2, from_space=spaces[[0, 0, 1, 1]], from_label=views[:4],
        from_origin=2, to_space=spaces[[1, 1, 0, 0]], to_label=views[[2, 3, 0, 1]], to_origin=2,
        count=STEPS, bytes=1 << 30, total_ns=noise,
    )  # fmt: skip
    out.add(
        "uvm", rank=rank, node=np.array([4, 2]), label=views[4], origin=2, count=STEPS,
        direction=["htod", "dtoh"], cause="coherence", attribution="certain", bytes=6 << 30,
        total_ns=noise[:, :2],
    )  # fmt: skip
    collectors = ["recorder", "mpi", "kokkos", "cupti", "uvm"]
    out.add("collectors", rank=rank, name=collectors, state="active", reason="", dropped=0)


def write_rank_bins(out, rank, ranks, random):
    at, shape = np.arange(BINS), (len(rank), BINS)
    is_hot = np.isin(rank, hot_ranks(ranks)) & (at >= SLOW_BIN)
    waits = (at >= SLOW_BIN) & ~is_hot
    busy = BIN_NS * random.uniform(0.89, 0.91, shape) / np.where(waits, SLOWER, 1) * (at >= 2)
    out.add(
        "rank_bins", rank=rank, bin=at, mpi_ns=BIN_NS - busy, gpu_work_ns=0.9 * busy,
        copied_bytes=1 << 26, uvm_bytes=1 << 27, rss_peak_bytes=1 << 30,
        preemptions=random.integers(0, 4, shape),
    )  # fmt: skip
    counter = random.integers(0, 10**12, (len(rank), 1)) + at * WATTS * BIN_NS // 10**6
    counter += random.integers(0, 9999, shape) * (at > 0)
    after = np.hstack([counter[:, 1:], counter[:, :1] + BINS * WATTS * BIN_NS // 10**6])
    clock = np.where(is_hot, 1200, 1980) - random.integers(0, 30, shape)
    out.add(
        "gpu_health", rank=rank, gpu=gpu_names(rank),
        bin=at, samples=1, sm_mhz=clock, sm_min_mhz=clock, memory_mhz=2619,
        power_mw=(after - counter) * 10**9 // BIN_NS, memory_bytes=31 << 30,
        temperature_c=np.where(is_hot, 88, 60) + random.integers(0, 3, shape),
        throttled_heat=is_hot, throttled_power=0, throttled_other=0, energy_from_mj=counter,
        energy_to_mj=after, covered_ns=BIN_NS,
    )  # fmt: skip


def write_node_bins(out, ranks):
    parent, kind, name, self_ns = tree()
    at, steps, node = np.arange(BINS), steps_in_bins(), np.arange(len(parent))[:, None]
    out.add("bins", bin=at, start_ns=at * BIN_NS, end_ns=(at + 1) * BIN_NS)
    for child in np.flatnonzero((parent >= 0) & (kind != "gpu_kernel")):
        self_ns[parent[child]] += self_ns[child]
    mean = self_ns[:, None] * steps / STEPS
    is_hot = (name == "run<Functor3_1>")[:, None] & (at >= SLOW_BIN)
    most = 1.01 * mean + is_hot * BIN_NS * (1 - 1 / SLOWER)
    count = np.diff(np.append(0, np.cumsum(steps).round())) * (1 + node % 3) * ranks
    columns = {
        "node": node, "bin": at, "ranks": ranks, "count": count, "timed": count,
        "total_ns": mean * ranks + is_hot * 4 * (most - mean), "mean_ns": mean, "max_ns": most,
        "max_rank": np.where(is_hot, hot_ranks(ranks)[at % 4], (node * at) % ranks),
    }  # fmt: skip
    whole = np.broadcast_arrays(*columns.values())
    out.add("node_bins", **{key: each[2:, 2:] for key, each in zip(columns, whole, strict=True)})


def write_stacks(out, random):
    """Most stacks are 10 to 40 frames deep."""
    name = [f"Solver::part{number}(Grid&)" for number in range(FUNCTIONS)]
    out.add("functions", name=name, module="/bin/app", kind="native")
    frame = np.arange(FRAMES)
    parent = np.ceil(frame * random.uniform(0.5, 1, FRAMES)) - 1
    function = random.integers(0, FUNCTIONS, FRAMES)
    out.add("frames", parent=parent, function=function, file="app.cpp", line=1 + frame % 999)
    return function


class SampleSums:
    """The sums over the ranks that the writer stores beside /samples."""

    def __init__(self, function_of):
        self.function_of, self.count = function_of, np.zeros(FRAMES, np.int64)
        self.ranks, self.most, self.most_rank = np.zeros((3, FUNCTIONS), np.int64)

    def add(self, rank, frame, count):
        np.add.at(self.count, frame, count)
        work = np.zeros((len(rank), FUNCTIONS), np.int32)
        np.add.at(work, (rank - rank[0], self.function_of[frame]), count)
        is_new = work.max(axis=0) > self.most
        self.most_rank[is_new] = rank.flat[work.argmax(axis=0)[is_new]]
        self.most = np.maximum(self.most, work.max(axis=0))
        self.ranks += np.count_nonzero(work, axis=0)

    def write(self, out):
        frame, function = np.flatnonzero(self.count), np.flatnonzero(self.ranks)
        out.add(
            "sample_summary", is_main_thread=1, node=frame % 2 * 3 - 1, frame=frame, is_blocked=0,
            activity="computing", count=self.count[frame], time_ns=self.count[frame] * 1e7,
        )  # fmt: skip
        total_ns = np.bincount(self.function_of, self.count * 1e7)[function]
        out.add(
            "function_summary", function=function, ranks=self.ranks[function],
            mean_ns=total_ns / self.ranks[function], max_ns=self.most[function] * 10**7,
            max_rank=self.most_rank[function],
        )  # fmt: skip


def write_samples(out, rank, random, sums):
    shape, stride = (len(rank), SAMPLE_ROWS), FRAMES // SAMPLE_ROWS
    frame = np.arange(SAMPLE_ROWS) * stride + np.minimum(random.geometric(0.2, shape), stride - 1)
    count = random.poisson(1500 / np.arange(SAMPLE_ROWS, 0, -1), shape) + 1
    out.add(
        "samples", rank=rank, is_main_thread=1, node=frame % 2 * 3 - 1, frame=frame,
        activity="computing", is_blocked=0, count=count, time_ns=count * 10**7,
    )  # fmt: skip
    sums.add(rank, frame, count)
    cpu_ns = count.sum(axis=1, keepdims=True) * 10**7
    out.add(
        "thread_times", rank=rank, thread=0, is_main_thread=1, threads=1, name="generated",
        alive_ns=cpu_ns, cpu_ns=cpu_ns, runnable_ns=0, blocked_ns=0, computing_ns=cpu_ns,
        spinning_ns=0,
    )  # fmt: skip


def _parts(out, ranks, samples):
    random, waits = np.random.default_rng(0), 0
    parent, kind, name, _ = tree()
    sums = SampleSums(write_stacks(out, random)) if samples else None
    for first in range(0, ranks, 8192):
        rank = np.arange(first, min(first + 8192, ranks))[:, None]
        waits += write_ranks(out, rank, ranks, random)
        write_memory(out, rank, random)
        write_rank_bins(out, rank, ranks, random)
        if samples:
            write_samples(out, rank, random, sums)
        yield
    if samples:
        sums.write(out)
    out.add("nodes", parent=parent, kind=kind, name=name, site=-1)
    out.add("metadata", key=["program", "GPROF_MPI_STEP"], value=["generated", "phase 2"])
    write_node_bins(out, ranks)
    calls = np.flatnonzero(kind == "mpi")[2:]
    out.add("waits", node=calls, method="estimate", ranks=ranks, mean_ns=waits // ranks)
    yield


def generate(path, ranks, samples=False):
    out = ProfileBuilder()
    out.write_in_parts(path, _parts(out, ranks, samples))
