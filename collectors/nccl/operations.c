#include "collectors/nccl/operations.h"

#include "collectors/nccl/kernels.h"
#include "src/base/clock.h"
#include "src/base/errno_guard.h"
#include "src/journal/journal.h"
#include "src/journal/table_rows.h"
#include "src/record/mode.h"

static int64_t ticks_since_start(void)
{
    return (int64_t)(gpm_clock_ticks() - gpm_journal_header()->start_ticks);
}

GPM_COLD void *add_row(struct gpm_map *rows, uint64_t a, uint64_t b, enum gpm_table table,
                       const void *values)
{
    static size_t counts[GPM_TABLE_COUNT];
    GPM_PRESERVE_ERRNO;
    void *row =
        GPM_ADD(counts[table], 1) <= GPM_MAX_ROWS_PER_TABLE ? gpm_row_new(table, values) : NULL;
    void **entry = row ? gpm_map_put(rows, a, b) : NULL;
    if (entry)
        *entry = row;
    if (!row)
        gpm_status_drop(&gpm_nccl_status, 1, "too many distinct operations or peers");
    return row;
}

static struct gpm_nccl_row *operation_row(struct gpm_nccl_communicator *communicator,
                                          const struct gpm_nccl_call *call)
{
    const gpm_ref node = call->node ? gpm_journal_ref(call->node) : 0;
    const int64_t bytes = call->elements.bytes;
    const int64_t size_class =
        bytes > 0 ? INT64_C(1) << (63 - __builtin_clzll((uint64_t)bytes)) : bytes;
    /* Offsets in the journal are aligned, so their low bits are free. */
    const uint64_t key = (uint64_t)node << 32 | call->elements.datatype | (call->function + 1);
    void **known = gpm_map_find(&communicator->operation_rows, key, (uint64_t)size_class);
    if (GPM_LIKELY(known))
        return *known;
    return add_row(&communicator->operation_rows, key, (uint64_t)size_class, GPM_TABLE_nccl,
                   &GPM_ROW(nccl, .node = node, .communicator = communicator->row->communicator,
                            .function = gpm_nccl_function_text(call->function),
                            .datatype = call->elements.datatype, .size_class = size_class,
                            .bytes = GPM_MIN(bytes, 0)));
}

/* A row's count comes last, so that a killed process leaves no call that is half another. */
static void log_collective(struct gpm_nccl_communicator *communicator,
                           const struct gpm_nccl_call *call)
{
    struct gpm_nccl_communicators_row *own = communicator->row;
    const struct gpm_nccl_calls_row values = {.communicator = own->communicator,
                                              .member = own->member,
                                              .number = own->collectives + 1,
                                              .function = gpm_nccl_function_text(call->function),
                                              .bytes = call->elements.bytes,
                                              .root = call->peer,
                                              .node = call->node ? gpm_journal_ref(call->node) : 0,
                                              .time_ns = ticks_since_start()};
    struct gpm_nccl_calls_row **row =
        &communicator->last_calls[own->collectives % GPM_NCCL_LAST_CALLS];
    if (GPM_UNLIKELY(!*row) && !(*row = gpm_row_new(GPM_TABLE_nccl_calls, &values)))
        return;
    GPM_STORE((*row)->count, 0);
    **row = values;
    GPM_STORE((*row)->count, 1);
}

void gpm_nccl_count_call(struct gpm_nccl_communicator *communicator,
                         const struct gpm_nccl_call *call)
{
    const bool is_measured = !(gpm_mode_get() & GPM_MODE_UNMEASURED);
    const int64_t bytes = GPM_MAX(call->elements.bytes, 0);
    /* NCCL discards an empty collective, so not every member need call it. */
    const bool is_numbered =
        gpm_nccl_is_collective(call->function) && call->elements.bytes && !call->is_captured;
    pthread_mutex_lock(&communicator->lock);
    struct gpm_nccl_row *row = is_measured ? operation_row(communicator, call) : NULL;
    if (row && call->is_captured) {
        row->captured++;
    } else if (row) {
        row->count++;
        row->bytes += bytes;
    }
    if (is_numbered && communicator->row->is_logged)
        log_collective(communicator, call);
    communicator->row->collectives += is_numbered;
    if (call->awaits_kernel)
        gpm_nccl_enqueue(communicator,
                         (struct gpm_nccl_enqueued){.row = row,
                                                    .bytes = bytes,
                                                    .function = call->function,
                                                    .is_captured = call->is_captured});
    else if (is_numbered)
        gpm_nccl_lose_track(communicator);
    pthread_mutex_unlock(&communicator->lock);

    if (is_measured && call->is_captured)
        gpm_status_drop(&gpm_nccl_status, 1,
                        "operations were captured into CUDA graphs; their replays are counted and "
                        "timed only as kernels, with no bytes");
    else if (is_measured && call->node)
        *(call->function == GPM_NCCL_RECV ? &call->node->bytes_received : &call->node->bytes) +=
            bytes;
}

static void count_message(struct gpm_nccl_communicator *communicator, bool is_send, int peer,
                          int64_t bytes)
{
    const struct gpm_nccl_communicators_row *own = communicator->row;
    void **known = gpm_map_find(&communicator->peer_rows, 1, (uint64_t)peer);
    struct gpm_nccl_peers_row *row =
        known ? *known
              : add_row(&communicator->peer_rows, 1, (uint64_t)peer, GPM_TABLE_nccl_peers,
                        &GPM_ROW(nccl_peers, .communicator = own->communicator,
                                 .member = own->member, .peer = peer));
    if (!row)
        return;
    ++*(is_send ? &row->sends : &row->receives);
    *(is_send ? &row->bytes : &row->bytes_received) += GPM_MAX(bytes, 0);
    row->last_ns = ticks_since_start();
}

void gpm_nccl_count_messages(struct gpm_nccl_communicator *communicator,
                             const struct gpm_nccl_call *call)
{
    const enum gpm_nccl_function function = call->function;
    const bool is_rooted = function == GPM_NCCL_GATHER || function == GPM_NCCL_SCATTER;
    const bool has_peer = is_rooted || !gpm_nccl_is_collective(function);
    if ((has_peer ? call->peer < 0 : function != GPM_NCCL_ALL_TO_ALL) || call->is_captured ||
        gpm_mode_get() & GPM_MODE_UNMEASURED)
        return;
    const int64_t bytes = call->elements.bytes;
    pthread_mutex_lock(&communicator->lock);
    if (has_peer)
        count_message(communicator, function == GPM_NCCL_SEND || function == GPM_NCCL_GATHER,
                      call->peer, bytes);
    if (!has_peer || (is_rooted && call->peer == communicator->row->member)) {
        for (int peer = 0; peer < communicator->row->size; peer++) {
            if (function != GPM_NCCL_GATHER)
                count_message(communicator, true, peer, bytes);
            if (function != GPM_NCCL_SCATTER)
                count_message(communicator, false, peer, bytes);
        }
    }
    pthread_mutex_unlock(&communicator->lock);
}

/* The last few stay in any case: another rank may be stuck in one of them, or in a different call.
 */
void gpm_nccl_forget_finished_calls(struct gpm_nccl_communicator *communicator)
{
    enum { ALWAYS_KEPT = 4 };
    pthread_mutex_lock(&communicator->lock);
    const struct gpm_nccl_communicators_row *own = communicator->row;
    for (size_t i = 0; i < GPM_NCCL_LAST_CALLS; i++) {
        struct gpm_nccl_calls_row *row = communicator->last_calls[i];
        if (row && row->number <= own->collectives - ALWAYS_KEPT &&
            (own->finished < 0 || row->number <= own->finished))
            row->count = 0;
    }
    pthread_mutex_unlock(&communicator->lock);
}
