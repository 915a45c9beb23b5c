#include "collectors/nccl/kernels.h"

#include "src/base/clock.h"
#include "src/base/errno_guard.h"
#include "src/base/float_env.h"
#include "src/journal/strings.h"
#include "src/runtime/collector.h"

#include <stdlib.h>
#include <string.h>

/* A cookie is the communicator's index, then this flag, then the number of the launch's last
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

static uint64_t abort_ticks;

void gpm_nccl_note_abort(void)
{
    GPM_STORE(abort_ticks, gpm_clock_ticks());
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
    communicator->unseen = communicator->launched;
    communicator->row->finished = GPM_UNKNOWN;
}

void gpm_nccl_skip_launch(struct gpm_nccl_communicator *communicator)
{
    pthread_mutex_lock(&communicator->lock);
    if (close_launch(communicator))
        give_up_launch(communicator);
    pthread_mutex_unlock(&communicator->lock);
}

bool gpm_nccl_launch(struct gpm_nccl_communicator *communicator)
{
    gpm_nccl_skip_launch(communicator);
    return false;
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
    /* NCCL has rewritten these as bytes by now. */
    const bool tells_datatype = communicator->version == 4 && task->elements.datatype &&
                                task->function != GPM_NCCL_ALL_GATHER &&
                                task->function != GPM_NCCL_BROADCAST;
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
