/* Pending launches: the host's context for each driver call that gave the GPU work, kept by
 * correlation id until the call's activity records arrive. Any thread may call these; they take a
 * lock. Kernels whose records are too late are counted as dropped in gpm_gpu_status. */
#ifndef GPM_DEVICE_PENDING_LAUNCHES_H
#define GPM_DEVICE_PENDING_LAUNCHES_H

#include "src/record/allocations.h"

struct gpm_pending_launch {
    uint64_t id;  /* the correlation id, widened to 64 bits */
    gpm_ref node; /* the kernel if `is_kernel`, else the host node */
    int32_t thread;
    gpm_ref class;       /* its struct gpm_launch_class, or 0 */
    uint16_t event_pair; /* the number of the events around it, or 0 */
    bool is_kernel : 1;  /* the call launched exactly one kernel */
    bool is_paused : 1;  /* neither counted nor timed */
    bool is_probed : 1;  /* counted, and not timed even if a record comes */
    bool is_matched : 1; /* its record has arrived, or the call failed */
    uint64_t ticks;      /* of the call */
    union {
        uint64_t cookie; /* if `is_kernel`: gpm_time_next_launch's, or 0 */
        struct gpm_copies_row *deep_copy;
    };
    struct gpm_allocation_id from, to;
};

_Static_assert(sizeof(struct gpm_pending_launch) == GPM_RECORD_ALIGNMENT,
               "a pending launch is one cache line");

/* False if memory ran out. */
bool gpm_pending_open(void);

void gpm_pending_add(uint32_t correlation_id, const struct gpm_pending_launch *launch);
/* While no launches are added, this keeps count of how often the ids wrap around. */
void gpm_pending_note_id(uint32_t correlation_id);
/* Copies the pending launch to `launch`, and then marks the stored one as matched. A kernel launch
 * is matched only `by_kernel`, not by a copy or memset of the same call. False if the id is
 * unknown. */
bool gpm_pending_match(uint32_t correlation_id, bool by_kernel, struct gpm_pending_launch *launch);

/* These two cover the kernels whose records have not arrived, except those that a probe
 * measured. */
int64_t gpm_pending_kernel_count(void);
bool gpm_pending_oldest_kernel(struct gpm_pending_launch *launch);
/* Whether any unmatched launch has been discarded. If so, a record with an unknown id may belong to
 * a kernel that was counted already. */
bool gpm_pending_has_discarded(void);

/* No more launches are added. A record with an unknown id is then of work that came too late. */
void gpm_pending_close(void);
bool gpm_pending_is_closed(void);

#endif
