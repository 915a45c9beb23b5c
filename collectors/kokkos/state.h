/* The Kokkos collector's status, and what it keeps for each thread. */
#ifndef GPM_KOKKOS_STATE_H
#define GPM_KOKKOS_STATE_H

#include "src/journal/collector_status.h"
#include "src/runtime/this_thread.h"

/* What Kokkos reported as the thread's deep copy began. The bytes are counted when the copy
 * ends. */
struct gpm_deep_copy {
    uint64_t to, from; /* `from` is 0 for a fill, and both are 0 if nothing is to be counted */
    uint64_t span_bytes;
    bool is_elementwise; /* Kokkos has launched a kernel to do it */
};

enum { GPM_COPY_CACHE_SETS = 32 };

/* The row of /copies that a deep copy had. It holds until memory is allocated or freed. */
struct gpm_cached_copy {
    struct gpm_cached_end {
        const void *address;
        gpm_ref own_label; /* Kokkos's label, if the allocation had none */
    } from, to;
    uint64_t memory_changes;
    struct gpm_copies_row *row;
    gpm_ref node; /* 0 for an empty entry */
};

struct gpm_kokkos_thread {
    struct gpm_deep_copy deep_copy;
    struct gpm_kokkos_launch *open_launches; /* innermost first; only with optional hooks */
    struct gpm_kokkos_launch *spare_launches;
    struct gpm_cached_copy copies[GPM_COPY_CACHE_SETS][2]; /* in each set, the newer first */
};

extern GPM_HIDDEN struct gpm_status gpm_kokkos_status;
extern GPM_HIDDEN struct gpm_thread_slot gpm_kokkos_slot;

static inline struct gpm_kokkos_thread *gpm_kokkos_state(struct gpm_thread *thread)
{
    return gpm_thread_data(thread, &gpm_kokkos_slot);
}

static inline struct gpm_deep_copy *gpm_deep_copy_of(struct gpm_thread *thread)
{
    return &gpm_kokkos_state(thread)->deep_copy;
}

#endif
