/* Finds the gaps in which none of the rank's GPU work ran, and charges each to what the host did
 * meanwhile, in /gpu_idle. Times are in ticks. The caller holds tracing.c's records lock, except
 * where noted. */
#ifndef GPM_DEVICE_IDLE_GAPS_H
#define GPM_DEVICE_IDLE_GAPS_H

#include "src/format/journal_layout.h"

/* A kernel, copy or memset on the GPU. */
struct gpm_gpu_work {
    uint64_t start, end;
    uint64_t launch;  /* when the host asked for it; 0 for unknown */
    gpm_ref node;     /* as in its pending launch: the kernel, or else the host node; or 0 */
    bool is_estimate; /* `start` and `end` come from a model, not from a record */
};

/* Takes each operation once, roughly in order of launch, and up to a few seconds late. */
void gpm_idle_add_work(const struct gpm_gpu_work *work);

/* A driver call that can block has returned. For the program's threads; it takes no lock. */
void gpm_idle_add_blocking_call(const struct gpm_node *call, uint64_t start, uint64_t end);

#endif
