#include "mpi/accounting/waits.h"

#include "src/format/limits.h"
#include "src/journal/table_rows.h"

enum { LEAST_WAIT_NS = 5000 };

int64_t gpm_least_wait_ticks = INT64_MAX;

void gpm_waits_calibrate(void)
{
    gpm_least_wait_ticks = 1 + (int64_t)(LEAST_WAIT_NS / gpm_clock_ns_per_tick());
}

static struct gpm_peer_waits_row *row_for(const struct gpm_call *call, int32_t peer)
{
    struct gpm_map *rows = &call->mpi->peer_waits;
    const gpm_ref node = gpm_journal_ref(call->node);
    struct gpm_peer_waits_row **row = gpm_map_find(rows, node, (uint32_t)peer);
    if (!row && peer >= 0 && rows->count >= GPM_MAX_PEER_WAITS)
        return row_for(call, GPM_UNKNOWN);
    if (!row && (row = gpm_map_put(rows, node, (uint32_t)peer)))
        *row = gpm_row_new(GPM_TABLE_peer_waits, &GPM_ROW(peer_waits, .node = node, .peer = peer));
    return row ? *row : NULL;
}

void gpm_note_wait_for(const struct gpm_call *call, int64_t ticks, const int32_t *peers, int count)
{
    call->mpi->blocked_ticks += (uint64_t)ticks;
    const int shares = GPM_MAX(count, 1);
    for (int i = 0; i < shares; i++) {
        struct gpm_peer_waits_row *row = row_for(call, count ? peers[i] : GPM_UNKNOWN);
        if (row) {
            row->count++;
            row->total_ns += ticks / shares;
        }
    }
}

void gpm_note_wait(struct gpm_call call, int rank, MPI_Comm comm)
{
    const struct gpm_comm *known = rank >= 0 ? gpm_comm(call.mpi, comm) : NULL;
    const bool is_another = known && (known->is_inter || rank != known->rank);
    const int32_t peer = is_another ? gpm_node_peer(call.mpi, rank, comm) - 1 : GPM_UNKNOWN;
    gpm_note_wait_for(&call, call.ticks, &peer, 1);
}
