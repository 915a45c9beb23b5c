#include "mpi/accounting/handle_cache.h"

#include "mpi/library/world_group.h"
#include "src/journal/table_rows.h"

/* Keeps a window's ranks apart from those of a communicator whose handle has the same value. */
#define IN_WINDOW (UINT64_C(1) << 32)

bool gpm_mpi_is_serialized;
uint64_t gpm_handle_generation;

void gpm_mpi_thread_init(struct gpm_mpi_thread *mpi)
{
    *mpi = (struct gpm_mpi_thread){.is_ready = true,
                                   .comms = GPM_MAP_OF(struct gpm_comm),
                                   .rows_by_handle = GPM_MAP_OF(struct gpm_messages_row *),
                                   .rows_by_world_rank = GPM_MAP_OF(struct gpm_messages_row *),
                                   .peer_waits = GPM_MAP_OF(struct gpm_peer_waits_row *),
                                   .sizes = GPM_MAP_OF(struct gpm_message_sizes_row *)};
}

void gpm_handles_invalidate(void)
{
    __atomic_add_fetch(&gpm_handle_generation, 1, __ATOMIC_ACQ_REL);
}

void gpm_handles_clear(struct gpm_mpi_thread *mpi)
{
    mpi->generation = GPM_LOAD(gpm_handle_generation);
    mpi->comm.size = 0;
    gpm_map_clear(&mpi->comms);
    gpm_map_clear(&mpi->rows_by_handle);
}

static bool is_predefined(MPI_Datatype type)
{
    int combiner, unused[3];
#if MPI_VERSION >= 4
    /* The older function refuses types made with large counts. The newer one is null in an MPI 3
     * of the same ABI, such as MPICH 3; volatile, since the compiler does not know that. */
    __typeof__(PMPI_Type_get_envelope_c) *volatile get_envelope = PMPI_Type_get_envelope_c;
    if (get_envelope) {
        MPI_Count counts[4];
        get_envelope(type, counts, counts + 1, counts + 2, counts + 3, &combiner);
        return combiner == MPI_COMBINER_NAMED;
    }
#endif
    PMPI_Type_get_envelope(type, unused, unused + 1, unused + 2, &combiner);
    return combiner == MPI_COMBINER_NAMED;
}

int64_t gpm_type_size_slow(struct gpm_cached_type *cached, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (!type || type == MPI_DATATYPE_NULL)
        return 0;
    PMPI_Type_size_x(type, &size);
    if (cached->handle != type)
        *cached = (struct gpm_cached_type){.handle = type, .size = is_predefined(type) ? size : 0};
    return size;
}

static struct gpm_comm query_comm(MPI_Comm handle)
{
    struct gpm_comm comm = {.handle = handle};
    int is_inter = 0;
    PMPI_Comm_rank(handle, &comm.rank);
    PMPI_Comm_size(handle, &comm.size);
    PMPI_Comm_test_inter(handle, &is_inter);
    comm.is_inter = is_inter;
    comm.peers = comm.size;
    if (is_inter)
        PMPI_Comm_remote_size(handle, &comm.peers);
    return comm;
}

static const struct gpm_comm *cache_comm(struct gpm_mpi_thread *mpi)
{
    struct gpm_comm *entry = gpm_map_put(&mpi->comms, (uintptr_t)mpi->comm.handle, 0);
    if (entry)
        *entry = mpi->comm;
    return &mpi->comm;
}

const struct gpm_comm *gpm_comm_slow(struct gpm_mpi_thread *mpi, MPI_Comm comm)
{
    const struct gpm_comm *cached = gpm_map_find(&mpi->comms, (uintptr_t)comm, 0);
    mpi->comm = cached ? *cached : query_comm(comm);
    return cached ? &mpi->comm : cache_comm(mpi);
}

static void query_cartesian_neighbours(struct gpm_comm *comm)
{
    int dimensions = 0;
    PMPI_Cartdim_get(comm->handle, &dimensions);
    comm->sources = comm->destinations = 2 * dimensions;
    for (int dimension = 0; dimension < GPM_MIN(dimensions, 32); dimension++) {
        int below, above;
        PMPI_Cart_shift(comm->handle, dimension, 1, &below, &above);
        uint64_t missing = (below == MPI_PROC_NULL) + 2U * (above == MPI_PROC_NULL);
        comm->missing_neighbours |= missing << 2 * dimension;
    }
}

const struct gpm_comm *gpm_comm_with_neighbours(struct gpm_mpi_thread *mpi, MPI_Comm handle)
{
    if (gpm_comm(mpi, handle)->knows_neighbours)
        return &mpi->comm;
    struct gpm_comm *comm = &mpi->comm;
    int topology = MPI_UNDEFINED, is_weighted;
    PMPI_Topo_test(handle, &topology);
    if (topology == MPI_CART) {
        query_cartesian_neighbours(comm);
    } else if (topology == MPI_GRAPH) {
        PMPI_Graph_neighbors_count(handle, comm->rank, &comm->sources);
        comm->destinations = comm->sources;
    } else if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(handle, &comm->sources, &comm->destinations, &is_weighted);
    }
    comm->knows_neighbours = true;
    return cache_comm(mpi);
}

struct gpm_messages_row *gpm_peer_in_world(struct gpm_mpi_thread *mpi, int64_t world_rank)
{
    struct gpm_messages_row **row = gpm_map_put(&mpi->rows_by_world_rank, 1, (uint64_t)world_rank);
    if (row && !*row)
        *row = gpm_row_new(GPM_TABLE_messages, &GPM_ROW(messages, .peer = world_rank));
    return row ? *row : NULL;
}

/* One rank at a time, so that memory follows the number of peers. It frees the group. */
static int64_t world_rank_of(MPI_Group group, int rank)
{
    int world_rank = MPI_UNDEFINED;
    MPI_Group world;
    if (gpm_world_group(&world)) {
        PMPI_Group_translate_ranks(group, 1, &rank, world, &world_rank);
        PMPI_Group_free(&world);
    }
    PMPI_Group_free(&group);
    return world_rank == MPI_UNDEFINED ? GPM_UNKNOWN : world_rank;
}

static struct gpm_messages_row *cache_peer(struct gpm_mpi_thread *mpi, uint64_t handle,
                                           uint64_t rank, int64_t world_rank)
{
    struct gpm_messages_row *row = gpm_peer_in_world(mpi, world_rank);
    struct gpm_messages_row **entry = row ? gpm_map_put(&mpi->rows_by_handle, handle, rank) : NULL;
    if (entry)
        *entry = row;
    return row;
}

struct gpm_messages_row *gpm_peer_slow(struct gpm_mpi_thread *mpi, MPI_Comm comm, int rank)
{
    if (comm == MPI_COMM_WORLD)
        return cache_peer(mpi, (uintptr_t)comm, (uint32_t)rank, rank);
    MPI_Group group;
    if (gpm_comm(mpi, comm)->is_inter)
        PMPI_Comm_remote_group(comm, &group);
    else
        PMPI_Comm_group(comm, &group);
    return cache_peer(mpi, (uintptr_t)comm, (uint32_t)rank, world_rank_of(group, rank));
}

struct gpm_messages_row *gpm_peer_in_window(struct gpm_mpi_thread *mpi, MPI_Win window, int rank)
{
    uint64_t key = IN_WINDOW | (uint32_t)rank;
    gpm_handles_refresh(mpi);
    struct gpm_messages_row **row = gpm_map_find(&mpi->rows_by_handle, (uintptr_t)window, key);
    if (row)
        return *row;
    MPI_Group group;
    PMPI_Win_get_group(window, &group);
    return cache_peer(mpi, (uintptr_t)window, key, world_rank_of(group, rank));
}
