/* Each thread's cache of communicators, datatype sizes and peers, which saves queries to MPI.
 *
 * These are used only after the application's call has succeeded, so the handles are valid and no
 * query of ours can reach an error handler. gpm_node_peer_slow comes earlier, and checks first. */
#ifndef GPM_MPI_ACCOUNTING_HANDLE_CACHE_H
#define GPM_MPI_ACCOUNTING_HANDLE_CACHE_H

#include "src/base/hash_map.h"
#include "src/base/scramble.h"
#include "src/format/schema.h"

#include <mpi.h>
#include <stdbool.h>

struct gpm_comm {
    MPI_Comm handle;
    int rank, size;
    int peers; /* the size of the group that data goes to and comes from */
    bool is_inter, knows_neighbours;
    int sources, destinations;   /* the number of neighbours in its topology */
    uint64_t missing_neighbours; /* a bit for each edge of a Cartesian grid that is MPI_PROC_NULL */
    struct gpm_collective_group *group; /* NULL until it is needed */
};

struct gpm_mpi_thread {
    bool is_ready;
    uint64_t generation;  /* gpm_handle_generation when the cache was last cleared */
    struct gpm_comm comm; /* the last one used; its size is 0 if there is none */
    struct gpm_cached_type {
        MPI_Datatype handle;
        int64_t size; /* 0 for a derived type, whose handle MPI may reuse */
    } types[16];
    struct gpm_map comms;              /* struct gpm_comm, by handle */
    struct gpm_map rows_by_handle;     /* /messages, by communicator or window and rank */
    struct gpm_map rows_by_world_rank; /* the same rows */
    struct gpm_map sizes;              /* /message_sizes, by node, size class and group size */
    /* For waits.h. */
    struct gpm_map peer_waits; /* /peer_waits, by node and peer */
    uint64_t blocked_ticks;    /* the running total of the calls that may have waited */
    struct gpm_polled {
        const struct gpm_node *node;
        int64_t total; /* the node's, when it last completed a request */
    } polled[7];
};

/* Whether MPI is called by one thread at a time, which saves locks. */
extern GPM_HIDDEN_IN_PLUGIN bool gpm_mpi_is_serialized;
/* Goes up whenever a communicator or window is freed, on any thread. */
extern GPM_HIDDEN_IN_PLUGIN uint64_t gpm_handle_generation;

void gpm_mpi_thread_init(struct gpm_mpi_thread *mpi);
void gpm_handles_invalidate(void);
void gpm_handles_clear(struct gpm_mpi_thread *mpi);

int64_t gpm_type_size_slow(struct gpm_cached_type *cached, MPI_Datatype type);
const struct gpm_comm *gpm_comm_slow(struct gpm_mpi_thread *mpi, MPI_Comm comm);
const struct gpm_comm *gpm_comm_with_neighbours(struct gpm_mpi_thread *mpi, MPI_Comm comm);

/* These return the thread's row of /messages for a peer; NULL if memory ran out. */
struct gpm_messages_row *gpm_peer_in_world(struct gpm_mpi_thread *mpi, int64_t world_rank);
struct gpm_messages_row *gpm_peer_slow(struct gpm_mpi_thread *mpi, MPI_Comm comm, int rank);
struct gpm_messages_row *gpm_peer_in_window(struct gpm_mpi_thread *mpi, MPI_Win window, int rank);

GPM_HOT void gpm_handles_refresh(struct gpm_mpi_thread *mpi)
{
    if (GPM_UNLIKELY(mpi->generation != GPM_LOAD(gpm_handle_generation)))
        gpm_handles_clear(mpi);
}

/* The size of the data, not its extent. With a count of 0, the type may be null. */
GPM_HOT int64_t gpm_bytes(struct gpm_mpi_thread *mpi, int64_t count, MPI_Datatype type)
{
    if (GPM_UNLIKELY(count <= 0))
        return 0;
    struct gpm_cached_type *cached = &mpi->types[(uint64_t)(uintptr_t)type * GPM_SCRAMBLE >> 60];
    if (GPM_LIKELY(cached->handle == type && cached->size))
        return count * cached->size;
    return count * gpm_type_size_slow(cached, type);
}

/* Valid until the thread asks about another communicator. */
GPM_HOT const struct gpm_comm *gpm_comm(struct gpm_mpi_thread *mpi, MPI_Comm comm)
{
    gpm_handles_refresh(mpi);
    if (GPM_LIKELY(mpi->comm.handle == comm && mpi->comm.size))
        return &mpi->comm;
    return gpm_comm_slow(mpi, comm);
}

GPM_HOT struct gpm_messages_row *gpm_peer(struct gpm_mpi_thread *mpi, MPI_Comm comm, int rank)
{
    gpm_handles_refresh(mpi);
    struct gpm_messages_row **row =
        gpm_map_find(&mpi->rows_by_handle, (uintptr_t)comm, (uint32_t)rank);
    return GPM_LIKELY(row) ? *row : gpm_peer_slow(mpi, comm, rank);
}

#endif
