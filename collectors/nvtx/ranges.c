#include "collectors/nvtx/ranges.h"

#include "collectors/nvtx/attributes.h"
#include "collectors/nvtx/followed_ranges.h"
#include "collectors/nvtx/thread_state.h"
#include "src/record/call_tree.h"
#include "src/record/detached_ranges.h"
#include "src/record/event_cost.h"
#include "src/record/timeline.h"

#include <pthread.h>

/* The ids of started ranges are never reused, and these top bits tell them from a chained
 * tool's. */
enum { ID_PREFIX = 0xe7c3, ID_PREFIX_SHIFT = 48 };

struct started_range {
    uint64_t chained_id;
    uint32_t range_id;
};

static const struct gpm_nvtx_event no_event;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_map started_ranges = GPM_MAP_OF(struct started_range);
static uint64_t last_id = (uint64_t)ID_PREFIX << ID_PREFIX_SHIFT;

static struct gpm_thread *recording_thread(void)
{
    struct gpm_thread *thread = gpm_nvtx_thread();
    return thread && !gpm_is_guarded(thread, GPM_PROVIDES_NVTX_RANGES) ? thread : NULL;
}

/* Each domain has a tag of its own, and so a stack of its own. */
static uint32_t tag_of(const struct gpm_nvtx_domain *domain)
{
    return GPM_NVTX | domain->number << GPM_TAG_NUMBER_SHIFT;
}

static bool is_measured(const struct gpm_node *node)
{
    return node && node->opened > GPM_OPEN_UNMEASURED;
}

static void add_fields(struct gpm_thread *thread, const struct gpm_nvtx_domain *domain,
                       const struct gpm_nvtx_event *event, const struct gpm_node *node,
                       bool supplied_name)
{
    if (event && (event->payload_type || event->category) && is_measured(node))
        gpm_nvtx_record_fields(thread, domain, event, node, supplied_name);
}

static const char *name_of(struct gpm_thread *thread, const struct gpm_nvtx_domain *domain,
                           const struct gpm_nvtx_event *event)
{
    return gpm_nvtx_name(thread, domain, event ? event : &no_event);
}

void gpm_nvtx_mark(const void *domain_handle, const struct gpm_nvtx_event *event)
{
    struct gpm_thread *thread = recording_thread();
    if (!thread)
        return;
    const struct gpm_nvtx_domain *domain = gpm_nvtx_domain(thread, domain_handle);
    struct gpm_node *node =
        gpm_enter(thread, gpm_child(thread, tag_of(domain), name_of(thread, domain, event)));
    add_fields(thread, domain, event, node, true);
    if (is_measured(node)) {
        if (gpm_timeline_is_on())
            gpm_timeline_mark(thread, node);
        gpm_node_add_occurrence(node, node->opened, 0);
        node->opened = GPM_OPEN_UNMEASURED;
    }
    if (node)
        gpm_leave(thread, node);
}

/* Ranges of different domains may overlap without nesting. A range that ends while another domain's
 * range is open inside it stays on the call path, so two domains that alternate would deepen the
 * path without limit. Two rules prevent that. A range that is pushed again while it is still on the
 * path reopens its node. A range that would lie under MAX_OVERLAPS ended ranges of its domain
 * becomes a detached range, as do the ranges of that domain inside it. */
enum { MAX_OVERLAPS = 2 };

static struct gpm_array *detached_pushes_of(struct gpm_thread *thread)
{
    return &gpm_nvtx_state(thread)->detached_pushes;
}

static struct gpm_nvtx_detached_push *innermost_detached(struct gpm_thread *thread, uint32_t tag)
{
    struct gpm_array *pushes = detached_pushes_of(thread);
    for (size_t i = pushes->count; i--;) {
        struct gpm_nvtx_detached_push *detached = gpm_array_at(pushes, i);
        if (detached->tag == tag)
            return detached;
    }
    return NULL;
}

static const struct gpm_node *push_detached(struct gpm_thread *thread, uint32_t tag,
                                            const char *name)
{
    uint32_t range_id = gpm_detached_create(GPM_NVTX, name);
    struct gpm_nvtx_detached_push *detached =
        range_id ? gpm_array_add(detached_pushes_of(thread), 1) : NULL;
    if (!detached) {
        if (range_id)
            gpm_status_drop(&gpm_nvtx_status, 1, "no memory for a range");
        gpm_detached_destroy(range_id);
        thread->lost_pushes++;
        return NULL;
    }
    *detached = (struct gpm_nvtx_detached_push){.tag = tag, .range_id = range_id};
    gpm_detached_start(range_id);
    return gpm_detached_node(range_id);
}

static void pop_detached(struct gpm_thread *thread, struct gpm_nvtx_detached_push *detached)
{
    gpm_detached_destroy(detached->range_id);
    struct gpm_array *pushes = detached_pushes_of(thread);
    const struct gpm_nvtx_detached_push *last = gpm_array_at(pushes, pushes->count - 1);
    memmove(detached, detached + 1, (size_t)(last - detached) * sizeof *detached);
    pushes->count--;
}

static const struct gpm_node *push(struct gpm_thread *thread, uint32_t tag, const char *name)
{
    if (thread->lost_pushes)
        return gpm_push(thread, tag, name);
    if (innermost_detached(thread, tag))
        return push_detached(thread, tag, name);

    int overlaps = 0;
    bool has_open_descendant = false;
    for (struct gpm_node *node = thread->top, *parent; node != thread->root; node = parent) {
        parent = gpm_journal_at(node->parent);
        if (node->tag != tag)
            continue;
        has_open_descendant |= node->opened != 0;
        if (node->opened)
            continue;
        /* Ranges of one domain that ended together are one overlap. */
        bool is_outermost = parent->tag != tag || parent->opened;
        overlaps += is_outermost;
        if (strcmp(gpm_text_at(node->name), name) != 0)
            continue;
        /* Reopening the node here would make readers count its time as part of another range of its
         * domain. */
        if (has_open_descendant || !is_outermost)
            return push_detached(thread, tag, name);
        node->opened =
            gpm_mode_get() & GPM_MODE_UNMEASURED ? GPM_OPEN_UNMEASURED : gpm_clock_ticks();
        return node;
    }
    return overlaps < MAX_OVERLAPS ? gpm_push(thread, tag, name) : push_detached(thread, tag, name);
}

void gpm_nvtx_push(const void *domain_handle, const struct gpm_nvtx_event *event)
{
    struct gpm_thread *thread = recording_thread();
    if (!thread)
        return;
    GPM_SAMPLE_HOOK_COST(thread);
    const struct gpm_nvtx_domain *domain = gpm_nvtx_domain(thread, domain_handle);
    const char *name = name_of(thread, domain, event);
    const struct gpm_node *node =
        GPM_UNLIKELY(domain->is_followed)
            ? gpm_nvtx_push_followed(thread, domain, tag_of(domain), name, event)
            : push(thread, tag_of(domain), name);
    add_fields(thread, domain, event, node, true);
}

void gpm_nvtx_pop(const void *domain_handle, const struct gpm_nvtx_event *event)
{
    struct gpm_thread *thread = recording_thread();
    if (!thread)
        return;
    GPM_SAMPLE_HOOK_COST(thread);
    const struct gpm_nvtx_domain *domain = gpm_nvtx_domain(thread, domain_handle);
    uint32_t tag = tag_of(domain);
    if (GPM_UNLIKELY(domain->is_followed))
        tag = gpm_nvtx_end_followed(thread, domain, tag, event);
    struct gpm_nvtx_detached_push *detached =
        thread->lost_pushes ? NULL : innermost_detached(thread, tag);
    if (event && !thread->lost_pushes)
        add_fields(thread, domain, event,
                   detached ? gpm_detached_node(detached->range_id) : gpm_innermost(thread, tag),
                   false);
    if (detached)
        pop_detached(thread, detached);
    else
        gpm_pop(thread, tag);
}

uint64_t gpm_nvtx_start(const void *domain_handle, const struct gpm_nvtx_event *event,
                        uint64_t chained_id)
{
    struct gpm_thread *thread = recording_thread();
    if (!thread)
        return chained_id;
    const struct gpm_nvtx_domain *domain = gpm_nvtx_domain(thread, domain_handle);
    uint32_t range_id = gpm_detached_create(GPM_NVTX, name_of(thread, domain, event));
    if (!range_id)
        return chained_id;

    pthread_mutex_lock(&lock);
    uint64_t id = ++last_id;
    struct started_range *range = gpm_map_put(&started_ranges, id, 0);
    if (range)
        *range = (struct started_range){.chained_id = chained_id, .range_id = range_id};
    pthread_mutex_unlock(&lock);
    if (!range) {
        gpm_status_drop(&gpm_nvtx_status, 1, "no memory for a range");
        gpm_detached_destroy(range_id);
        return chained_id;
    }
    gpm_detached_start(range_id);
    add_fields(thread, domain, event, gpm_detached_node(range_id), true);
    return id;
}

uint64_t gpm_nvtx_end(const void *domain_handle, const struct gpm_nvtx_event *event, uint64_t id)
{
    if (id >> ID_PREFIX_SHIFT != ID_PREFIX)
        return id;
    struct gpm_thread *thread = gpm_nvtx_thread();
    if (!thread)
        return 0;

    pthread_mutex_lock(&lock);
    struct started_range *entry = gpm_map_find(&started_ranges, id, 0), range = {0};
    if (entry) {
        range = *entry;
        gpm_map_remove(&started_ranges, entry);
    }
    pthread_mutex_unlock(&lock);
    if (!range.range_id)
        gpm_status_drop(&gpm_nvtx_status, 1, "a range was ended twice");
    if (event)
        add_fields(thread, gpm_nvtx_domain(thread, domain_handle), event,
                   gpm_detached_node(range.range_id), false);
    gpm_detached_destroy(range.range_id);
    return range.chained_id;
}
