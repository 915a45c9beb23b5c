"""A made-up run of 10 s, written as the stacks that its threads were sampled in."""

from collections import defaultdict

import numpy as np

from synthetic.builder import MS, ProfileBuilder

WALL_MS, PERIOD_MS, BINS = 10_000, 10, 10
START_UP = "_start > __libc_start_main"
LIBRARIES = {
    "libc.so.6": ("c_library", "__libc_start_main start_thread fprintf sprintf nanosleep read"),
    "libm.so.6": ("runtime_library", "exp"),
    "libnvrtc.so.13": ("native", "nvrtcCompileProgram"),
    "libgomp.so.1": ("native", "GOMP_parallel gomp_thread_start gomp_barrier_wait"),
}


def _describe(name):
    if name.startswith("MPI_"):
        return {"kind": "label", "module": None}
    for module, (kind, names) in LIBRARIES.items():
        if name in names.split():
            return {"kind": kind, "module": f"/lib/{module}"}
    return {"kind": "native", "module": "/bin/app"}


class SampledRun:
    """A time is in ms, for each rank or for all alike."""

    def __init__(self, ranks=2, source="/src/app.c"):
        self.out, self.rank, self._source = ProfileBuilder(), np.arange(ranks), source
        self._functions, self._frames, self._mpi_ms = {}, {}, 0
        self._threads = defaultdict(lambda: defaultdict(int))

    def python_function(self, alias, name, file):
        """Stacks name it by its alias."""
        self._functions[alias] = len(self._functions)
        self.out.add("functions", name=name, kind="python", module=file)

    def compiled_function(self, name, module):
        self._functions[name] = len(self._functions)
        self.out.add("functions", name=name, kind="native", module=module)

    def frame(self, stack, thread=0):
        """`stack` is a list of functions from the outermost, or they with " > " between them. A
        function may end in its line, as in "solve:12"."""
        parent, start = -1, "start_thread" if thread else START_UP
        for step in start.split(" > ") + (stack.split(" > ") if isinstance(stack, str) else stack):
            name, _, line = (
                step.rpartition(":") if step[-1:].isdigit() and ":" in step else (step, 0, -1)
            )
            if name not in self._functions:
                self._functions[name] = len(self._functions)
                self.out.add("functions", name=name, **_describe(name))
            if (key := (parent, name, line)) not in self._frames:
                self._frames[key] = len(self._frames)
                file = None if line == -1 else self._source
                function = self._functions[name]
                self.out.add("frames", parent=parent, function=function, file=file, line=int(line))
            parent = self._frames[key]
        return parent

    def sample(self, stack, ms, activity="computing", *, node=-1, thread=0, is_blocked=False):
        ms = np.broadcast_to(ms, self.rank.shape)
        self.out.add(
            "samples", rank=self.rank[ms > 0], is_main_thread=not thread, node=node,
            frame=self.frame(stack, thread), activity=activity, is_blocked=is_blocked,
            count=ms[ms > 0] // PERIOD_MS, time_ns=ms[ms > 0] * MS,
        )  # fmt: skip
        times = self._threads[thread]
        times["blocked_ns" if is_blocked else "cpu_ns"] += ms * MS
        times["computing_ns"] += ms * MS * (activity == "computing")
        times["spinning_ns"] += ms * MS * (activity == "thread_wait" and not is_blocked)

    def wait_for_a_core(self, ms):
        self._threads[0]["runnable_ns"] += np.multiply(ms, MS)

    def timed(self, kind, name, ms, caller=None, role="work", count=1):
        site = -1
        if caller:
            self.out.add("sites", module="/bin/app", offset=16, function=caller)
            site = 0
        node, time_ns = self.out.node(kind, name, site=site, role=role), np.multiply(ms, MS)
        self.out.add(
            "timings",
            rank=self.rank,
            node=node,
            count=count,
            timed=count,
            total_ns=time_ns,
            main_ns=time_ns,
        )
        self._mpi_ms += np.multiply(ms, kind == "mpi")
        return node

    def write(self, path, started="2999-01-01T00:00:00Z", **ranks):
        out, rank, at = self.out, self.rank, np.arange(BINS)
        self.timed("mpi", "MPI_Init", 0, role="startup")
        for thread, times in self._threads.items():
            keys = ("cpu_ns", "runnable_ns", "blocked_ns", "computing_ns", "spinning_ns")
            out.add(
                "thread_times", rank=rank, thread=thread, is_main_thread=not thread, threads=1,
                name="app", cpus=[str(4 * each + thread) for each in rank], alive_ns=WALL_MS * MS,
                **{key: times[key] for key in keys},
            )  # fmt: skip
        wall_ns, mpi_ns = WALL_MS * MS, self._mpi_ms * MS
        out.add("ranks", rank=rank, host="a", start_ns=0, wall_ns=wall_ns, mpi_ns=mpi_ns, **ranks)
        out.add("bins", bin=at, start_ns=at * wall_ns // BINS, end_ns=(at + 1) * wall_ns // BINS)
        out.add("collectors", rank=rank, name="mpi", state="active")
        out.add("metadata", key=["program", "started"], value=["app", started])
        return out.write(path)


def solver(source="/src/app.c", flux_ms=(3000, 4000)):
    """Two ranks that spend time in every way. Rank 0 waits in MPI for rank 1's longer flux."""
    run, spare_ms = SampledRun(2, source), 5000 - np.array(flux_ms)
    run.sample("main > step > flux:2", np.subtract(flux_ms, 1000))
    run.sample("main > step > flux:3 > exp", 1000)
    run.sample("main > step > descend > descend > descend", 600)
    run.sample("main > step > descend", 400)
    run.sample("main > rare", 30)
    run.sample("main > report", 470)
    run.sample("main > pace > nanosleep", 1000, "idle", is_blocked=True)
    output = run.timed("region", "output", 1500)
    run.sample("main > dump > fprintf", 1000, "io", node=output)
    run.sample("main > dump > fprintf", 500, "io", node=output, is_blocked=True)
    run.wait_for_a_core(1000)
    call = run.timed("mpi", "MPI_Allreduce", spare_ms, "reduce", "communication")
    for callers, tenths in (("pressure > dot", 5), ("velocity > dot", 3), ("norm", 2)):
        stack = f"main > step > {callers} > reduce > MPI_Allreduce"
        run.sample(stack, spare_ms * tenths // 10, "communication", node=call)
    return run
