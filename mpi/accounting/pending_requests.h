/* Tracks requests from the call that posts them to the one that completes them, so that the bytes
 * that really arrived go to the call that asked for them, and a wait has the size of what it
 * completes. Any thread may complete a request. A receive whose bytes cannot be known counts as a
 * dropped event. */
#ifndef GPM_MPI_ACCOUNTING_PENDING_REQUESTS_H
#define GPM_MPI_ACCOUNTING_PENDING_REQUESTS_H

#include "mpi/accounting/waits.h"
#include "mpi/library/language_bindings.h"
#include "mpi/library/waitall.h"

/* Smaller requests are tracked only if they receive, so that small sends cost nothing. */
enum { GPM_MIN_TRACKED_BYTES = 4096 };

struct gpm_request {
    uint64_t serial; /* tells apart requests that reuse a handle; 0 if untracked */
    struct gpm_node
        *receive_node;   /* gets the bytes that arrive; NULL unless a receive is under way */
    int64_t known_bytes; /* the size, where it was known at posting */
    bool is_persistent, receives, has_peer, reads_file;
    bool is_cancelling;     /* MPI_Cancel was called on it, and it is no receive */
    int64_t sent, received; /* of each start of a persistent request */
    int64_t peer;           /* with has_peer: the receiver, in MPI_COMM_WORLD */
    MPI_Comm comm;          /* of a receive, if that is known; else 0 or MPI_COMM_NULL */
};

/* One call of the wait and test family. */
struct gpm_completion {
    struct gpm_request_snapshot {
        MPI_Request handle;
        struct gpm_request request;
    } * snapshots, inline_snapshots[16];
    int count; /* 0 if no request is tracked */
    struct gpm_handle_array requests, statuses;
    bool has_errors; /* whether each status has its MPI_ERROR set, though the call succeeded */
    MPI_Status inline_statuses[16];
    void *heap_block; /* snapshots and statuses, if the inline arrays are too small */
};

extern GPM_HIDDEN_IN_PLUGIN struct gpm_map gpm_tracked_requests;

void gpm_request_track_receive(const struct gpm_call *call, struct gpm_handle_array request,
                               MPI_Comm comm);
void gpm_request_track_file_read(const struct gpm_call *call, struct gpm_handle_array request);
/* MPI_Isendrecv, once its send is counted. It receives into a buffer of `capacity` bytes. */
void gpm_request_track_sendrecv(const struct gpm_call *call, struct gpm_handle_array request,
                                int64_t capacity);
void gpm_request_track_bytes(struct gpm_handle_array request, int64_t bytes, int64_t peer);
void gpm_request_track_persistent(struct gpm_handle_array request, struct gpm_traffic traffic,
                                  bool receives, MPI_Comm comm);
/* The key for message_matching.h of a receive or persistent request that the call has just made.
 * It tracks a receive that was posted in a pause. */
uint64_t gpm_request_key(const struct gpm_call *call, struct gpm_handle_array handle);
void gpm_requests_start(struct gpm_call *call, int count, struct gpm_handle_array requests);
void gpm_request_cancel(struct gpm_handle_array request);
/* Called before MPI frees the request. */
void gpm_request_free(struct gpm_handle_array request);

void *gpm_completion_begin_slow(struct gpm_completion *completion, int count);
/* Returns the bytes of the requests. */
int64_t gpm_completion_retire(struct gpm_completion *completion, const struct gpm_call *call,
                              int done, const int *indices);
void gpm_completion_end_slow(struct gpm_completion *completion, int result);

/* Called before MPI. Returns the statuses to pass, which are ours if the application has none.
 * Programs poll millions of times, so a test that finds nothing stays within this function,
 * gpm_completion_count and gpm_completion_end. */
GPM_HOT void *gpm_completion_begin(struct gpm_completion *completion, int count,
                                   struct gpm_handle_array requests,
                                   struct gpm_handle_array statuses)
{
    completion->snapshots = completion->inline_snapshots;
    completion->requests = requests;
    completion->statuses = statuses;
    completion->heap_block = NULL;
    completion->count = 0;
    completion->has_errors = false;
    if (count <= 0 || !requests.at || (gpm_mpi_is_serialized && !gpm_tracked_requests.count))
        return statuses.at;
    if (!gpm_mpi_is_serialized || (size_t)count > GPM_COUNT(completion->inline_snapshots))
        return gpm_completion_begin_slow(completion, count);
    for (int i = 0; i < count; i++)
        completion->inline_snapshots[i].handle = gpm_request_at(requests, i);
    completion->count = count;
    return completion->statuses.at = gpm_status_or_fallback(statuses, completion->inline_statuses);
}

/* Calls the next layer's MPI_Waitall, with the statuses that gpm_completion_begin returned. */
GPM_HOT int gpm_completion_waitall(struct gpm_completion *completion, void *next, int count,
                                   MPI_Request requests[], MPI_Status statuses[])
{
#ifdef OPEN_MPI
    if (GPM_UNLIKELY(GPM_LOAD(gpm_waitall_minds_statuses)) &&
        (statuses == completion->inline_statuses ||
         (completion->heap_block && statuses == (void *)(completion->snapshots + count)))) {
        completion->has_errors = true;
        return gpm_waitall_ignoring(next, count, requests, statuses);
    }
#endif
    (void)completion;
    return ((__typeof__(PMPI_Waitall) *)next)(count, requests, statuses);
}

/* `done` requests completed: the first `done`, or those that `indices` names. */
GPM_HOT void gpm_completion_count(struct gpm_completion *completion, struct gpm_call *call,
                                  int done, const int *indices)
{
    int64_t bytes = 0;
    if (done > 0) {
        const struct gpm_call copy = *call; /* so that `call` can stay in registers */
        bytes = gpm_completion_retire(completion, &copy, done, indices);
    }
    if (call->node && call->node->tag & GPM_TAG_BLOCKS)
        gpm_call_add_to_histogram(call, bytes, 0);
}

GPM_HOT void gpm_completion_end(struct gpm_completion *completion, int result)
{
    if (result != MPI_SUCCESS || !gpm_mpi_is_serialized || completion->heap_block)
        gpm_completion_end_slow(completion, result);
}

/* For the request of a call whose bytes have been counted. A wait that did not return may have
 * freed a receive that is still tracked, and this request may have got its handle. */
GPM_HOT void gpm_request_track_if_large(const struct gpm_call *call,
                                        struct gpm_handle_array request)
{
    if (call->bytes >= GPM_MIN_TRACKED_BYTES || GPM_UNLIKELY(call->thread->has_left_mpi_call))
        gpm_request_track_bytes(request, call->bytes, call->peer);
}

#endif
