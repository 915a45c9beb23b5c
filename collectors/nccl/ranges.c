#include "collectors/nccl/ranges.h"

#include "collectors/nccl/kernels.h"
#include "src/device/tracing.h"
#include "src/record/library_ranges.h"

#include <string.h>

struct thread_ranges {
    enum { NO_CALL, UNCOUNTED, COUNTED } state;
    struct gpm_nccl_call call;
    struct gpm_nccl_communicator *communicator; /* the call's, or else the last call's */

    /* The rest is for communicators whose launches the profiler interface does not report. */
    unsigned group_depth;
    struct gpm_nccl_communicator *in_group;
    bool has_mixed_group;                    /* of several, whose kernels cannot be told apart */
    struct gpm_nccl_communicator *launching; /* the open range will launch its kernel */
};

/* -1, or for the id 0, where the payload does not have it. */
struct payload {
    uint64_t id;
    int64_t bytes;
    int peer, size, member;
};

struct gpm_thread_slot gpm_nccl_slot = {.bytes = sizeof(struct thread_ranges)};
static bool has_ranges;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Most differ in the first letter, which saves the call. */
#define IS(name, wanted) (*(name) == *(wanted) && strcmp(name, wanted) == 0)

static struct payload read_payload(const struct gpm_library_range *range)
{
    struct payload payload = {.bytes = -1, .peer = -1, .size = -1, .member = -1};
    for (size_t i = 0; i < range->field_count; i++) {
        const char *name = range->fields[i].name;
        const int64_t value = range->fields[i].value;
        if (IS(name, "NCCL communicator ID"))
            payload.id = (uint64_t)value;
        else if (IS(name, "Message size [bytes]") || IS(name, "Bytes"))
            payload.bytes = value;
        else if (IS(name, "Peer rank") || IS(name, "Root"))
            payload.peer = (int)value;
        else if (IS(name, "No. of ranks"))
            payload.size = (int)value;
        else if (IS(name, "Rank"))
            payload.member = (int)value;
    }
    return payload;
}

/* A range's meaning is its function, if it has one. */
static uint32_t classify(struct gpm_library_range *range)
{
    const enum gpm_nccl_function function = starts_with(range->name, "nccl")
                                                ? gpm_nccl_function(range->name + strlen("nccl"))
                                                : GPM_NCCL_NO_FUNCTION;
    range->meaning = (int)function;
    if (function != GPM_NCCL_NO_FUNCTION)
        return GPM_TAG(0, GPM_ROLE_COMMUNICATION, gpm_nccl_operation(function));
    if (starts_with(range->name, "ncclCommInit"))
        return GPM_TAG(0, GPM_ROLE_STARTUP, GPM_OP_OTHER);
    return GPM_TAG(0, GPM_ROLE_COMMUNICATION, GPM_OP_OTHER);
}

/* The payload of a split or a shrink has the new id, but the size and rank in the parent. */
static void learn_membership(const struct gpm_library_range *range)
{
    const bool is_init = starts_with(range->name, "ncclCommInitRank");
    if (!is_init && strcmp(range->name, "ncclCommDestroy") != 0)
        return;
    const struct payload payload = read_payload(range);
    struct gpm_nccl_communicator *communicator =
        payload.id && payload.member >= 0 ? gpm_nccl_communicator_with_id(payload.id) : NULL;
    if (communicator && !communicator->version)
        gpm_nccl_communicator_join(communicator, payload.size, payload.member);
}

static void count(struct thread_ranges *own, struct gpm_nccl_communicator *communicator)
{
    own->state = COUNTED;
    gpm_nccl_count_call(communicator, &own->call);
    gpm_nccl_count_messages(communicator, &own->call);
}

static void expect_launch(struct thread_ranges *own, struct gpm_nccl_communicator *communicator)
{
    own->launching = gpm_nccl_launch(communicator) ? communicator : NULL;
}

/* With no API event to come, the call is counted before it can block. */
static void count_at_once(struct thread_ranges *own, struct gpm_nccl_communicator *communicator)
{
    own->call.is_captured = gpm_tracing_is_capturing();
    own->call.awaits_kernel =
        own->call.elements.bytes || !gpm_nccl_is_collective(own->call.function);
    count(own, communicator);
    if (!own->call.awaits_kernel)
        return;
    if (!own->group_depth) {
        expect_launch(own, communicator);
        return;
    }
    if (own->in_group && own->in_group != communicator) {
        own->has_mixed_group = true;
        gpm_nccl_skip_launch(own->in_group);
    }
    own->in_group = communicator;
}

static void end_group(struct thread_ranges *own, bool launches)
{
    if (!own->group_depth || --own->group_depth || !own->in_group)
        return;
    if (launches && !own->has_mixed_group)
        expect_launch(own, own->in_group);
    else
        gpm_nccl_skip_launch(own->in_group);
    own->in_group = NULL;
    own->has_mixed_group = false;
}

static void begin_call(struct thread_ranges *own, enum gpm_nccl_function function,
                       const struct gpm_library_range *range)
{
    const struct payload payload = read_payload(range);
    if (payload.bytes < 0)
        return;
    if (!own->communicator || own->communicator->id != payload.id)
        own->communicator = gpm_nccl_communicator_with_id(payload.id);
    if (!own->communicator)
        return;
    if (GPM_UNLIKELY(!GPM_LOAD(has_ranges)))
        GPM_STORE(has_ranges, true);
    own->call = (struct gpm_nccl_call){.function = function,
                                       .elements.bytes = payload.bytes,
                                       .peer = payload.peer,
                                       .node = range->node};
    own->state = UNCOUNTED;
    if (own->communicator->version < 5)
        count_at_once(own, own->communicator);
}

static void begin(struct gpm_thread *thread, const struct gpm_library_range *range)
{
    struct thread_ranges *own = gpm_thread_data(thread, &gpm_nccl_slot);
    const enum gpm_nccl_function function = (enum gpm_nccl_function)range->meaning;
    if (function != GPM_NCCL_NO_FUNCTION)
        begin_call(own, function, range);
    else if (strcmp(range->name, "ncclGroupStart") == 0)
        own->group_depth++;
    else if (starts_with(range->name, "ncclGroup"))
        end_group(own, strcmp(range->name, "ncclGroupEnd") == 0);
    else if (strcmp(range->name, "ncclCommAbort") == 0)
        gpm_nccl_note_abort();
    else
        learn_membership(range);
}

/* A call with no API event had one member or no elements, or was left to the copy engines. */
static void end(struct gpm_thread *thread, const struct gpm_library_range *range)
{
    struct thread_ranges *own = gpm_thread_data(thread, &gpm_nccl_slot);
    if (own->state == UNCOUNTED)
        count(own, own->communicator);
    if (own->launching)
        gpm_nccl_end_launch(own->launching);
    own->state = NO_CALL;
    own->launching = NULL;
    if (range->field_count)
        learn_membership(range);
}

void gpm_nccl_follow_ranges(void)
{
    static const struct gpm_range_follower follower = {
        .domain = "NCCL", .classify = classify, .begin = begin, .end = end};
    gpm_range_follower = &follower;
}

bool gpm_nccl_has_ranges(void)
{
    return GPM_LOAD(has_ranges);
}

bool gpm_nccl_count_open_range(struct gpm_thread *thread,
                               struct gpm_nccl_communicator *communicator,
                               const struct gpm_nccl_call *event)
{
    struct thread_ranges *own = gpm_thread_data(thread, &gpm_nccl_slot);
    if (own->state == UNCOUNTED) {
        own->call.elements.datatype = event->elements.datatype;
        own->call.is_captured = event->is_captured;
        own->call.awaits_kernel = true;
        count(own, communicator);
    }
    return own->state != NO_CALL;
}
