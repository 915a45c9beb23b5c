#include "src/device/queue_model.h"

#include "src/base/array.h"
#include "src/base/clock.h"
#include "src/device/backend.h"
#include "src/device/blocking_calls.h"
#include "src/device/idle_gaps.h"
#include "src/device/timed_launches.h"
#include "src/format/limits.h"
#include "src/journal/binned_rows.h"

#include <stdlib.h>
#include <string.h>

enum { STREAMS = 61, ALL_STREAMS = STREAMS }; /* further streams share these queues */

/* A wait is a surprise if it ends this much later than expected, and this many times later. */
static const double surprise_ns = 200000, surprise_factor = 4;
/* Work waits this long for a wait to put it right. */
static const double held_back_ns = 50e6;

/* A launch, or with no class a wait. */
struct entry {
    uint64_t ticks; /* of the launch, or of the wait's return */
    union {
        uint64_t cookie;
        uint64_t wait_start;
    };
    uint64_t number; /* in the log, from 1; it is stored last */
    gpm_ref class;
    uint8_t stream;
    bool is_timed;
};

struct work {
    struct entry entry;
    uint64_t start, end;
    double expected_ns;
    size_t before; /* from 1: the work before it on its stream, if no wait came between; or 0 */
};

static struct entry *log_ring;
static uint64_t logged, taken, latest_call;
static struct gpm_array held = GPM_ARRAY_OF(struct work);
static struct stream {
    uint64_t busy_until;
    size_t last; /* as `before` */
} streams[STREAMS];
static double tick_ns;
static uint64_t launch_ticks;

bool gpm_queue_model_open(void)
{
    return log_ring || (log_ring = calloc(GPM_MAX_MODELLED_CALLS, sizeof *log_ring));
}

GPM_HOT void add_to_log(struct entry entry)
{
    uint64_t number = GPM_ADD(logged, 1);
    struct entry *slot = &log_ring[number % GPM_MAX_MODELLED_CALLS];
    GPM_STORE(slot->ticks, entry.ticks);
    GPM_STORE(slot->cookie, entry.cookie);
    GPM_STORE(slot->class, entry.class);
    GPM_STORE(slot->stream, entry.stream);
    GPM_STORE(slot->is_timed, entry.is_timed);
    GPM_STORE(slot->number, number);
    __builtin_prefetch(slot + 4, 1);
}

void gpm_queue_model_launch(const struct gpm_launch_class *class, uint64_t stream, uint64_t ticks,
                            bool is_timed, uint64_t cookie)
{
    add_to_log((struct entry){.ticks = ticks,
                              .cookie = cookie,
                              .class = gpm_journal_ref(class),
                              .stream = (uint8_t)(stream % STREAMS),
                              .is_timed = is_timed});
}

void gpm_queue_model_wait(uint64_t stream, uint64_t start, uint64_t end)
{
    add_to_log((struct entry){.ticks = end,
                              .wait_start = start,
                              .stream = stream == GPM_ALL_STREAMS ? ALL_STREAMS
                                                                  : (uint8_t)(stream % STREAMS)});
}

/* What the threads have overwritten, or are about to, is passed over. */
static bool take_from_log(struct entry *entry)
{
    uint64_t newest = GPM_LOAD(logged), safe = GPM_MAX_MODELLED_CALLS / 8 * 7;
    taken = GPM_MAX(taken, newest - GPM_MIN(newest, safe));
    const struct entry *slot = &log_ring[(taken + 1) % GPM_MAX_MODELLED_CALLS];
    if (GPM_LOAD(slot->number) <= taken)
        return false;
    *entry = (struct entry){.ticks = GPM_LOAD(slot->ticks),
                            .cookie = GPM_LOAD(slot->cookie),
                            .class = GPM_LOAD(slot->class),
                            .stream = GPM_LOAD(slot->stream),
                            .is_timed = GPM_LOAD(slot->is_timed)};
    taken++;
    return GPM_LOAD(logged) - taken < GPM_MAX_MODELLED_CALLS;
}

static struct work *work_numbered(size_t number)
{
    return number ? gpm_array_at(&held, number - 1) : NULL;
}

static struct gpm_launch_class *class_of(const struct work *work)
{
    return gpm_journal_at(work->entry.class);
}

static void enqueue(const struct entry *entry)
{
    struct stream *stream = &streams[entry->stream];
    struct work *work = gpm_array_add(&held, 1);
    if (!work)
        return;
    *work = (struct work){.entry = *entry,
                          .start = GPM_MAX(entry->ticks + launch_ticks, stream->busy_until),
                          .before = stream->last};
    work->expected_ns = (double)class_of(work)->recent_ns;
    work->end = stream->busy_until = work->start + (uint64_t)(work->expected_ns / tick_ns);
    stream->last = held.count;
}

static void end_by(struct stream *stream, uint64_t limit)
{
    stream->busy_until = GPM_MIN(stream->busy_until, limit);
    for (struct work *work = work_numbered(stream->last); work && work->end > limit;
         work = work_numbered(work->before)) {
        uint64_t length = work->end - work->start;
        work->end = GPM_MAX(limit, work->entry.ticks);
        limit = work->start = work->end - GPM_MIN(length, work->end - work->entry.ticks);
    }
}

/* Something took far longer than its class does. Nothing may have timed it, so the estimates of all
 * that it can have been are that much less sure. */
static void note_surprise(struct stream *stream, const struct entry *wait)
{
    struct work *last = work_numbered(stream->last), *work;
    if (!last || wait->ticks <= GPM_MAX(last->end, wait->wait_start))
        return;
    double late_ns = (double)(wait->ticks - GPM_MAX(last->end, wait->wait_start)) * tick_ns;
    if (late_ns < surprise_ns)
        return;
    double expected_ns = 0;
    for (work = last; work; work = work_numbered(work->before))
        expected_ns += work->expected_ns;
    last->end = stream->busy_until = wait->ticks;
    if (!expected_ns || late_ns < surprise_factor * expected_ns)
        return;
    for (work = last; work; work = work_numbered(work->before))
        if (!work->entry.is_timed)
            class_of(work)->sample.unexpected_ns += late_ns * work->expected_ns / expected_ns;
}

static void drain(const struct entry *wait)
{
    bool is_for_all = wait->stream == ALL_STREAMS;
    struct stream *first = is_for_all ? streams : &streams[wait->stream];
    struct stream *end = is_for_all ? streams + STREAMS : first + 1, *latest = first;
    for (struct stream *stream = first; stream < end; stream++)
        latest = stream->busy_until > latest->busy_until ? stream : latest;
    note_surprise(latest, wait);
    for (struct stream *stream = first; stream < end; stream++) {
        end_by(stream, wait->ticks);
        stream->last = 0;
    }
}

static void pass_on(const struct work *work, uint64_t now)
{
    const struct gpm_node *node = gpm_journal_at(class_of(work)->sample.node);
    struct gpm_interval ticks = {GPM_MIN(work->start, now), GPM_MIN(work->end, now)};
    bool is_kernel = (node->tag & GPM_TAG_KIND) == GPM_GPU_KERNEL;
    const struct gpm_node *parent = gpm_journal_at(node->parent);
    gpm_ref host_node = parent->parent ? node->parent : 0;
    gpm_idle_add_work(&(struct gpm_gpu_work){.start = ticks.start,
                                             .end = ticks.end,
                                             .launch = work->entry.ticks,
                                             .node = is_kernel ? gpm_journal_ref(node) : host_node,
                                             .root = gpm_root_of(node->parent),
                                             .is_estimate = true});
    gpm_launch_tell_listener(work->entry.cookie, gpm_journal_ref(node), ticks, false);
}

/* In batches of up to a millisecond, which is the narrowest bin. */
static void add_to_bins(size_t count, uint64_t now)
{
    uint64_t batch_ticks = (uint64_t)((1 << GPM_FIRST_BIN_SHIFT) / tick_ns);
    for (size_t number = 1; number <= count;) {
        uint64_t start = work_numbered(number)->start;
        double ns = 0;
        for (; number <= count && work_numbered(number)->start < start + batch_ticks; number++)
            ns += work_numbered(number)->entry.is_timed ? 0 : work_numbered(number)->expected_ns;
        gpm_rank_bins_add(GPM_MIN(start, now), GPM_ROW(rank_bins, .gpu_untimed_ns = (int64_t)ns));
    }
}

static size_t renumbered(size_t number, size_t removed)
{
    return number > removed ? number - removed : 0;
}

static void remove_first(size_t count)
{
    held.count -= count;
    memmove(held.items, gpm_array_at(&held, count), held.count * sizeof(struct work));
    for (size_t number = 1; number <= held.count; number++)
        work_numbered(number)->before = renumbered(work_numbered(number)->before, count);
    for (struct stream *stream = streams; stream < streams + STREAMS; stream++)
        stream->last = renumbered(stream->last, count);
}

/* Time is measured by the calls in the log, since a wait that has not returned is not yet in it. */
static size_t count_settled(void)
{
    size_t count = held.count - GPM_MIN(held.count, GPM_MAX_MODELLED_CALLS / 2);
    uint64_t until = latest_call - (uint64_t)(held_back_ns / tick_ns);
    while (count < held.count && work_numbered(count + 1)->end < until)
        count++;
    return count;
}

void gpm_queue_model_advance(double launch_ns, bool is_last)
{
    if (!GPM_LOAD(logged))
        return;
    tick_ns = gpm_clock_ns_per_tick();
    launch_ticks = (uint64_t)(launch_ns / tick_ns);
    uint64_t newest = GPM_LOAD(logged);
    for (struct entry entry; taken < newest && take_from_log(&entry);) {
        latest_call = entry.ticks;
        (entry.class ? enqueue : drain)(&entry);
    }
    uint64_t now = gpm_clock_ticks();
    size_t count = is_last ? held.count : count_settled();
    if (!count)
        return;
    for (size_t number = 1; number <= count; number++)
        pass_on(work_numbered(number), now);
    add_to_bins(count, now);
    remove_first(count);
}
