#include "mpi/accounting/live_comms.h"

#include "src/base/hash_map.h"
#include "src/record/critical_sections.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_map comms = GPM_MAP_OF(uint64_t); /* a set: the values are unused */

void gpm_comm_created(MPI_Comm comm)
{
    if (comm == MPI_COMM_NULL)
        return;
    gpm_critical_lock(&mutex);
    gpm_map_put(&comms, 1, (uintptr_t)comm);
    gpm_critical_unlock(&mutex);
}

void gpm_comm_freed(MPI_Comm comm)
{
    gpm_critical_lock(&mutex);
    void *entry = gpm_map_find(&comms, 1, (uintptr_t)comm);
    if (entry)
        gpm_map_remove(&comms, entry);
    gpm_critical_unlock(&mutex);
}

bool gpm_comm_is_live(MPI_Comm comm)
{
    gpm_critical_lock(&mutex);
    bool is_live = gpm_map_find(&comms, 1, (uintptr_t)comm);
    gpm_critical_unlock(&mutex);
    int is_finalized = 0;
    if (is_live)
        PMPI_Finalized(&is_finalized);
    return is_live && !is_finalized;
}
