#include "src/device/idle_gaps.h"

#include "src/base/clock.h"
#include "src/base/hash_map.h"
#include "src/base/timeout.h"
#include "src/device/gap_causes.h"
#include "src/device/idle_rows.h"
#include "src/format/limits.h"
#include "src/journal/journal.h"

#include <stdlib.h>
#include <string.h>

enum {
    REORDER_NS = GPM_SECOND / 10, /* how long an operation is held for earlier ones to come */
    STEADY_NS = GPM_SECOND / 10,
    STEADY_OPERATIONS = 8
};

/* Streams and threads deliver out of order, so operations wait here to be sorted. */
static struct gpm_gpu_work held[GPM_MAX_HELD_OPERATIONS];
static size_t held_count;
static bool is_sorted = true;

static uint64_t busy_until; /* 0 before the first operation */
static bool is_busy_until_estimate;
static struct gpm_map kernels_seen = GPM_MAP_OF(bool); /* by name */

/* The time since a kernel last ran for the first time. Until it is steady, its charges are
 * provisional: if another new kernel ends it, the program was still starting up. */
static struct busy_period {
    uint64_t start, operations;
    uint64_t longest_gaps[2];
    bool is_steady;
} busy_period;

static bool is_new_kernel(gpm_ref ref)
{
    const struct gpm_node *node = gpm_journal_at(ref);
    if (!ref || (node->tag & GPM_TAG_KIND) != GPM_GPU_KERNEL ||
        gpm_map_find(&kernels_seen, node->name, 0))
        return false;
    return gpm_map_put(&kernels_seen, node->name, 0);
}

/* An import or the loading of a library is one long gap, so the longest two do not count. */
static void extend_busy_period(uint64_t gap)
{
    uint64_t *longest = busy_period.longest_gaps;
    longest[1] = GPM_MAX(longest[1], GPM_MIN(gap, longest[0]));
    longest[0] = GPM_MAX(longest[0], gap);
    busy_period.is_steady =
        ++busy_period.operations >= STEADY_OPERATIONS &&
        busy_until - busy_period.start - longest[0] - longest[1] >= gpm_ticks_in(STEADY_NS);
}

static void take(const struct gpm_gpu_work *work)
{
    const bool is_new = is_new_kernel(work->node) || !busy_until;
    const struct gpm_gap gap = {.start = busy_until ? busy_until : gpm_clock_start_ticks(),
                                .end = work->start,
                                .launch = work->launch,
                                .node = work->node,
                                .root = work->root,
                                .is_estimate = work->is_estimate || is_busy_until_estimate,
                                .ends_with_new_kernel = is_new};
    if (gap.start < gap.end)
        gpm_gap_charge(&gap);
    if (work->end > busy_until) {
        busy_until = work->end;
        is_busy_until_estimate = work->is_estimate;
    }
    if (is_new) {
        gpm_idle_commit(!busy_period.is_steady);
        busy_period = (struct busy_period){.start = work->start};
    } else if (!busy_period.is_steady) {
        extend_busy_period(gap.start < gap.end ? gap.end - gap.start : 0);
    }
}

static int compare_starts(const void *a, const void *b)
{
    const struct gpm_gpu_work *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

/* Takes the operations that started before that moment, and at least `least` of them. */
static void take_held(uint64_t before_ticks, size_t least)
{
    if (!is_sorted)
        qsort(held, held_count, sizeof *held, compare_starts);
    is_sorted = true;
    size_t taken = 0;
    while (taken < held_count && (taken < least || held[taken].start < before_ticks))
        take(&held[taken++]);
    held_count -= taken;
    memmove(held, held + taken, held_count * sizeof *held);
    if (busy_period.is_steady)
        gpm_idle_commit(false);
    gpm_idle_join_samples(busy_period.is_steady ? busy_until : busy_period.start);
}

void gpm_idle_add_work(const struct gpm_gpu_work *work)
{
    if (!work->start || work->end < work->start)
        return;
    if (held_count == GPM_COUNT(held))
        take_held(0, held_count / 2);
    is_sorted &= !held_count || held[held_count - 1].start <= work->start;
    held[held_count++] = *work;
}

void gpm_idle_publish(void)
{
    take_held(gpm_clock_ticks() - gpm_ticks_in(REORDER_NS), 0);
}

void gpm_idle_end(void)
{
    take_held(UINT64_MAX, 0);
    const uint64_t now = gpm_clock_ticks();
    if (busy_until && busy_until < now)
        gpm_idle_charge(GPM_DELAY_SHUTDOWN, 0, now - busy_until, false);
    gpm_idle_commit(false);
    gpm_idle_join_samples(now);
}
