#include "src/device/launch_classes.h"

#include "src/base/hash_map.h"
#include "src/base/square_root.h"
#include "src/journal/labels.h"

#include <string.h>

static gpm_ref newest;

static uint64_t hash_of_name(const struct gpm_node *node)
{
    const char *name = gpm_text_at(node->name);
    return gpm_hash(name, strlen(name));
}

/* Names are the same on all ranks, where references are not. */
static uint64_t seed_of(const struct gpm_node *node, uint32_t size_class)
{
    uint64_t seed = hash_of_name(node) + size_class;
    for (; node->parent; node = gpm_journal_at(node->parent))
        seed = seed * 31 + hash_of_name(node);
    return seed;
}

static struct gpm_launch_class *add_class(struct gpm_node *node, uint32_t size_class)
{
    struct gpm_launch_class empty = {.sample.node = gpm_journal_ref(node),
                                     .sampler.seed = seed_of(node, size_class),
                                     .sibling = node->cached_row,
                                     .size_class = size_class};
    gpm_ref ref = gpm_journal_append(GPM_RECORD_LAUNCH_SAMPLE, &empty, sizeof empty, NULL, 0);
    if (!ref)
        return NULL;
    struct gpm_launch_class *class = gpm_journal_at(node->cached_row = ref);
    for (class->older = GPM_LOAD(newest); !__atomic_compare_exchange_n(
             &newest, &class->older, ref, true, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE);)
        continue;
    return class;
}

struct gpm_launch_class *gpm_launch_class_search(struct gpm_node *node, uint32_t size_class)
{
    for (gpm_ref ref = node->cached_row; ref;) {
        struct gpm_launch_class *class = gpm_journal_at(ref);
        if (class->size_class == size_class)
            return class;
        ref = class->sibling;
    }
    return add_class(node, size_class);
}

void gpm_launch_class_learn(struct gpm_launch_class *class, double ns)
{
    enum { RECENT = 8, EARLY = 64 };
    int64_t timed = class->sample.timed;
    double recent = (double)class->recent_ns;
    recent += (GPM_MAX(ns, 1) - recent) / (double)GPM_MIN(timed, RECENT);
    GPM_STORE(class->recent_ns, (uint64_t)recent);
    /* A root takes longer than all else that is done for a record. */
    if (timed < EARLY || timed % EARLY == 0 || class->sample.stretches) {
        double root = gpm_square_root(class->sample.squares / (double)timed);
        GPM_STORE(class->root_mean_square_ns, (uint64_t)GPM_MAX(root, recent));
    }
}

static double total_ns(bool is_for_communication)
{
    double total = 0;
    for (gpm_ref ref = GPM_LOAD(newest); ref;) {
        const struct gpm_launch_class *class = gpm_journal_at(ref);
        const struct gpm_node *node = gpm_journal_at(class->sample.node);
        if (!is_for_communication || gpm_tag_role(node->tag) == GPM_ROLE_COMMUNICATION)
            total += GPM_MAX(gpm_launch_sample_estimate(&class->sample).ns, 0);
        ref = class->older;
    }
    return total;
}

double gpm_launch_classes_total_ns(void)
{
    return total_ns(false);
}

double gpm_launch_classes_communication_ns(void)
{
    return total_ns(true);
}
