/* Divides one gap in a GPU's work among its causes. Times are in ticks. The caller holds
 * tracing.c's records lock. */
#ifndef GPM_DEVICE_GAP_CAUSES_H
#define GPM_DEVICE_GAP_CAUSES_H

#include "src/format/journal_layout.h"

struct gpm_gap {
    uint64_t start, end;
    /* Of the operation that ends it, as in struct gpm_gpu_work. */
    uint64_t launch;
    gpm_ref node, root;
    bool is_estimate, ends_with_new_kernel;
};

/* Gaps must come in order of time. */
void gpm_gap_charge(const struct gpm_gap *gap);

uint64_t gpm_ticks_in(int64_t ns);

#endif
