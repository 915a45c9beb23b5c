"""Jobs on NCCL, and on its stand-in."""

from pathlib import Path

import pytest
from annotated_programs import library, nvtx_include
from harness import SOURCE

STANDIN = SOURCE / "tests/support/standins/nccl"
# For ranks of the real NCCL that share a GPU.
SOCKETS = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": 1, "NCCL_CUMEM_HOST_ENABLE": 0}


def standin_nccl(build):
    """Flags that link it, and the stand-in for CUDA."""
    flags = STANDIN / "kernels.c", nvtx_include(build), *build.standin_flags()
    path = library(
        build, STANDIN / "nccl.c", *flags, "-Wl,-soname,libnccl.so.2", name="libnccl.so.2"
    )
    return path, f"-Wl,-rpath,{path.parent}", *build.standin_flags()


def nccl_cases(build):
    return build.compile("nccl/nccl_cases.c", *standin_nccl(build))


def real_nccl_with_mpi(build, linking="-lnccl"):
    cuda = Path(build.need("cuda_home")[0])
    if not any((folder / "include/nccl.h").exists() for folder in (cuda, Path("/usr"))):
        pytest.skip("there is no nccl.h")
    flags = f"-I{cuda}/include", f"-L{cuda}/lib64", linking, "-lcudart_static", "-lstdc++"
    source = SOURCE / "tests/gpu/programs/nccl_with_mpi.c"
    return build.compile(source, *flags, "-ldl", "-lrt", "-lm")


def launcher(ranks):
    """Words to put before a command, so that its ranks start as under torchrun."""
    launch = f"WORLD_SIZE={ranks} MASTER_ADDR=localhost MASTER_PORT=1"
    start = f'{launch} RANK=$rank STANDIN_HOST=$rank "$@" & pids="$pids $!"'
    wait = "for pid in $pids; do wait $pid || exit; done"
    script = (
        f"rm -f nccl.*; for rank in {' '.join(map(str, range(ranks)))}; do {start}; done; {wait}"
    )
    return "sh", "-c", script, "sh"
