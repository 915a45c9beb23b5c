/* Gives the communicators that have the same members one group, with an id that the members agree
 * on without a message: a hash of their ranks. Blocking collectives on such communicators must come
 * in the same order on all members, so one count numbers them alike, however often the program
 * duplicates and frees them. Any thread may call this. */
#ifndef GPM_MPI_ACCOUNTING_COLLECTIVE_GROUPS_H
#define GPM_MPI_ACCOUNTING_COLLECTIVE_GROUPS_H

#include "mpi/accounting/handle_cache.h"
#include "src/record/instances.h"

struct gpm_collective_group {
    uint64_t calls;
    /* For one rank, an intercommunicator, ranks of another job, past GPM_MAX_COLLECTIVE_GROUPS, and
     * once two threads have been in its collectives at the same time. */
    bool is_unmatched;
    struct gpm_instance_group instances;
};

/* The group of the communicator that gpm_comm has just returned. It is never NULL, nor freed. */
struct gpm_collective_group *gpm_comm_find_group(struct gpm_mpi_thread *mpi);

#endif
