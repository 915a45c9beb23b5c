#include "src/record/detached_ranges.h"

#include "src/base/array.h"
#include "src/format/limits.h"
#include "src/journal/collector_status.h"
#include "src/journal/labels.h"
#include "src/record/node.h"
#include "src/record/numbered_labels.h"
#include "src/record/time_bins.h"
#include "src/record/timeline.h"

#include <pthread.h>

/* Each range has a node of its own, which is reused by the next range of that name. */
struct range {
    struct gpm_node *node;
    uint32_t next_free;
    bool is_free;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_array ranges = GPM_ARRAY_OF(struct range); /* by id - 1 */
static struct gpm_map free_lists = GPM_MAP_OF(uint32_t);     /* the first id, by name and kind */
static size_t live_count;

static struct range *range_at(uint32_t id)
{
    return id && id <= ranges.count ? gpm_array_at(&ranges, id - 1) : NULL;
}

static struct range *live_range(uint32_t id)
{
    struct range *range = range_at(id);
    return range && !range->is_free ? range : NULL;
}

static uint32_t refuse(void)
{
    gpm_status_drop(&gpm_recorder_status, 1, "too many sections or ranges at once");
    return 0;
}

static uint32_t acquire(enum gpm_kind kind, gpm_ref name)
{
    uint32_t *first_free = name ? gpm_map_find(&free_lists, name, kind) : NULL;
    uint32_t id = first_free ? *first_free : 0;
    if (id) {
        *first_free = range_at(id)->next_free;
        range_at(id)->is_free = false;
        return id;
    }
    if (ranges.count >= GPM_MAX_NODES)
        return refuse();
    struct gpm_node *node = gpm_node_new(0, kind, name, 0);
    if (!node)
        return 0;
    struct range *range = gpm_array_add(&ranges, 1);
    if (!range)
        return refuse();
    range->node = node;
    if (kind == GPM_NVTX)
        gpm_note_numbered_label(node);
    return (uint32_t)ranges.count;
}

uint32_t gpm_detached_create(enum gpm_kind kind, const char *label)
{
    gpm_ref own_name = gpm_text_within_limits(kind == GPM_NVTX ? gpm_fold_label(label) : label);
    gpm_ref name = own_name ? own_name : gpm_text(GPM_OVERFLOW_LABEL);
    pthread_mutex_lock(&lock);
    /* Ranges that are never ended must not use up the nodes that all else needs. */
    uint32_t id = live_count < GPM_MAX_DETACHED_RANGES ? acquire(kind, name) : refuse();
    live_count += id != 0;
    pthread_mutex_unlock(&lock);
    if (id && !own_name)
        gpm_status_drop(&gpm_recorder_status, 1, GPM_TOO_MANY_LABELS);
    return id;
}

const struct gpm_node *gpm_detached_node(uint32_t id)
{
    pthread_mutex_lock(&lock);
    const struct range *range = live_range(id);
    const struct gpm_node *node = range ? range->node : NULL;
    pthread_mutex_unlock(&lock);
    return node;
}

void gpm_detached_start(uint32_t id)
{
    pthread_mutex_lock(&lock);
    struct range *range = live_range(id);
    if (range && !range->node->opened && !(gpm_mode_get() & GPM_MODE_UNMEASURED))
        range->node->opened = gpm_clock_ticks();
    pthread_mutex_unlock(&lock);
}

static void stop(struct gpm_node *node, uint64_t now)
{
    uint64_t opened = node->opened;
    if (opened && gpm_timeline_is_on() && gpm_this_thread)
        gpm_timeline_span(gpm_this_thread, node, now);
    node->opened = 0;
    if (opened)
        gpm_node_add_occurrence(node, now, now > opened ? (int64_t)(now - opened) : 0);
}

void gpm_detached_stop(uint32_t id)
{
    uint64_t now = gpm_clock_ticks();
    pthread_mutex_lock(&lock);
    struct range *range = live_range(id);
    if (range)
        stop(range->node, now);
    pthread_mutex_unlock(&lock);
}

void gpm_detached_destroy(uint32_t id)
{
    uint64_t now = gpm_clock_ticks();
    pthread_mutex_lock(&lock);
    struct range *range = live_range(id);
    if (range) {
        stop(range->node, now);
        uint32_t *first_free = gpm_map_put(&free_lists, range->node->name, range->node->tag);
        live_count--;
        range->is_free = true;
        range->next_free = first_free ? *first_free : 0;
        if (first_free)
            *first_free = id;
    }
    pthread_mutex_unlock(&lock);
}
