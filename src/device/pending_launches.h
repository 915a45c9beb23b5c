/* Pending launches: the host's context for each driver call that gave the GPU work, kept by
 * correlation id until the call's activity records arrive. Any thread may call these; they take a
 * lock. Kernels whose records are too late are counted as dropped in gpm_gpu_status. */
#ifndef GPM_DEVICE_PENDING_LAUNCHES_H
#define GPM_DEVICE_PENDING_LAUNCHES_H

#include "src/device/launch_sampler.h"
#include "src/record/allocations.h"

struct gpm_pending_launch {
    uint64_t id;  /* the correlation id, widened to 64 bits */
    gpm_ref node; /* the kernel if `is_kernel`, else the host node */
    int32_t thread;
    struct gpm_sampling_decision decision;
    bool is_kernel : 1;  /* the call launched exactly one kernel */
    bool is_paused : 1;  /* neither counted nor timed */
    bool is_probed : 1;  /* counted, and not timed even if a record comes */
    bool is_matched : 1; /* its record has arrived, or the call failed */
    uint64_t ticks;      /* of the call */
    struct gpm_copies_row *deep_copy;
    struct gpm_allocation_id from, to;
};

_Static_assert(sizeof(struct gpm_pending_launch) == GPM_RECORD_ALIGNMENT,
               "a pending launch is one cache line");

/* False if memory ran out. */
bool gpm_pending_open(void);

void gpm_pending_add(uint32_t correlation_id, const struct gpm_pending_launch *launch);
/* Copies the pending launch to `launch`, and then marks the stored one as matched. A kernel launch
 * is matched only `by_kernel`, not by a copy or memset of the same call. False if the id is
 * unknown. */
bool gpm_pending_match(uint32_t correlation_id, bool by_kernel, struct gpm_pending_launch *launch);

/* These two cover the kernels whose records have not arrived, except those that the budget
 * skipped. */
int64_t gpm_pending_kernel_count(void);
bool gpm_pending_oldest_kernel(struct gpm_pending_launch *launch);
/* Whether any unmatched launch has been discarded. If so, a record with an unknown id may belong to
 * a kernel that was counted already. */
bool gpm_pending_has_discarded(void);

/* No more launches are added. A record with an unknown id is then of work that came too late. */
void gpm_pending_close(void);
bool gpm_pending_is_closed(void);

#endif
