"""Jobs on the stand-in for NCCL."""

from annotated_programs import library, nvtx_include
from harness import SOURCE

STANDIN = SOURCE / "tests/support/standins/nccl"


def standin_nccl(build):
    """Flags that link it, and the stand-in for CUDA."""
    flags = STANDIN / "kernels.c", nvtx_include(build), *build.standin_flags()
    path = library(
        build, STANDIN / "nccl.c", *flags, "-Wl,-soname,libnccl.so.2", name="libnccl.so.2"
    )
    return path, f"-Wl,-rpath,{path.parent}", *build.standin_flags()


def nccl_cases(build):
    return build.compile("nccl/nccl_cases.c", *standin_nccl(build))


def launcher(ranks):
    """Words to put before a command, so that its ranks start as under torchrun."""
    launch = f"WORLD_SIZE={ranks} MASTER_ADDR=localhost MASTER_PORT=1"
    start = f'{launch} RANK=$rank STANDIN_HOST=$rank "$@" & pids="$pids $!"'
    wait = "for pid in $pids; do wait $pid || exit; done"
    script = (
        f"rm -f nccl.*; for rank in {' '.join(map(str, range(ranks)))}; do {start}; done; {wait}"
    )
    return "sh", "-c", script, "sh"
