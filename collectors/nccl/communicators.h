/* The process's NCCL communicators, and the collector's status. A communicator is never freed,
 * since the times of its kernels come after its end. Any thread may call these. */
#ifndef GPM_NCCL_COMMUNICATORS_H
#define GPM_NCCL_COMMUNICATORS_H

#include "src/base/hash_map.h"
#include "src/format/limits.h"
#include "src/journal/collector_status.h"

#include <pthread.h>

struct gpm_nccl_enqueued;

struct gpm_nccl_communicator {
    uint64_t id; /* NCCL's hash, alike on all members; 0 if it does not tell */
    uint32_t index;
    int version;      /* of the profiler interface that reports it; 0 if only NVTX does */
    bool has_sibling; /* the process has another member of it, for another GPU */
    struct gpm_nccl_communicators_row *row;

    pthread_mutex_t lock; /* for the rest, and for all its rows */
    /* See operations.c. */
    struct gpm_map operation_rows, peer_rows;
    struct gpm_nccl_calls_row *last_calls[GPM_NCCL_LAST_CALLS];
    /* See kernels.c. Operations are numbered from 0, and those from `launched` on await a kernel.
     */
    struct gpm_nccl_enqueued *ring;
    uint64_t capacity, enqueued, launched;
    uint64_t unseen;                /* the end of an operation before this one tells nothing new */
    uint64_t last_launch, last_end; /* of its latest instance for the sample of collectives */
};

extern GPM_HIDDEN struct gpm_status gpm_nccl_status;

/* These return NULL past the limit, and have then counted the loss. */
struct gpm_nccl_communicator *gpm_nccl_communicator_add(int version, uint64_t id);
/* The newest with this id; one is added if there is none. */
struct gpm_nccl_communicator *gpm_nccl_communicator_with_id(uint64_t id);

/* NULL past the last. */
struct gpm_nccl_communicator *gpm_nccl_communicator_at(uint32_t index);

/* Tells which member of it this process is, or is too. */
void gpm_nccl_communicator_join(struct gpm_nccl_communicator *communicator, int size, int member);

#endif
