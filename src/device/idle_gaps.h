/* Finds the gaps in which none of the rank's GPU work ran, and charges each to what the host did
 * meanwhile, in /gpu_idle. doc/reference/gpu-idle-time.md has the rules. Times are in ticks. The
 * caller holds tracing.c's records lock. */
#ifndef GPM_DEVICE_IDLE_GAPS_H
#define GPM_DEVICE_IDLE_GAPS_H

#include "src/format/journal_layout.h"

/* A kernel, copy or memset on the GPU. */
struct gpm_gpu_work {
    uint64_t start, end;
    uint64_t launch;  /* when the host asked for it; 0 for unknown */
    gpm_ref node;     /* as in its pending launch: the kernel, or else the host node; or 0 */
    gpm_ref root;     /* of the launching thread's call tree; 0 for unknown */
    bool is_estimate; /* `start` and `end` come from a model, not from a record */
};

/* Takes each operation once, roughly in order of launch, and up to a second or so late. */
void gpm_idle_add_work(const struct gpm_gpu_work *work);
/* After a flush: charges the gaps that no later record is likely to fill. */
void gpm_idle_publish(void);
/* After the last operation: charges the other gaps, and the time from then until now. */
void gpm_idle_end(void);

#endif
