from fault import Fault, Launch


def on_gpu(name, rule, *names, ranks=1):
    return Fault(name, rule, "idle_gpu.c", names, Launch(ranks=ranks), uses_standin=True)


FAULTS = [
    on_gpu("small_copies", "blocking-copies", "Small blocking copies", "in stage_halo", "512 B"),
    on_gpu("needless_fences", "fences", "in check_errors"),
    on_gpu("allocating_loop", "gpu-allocations", "in make_scratch"),
    on_gpu("short_kernels", "launch-bound", "axpy"),
    on_gpu("host_function", "idle-gpu", "in tally_on_host"),
    on_gpu("shared_gpu", "shared-gpu", "2 ranks share", ranks=2),
]
