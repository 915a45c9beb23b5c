#include "collectors/nccl/kernels.h"

#include "src/base/clock.h"
#include "src/base/errno_guard.h"
#include "src/base/float_env.h"
#include "src/device/timed_launches.h"
#include "src/journal/strings.h"
#include "src/record/instances.h"
#include "src/runtime/collector.h"

#include <stdlib.h>
#include <string.h>

/* A cookie is the communicator's index plus 1, then this flag, then the number of the launch's last
 * operation. */
#define IS_FURTHER_KERNEL (UINT64_C(1) << 47)
enum { INDEX_SHIFT = 48, FIRST_CAPACITY = 64 };

static struct gpm_nccl_enqueued *operation_at(const struct gpm_nccl_communicator *communicator,
                                              uint64_t number)
{
    return &communicator->ring[number & (communicator->capacity - 1)];
}

static uint64_t oldest_kept(const struct gpm_nccl_communicator *communicator)
{
    return communicator->enqueued - GPM_MIN(communicator->enqueued, communicator->capacity);
}

GPM_COLD void grow(struct gpm_nccl_communicator *communicator)
{
    GPM_PRESERVE_ERRNO;
    const uint64_t capacity = GPM_MAX(2 * communicator->capacity, (uint64_t)FIRST_CAPACITY);
    struct gpm_nccl_enqueued *ring = calloc(capacity, sizeof *ring);
    if (!ring)
        return;
    for (uint64_t number = oldest_kept(communicator); number < communicator->enqueued; number++)
        ring[number & (capacity - 1)] = *operation_at(communicator, number);
    free(communicator->ring);
    communicator->ring = ring;
    communicator->capacity = capacity;
}

void gpm_nccl_enqueue(struct gpm_nccl_communicator *communicator,
                      struct gpm_nccl_enqueued operation)
{
    if (GPM_UNLIKELY(!communicator->ring ||
                     (operation_at(communicator, communicator->enqueued)->is_awaited &&
                      communicator->capacity < GPM_MAX_PENDING_LAUNCHES)))
        grow(communicator);
    operation.is_awaited = true;
    operation.collectives = communicator->row->collectives;
    if (communicator->ring)
        *operation_at(communicator, communicator->enqueued++) = operation;
}

/* The first operation of the launch that ends with `last`; past `last` if they are forgotten. */
static uint64_t first_of_launch(const struct gpm_nccl_communicator *communicator, uint64_t last)
{
    const uint64_t oldest = oldest_kept(communicator);
    const uint64_t fused = last >= oldest ? operation_at(communicator, last)->fused : 0;
    return last + 1 - fused >= oldest ? last + 1 - fused : last + 1;
}

static void stop_awaiting(struct gpm_nccl_communicator *communicator, uint64_t last)
{
    for (uint64_t number = first_of_launch(communicator, last); number <= last; number++)
        operation_at(communicator, number)->is_awaited = false;
}

static int64_t to_ns(uint64_t ticks)
{
    GPM_PRESERVE_FLOAT_ENV;
    return (int64_t)((double)ticks * gpm_tick_ns(gpm_journal_header()) + 0.5);
}

static void add_time(struct gpm_nccl_communicator *communicator, uint64_t last, int64_t time_ns,
                     bool is_measured, bool is_first_kernel)
{
    const uint64_t first = first_of_launch(communicator, last);
    /* One more byte for each, so that empty operations get a share too. */
    uint64_t weight_left = 0;
    for (uint64_t number = first; number <= last; number++)
        weight_left += (uint64_t)operation_at(communicator, number)->bytes + 1;
    for (uint64_t number = first; number <= last && weight_left; number++) {
        const struct gpm_nccl_enqueued *operation = operation_at(communicator, number);
        const uint64_t weight = (uint64_t)operation->bytes + 1;
        const int64_t share =
            first == last ? time_ns : (int64_t)((unsigned __int128)time_ns * weight / weight_left);
        time_ns -= share;
        weight_left -= weight;
        struct gpm_nccl_row *row = operation->row;
        if (!row)
            continue;
        *(is_measured ? &row->timed : &row->estimated) += is_first_kernel;
        *(is_measured ? &row->total_ns : &row->estimated_ns) += share;
        if (is_measured && is_first_kernel && first == last && share > 0) {
            const __int128 rate = (__int128)operation->bytes * 1000000000 / share;
            row->best_bytes_per_s = GPM_MAX(row->best_bytes_per_s, (int64_t)rate);
        }
    }
}

static uint64_t abort_ticks;

void gpm_nccl_note_abort(void)
{
    GPM_STORE(abort_ticks, gpm_clock_ticks());
}

static bool was_aborted(struct gpm_interval ticks)
{
    const uint64_t abort = GPM_LOAD(abort_ticks);
    return ticks.start < abort && abort < ticks.end && to_ns(abort - ticks.start) > 1000000000;
}

/* A communicator's kernels run in order, so all earlier ones have ended too. An estimated end may
 * be that of a kernel that hangs. */
static void note_progress(struct gpm_nccl_communicator *communicator, uint64_t last,
                          struct gpm_interval ticks, bool is_measured)
{
    struct gpm_nccl_communicators_row *own = communicator->row;
    if (was_aborted(ticks))
        communicator->unseen = UINT64_MAX;
    if (last < communicator->unseen)
        return;
    communicator->unseen = last + 1;
    own->finished = is_measured ? operation_at(communicator, last)->collectives : GPM_UNKNOWN;
}

static struct gpm_instance_group group_of(const struct gpm_nccl_communicator *communicator)
{
    return (struct gpm_instance_group){.id = communicator->id,
                                       .members = (uint32_t)communicator->row->size};
}

/* Measured and estimated ends come in different orders. Where that of the collective before is not
 * known, the period starts with its launch. */
static void offer_instance(struct gpm_nccl_communicator *communicator,
                           const struct gpm_nccl_enqueued *last, gpm_ref node,
                           struct gpm_interval ticks, bool is_measured)
{
    struct gpm_instance_group group = group_of(communicator);
    const uint64_t last_end = communicator->last_end < ticks.end ? communicator->last_end : 0;
    group.last_end = GPM_MIN(GPM_MAX(last_end, last->launch_before), ticks.start);
    communicator->last_end = GPM_MAX(communicator->last_end, ticks.end);
    if (is_measured)
        gpm_instance_offer(&group,
                           (struct gpm_collective_call){.number = (uint64_t)last->collectives,
                                                        .node = node,
                                                        .end = ticks.end,
                                                        .duration = ticks.end - ticks.start});
}

static void on_kernel_end(uint64_t cookie, gpm_ref node, struct gpm_interval ticks,
                          bool is_measured)
{
    struct gpm_nccl_communicator *communicator =
        gpm_nccl_communicator_at((uint32_t)(cookie >> INDEX_SHIFT) - 1);
    const uint64_t last = cookie & (IS_FURTHER_KERNEL - 1);
    const bool is_first_kernel = !(cookie & IS_FURTHER_KERNEL);
    ticks.start = GPM_MIN(ticks.start, ticks.end);
    const int64_t time_ns = to_ns(ticks.end - ticks.start);
    pthread_mutex_lock(&communicator->lock);
    if (first_of_launch(communicator, last) <= last) {
        add_time(communicator, last, time_ns, is_measured, is_first_kernel);
        stop_awaiting(communicator, last);
        note_progress(communicator, last, ticks, is_measured);
        if (is_first_kernel && operation_at(communicator, last)->is_instance)
            offer_instance(communicator, operation_at(communicator, last), node, ticks,
                           is_measured);
    }
    pthread_mutex_unlock(&communicator->lock);
}

/* Makes one launch of what has been enqueued. False if there was nothing. */
static bool close_launch(struct gpm_nccl_communicator *communicator)
{
    const uint64_t first = GPM_MAX(communicator->launched, oldest_kept(communicator));
    const uint64_t fused = communicator->enqueued - first;
    communicator->launched = communicator->enqueued;
    if (fused)
        operation_at(communicator, communicator->enqueued - 1)->fused = (uint32_t)fused;
    for (uint64_t number = first; fused > 1 && number < communicator->enqueued; number++) {
        const struct gpm_nccl_enqueued *operation = operation_at(communicator, number);
        if (operation->row && !operation->is_captured)
            operation->row->fused++;
    }
    return fused;
}

/* The end of the last launch will not be seen. */
static void give_up_launch(struct gpm_nccl_communicator *communicator)
{
    if (!communicator->launched)
        return;
    stop_awaiting(communicator, communicator->launched - 1);
    if (!operation_at(communicator, communicator->launched - 1)->is_captured)
        gpm_nccl_lose_track(communicator);
}

void gpm_nccl_lose_track(struct gpm_nccl_communicator *communicator)
{
    communicator->unseen = GPM_MAX(communicator->unseen, communicator->launched);
    communicator->row->finished = GPM_UNKNOWN;
}

/* Whether the last launch is of a collective in which all wait for all, and whose members are each
 * a rank. */
static bool can_be_matched(const struct gpm_nccl_communicator *communicator)
{
    if (!communicator->row->is_logged || GPM_LOAD(communicator->has_sibling))
        return false;
    const uint64_t last = communicator->launched - 1;
    for (uint64_t number = first_of_launch(communicator, last); number <= last; number++)
        if (gpm_nccl_operation(operation_at(communicator, number)->function) == GPM_OP_ALL_TO_ALL)
            return true;
    return false;
}

/* Returns whether the sample of collectives is likely to keep it. Its period is known only later,
 * so twice the time between the launches stands in. */
static bool make_instance(struct gpm_nccl_communicator *communicator)
{
    struct gpm_nccl_enqueued *last = operation_at(communicator, communicator->launched - 1);
    const struct gpm_instance_group group = group_of(communicator);
    last->is_instance = true;
    last->launch_before = communicator->last_launch;
    communicator->last_launch = gpm_clock_ticks();
    return gpm_instance_is_kept(gpm_instance_key(&group, (uint64_t)last->collectives),
                                2 * (communicator->last_launch - last->launch_before),
                                GPM_LOAD(gpm_instance_threshold));
}

bool gpm_nccl_launch(struct gpm_nccl_communicator *communicator)
{
    bool can_time = gpm_feature_is_recording(GPM_PROVIDES_GPU_TIME), must_be_measured = false;
    pthread_mutex_lock(&communicator->lock);
    const bool is_first_kernel = close_launch(communicator);
    const uint64_t last = communicator->launched - 1;
    can_time = can_time && communicator->launched && operation_at(communicator, last)->row &&
               !operation_at(communicator, last)->is_captured;
    if (!can_time)
        give_up_launch(communicator);
    else if (is_first_kernel && can_be_matched(communicator))
        must_be_measured = make_instance(communicator);
    pthread_mutex_unlock(&communicator->lock);
    if (can_time)
        gpm_time_next_launch(on_kernel_end,
                             (uint64_t)(communicator->index + 1) << INDEX_SHIFT |
                                 (is_first_kernel ? 0 : IS_FURTHER_KERNEL) | last,
                             must_be_measured);
    return can_time;
}

void gpm_nccl_skip_launch(struct gpm_nccl_communicator *communicator)
{
    pthread_mutex_lock(&communicator->lock);
    if (close_launch(communicator))
        give_up_launch(communicator);
    pthread_mutex_unlock(&communicator->lock);
}

void gpm_nccl_end_launch(struct gpm_nccl_communicator *communicator)
{
    if (!gpm_cancel_next_launch())
        return;
    pthread_mutex_lock(&communicator->lock);
    give_up_launch(communicator);
    pthread_mutex_unlock(&communicator->lock);
}

static void note_text(int64_t *column, const char *text)
{
    static const char several[] = "several";
    const char *known = *column ? gpm_text_at((gpm_ref)*column) : NULL;
    if (text && (!known || (strcmp(known, text) != 0 && strcmp(known, several) != 0)))
        *column = gpm_text(known ? several : text);
}

void gpm_nccl_describe(struct gpm_nccl_communicator *communicator, const struct gpm_nccl_task *task)
{
    const bool tells_datatype = communicator->version == 4 && task->elements.datatype;
    pthread_mutex_lock(&communicator->lock);
    const uint64_t oldest =
        communicator->enqueued - GPM_MIN(communicator->enqueued, (uint64_t)FIRST_CAPACITY);
    for (uint64_t end = communicator->enqueued; end > oldest; end--) {
        struct gpm_nccl_enqueued *operation = operation_at(communicator, end - 1);
        if (operation->is_described || operation->function != task->function ||
            operation->bytes != task->elements.bytes)
            continue;
        operation->is_described = true;
        if (operation->row) {
            note_text(&operation->row->algorithm, task->algorithm);
            note_text(&operation->row->protocol, task->protocol);
            if (tells_datatype)
                note_text(&operation->row->datatype, gpm_text_at(task->elements.datatype));
        }
        break;
    }
    pthread_mutex_unlock(&communicator->lock);
}

bool gpm_nccl_was_capturing(struct gpm_nccl_communicator *communicator)
{
    pthread_mutex_lock(&communicator->lock);
    const bool was_capturing = communicator->enqueued &&
                               operation_at(communicator, communicator->enqueued - 1)->is_captured;
    pthread_mutex_unlock(&communicator->lock);
    return was_capturing;
}
