/* The stand-in's activity records and their buffers. */
#include "tests/support/standins/cuda/activity.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_UNFINISHED = 8192 };

/* In a buffer, each record follows its size. */
struct buffer {
    struct buffer *next;
    uint8_t *bytes;
    size_t size, used, unfinished_count;
};

/* As in CUPTI, its place in the buffer has the kind INVALID until a flush completes it. */
struct unfinished {
    struct buffer *buffer;
    void *place, *record;
    size_t size;
    bool has_ended;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool kinds[CUPTI_ACTIVITY_KIND_COUNT], counters[16], driver_is_up, has_shut_down;
static struct buffer *buffers; /* oldest first; records go to the last */
static struct unfinished unfinished[MAX_UNFINISHED];
static size_t unfinished_count;
static CUpti_ActivityUnifiedMemoryCounter3 held_transfer;
static size_t dropped, flush_count;
static _Thread_local bool kinds_of_last_call[CUPTI_ACTIVITY_KIND_COUNT];

void activity_start_driver(void)
{
    driver_is_up = true;
}

bool activity_begin_call(void)
{
    pthread_mutex_lock(&lock);
    memcpy(kinds_of_last_call, kinds, sizeof kinds);
    pthread_mutex_unlock(&lock);
    return kinds_of_last_call[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}

void activity_shut_down(void)
{
    pthread_mutex_lock(&lock);
    memset(kinds, 0, sizeof kinds);
    has_shut_down = true;
    pthread_mutex_unlock(&lock);
}

bool standin_has_records(void)
{
    pthread_mutex_lock(&lock);
    bool has_records = kinds[CUPTI_ACTIVITY_KIND_MEMSET];
    pthread_mutex_unlock(&lock);
    return has_records;
}

static struct buffer *buffer_with_room(size_t size)
{
    size_t most_records;
    struct buffer **link = &buffers;
    while (*link && ((*link)->next || (*link)->used + size > (*link)->size))
        link = &(*link)->next;
    if (*link)
        return *link;
    struct buffer *buffer = *link = calloc(1, sizeof *buffer);
    if (buffer)
        request(&buffer->bytes, &buffer->size, &most_records);
    if (!buffer || !buffer->bytes)
        abort();
    return buffer;
}

/* A buffer with an unfinished record is withheld as a whole. */
static void hand_over(bool includes_last)
{
    for (struct buffer **link = &buffers, *buffer; (buffer = *link);) {
        if (buffer->unfinished_count || (!buffer->next && !includes_last)) {
            link = &buffer->next;
            continue;
        }
        *link = buffer->next;
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
        free(buffer);
    }
}

/* Records are completed in the order of their launch, whatever their stream. A forced flush also
 * completes those of running work, without times and for good. */
static void complete_records(bool is_forced)
{
    size_t kept = 0;
    for (size_t i = 0; i < unfinished_count; i++) {
        struct unfinished *entry = &unfinished[i];
        if ((kept || !entry->has_ended) && !is_forced) {
            unfinished[kept++] = *entry;
            continue;
        }
        CUpti_ActivityMemset4 *operation = memcpy(entry->place, entry->record, entry->size);
        if (!entry->has_ended)
            operation->start = operation->end = 0;
        entry->buffer->unfinished_count--;
        free(entry->record);
    }
    unfinished_count = kept;
}

static bool is_wanted(const CUpti_Activity *record)
{
    const CUpti_ActivityUnifiedMemoryCounter3 *counter = (const void *)record;
    if (record->kind != CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER &&
        kinds_of_last_call[record->kind])
        return true;
    return kinds[record->kind] && (record->kind != CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER ||
                                   counters[counter->counterKind]);
}

static void add(const CUpti_Activity *record, size_t size, bool is_finished)
{
    struct buffer *buffer = buffer_with_room(sizeof size + size);
    void *place = mempcpy(buffer->bytes + buffer->used, &size, sizeof size);
    buffer->used += sizeof size + size;
    if (is_finished && !unfinished_count) {
        memcpy(place, record, size);
    } else {
        void *copy = malloc(size);
        if (!copy || unfinished_count == MAX_UNFINISHED)
            abort();
        memset(place, 0, size);
        buffer->unfinished_count++;
        unfinished[unfinished_count++] = (struct unfinished){.buffer = buffer,
                                                             .place = place,
                                                             .record = memcpy(copy, record, size),
                                                             .size = size,
                                                             .has_ended = is_finished};
    }
    hand_over(false);
}

void standin_emit(const void *record, size_t size)
{
    pthread_mutex_lock(&lock);
    if (is_wanted(record))
        add(record, size, true);
    pthread_mutex_unlock(&lock);
}

void standin_emit_unfinished(const void *record, size_t size)
{
    pthread_mutex_lock(&lock);
    if (is_wanted(record))
        add(record, size, false);
    pthread_mutex_unlock(&lock);
}

void standin_hold_transfer(uint64_t bytes)
{
    held_transfer = (CUpti_ActivityUnifiedMemoryCounter3){
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
        .value = bytes,
        .start = standin_now()};
}

void standin_finish_work(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < unfinished_count; i++)
        unfinished[i].has_ended = true;
    pthread_mutex_unlock(&lock);
    standin_set_busy(false);
}

void standin_drop_records(size_t count)
{
    __atomic_add_fetch(&dropped, count, __ATOMIC_RELAXED);
}

size_t standin_flush_count(void)
{
    return __atomic_load_n(&flush_count, __ATOMIC_RELAXED);
}

void standin_deliver(void)
{
    pthread_mutex_lock(&lock);
    if (request)
        buffer_with_room(0);
    hand_over(true);
    pthread_mutex_unlock(&lock);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    if (!is_served())
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    pthread_mutex_lock(&lock);
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count)
{
    if (!driver_is_up)
        return CUPTI_ERROR_NOT_READY;
    if (standin_fails("counters"))
        return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
    for (uint32_t i = 0; i < count; i++)
        counters[config[i].kind] = config[i].enable;
    return CUPTI_SUCCESS;
}

static CUptiResult set_kind(CUpti_ActivityKind kind, bool is_on)
{
    if (!is_served())
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    pthread_mutex_lock(&lock);
    kinds[kind] = is_on;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_MEMSET && standin_fails("activity"))
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (kind != CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && driver_is_up &&
        standin_fails("switch_on"))
        return CUPTI_ERROR_UNKNOWN;
    return set_kind(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    if (kind == held_transfer.kind)
        standin_emit(&held_transfer, sizeof held_transfer);
    return standin_fails("switch_off") ? CUPTI_ERROR_UNKNOWN : set_kind(kind, false);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    static int flushes;
    if (!is_served())
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    __atomic_add_fetch(&flush_count, 1, __ATOMIC_RELAXED);
    pthread_mutex_lock(&lock);
    if (has_shut_down)
        abort();
    complete_records(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || ++flushes > 3 || !standin_fails("early_flush"))
        hand_over(true);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + ((size_t *)(void *)*record)[-1] : buffer;
    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)(next + sizeof(size_t));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *count)
{
    (void)context, (void)streamId;
    *count = __atomic_exchange_n(&dropped, 0, __ATOMIC_RELAXED);
    return CUPTI_SUCCESS;
}
