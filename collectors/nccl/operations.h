/* Counts NCCL's operations, keeps each communicator's last collectives for the report of a hang,
 * and counts the messages to each peer. Any thread that has a gpm_thread may call these. */
#ifndef GPM_NCCL_OPERATIONS_H
#define GPM_NCCL_OPERATIONS_H

#include "collectors/nccl/communicators.h"
#include "collectors/nccl/functions.h"

/* One call of the program's. */
struct gpm_nccl_call {
    enum gpm_nccl_function function;
    struct gpm_nccl_elements elements;
    int peer;              /* or the root; -1 for none or unknown */
    struct gpm_node *node; /* the calling thread's; may be NULL */
    bool is_captured;      /* into a CUDA graph, so that it runs nothing now */
    bool awaits_kernel;    /* the communicator's next gpm_nccl_launch will run it */
};

void gpm_nccl_count_call(struct gpm_nccl_communicator *communicator,
                         const struct gpm_nccl_call *call);

/* Counts the sends and receives that a call consists of: none for a true collective. */
void gpm_nccl_count_messages(struct gpm_nccl_communicator *communicator,
                             const struct gpm_nccl_call *call);

/* At a normal end: drops from /nccl_calls what cannot help to explain a hang. */
void gpm_nccl_forget_finished_calls(struct gpm_nccl_communicator *communicator);

#endif
