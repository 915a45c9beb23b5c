/* Every collector. C(x) stands for the descriptor gpm_x_collector. Most are in the file
 * collector.c of mpi/ or of a folder here: cuda/ has cupti, uvm, counters and pc_sampling, and
 * sampler/ has python. The recorder and the timeline are in src/runtime/core_collectors.c. */
#include "src/runtime/collector.h"

/* The steps run in this order, and /collectors has it too. */
/* clang-format off */
#define COLLECTORS(C) \
    C(recorder) \
    C(sampler) \
    C(python) \
    C(mpi) \
    C(kokkos) \
    C(cupti) \
    C(uvm) \
    C(nvtx) \
    C(nccl) \
    C(timeline) \
    C(nvml) \
    C(counters) \
    C(pc_sampling) \
    /* the end of the list */
/* clang-format on */

#define DECLARE(name) extern const struct gpm_collector gpm_##name##_collector;
COLLECTORS(DECLARE)

#define ENTRY(name) &gpm_##name##_collector,
const struct gpm_collector *const gpm_collectors[] = {COLLECTORS(ENTRY) NULL};
