/* Lets the collector of a library follow the NVTX ranges that the library pushes in a domain of its
 * own. The NVTX collector records them as it does any other, and calls the follower on the thread
 * that pushes or pops. */
#ifndef GPM_RECORD_LIBRARY_RANGES_H
#define GPM_RECORD_LIBRARY_RANGES_H

#include "src/record/thread_state.h"

enum { GPM_MAX_RANGE_FIELDS = 8 };

struct gpm_library_range {
    const char *name;      /* without the domain */
    struct gpm_node *node; /* NULL if it got none of the thread's own */
    int meaning;           /* for the follower, from `classify` to `begin` */
    size_t field_count;
    struct gpm_range_field {
        const char *name;
        int64_t value;
    } fields[GPM_MAX_RANGE_FIELDS]; /* the leading integers of its first payload */
};

struct gpm_range_follower {
    const char *domain;
    /* By its name alone: the role and operation of its node, as a GPM_TAG with the kind 0. */
    uint32_t (*classify)(struct gpm_library_range *range);
    void (*begin)(struct gpm_thread *thread, const struct gpm_library_range *range);
    /* The fields are those that came with the pop. Without any, the name may be empty. */
    void (*end)(struct gpm_thread *thread, const struct gpm_library_range *range);
};

/* NULL for none. A collector sets it in its `start` step. */
extern GPM_HIDDEN const struct gpm_range_follower *gpm_range_follower;

#endif
