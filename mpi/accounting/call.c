#include "mpi/accounting/call.h"

#include "mpi/accounting/live_comms.h"
#include "src/journal/collector_status.h"
#include "src/journal/table_rows.h"

uint32_t gpm_barrier_tag;

/* Every rank must enter the barrier, even one that is paused or cannot record. */
void gpm_call_add_barrier(const struct gpm_call *call, MPI_Comm comm)
{
    if (!comm || comm == MPI_COMM_NULL)
        return;
    uint64_t before = gpm_clock_ticks();
    PMPI_Barrier(comm);
    uint64_t after = gpm_clock_ticks();
    if (call->node && call->node->opened != GPM_OPEN_UNMEASURED && after > before)
        call->node->wait += (int64_t)(after - before);
}

struct gpm_thread *gpm_call_end_elsewhere(struct gpm_thread *first, struct gpm_node *node)
{
    struct gpm_thread *thread = gpm_thread();
    if (!thread)
        return first;
    if (node) {
        gpm_leave_elsewhere(node);
        gpm_status_drop(&gpm_mpi_status, 1,
                        "a call returned on another thread, so its bytes are unknown");
    }
    struct gpm_mpi_thread *mpi = gpm_thread_data(thread, &gpm_mpi_slot);
    if (!mpi->is_ready)
        gpm_mpi_thread_init(mpi);
    return thread;
}

int32_t gpm_node_peer_slow(struct gpm_mpi_thread *mpi, int rank, MPI_Comm comm)
{
    gpm_handles_refresh(mpi);
    struct gpm_messages_row **cached =
        gpm_map_find(&mpi->rows_by_handle, (uintptr_t)comm, (uint32_t)rank);
    if (GPM_LIKELY(cached))
        return (int32_t)(*cached)->peer + 1;
    if (!gpm_comm_is_live(comm) || rank >= gpm_comm(mpi, comm)->peers)
        return 0;
    const struct gpm_messages_row *row = gpm_peer_slow(mpi, comm, rank);
    return row ? (int32_t)row->peer + 1 : 0;
}

struct gpm_message_sizes_row *gpm_sizes_row(struct gpm_mpi_thread *mpi, struct gpm_node *node,
                                            int64_t size_class, int64_t group_size)
{
    gpm_ref ref = gpm_journal_ref(node);
    struct gpm_message_sizes_row **row =
        gpm_map_put(&mpi->sizes, (uint64_t)group_size << 32 | ref, (uint64_t)size_class);
    if (row && !*row)
        *row = gpm_row_new(GPM_TABLE_message_sizes,
                           &GPM_ROW(message_sizes, .node = ref, .size_class = size_class,
                                    .group_size = group_size, .min_ns = INT64_MAX));
    if (!row || !*row) {
        gpm_status_drop(&gpm_mpi_status, 1, "no memory for the histogram of message sizes");
        return NULL;
    }
    node->cached_row = gpm_journal_ref(*row);
    return *row;
}
