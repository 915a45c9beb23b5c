/* The intervals in which the program's threads were in blocking driver calls, kept in a ring until
 * the GPU's work of that time is known. Times are in ticks. One thread at a time may read them. */
#ifndef GPM_DEVICE_BLOCKING_CALLS_H
#define GPM_DEVICE_BLOCKING_CALLS_H

#include "src/format/journal_layout.h"

struct gpm_blocking_call {
    uint64_t start, end;
    gpm_ref root; /* of the thread's call tree */
    /* The call that the program made: the driver call, or a deep copy, fence, Kokkos kernel or MPI
     * call around it. */
    gpm_ref node;
    enum gpm_delay cause;
};

enum gpm_call_lookup { GPM_CALL_FOUND, GPM_CALL_NOT_YET, GPM_CALL_OVERWRITTEN };

/* A call has returned. For any of the program's threads; it takes no lock. */
void gpm_blocking_call_add(const struct gpm_node *call, uint64_t start, uint64_t end);

/* Calls are numbered from 0, in the order in which they returned. */
enum gpm_call_lookup gpm_blocking_call_read(uint64_t number, struct gpm_blocking_call *call);

/* The root of the call tree that holds the node; 0 for no node. */
gpm_ref gpm_root_of(gpm_ref node);

#endif
