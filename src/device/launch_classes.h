/* The classes of launches that are sampled apart: those of one thread and node whose sizes, in
 * threads or bytes, are within a factor of two. A class lies in the journal. */
#ifndef GPM_DEVICE_LAUNCH_CLASSES_H
#define GPM_DEVICE_LAUNCH_CLASSES_H

#include "src/device/event_offset.h"
#include "src/device/launch_sampler.h"
#include "src/format/launch_estimate.h"
#include "src/journal/journal.h"

struct gpm_launch_class {
    /* The launching thread counts in it, and the rest is under tracing.c's records lock. */
    struct gpm_launch_sample sample;
    /* For the launching thread. The usual launch touches one cache line, from sample.launches on.
     */
    uint32_t size_class;
    gpm_ref follower; /* the class that the thread launched next, last time */
    struct gpm_launch_sampler sampler;
    int64_t stretch_first; /* sample.launches when the stretch began */
    gpm_ref sibling;       /* the node's next class; the first is its `cached_row` */
    /* Written under the records lock, and read by the launching thread; 0 until one is timed. */
    uint64_t recent_ns, root_mean_square_ns;
    /* Under the records lock. */
    struct gpm_event_offsets offsets;
    gpm_ref older; /* in the list of all classes */
    bool has_records;
};

_Static_assert(offsetof(struct gpm_launch_class, sample.launches) % GPM_RECORD_ALIGNMENT == 0,
               "a launch touches one cache line of its class");

GPM_HOT uint32_t gpm_size_class_of(uint64_t size)
{
    return 63 - (uint32_t)__builtin_clzll(size | 1);
}

struct gpm_launch_class *gpm_launch_class_search(struct gpm_node *node, uint32_t size_class);

/* For the thread that owns the node. NULL if the journal is full. */
GPM_HOT struct gpm_launch_class *gpm_launch_class(struct gpm_node *node, uint64_t size)
{
    struct gpm_launch_class *class = gpm_journal_at(node->cached_row);
    if (GPM_LIKELY(node->cached_row && class->size_class == gpm_size_class_of(size)))
        return class;
    return gpm_launch_class_search(node, gpm_size_class_of(size));
}

/* The caller of these holds the records lock. */

/* Follows each addition of a time to class->sample. */
void gpm_launch_class_learn(struct gpm_launch_class *class, double ns);
/* The estimated time of all launches that had no record. */
double gpm_launch_classes_total_ns(void);
/* The part of that in kernels that communicate. */
double gpm_launch_classes_communication_ns(void);

#endif
