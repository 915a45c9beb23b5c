#include "mpi/accounting/message_matching.h"

#include "src/base/array.h"
#include "src/record/critical_sections.h"
#include "src/record/timeline.h"

#include <pthread.h>
#include <string.h>

/* A receive that never completes holds back those behind it. Beyond this many, they are left out.
 */
enum { MAX_HELD_BACK = 1024 };
enum { ANY_PEER = -2 };

/* Its id is a hash of its parent's id and its number among that parent's children. Communicators
 * that one call makes share the id, and have no rank in common. */
struct known_comm {
    uint64_t id, children;
};

/* An envelope that outlives the handle of its communicator. */
struct address {
    uint64_t comm_id;
    int32_t peer; /* in MPI_COMM_WORLD, or ANY_PEER */
    int32_t tag;
    MPI_Comm comm;
};

struct channel {
    uint64_t id;
    uint32_t messages, thread;
    bool is_lost;
};

struct receive {
    struct address from; /* with no wildcard once it is complete */
    uint64_t key;
    uint32_t thread; /* that posted it */
    bool is_complete;
    struct gpm_event event; /* its start is 0 if the timeline did not keep the call */
};

struct persistent {
    struct address address;
    bool is_send;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct known_comm world = {.id = 1}, self = {.id = 2};
static struct gpm_map comms = GPM_MAP_OF(struct known_comm);
static struct gpm_map channels = GPM_MAP_OF(struct channel);
static struct gpm_map persistents = GPM_MAP_OF(struct persistent);
/* Those with no number yet, in order of posting. */
static struct gpm_array receives = GPM_ARRAY_OF(struct receive);
static size_t held_back;
static bool is_stopped;

static struct known_comm *find_comm(MPI_Comm comm)
{
    if (comm == MPI_COMM_WORLD)
        return &world;
    return comm == MPI_COMM_SELF ? &self : gpm_map_find(&comms, 1, (uintptr_t)comm);
}

static void forget_comm(MPI_Comm comm)
{
    struct known_comm *known = gpm_map_find(&comms, 1, (uintptr_t)comm);
    if (known)
        gpm_map_remove(&comms, known);
}

void gpm_match_new_comm(MPI_Comm parent, MPI_Comm comm)
{
    gpm_critical_lock(&mutex);
    forget_comm(comm);
    struct known_comm *known = find_comm(parent);
    if (known) {
        known->children++;
        const uint64_t id = gpm_hash(known, sizeof *known);
        if (comm != MPI_COMM_NULL && (known = gpm_map_put(&comms, 1, (uintptr_t)comm)))
            known->id = id;
    }
    gpm_critical_unlock(&mutex);
}

void gpm_match_free_comm(MPI_Comm comm)
{
    gpm_critical_lock(&mutex);
    forget_comm(comm);
    gpm_critical_unlock(&mutex);
}

static int32_t world_rank(const struct gpm_call *call, int rank, MPI_Comm comm)
{
    const struct gpm_messages_row *row = gpm_peer(call->mpi, comm, rank);
    return row ? (int32_t)row->peer : GPM_UNKNOWN;
}

/* False if such a message is left out. */
static bool resolve(const struct gpm_call *call, struct gpm_envelope envelope,
                    struct address *address)
{
    const struct known_comm *known = find_comm(envelope.comm);
    if (is_stopped || !known || envelope.rank == MPI_PROC_NULL)
        return false;
    *address = (struct address){.comm_id = known->id,
                                .peer = envelope.rank == MPI_ANY_SOURCE
                                            ? ANY_PEER
                                            : world_rank(call, envelope.rank, envelope.comm),
                                .tag = envelope.tag,
                                .comm = envelope.comm};
    is_stopped = address->peer == GPM_UNKNOWN;
    return !is_stopped;
}

/* A send is placed at the start of its call, and a receive at the end. */
static struct gpm_event event_of(const struct gpm_call *call, bool is_send, int64_t bytes)
{
    const struct gpm_event *span = call->node ? call->thread->last_span : NULL;
    const uint64_t time = !span ? 0 : is_send ? span->start : span->end;
    return (struct gpm_event){.kind = is_send ? GPM_EVENT_SENT : GPM_EVENT_RECEIVED,
                              .start = time,
                              .end = time,
                              .bytes = bytes,
                              .thread = (int32_t)call->thread->number};
}

/* Its id leaves out the ranks, which a reader has from the rows. */
static struct channel *channel_of(const struct address *address, bool is_send)
{
    const uint64_t id = gpm_hash((uint64_t[]){address->comm_id, (uint32_t)address->tag}, 16);
    struct channel *channel = gpm_map_put(&channels, id, (uint64_t)address->peer << 1 | is_send);
    if (channel)
        channel->id = id;
    is_stopped |= !channel;
    return channel;
}

static bool threads_may_overlap(void)
{
    int level = MPI_THREAD_MULTIPLE;
    PMPI_Query_thread(&level);
    return level == MPI_THREAD_MULTIPLE;
}

/* Nothing tells in which order MPI saw the calls of two threads. The first message of a second
 * thread is marked, so that a reader drops the channel's earlier ones too. */
static void add_numbered(const struct address *address, uint32_t thread, struct gpm_event event)
{
    struct channel *channel = channel_of(address, event.kind == GPM_EVENT_SENT);
    if (!channel || is_stopped)
        return;
    channel->is_lost |= channel->messages && channel->thread != thread && threads_may_overlap();
    channel->thread = thread;
    event.channel = channel->id;
    event.peer = address->peer;
    event.number = channel->is_lost ? GPM_NO_NUMBER : channel->messages++;
    if (event.start)
        gpm_timeline_add(event);
}

static struct receive *receive_at(size_t index)
{
    return gpm_array_at(&receives, index);
}

/* `receives.count` if there is none. */
static size_t find_receive(uint64_t key)
{
    size_t index = 0;
    while (index < receives.count && receive_at(index)->key != key)
        index++;
    return index;
}

static void remove_receive(size_t index)
{
    held_back -= receive_at(index)->is_complete;
    receives.count--;
    memmove(receive_at(index), receive_at(index + 1),
            (receives.count - index) * sizeof(struct receive));
}

static bool may_match(const struct address *pattern, const struct address *from)
{
    return pattern->comm_id == from->comm_id &&
           (pattern->peer == ANY_PEER || pattern->peer == from->peer) &&
           (pattern->tag == MPI_ANY_TAG || pattern->tag == from->tag);
}

/* Whether a receive that was posted earlier may yet turn out to be of the same channel. */
static bool is_held_back(size_t index)
{
    for (size_t earlier = 0; earlier < index; earlier++)
        if (may_match(&receive_at(earlier)->from, &receive_at(index)->from))
            return true;
    return false;
}

static void number_receives_from(size_t index)
{
    while (held_back && index < receives.count) {
        const struct receive *receive = receive_at(index);
        const bool must_wait = !receive->is_complete || is_held_back(index);
        struct channel *channel;
        if (must_wait && (!receive->is_complete || held_back <= MAX_HELD_BACK)) {
            index++;
            continue;
        }
        if (!must_wait)
            add_numbered(&receive->from, receive->thread, receive->event);
        else if ((channel = channel_of(&receive->from, false)))
            channel->is_lost = true;
        remove_receive(index);
    }
}

static void mark_complete(size_t index)
{
    receive_at(index)->is_complete = true;
    receive_at(index)->key = GPM_NO_KEY;
    held_back++;
    number_receives_from(index);
}

static bool post(const struct gpm_call *call, const struct address *from, uint64_t key)
{
    struct receive *receive = is_stopped ? NULL : gpm_array_add(&receives, 1);
    is_stopped = !receive;
    if (receive)
        *receive = (struct receive){.from = *from, .key = key, .thread = call->thread->number};
    return receive;
}

static void complete(const struct gpm_call *call, size_t index, struct gpm_handle_array statuses,
                     int at)
{
    struct receive *receive = receive_at(index);
    const struct gpm_handle_array status = {(char *)statuses.at + (size_t)at * sizeof(MPI_Status),
                                            statuses.binding};
    if (receive->from.peer == ANY_PEER) {
        /* The program may have freed the communicator since. Then the receive stays. */
        const struct known_comm *known = find_comm(receive->from.comm);
        const struct gpm_envelope from = {gpm_status_source(status), 0, receive->from.comm};
        receive->key = GPM_NO_KEY;
        if (!known || known->id != receive->from.comm_id || !resolve(call, from, &receive->from))
            return;
    }
    receive->from.tag = gpm_status_tag(status);
    receive->event = event_of(call, false, gpm_status_bytes(status, 0, false));
    mark_complete(index);
}

void gpm_match_send(const struct gpm_call *call, struct gpm_envelope to, int64_t bytes)
{
    struct address address;
    gpm_critical_lock(&mutex);
    struct gpm_event event = event_of(call, true, bytes);
    if (resolve(call, to, &address)) {
        add_numbered(&address, call->thread->number, event);
    } else if (event.start && to.rank != MPI_PROC_NULL) {
        /* In a channel of its own, so that a reader can tell how many sends have no match. */
        event.number = GPM_NO_NUMBER;
        event.peer = world_rank(call, to.rank, to.comm);
        if (event.peer >= 0)
            gpm_timeline_add(event);
    }
    gpm_critical_unlock(&mutex);
}

void gpm_match_blocking_receive(const struct gpm_call *call, struct gpm_envelope from,
                                struct gpm_handle_array status)
{
    struct address address;
    gpm_critical_lock(&mutex);
    if (resolve(call, from, &address) && post(call, &address, GPM_NO_KEY))
        complete(call, receives.count - 1, status, 0);
    gpm_critical_unlock(&mutex);
}

void gpm_match_post_receive(const struct gpm_call *call, struct gpm_envelope from, uint64_t key)
{
    struct address address;
    gpm_critical_lock(&mutex);
    if (resolve(call, from, &address) && post(call, &address, key) && key == GPM_NO_KEY &&
        address.peer != ANY_PEER && address.tag != MPI_ANY_TAG)
        mark_complete(receives.count - 1); /* it takes its turn, and has no event */
    gpm_critical_unlock(&mutex);
}

void gpm_match_change_key(uint64_t key, uint64_t new_key)
{
    gpm_critical_lock(&mutex);
    const size_t index = find_receive(key);
    if (index < receives.count)
        receive_at(index)->key = new_key;
    gpm_critical_unlock(&mutex);
}

void gpm_match_complete_receive(const struct gpm_call *call, uint64_t key,
                                struct gpm_handle_array statuses, int index)
{
    gpm_critical_lock(&mutex);
    const size_t found = key == GPM_NO_KEY ? receives.count : find_receive(key);
    /* MPI leaves that part of the status unset where there was no request. */
    const bool has_request = !(key >> 63);
    if (found < receives.count && has_request && gpm_status_is_cancelled(statuses, index)) {
        remove_receive(found);
        number_receives_from(found);
    } else if (found < receives.count) {
        complete(call, found, statuses, index);
    }
    gpm_critical_unlock(&mutex);
}

void gpm_match_define_persistent(const struct gpm_call *call, struct gpm_envelope envelope,
                                 bool is_send, uint64_t key)
{
    struct address address;
    gpm_critical_lock(&mutex);
    if (resolve(call, envelope, &address)) {
        struct persistent *request = key == GPM_NO_KEY ? NULL : gpm_map_put(&persistents, 1, key);
        is_stopped = !request;
        if (request)
            *request = (struct persistent){.address = address, .is_send = is_send};
    }
    gpm_critical_unlock(&mutex);
}

void gpm_match_start_persistent(const struct gpm_call *call, uint64_t key, int64_t bytes)
{
    gpm_critical_lock(&mutex);
    const struct persistent *request = gpm_map_find(&persistents, 1, key);
    if (request && request->is_send)
        add_numbered(&request->address, call->thread->number, event_of(call, true, bytes));
    else if (request)
        post(call, &request->address, key);
    gpm_critical_unlock(&mutex);
}

void gpm_match_free_persistent(uint64_t key)
{
    gpm_critical_lock(&mutex);
    struct persistent *request = gpm_map_find(&persistents, 1, key);
    if (request)
        gpm_map_remove(&persistents, request);
    gpm_critical_unlock(&mutex);
}

void gpm_match_stop(void)
{
    gpm_critical_lock(&mutex);
    is_stopped = true;
    gpm_critical_unlock(&mutex);
}

void gpm_match_withdraw_sends(const struct gpm_call *call)
{
    struct gpm_event event = event_of(call, true, GPM_UNKNOWN);
    event.number = GPM_NO_NUMBER;
    event.peer = GPM_UNKNOWN;
    gpm_match_stop();
    if (event.start)
        gpm_timeline_add(event);
}
