#include "src/record/timeline.h"

#include "src/base/array.h"
#include "src/base/clock.h"
#include "src/config/settings.h"
#include "src/journal/labels.h"

#include <pthread.h>
#include <string.h>

struct gpm_status gpm_timeline_status;

static pthread_mutex_t chunk_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_array full_chunks =
    GPM_ARRAY_OF(struct gpm_timeline_chunk *); /* a ring, once all are made */
static size_t chunks_made, chunks_reused;
static bool is_budget_spent;
static uint64_t window_start, window_end;

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_timeline_chunk *shared_chunk;

static uint64_t ticks_after_start(uint64_t ns)
{
    double ticks = (double)ns / gpm_clock_ns_per_tick();
    return ticks < 0x1p62 ? gpm_clock_start_ticks() + (uint64_t)ticks : UINT64_MAX;
}

void gpm_timeline_select(void)
{
    bool is_on = gpm_settings.timeline &&
                 gpm_ranks_include(gpm_settings.timeline_ranks, gpm_journal_header()->rank);
    if (is_on) {
        GPM_STORE(window_start, ticks_after_start(gpm_settings.timeline_start));
        GPM_STORE(window_end, ticks_after_start(gpm_settings.timeline_end));
    }
    gpm_status_set(&gpm_timeline_status, is_on ? GPM_ACTIVE : GPM_DISABLED,
                   is_on ? NULL : "it was not asked for on this rank");
    gpm_journal_header()->timeline =
        (struct gpm_tick_window){.start = window_start, .end = is_on ? window_end : 0};
    gpm_mode_set(GPM_MODE_TIMELINE, is_on);
}

static void count_dropped(int64_t events)
{
    gpm_status_drop(&gpm_timeline_status, events, "GPROF_MPI_TIMELINE_BUDGET was used up");
}

static struct gpm_timeline_chunk *make_chunk(void)
{
    const struct gpm_record head = {0};
    /* Half the journal stays for the aggregates, even where `ulimit -v` makes the journal small. */
    size_t budget = GPM_MIN((size_t)gpm_settings.timeline_budget, gpm_journal_capacity() / 2);
    if (chunks_made >= GPM_MAX(budget / sizeof(struct gpm_timeline_chunk), 1))
        return NULL;
    gpm_ref ref = gpm_journal_append(GPM_RECORD_EVENTS, &head, sizeof head, NULL,
                                     sizeof(struct gpm_timeline_chunk) - sizeof head);
    chunks_made += ref != 0;
    return ref ? gpm_journal_at(ref) : NULL;
}

/* Swaps a full chunk for the one that has been full the longest, and empties that. */
static struct gpm_timeline_chunk *reuse_oldest(struct gpm_timeline_chunk *chunk)
{
    if (!full_chunks.count && !chunk)
        return NULL;
    struct gpm_timeline_chunk *oldest = chunk;
    if (full_chunks.count) {
        struct gpm_timeline_chunk **slot =
            gpm_array_at(&full_chunks, chunks_reused++ % full_chunks.count);
        oldest = *slot;
        *slot =
            chunk ? chunk
                  : *(struct gpm_timeline_chunk **)gpm_array_at(&full_chunks, --full_chunks.count);
    }
    int64_t events = 0;
    for (uint32_t i = 0; i < oldest->count; i++)
        events += oldest->events[i].kind < GPM_EVENT_FIELD;
    count_dropped(events);
    GPM_STORE(oldest->count, 0);
    return oldest;
}

static struct gpm_timeline_chunk *next_chunk(struct gpm_timeline_chunk *chunk)
{
    pthread_mutex_lock(&chunk_lock);
    struct gpm_timeline_chunk *next = make_chunk(), **slot;
    if (next && chunk && (slot = gpm_array_add(&full_chunks, 1)))
        *slot = chunk;
    if (!next && gpm_settings.timeline_keep_last)
        next = reuse_oldest(chunk);
    GPM_STORE(is_budget_spent, !next && !gpm_settings.timeline_keep_last);
    pthread_mutex_unlock(&chunk_lock);
    return next;
}

static bool replace_chunk(struct gpm_timeline_chunk **chunk)
{
    struct gpm_timeline_chunk *next = GPM_LOAD(is_budget_spent) ? NULL : next_chunk(*chunk);
    if (next)
        *chunk = next;
    return next;
}

/* Room for `count` consecutive events, or NULL. They count once they are published. */
GPM_HOT struct gpm_event *reserve_events(struct gpm_timeline_chunk **chunk, uint32_t count)
{
    if (GPM_UNLIKELY(!*chunk || (*chunk)->count + count > GPM_CHUNK_EVENTS) &&
        !replace_chunk(chunk))
        return NULL;
    return &(*chunk)->events[(*chunk)->count];
}

GPM_HOT void publish(struct gpm_timeline_chunk *chunk, uint32_t count)
{
    GPM_STORE(chunk->count, chunk->count + count);
}

/* NULL if an event with these times is not to be kept. */
GPM_HOT struct gpm_event *admit(struct gpm_timeline_chunk **chunk, uint64_t start, uint64_t end)
{
    if (GPM_UNLIKELY(end < GPM_LOAD(window_start) || start > GPM_LOAD(window_end)))
        return NULL;
    struct gpm_event *slot = reserve_events(chunk, 1);
    if (GPM_UNLIKELY(!slot))
        count_dropped(1);
    return slot;
}

/* Field by field, since copying a struct that has just been filled in stalls the processor. */
GPM_HOT struct gpm_event *append_to_thread(struct gpm_thread *thread, enum gpm_event_kind kind,
                                           const struct gpm_node *node, uint64_t start,
                                           uint64_t end)
{
    struct gpm_event *event = admit(&thread->events, start, end);
    if (GPM_UNLIKELY(!event))
        return NULL;
    event->start = start;
    event->end = end;
    event->bytes = event->peer = GPM_UNKNOWN;
    event->node = gpm_journal_ref(node);
    event->thread = (int32_t)thread->number;
    event->kind = kind;
    publish(thread->events, 1);
    return event;
}

void gpm_timeline_span(struct gpm_thread *thread, const struct gpm_node *node, uint64_t end)
{
    thread->last_span =
        append_to_thread(thread, GPM_EVENT_SPAN, node, node->opened, GPM_MAX(end, node->opened));
}

void gpm_timeline_mark(struct gpm_thread *thread, const struct gpm_node *node)
{
    uint64_t now = node->opened > GPM_OPEN_UNMEASURED ? node->opened : gpm_clock_ticks();
    append_to_thread(thread, GPM_EVENT_MARK, node, now, now);
}

void gpm_timeline_field(struct gpm_thread *thread, const struct gpm_node *node, const char *name,
                        const char *value)
{
    enum { PART = sizeof((struct gpm_event){0}.text) };
    if (node->opened <= GPM_OPEN_UNMEASURED || node->opened > GPM_LOAD(window_end))
        return;
    /* Most ranges that are open before the window end before it too, and would waste the budget. */
    if (gpm_clock_ticks() < GPM_LOAD(window_start))
        return;
    size_t length = strnlen(value, GPM_MAX_FIELD_BYTES);
    uint32_t parts = (uint32_t)(length / PART + 1);
    gpm_ref field = gpm_label(name);
    struct gpm_event *slots = reserve_events(&thread->events, parts);
    if (!slots)
        return;
    for (size_t i = 0; i < parts; i++) {
        slots[i] = (struct gpm_event){.kind = i ? GPM_EVENT_MORE_TEXT : GPM_EVENT_FIELD,
                                      .node = gpm_journal_ref(node),
                                      .start = node->opened,
                                      .field = field};
        memcpy(slots[i].text, value + i * PART, GPM_MIN(length - i * PART, (size_t)PART));
    }
    publish(thread->events, parts);
}

void gpm_timeline_add(struct gpm_event event)
{
    pthread_mutex_lock(&shared_lock);
    /* The end of a message is part of a span that was kept, and is no event of its own. */
    struct gpm_event *slot = event.kind < GPM_EVENT_FIELD
                                 ? admit(&shared_chunk, event.start, event.end)
                                 : reserve_events(&shared_chunk, 1);
    if (slot) {
        *slot = event;
        publish(shared_chunk, 1);
    }
    pthread_mutex_unlock(&shared_lock);
}

int32_t gpm_timeline_thread(void)
{
    return gpm_this_thread ? (int32_t)gpm_this_thread->number : GPM_UNKNOWN;
}
