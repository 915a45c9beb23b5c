libgprof_mpi_la_SOURCES += collectors/registry.c

include collectors/cuda/local.mk
include collectors/kokkos/local.mk
include collectors/nccl/local.mk
include collectors/nvml/local.mk
include collectors/nvtx/local.mk
include collectors/sampler/local.mk
include collectors/sampler/python/local.mk
