/* What the NVTX collector keeps for each thread, so that an event takes no lock. */
#ifndef GPM_NVTX_THREAD_STATE_H
#define GPM_NVTX_THREAD_STATE_H

#include "src/base/array.h"
#include "src/journal/collector_status.h"
#include "src/record/thread_state.h"

/* A pushed range that is recorded as a detached range, outside the call stack; see ranges.c. */
struct gpm_nvtx_detached_push {
    uint32_t tag, range_id;
};

/* The thread's rows for one payload field of one node. */
struct gpm_nvtx_field {
    gpm_ref name;
    uint32_t text_values;
    struct gpm_payload_numbers_row *numbers;
    struct gpm_payload_texts_row *overflow;
};

/* The row that one value of a field went to; both are NULL if it was dropped. */
struct gpm_nvtx_field_row {
    struct gpm_payload_numbers_row *number;
    struct gpm_payload_texts_row *text;
};

struct gpm_nvtx_thread {
    bool is_ready;
    struct gpm_map handles; /* a cache of the map in handles.c */
    unsigned handles_version;
    struct gpm_map fields, values;    /* for payload/aggregate.c */
    struct gpm_map integer_rows;      /* for payload/integers.c */
    struct gpm_array name;            /* where a range's name is put together */
    struct gpm_array detached_pushes; /* the innermost last */
};

extern GPM_HIDDEN struct gpm_status gpm_nvtx_status;
extern GPM_HIDDEN struct gpm_thread_slot gpm_nvtx_slot;

/* As gpm_thread, and makes the thread's NVTX state ready. */
struct gpm_thread *gpm_nvtx_thread(void);

static inline struct gpm_nvtx_thread *gpm_nvtx_state(struct gpm_thread *thread)
{
    return gpm_thread_data(thread, &gpm_nvtx_slot);
}

#endif
