/* One MPI call on its way through a wrapper. The generated wrappers are made of these steps, which
 * run on the calling thread. What cannot be recorded counts as dropped; the call goes on. */
#ifndef GPM_MPI_ACCOUNTING_CALL_H
#define GPM_MPI_ACCOUNTING_CALL_H

#include "mpi/accounting/handle_cache.h"
#include "mpi/attach/callers.h"
#include "mpi/attach/plugin_interface.h"
#include "src/base/signal_context.h"
#include "src/record/call_tree.h"
#include "src/record/event_cost.h"
#include "src/runtime/this_thread.h"

struct gpm_call {
    struct gpm_thread *thread;
    struct gpm_mpi_thread *mpi;
    struct gpm_node *node; /* after gpm_call_end, NULL unless the call was measured */
    int64_t ticks;         /* the call's duration, after gpm_call_end */
    int64_t peer, bytes;   /* for gpm_add_details */
    uint64_t sample_start; /* from gpm_hook_sample_begin */
};

/* What a call moves, by the rules in doc/guides/mpi.md. */
struct gpm_traffic {
    int64_t sent, received;
    int64_t group_size;            /* 0 unless the call is collective */
    struct gpm_messages_row *peer; /* NULL unless the call belongs in /messages */
};

/* GPM_TAG_BARRIERED while GPROF_MPI_BARRIER is in force, else 0. */
extern GPM_HIDDEN_IN_PLUGIN uint32_t gpm_barrier_tag;

/* For GPROF_MPI_BARRIER: a barrier before a collective, whose time is the node's wait. */
void gpm_call_add_barrier(const struct gpm_call *call, MPI_Comm comm);
/* The slow paths of gpm_node_peer and gpm_call_add_to_histogram. They take no gpm_call, so that the
 * compiler can keep a wrapper's in registers. */
int32_t gpm_node_peer_slow(struct gpm_mpi_thread *mpi, int rank, MPI_Comm comm);
struct gpm_message_sizes_row *gpm_sizes_row(struct gpm_mpi_thread *mpi, struct gpm_node *node,
                                            int64_t size_class, int64_t group_size);

/* For a call that returns on another thread than it began on: a fiber's, or a forked child's. */
struct gpm_thread *gpm_call_end_elsewhere(struct gpm_thread *first, struct gpm_node *node);

/* The part of gpm_call_begin that finds the node, once the call has its thread. */
GPM_HOT bool gpm_call_find_node(struct gpm_call *call, uint32_t tag, const char *name,
                                const void *return_address, uintptr_t frame, bool from_c)
{
    struct gpm_thread *thread = call->thread;
    call->mpi = gpm_thread_data(thread, &gpm_mpi_slot);
    struct gpm_node *node = gpm_predicted_child_at(thread, tag, return_address);
    if (GPM_UNLIKELY(!node)) {
        /* Every call of MPICH's Fortran bindings comes back here as a C call. */
        if (from_c && thread->top->inner_call == (uintptr_t)return_address)
            return false;
        node = gpm_mpi_node_for(thread, tag, name, return_address, frame);
        if (node == thread->root)
            return false;
        if (GPM_UNLIKELY(!call->mpi->is_ready)) /* a state's first call is never predicted */
            gpm_mpi_thread_init(call->mpi);
    }
    call->peer = call->bytes = GPM_UNKNOWN;
    if (GPM_LIKELY(node))
        node->frame = frame;
    call->node = node;
    return true;
}

/* False if the wrapper is to pass the call on and do nothing else. */
GPM_HOT bool gpm_call_begin(struct gpm_call *call, uint32_t tag, const char *name,
                            const void *return_address, uintptr_t frame, bool from_c)
{
    call->node = NULL;
    call->thread = gpm_thread();
    if (GPM_UNLIKELY(!call->thread))
        return false;
    call->sample_start = gpm_hook_sample_begin(call->thread);
    if (!gpm_call_find_node(call, tag, name, return_address, frame, from_c)) {
        call->thread->hook_samples.countdown++; /* the sample stands for recorded calls alone */
        return false;
    }
    gpm_enter(call->thread, call->node);
    return true;
}

/* A rank of `comm` as gpm_node.peers holds it: the world rank + 1, or 0. MPI has not checked the
 * arguments yet, so they may be invalid. */
GPM_HOT int32_t gpm_node_peer(struct gpm_mpi_thread *mpi, int rank, MPI_Comm comm)
{
    if (rank < 0)
        return 0;
    return GPM_LIKELY(comm == MPI_COMM_WORLD) ? (int32_t)((uint32_t)rank + 1)
                                              : gpm_node_peer_slow(mpi, rank, comm);
}

/* Records which ranks a blocking call waits for, in case it hangs. Either may be MPI_PROC_NULL. */
GPM_HOT void gpm_call_set_awaited_peers(const struct gpm_call *call, int source, int destination,
                                        MPI_Comm comm)
{
    if (GPM_UNLIKELY(!call->node))
        return;
    call->node->peers.source = gpm_node_peer(call->mpi, source, comm);
    call->node->peers.destination = gpm_node_peer(call->mpi, destination, comm);
}

/* After gpm_call_begin has returned false: whether the call is MPI's own, as opposed to one of the
 * program's on a thread that cannot record. */
GPM_HOT bool gpm_call_is_inner(void)
{
    return gpm_this_thread;
}

GPM_HOT void gpm_call_end(struct gpm_call *call)
{
    if (GPM_UNLIKELY(gpm_this_thread != call->thread)) {
        call->thread = gpm_call_end_elsewhere(call->thread, call->node);
        call->mpi = gpm_thread_data(call->thread, &gpm_mpi_slot);
        call->node = NULL;
    }
    call->ticks = GPM_LIKELY(call->node) ? gpm_leave(call->thread, call->node) : -1;
    if (GPM_UNLIKELY(call->ticks < 0))
        call->node = NULL;
}

GPM_HOT void gpm_call_set_source(struct gpm_call *call, int source, MPI_Comm comm)
{
    bool is_a_rank = source != MPI_PROC_NULL && source != MPI_ANY_SOURCE;
    const struct gpm_messages_row *row = is_a_rank ? gpm_peer(call->mpi, comm, source) : NULL;
    if (row)
        call->peer = row->peer;
}

/* The last step of every call that has begun. */
GPM_HOT void gpm_call_finish(const struct gpm_call *call)
{
    if (gpm_details_are_wanted())
        gpm_add_details(call->thread, call->node,
                        (struct gpm_details){.peer = call->peer, .bytes = call->bytes});
    gpm_hook_sample_end_around(call->thread, call->sample_start, call->ticks);
}

/* Puts the call's time into its size class of /message_sizes. */
GPM_HOT void gpm_call_add_to_histogram(struct gpm_call *call, int64_t bytes, int64_t group_size)
{
    call->bytes = bytes;
    if (GPM_UNLIKELY(!call->node))
        return;
    int64_t size_class = bytes > 0 ? INT64_C(1) << (63 - __builtin_clzll((uint64_t)bytes)) : 0;
    struct gpm_message_sizes_row *row = gpm_journal_at(call->node->cached_row);
    if (GPM_UNLIKELY(!call->node->cached_row || row->size_class != size_class ||
                     row->group_size != group_size)) {
        row = gpm_sizes_row(call->mpi, call->node, size_class, group_size);
        if (!row)
            return;
    }
    row->count++;
    row->total_ns += call->ticks;
    if (call->ticks < row->min_ns)
        row->min_ns = call->ticks;
}

GPM_HOT void gpm_count_message(struct gpm_traffic traffic)
{
    if (traffic.peer) {
        traffic.peer->count++;
        traffic.peer->bytes += traffic.sent;
    }
}

GPM_HOT void gpm_call_add_traffic(struct gpm_call *call, struct gpm_traffic traffic)
{
    if (GPM_UNLIKELY(!call->node))
        return;
    call->node->bytes += traffic.sent;
    /* Where a request is pending, another thread may be adding to bytes_received. */
    if (traffic.received)
        call->node->bytes_received += traffic.received;
    if (traffic.peer)
        call->peer = traffic.peer->peer;
    gpm_count_message(traffic);
    gpm_call_add_to_histogram(call, GPM_MAX(traffic.sent, traffic.received), traffic.group_size);
}

#endif
