#include "mpi/accounting/pending_requests.h"

#include "mpi/accounting/message_matching.h"
#include "mpi/library/version.h"
#include "src/journal/collector_status.h"
#include "src/record/critical_sections.h"
#include "src/record/timeline.h"

#include <pthread.h>
#include <stdlib.h>

struct gpm_map gpm_tracked_requests = GPM_MAP_OF(struct gpm_request);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint64_t last_serial;

static void lock(void)
{
    if (!gpm_mpi_is_serialized)
        gpm_critical_lock(&mutex);
}

static void unlock(void)
{
    if (!gpm_mpi_is_serialized)
        gpm_critical_unlock(&mutex);
}

static struct gpm_request *find(MPI_Request handle)
{
    return gpm_map_find(&gpm_tracked_requests, 1, (uintptr_t)handle);
}

static void count_dropped(const char *reason)
{
    gpm_status_drop(&gpm_mpi_status, 1, reason);
}

/* Returns the serial; 0 if memory ran out. */
static uint64_t track(struct gpm_handle_array handle, struct gpm_request request)
{
    lock();
    struct gpm_request *entry =
        gpm_map_put(&gpm_tracked_requests, 1, (uintptr_t)gpm_request_at(handle, 0));
    request.serial = ++last_serial;
    if (entry) {
        request.known_bytes +=
            entry->known_bytes; /* sends that are done at once may share a handle */
        *entry = request;
    }
    unlock();
    if (!entry)
        count_dropped("no memory to follow a request");
    return entry ? request.serial : 0;
}

static int64_t zero_if_small(int64_t bytes)
{
    return bytes >= GPM_MIN_TRACKED_BYTES ? bytes : 0;
}

void gpm_request_track_bytes(struct gpm_handle_array request, int64_t bytes, int64_t peer)
{
    track(request, (struct gpm_request){
                       .known_bytes = zero_if_small(bytes), .has_peer = peer >= 0, .peer = peer});
}

void gpm_request_track_receive(const struct gpm_call *call, struct gpm_handle_array request,
                               MPI_Comm comm)
{
    if (call->node)
        track(request, (struct gpm_request){.receive_node = call->node, .comm = comm});
}

void gpm_request_track_file_read(const struct gpm_call *call, struct gpm_handle_array request)
{
    if (call->node)
        track(request, (struct gpm_request){.receive_node = call->node, .reads_file = true});
}

void gpm_request_track_sendrecv(const struct gpm_call *call, struct gpm_handle_array request,
                                int64_t capacity)
{
    if (!call->node)
        return;
#ifdef OPEN_MPI
    (void)capacity;
    track(request, (struct gpm_request){.receive_node = call->node,
                                        .known_bytes = zero_if_small(call->bytes)});
#else
    /* The request's status will hold whatever an earlier request left there. */
    track(request,
          (struct gpm_request){.known_bytes = GPM_MAX(zero_if_small(call->bytes), capacity)});
    call->node->bytes_received += capacity;
    call->node->bounded++;
    count_dropped("MPICH does not tell what MPI_Isendrecv received; its bytes are an upper bound");
#endif
}

void gpm_request_track_persistent(struct gpm_handle_array request, struct gpm_traffic traffic,
                                  bool receives, MPI_Comm comm)
{
    GPM_STORE(gpm_waitall_minds_statuses, true);
    /* The peer is kept as a rank, since the row belongs to this thread and another thread may start
     * the request. */
    track(request, (struct gpm_request){.is_persistent = true,
                                        .receives = receives,
                                        .comm = comm,
                                        .has_peer = traffic.peer,
                                        .sent = traffic.sent,
                                        .received = traffic.received,
                                        .peer = traffic.peer ? traffic.peer->peer : 0});
}

uint64_t gpm_request_key(const struct gpm_call *call, struct gpm_handle_array handle)
{
    lock();
    const struct gpm_request *request = find(gpm_request_at(handle, 0));
    uint64_t serial = request && (call->node || request->is_persistent) ? request->serial : 0;
    unlock();
    return serial || call->node ? serial : track(handle, (struct gpm_request){.receives = true});
}

static void start_persistent(const struct gpm_call *call, struct gpm_request *request,
                             struct gpm_traffic *total)
{
    request->receive_node = request->receives ? call->node : NULL;
    if (gpm_timeline_is_on())
        gpm_match_start_persistent(call, request->serial, request->sent);
    if (!call->node)
        return;
    request->known_bytes = zero_if_small(GPM_MAX(request->sent, request->received));
    total->sent += request->sent;
    total->received += request->received;
    if (request->has_peer)
        gpm_count_message((struct gpm_traffic){
            .sent = request->sent, .peer = gpm_peer_in_world(call->mpi, request->peer)});
}

void gpm_requests_start(struct gpm_call *call, int count, struct gpm_handle_array requests)
{
    struct gpm_traffic total = {0};
    lock();
    for (int i = 0; i < count; i++) {
        struct gpm_request *request = find(gpm_request_at(requests, i));
        if (request)
            start_persistent(call, request, &total);
    }
    gpm_call_add_traffic(call, total);
    unlock();
}

static void untrack(MPI_Request handle, const char *reason)
{
    lock();
    struct gpm_request *request = find(handle);
    bool was_receiving = request && request->receive_node;
    if (request && gpm_timeline_is_on())
        gpm_match_free_persistent(request->serial);
    if (request)
        gpm_map_remove(&gpm_tracked_requests, request);
    unlock();
    if (was_receiving)
        count_dropped(reason);
}

void gpm_request_cancel(struct gpm_handle_array request)
{
    lock();
    struct gpm_request *entry =
        gpm_map_put(&gpm_tracked_requests, 1, (uintptr_t)gpm_request_at(request, 0));
    if (entry && !entry->serial)
        entry->serial = ++last_serial;
    if (entry)
        entry->is_cancelling = !entry->receive_node && !entry->receives;
    unlock();
}

void gpm_request_free(struct gpm_handle_array request)
{
    if (request.at)
        untrack(gpm_request_at(request, 0),
                "a receive was freed before it completed, so its bytes are unknown");
}

/* Fortran counts from 1, except in the mpi_f08 of MPICH 4.0, which passes C's index on. */
static int first_index(enum gpm_binding binding)
{
    return binding == GPM_FORTRAN || (binding != GPM_C && !gpm_mpi_is_mpich_4_0());
}

/* With threads, MPI may give a handle to another request before this call has looked at it, so
 * the requests are copied now, and their known_bytes move to the snapshot, so that they count once.
 * Returns whether any request might be tracked. */
static bool take_snapshots(struct gpm_completion *completion, int count)
{
    lock();
    bool any = gpm_mpi_is_serialized && gpm_tracked_requests.count;
    for (int i = 0; i < count && gpm_tracked_requests.count; i++) {
        struct gpm_request_snapshot *snapshot = &completion->snapshots[i];
        snapshot->handle = gpm_request_at(completion->requests, i);
        if (gpm_mpi_is_serialized)
            continue;
        struct gpm_request *request = find(snapshot->handle);
        snapshot->request = request ? *request : (struct gpm_request){0};
        any |= request != NULL;
        if (request)
            request->known_bytes = 0;
    }
    unlock();
    return any;
}

void *gpm_completion_begin_slow(struct gpm_completion *completion, int count)
{
    MPI_Status *own_statuses = completion->inline_statuses;
    const struct gpm_handle_array statuses = completion->statuses;
    if ((size_t)count > GPM_COUNT(completion->inline_snapshots)) {
        completion->heap_block = completion->snapshots =
            malloc((size_t)count * (sizeof(struct gpm_request_snapshot) + sizeof(MPI_Status)));
        if (!completion->heap_block) {
            for (int i = 0; i < count; i++)
                untrack(gpm_request_at(completion->requests, i), "no memory to follow a request");
            return statuses.at;
        }
        own_statuses = (MPI_Status *)(completion->snapshots + count);
    }
    if (!take_snapshots(completion, count))
        return statuses.at;
    completion->count = count;
    completion->statuses.at = gpm_status_or_fallback(statuses, own_statuses);
    return completion->statuses.at;
}

/* The node that was waiting for a request's bytes, if any, and the size known at posting. */
struct completed_operation {
    struct gpm_node *receive_node;
    bool reads_file, is_cancelling;
    int64_t known_bytes;
};

static struct completed_operation take_operation(struct gpm_request *request)
{
    struct completed_operation completed = {request->receive_node, request->reads_file,
                                            request->is_cancelling, request->known_bytes};
    request->is_cancelling = false;
    request->receive_node = NULL;
    request->known_bytes = 0;
    return completed;
}

/* Ends the request's present operation. */
static struct completed_operation retire(struct gpm_request_snapshot *snapshot)
{
    struct gpm_request *request = find(snapshot->handle);
    if (!gpm_mpi_is_serialized && (!request || request->serial != snapshot->request.serial))
        return take_operation(&snapshot->request);
    if (!request)
        return (struct completed_operation){0};
    struct completed_operation completed = take_operation(request);
    if (!gpm_mpi_is_serialized)
        completed.known_bytes = take_operation(&snapshot->request).known_bytes;
    if (!request->is_persistent)
        gpm_map_remove(&gpm_tracked_requests, request);
    return completed;
}

GPM_HOT int64_t received_bytes(const struct gpm_completion *completion, int index, bool reads_file)
{
    const MPI_Status *statuses = completion->statuses.at;
    if (GPM_LIKELY(!completion->has_errors || statuses[index].MPI_ERROR == MPI_SUCCESS))
        return gpm_status_bytes(completion->statuses, index, !reads_file);
    count_dropped("a receive failed, so its bytes are unknown");
    return 0;
}

static void match_completed(const struct gpm_completion *completion, const struct gpm_call *call,
                            const struct gpm_request_snapshot *snapshot, int index)
{
    const MPI_Status *statuses = completion->statuses.at;
    const struct gpm_request *request =
        gpm_mpi_is_serialized ? find(snapshot->handle) : &snapshot->request;
    if (!request)
        return;
    if (completion->has_errors && statuses[index].MPI_ERROR != MPI_SUCCESS)
        gpm_match_stop();
    else if (request->is_cancelling && gpm_status_is_cancelled(completion->statuses, index))
        gpm_match_withdraw_sends(call);
    else
        gpm_match_complete_receive(call, request->serial, completion->statuses, index);
}

/* The call waited for the senders of what it has received, or else for the receivers of what it has
 * sent. It comes before the requests are retired, and needs no lock: with threads, it reads
 * only the snapshots. */
GPM_COLD void note_wait(const struct gpm_completion *completion, const struct gpm_call *call,
                        int64_t ticks, int done, const int *indices)
{
    int32_t senders[32], receivers[32];
    int sender_count = 0, receiver_count = 0, first = first_index(completion->requests.binding);
    for (int i = 0; i < done && sender_count < (int)GPM_COUNT(senders); i++) {
        int index = indices ? indices[i] - first : i;
        if (index < 0 || index >= completion->count)
            continue;
        const struct gpm_request_snapshot *snapshot = &completion->snapshots[index];
        const struct gpm_request *request =
            gpm_mpi_is_serialized ? find(snapshot->handle) : &snapshot->request;
        if (request && request->reads_file)
            return;
        if (request && request->receive_node && request->comm && request->comm != MPI_COMM_NULL) {
            const struct gpm_handle_array status = {.at =
                                                        (MPI_Status *)completion->statuses.at + i};
            senders[sender_count++] =
                gpm_node_peer(call->mpi, gpm_status_source(status), request->comm) - 1;
        } else if (request && request->has_peer && receiver_count < (int)GPM_COUNT(receivers)) {
            receivers[receiver_count++] = (int32_t)request->peer;
        }
    }
    gpm_note_wait_for(call, ticks, sender_count ? senders : receivers,
                      sender_count ? sender_count : receiver_count);
}

int64_t gpm_completion_retire(struct gpm_completion *completion, const struct gpm_call *call,
                              int done, const int *indices)
{
    const bool polls = call->node && !(call->node->tag & GPM_TAG_BLOCKS);
    const int64_t waited = polls ? gpm_take_polled_ticks(call) : call->ticks;
    if (GPM_UNLIKELY(waited >= gpm_least_wait_ticks))
        note_wait(completion, call, waited, done, indices);
    int64_t all_bytes = 0;
    int first = first_index(completion->requests.binding);
    lock();
    for (int i = 0; i < done && completion->count; i++) {
        int index = indices ? indices[i] - first : i;
        if (index < 0 || index >= completion->count)
            continue; /* MPI_UNDEFINED: no request was active */
        if (gpm_timeline_is_on())
            match_completed(completion, call, &completion->snapshots[index], i);
        struct completed_operation completed = retire(&completion->snapshots[index]);
        int64_t arrived = 0;
        if (completed.receive_node) {
            arrived = received_bytes(completion, i, completed.reads_file);
            completed.receive_node->bytes_received += arrived;
        } else if (GPM_UNLIKELY(completed.is_cancelling) &&
                   gpm_status_is_cancelled(completion->statuses, i)) {
            count_dropped("a send was cancelled, so the bytes sent are an upper bound");
        }
        all_bytes += GPM_MAX(arrived, completed.known_bytes);
    }
    unlock();
    return all_bytes;
}

/* After an error MPI may still have freed requests, and their handles will be used again. */
static void retire_freed(struct gpm_completion *completion)
{
    for (int i = 0; i < completion->count; i++) {
        lock();
        bool is_lost = gpm_request_at(completion->requests, i) == MPI_REQUEST_NULL &&
                       retire(&completion->snapshots[i]).receive_node;
        unlock();
        if (is_lost)
            count_dropped("a receive completed in a call that failed, so its bytes are unknown");
    }
}

/* Gives back what take_snapshots took from requests that are still under way. */
static void restore_known_bytes(const struct gpm_completion *completion)
{
    for (int i = 0; i < completion->count; i++) {
        const struct gpm_request_snapshot *snapshot = &completion->snapshots[i];
        if (!snapshot->request.known_bytes)
            continue;
        lock();
        struct gpm_request *request = find(snapshot->handle);
        if (request)
            request->known_bytes += snapshot->request.known_bytes;
        unlock();
    }
}

void gpm_completion_end_slow(struct gpm_completion *completion, int result)
{
    if (result != MPI_SUCCESS)
        retire_freed(completion);
    if (!gpm_mpi_is_serialized)
        restore_known_bytes(completion);
    if (completion->heap_block)
        free(completion->heap_block);
}
