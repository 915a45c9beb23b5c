/* Pairs of CUDA events around the launches that are timed without activity records. Nothing here
 * waits for the GPU. A launch that gets no pair, or whose pair fails, is simply not timed. */
#ifndef GPM_DEVICE_EVENT_PAIRS_H
#define GPM_DEVICE_EVENT_PAIRS_H

#include "src/device/backend.h"
#include "src/device/launch_classes.h"

struct gpm_timed_launch {
    /* The caller's to fill in. */
    struct gpm_launch_class *class;
    struct gpm_launch_stretch stretch;
    uint64_t cookie;
    bool is_for_calibration; /* the launch has a record too */
    bool blocks;             /* the call returns only when the work is under way, or done */
    uint32_t correlation_id;
    uint64_t recorded_ns;            /* from its record; 0 until that has come */
    struct gpm_copies_row *copy_row; /* of a copy that has no record; else NULL */
    int64_t assumed_ns;              /* what that row was given for it */

    /* In ticks: before and after the first event was recorded, and likewise the second. */
    uint64_t begun, launching, launched, ended;
    /* Once the GPU has done the work. */
    double reading_ns, queued_ns;

    void *events[2], *queue;
    struct gpm_event_pool *pool;
    struct gpm_timed_launch *next;
};

void gpm_event_pairs_start(const struct gpm_backend *backend);

/* For the launching thread, as the driver's call begins and as it returns. The first gives NULL if
 * there is no pair to be had, and the second false if it has taken the pair back. */
struct gpm_timed_launch *gpm_event_pair_begin(void *context, void *queue);
bool gpm_event_pair_end(struct gpm_timed_launch *launch, bool has_run);
/* Hands a pair that has ended over for collection. The caller may not touch it again. */
void gpm_event_pair_submit(struct gpm_timed_launch *launch);

/* A number from 1 that fits a pending launch, and back. */
uint16_t gpm_event_pair_number(const struct gpm_timed_launch *launch);
struct gpm_timed_launch *gpm_event_pair_numbered(uint16_t number);

/* Any thread may call these two, but not with tracing.c's records lock: they call the driver. */

/* Gives `take` the launches that have ended, as a list in order of launch. Returns whether any
 * have not. */
bool gpm_event_pairs_collect(void (*take)(const struct gpm_timed_launch *first));
/* A context may be about to end, and its events with it. Launches that are not yet collected are
 * then not timed. */
void gpm_event_pairs_destroy(void);

#endif
