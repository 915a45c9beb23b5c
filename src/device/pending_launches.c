/* Correlation ids rise, so pending launches are kept in a ring buffer sorted by id: adding one is a
 * store, and records mostly arrive in the same order. A launch that leaves the ring unmatched moves
 * to a hash map. */
#include "src/device/pending_launches.h"

#include "src/base/hash_map.h"
#include "src/device/status.h"
#include "src/format/limits.h"
#include "src/record/critical_sections.h"

#include <sched.h>
#include <stdlib.h>

/* How far behind the newest an id can be, when threads overtake one another. */
enum { MAX_ID_LAG = 1 << 24 };

static bool is_locked;
static struct gpm_pending_launch *ring;
static uint64_t first, end, search_hint, first_awaited; /* ring indices, never wrapped */
static uint64_t newest = UINT64_C(1) << 32;             /* CUPTI's 32-bit ids wrap around */
static struct gpm_map overflow = GPM_MAP_OF(struct gpm_pending_launch);
static int64_t awaited_count;
static bool has_discarded, is_closed;

/* A spin lock: it is held for a few stores, and a mutex would double their cost. */
GPM_HOT void lock(void)
{
    gpm_critical_enter();
    for (unsigned tries = 1; __atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE); tries++)
        if (tries % 64 == 0)
            sched_yield();
}

GPM_HOT void unlock(void)
{
    __atomic_clear(&is_locked, __ATOMIC_RELEASE);
    gpm_critical_leave();
}

bool gpm_pending_open(void)
{
    ring = aligned_alloc(GPM_RECORD_ALIGNMENT, GPM_MAX_PENDING_LAUNCHES * sizeof *ring);
    return ring;
}

static struct gpm_pending_launch *at(uint64_t index)
{
    return &ring[index % GPM_MAX_PENDING_LAUNCHES];
}

static bool awaits_record(const struct gpm_pending_launch *launch)
{
    return launch->is_kernel && !launch->is_matched && !launch->is_probed;
}

static void discard(const struct gpm_pending_launch *launch)
{
    if (!awaits_record(launch))
        return;
    awaited_count--;
    GPM_STORE(has_discarded, true);
    gpm_status_drop(&gpm_gpu_status, 1, "the records of some kernels did not come in time");
}

static void evict(const struct gpm_pending_launch *launch)
{
    if (launch->is_matched)
        return;
    if (launch->is_probed) {
        if (!has_discarded)
            GPM_STORE(has_discarded, true);
        return;
    }
    if (overflow.count >= GPM_MAX_PENDING_LAUNCHES) {
        const struct gpm_pending_launch *old;
        for (size_t cursor = 0; (old = gpm_map_next(&overflow, &cursor));)
            discard(old);
        gpm_map_clear(&overflow);
    }
    struct gpm_pending_launch *kept = gpm_map_put(&overflow, launch->id, 0);
    if (kept)
        *kept = *launch;
    else
        discard(launch);
}

static uint32_t behind_newest(uint32_t correlation_id)
{
    return (uint32_t)newest - correlation_id;
}

GPM_HOT uint64_t widen(uint32_t correlation_id)
{
    if (behind_newest(correlation_id) > MAX_ID_LAG)
        newest += correlation_id - (uint32_t)newest;
    return newest - behind_newest(correlation_id);
}

void gpm_pending_note_id(uint32_t correlation_id)
{
    lock();
    widen(correlation_id);
    unlock();
}

void gpm_pending_add(uint32_t correlation_id, const struct gpm_pending_launch *launch)
{
    lock();
    uint64_t id = widen(correlation_id);
    if (end - first == GPM_MAX_PENDING_LAUNCHES)
        evict(at(first++));
    uint64_t index = end++;
    for (; index > first && at(index - 1)->id > id; index--)
        *at(index) = *at(index - 1);
    *at(index) = *launch;
    at(index)->id = id;
    first_awaited = GPM_MIN(first_awaited, index);
    awaited_count += awaits_record(launch);
    const struct gpm_pending_launch *upcoming_slot = at(end + 1);
    unlock();
    /* That slot left the cache long ago, and a later launch should not stall on it. */
    __builtin_prefetch(upcoming_slot, 1);
}

static struct gpm_pending_launch *find_in_ring(uint64_t id)
{
    uint64_t low = first, high = end;
    if (search_hint >= first && search_hint < end && at(search_hint)->id == id)
        low = high = search_hint;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (at(middle)->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    search_hint = low + 1;
    return low < end && at(low)->id == id ? at(low) : NULL;
}

bool gpm_pending_match(uint32_t correlation_id, bool by_kernel, struct gpm_pending_launch *launch)
{
    lock();
    uint64_t id = newest - behind_newest(correlation_id);
    struct gpm_pending_launch *in_ring = find_in_ring(id);
    struct gpm_pending_launch *found = in_ring ? in_ring : gpm_map_find(&overflow, id, 0);
    if (found)
        *launch = *found;
    if (found && (by_kernel || !found->is_kernel)) {
        awaited_count -= awaits_record(found);
        found->is_matched = true;
        if (!in_ring && found->is_kernel)
            gpm_map_remove(&overflow, found);
    }
    unlock();
    return found;
}

int64_t gpm_pending_kernel_count(void)
{
    lock();
    int64_t count = awaited_count;
    unlock();
    return count;
}

bool gpm_pending_oldest_kernel(struct gpm_pending_launch *launch)
{
    lock();
    first_awaited = GPM_MAX(first_awaited, first);
    while (first_awaited < end && !awaits_record(at(first_awaited)))
        first_awaited++;
    bool found = first_awaited < end;
    if (found)
        *launch = *at(first_awaited);
    unlock();
    return found;
}

bool gpm_pending_has_discarded(void)
{
    return GPM_LOAD(has_discarded);
}

void gpm_pending_close(void)
{
    GPM_STORE(is_closed, true);
}

bool gpm_pending_is_closed(void)
{
    return GPM_LOAD(is_closed);
}
