#include "src/record/instances.h"

#include "src/format/limits.h"
#include "src/journal/journal.h"

#include <pthread.h>

enum { MAX_CHUNKS = GPM_MAX_INSTANCES / GPM_CHUNK_INSTANCES };

uint64_t gpm_instance_threshold = 1;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_instance_chunk *chunks[MAX_CHUNKS];
static uint32_t group_tags[GPM_MAX_INSTANCES]; /* for each instance */
static size_t capacity, count;
static size_t described; /* the instances before this one have their samples */

static struct gpm_instance *slot(size_t index)
{
    return &chunks[index / GPM_CHUNK_INSTANCES]->instances[index % GPM_CHUNK_INSTANCES];
}

static uint32_t tag_of(const struct gpm_instance_group *group)
{
    return (uint32_t)(group->id >> 32);
}

static bool add_chunk(void)
{
    if (capacity == GPM_MAX_INSTANCES)
        return false;
    const gpm_ref chunk =
        gpm_journal_append(GPM_RECORD_INSTANCES, &(struct gpm_record){0}, sizeof(struct gpm_record),
                           NULL, sizeof(struct gpm_instance_chunk) - sizeof(struct gpm_record));
    if (!chunk)
        return false;
    chunks[capacity / GPM_CHUNK_INSTANCES] = gpm_journal_at(chunk);
    capacity += GPM_CHUNK_INSTANCES;
    return true;
}

/* The key comes last, so that a killed process leaves no instance that is half another. */
static void fill(struct gpm_instance *to, struct gpm_instance from)
{
    const uint64_t key = from.key;
    GPM_STORE(to->key, 0);
    from.key = 0;
    *to = from;
    GPM_STORE(to->key, key);
}

/* Removes the instances that the threshold no longer keeps, and those of `forgotten`, if any. */
static void thin_out(const struct gpm_instance_group *forgotten)
{
    size_t kept = 0, kept_described = 0;
    for (size_t i = 0; i < count; i++) {
        const struct gpm_instance instance = *slot(i);
        GPM_STORE(slot(i)->key, 0);
        if (gpm_instance_is_kept(instance.key, instance.period, gpm_instance_threshold) &&
            !(forgotten && group_tags[i] == tag_of(forgotten))) {
            group_tags[kept] = group_tags[i];
            fill(slot(kept++), instance);
            kept_described += i < described;
        }
    }
    count = kept;
    described = kept_described;
}

static void double_threshold(void)
{
    GPM_STORE(gpm_instance_threshold, 2 * gpm_instance_threshold);
    GPM_STORE(chunks[0]->threshold, gpm_instance_threshold);
    thin_out(NULL);
}

static void make_room(void)
{
    if (!capacity) /* the journal is full, so later calls need not try */
        GPM_STORE(gpm_instance_threshold, UINT64_MAX);
    while (count > capacity / 4 * 3 && gpm_instance_threshold < UINT64_C(1) << 62)
        double_threshold();
}

void gpm_instance_keep(const struct gpm_instance_group *group, uint64_t number, gpm_ref node,
                       uint64_t end, uint64_t duration, uint64_t blocked)
{
    struct gpm_instance instance = {.key = gpm_instance_key(group, number),
                                    .end = end,
                                    .period = end - GPM_LOAD(group->last_end),
                                    .duration = duration,
                                    .blocked = blocked - GPM_LOAD(group->last_blocked),
                                    .node = node,
                                    .members = group->members,
                                    .sampled_ns = GPM_UNKNOWN};
    if (instance.period == instance.end) /* the group's first */
        instance.period -= gpm_journal_header()->start_ticks;
    if (instance.period > instance.end || instance.duration > instance.period)
        instance.period = instance.duration; /* it overlapped the one before */
    if (instance.blocked > instance.period)  /* it is another thread's, or not given */
        instance.blocked = 0;
    pthread_mutex_lock(&mutex);
    if (count == capacity && !add_chunk())
        make_room();
    if (count < capacity &&
        gpm_instance_is_kept(instance.key, instance.period, gpm_instance_threshold)) {
        group_tags[count] = tag_of(group);
        fill(slot(count++), instance);
    }
    pthread_mutex_unlock(&mutex);
}

void gpm_instances_forget(const struct gpm_instance_group *group)
{
    pthread_mutex_lock(&mutex);
    thin_out(group);
    pthread_mutex_unlock(&mutex);
}

void gpm_instances_describe(uint64_t ticks, void (*describe)(struct gpm_instance *instance))
{
    pthread_mutex_lock(&mutex);
    for (; described < count && slot(described)->end <= ticks; described++)
        describe(slot(described));
    pthread_mutex_unlock(&mutex);
}
