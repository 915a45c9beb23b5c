#include "src/device/timed_launches.h"

#include "src/device/thread_calls.h"
#include "src/record/call_tree.h"
#include "src/runtime/this_thread.h"

/* Recording the second event may take so many times as long as a launch before it is a stall. */
enum { STALL_LAUNCHES = 2 };

static gpm_launch_listener *listener;

void gpm_time_next_launch(gpm_launch_listener *done, uint64_t cookie, bool must_be_measured)
{
    struct gpm_thread *thread = gpm_thread();
    if (!thread)
        return;
    if (GPM_LOAD(listener) != done)
        GPM_STORE(listener, done);
    gpm_thread_calls(thread)->next_cookie = cookie;
    gpm_thread_calls(thread)->must_measure_next = must_be_measured;
}

bool gpm_cancel_next_launch(void)
{
    struct gpm_thread *thread = gpm_thread();
    if (!thread || !gpm_thread_calls(thread)->next_cookie)
        return false;
    gpm_thread_calls(thread)->next_cookie = 0;
    return true;
}

void gpm_launch_tell_listener(uint64_t cookie, gpm_ref node, struct gpm_interval ticks,
                              bool is_measured)
{
    if (cookie)
        GPM_LOAD(listener)(cookie, node, ticks, is_measured);
}

/* The launching thread has counted the launch in its own node, as untimed. */
static void add_to_tree(const struct gpm_node *launched, uint64_t end_ticks, int64_t ns)
{
    struct gpm_node *node = gpm_node_shared(launched->parent, launched->tag, launched->name);
    if (!node)
        return;
    int64_t end = gpm_bins_axis_ns(end_ticks);
    gpm_bins_add(node, GPM_MAX(end - ns, 0), end, (struct gpm_sums){.timed = 1, .total = ns});
    gpm_node_add_time(node, ns);
    node->untimed--;
    node->unrecorded--;
}

/* If the host was held up before the second event, and the GPU then did that at once, the work may
 * have ended at any time before. */
static bool has_stalled(const struct gpm_timed_launch *launch, double tick_ns, double launch_ns)
{
    double stall_ns = STALL_LAUNCHES * launch_ns;
    return (double)(launch->ended - launch->launched) * tick_ns > stall_ns &&
           launch->queued_ns + launch->reading_ns <
               (double)(launch->ended - launch->launching) * tick_ns + stall_ns;
}

/* A record makes a copy's call longer by about as much as a launch takes, and part of that was in
 * the offset. So a reading that is this near to the class's mean tells nothing new. */
static double settle_copy(const struct gpm_launch_sample *sample, double ns, double launch_ns,
                          double *error_ns)
{
    double mean = sample->timed ? sample->sum / (double)sample->timed : ns;
    *error_ns = GPM_MIN(*error_ns + launch_ns / 2, GPM_MAX(mean, launch_ns) / 4);
    return GPM_MIN(GPM_MAX(mean, ns - launch_ns), ns + launch_ns);
}

static void add(const struct gpm_timed_launch *launch, double tick_ns, double launch_ns)
{
    struct gpm_launch_class *class = launch->class;
    const struct gpm_node *launched = gpm_journal_at(class->sample.node);
    struct gpm_event_reading reading = {
        .ns = launch->reading_ns,
        .queued_ns = launch->queued_ns,
        .launch_ns =
            launch->blocks ? launch_ns : (double)(launch->launched - launch->launching) * tick_ns,
        .is_copy = (launched->tag & GPM_TAG_KIND) != GPM_GPU_KERNEL};
    bool is_sound = !has_stalled(launch, tick_ns, launch_ns);
    if (launch->is_for_calibration) {
        if (is_sound)
            gpm_event_offset_learn(&class->offsets, reading, (double)launch->recorded_ns);
        return;
    }
    struct gpm_event_offset offset = gpm_event_offset(&class->offsets, reading);
    /* Noise can put a short launch below 0. The estimate keeps that, or it would be too high. */
    double ns = is_sound ? reading.ns - offset.ns : (double)class->recent_ns;
    if (reading.is_copy)
        ns = settle_copy(&class->sample, ns, launch_ns, &offset.error_ns);
    uint64_t end = launch->launching + (uint64_t)((reading.queued_ns + reading.ns) / tick_ns);
    end = GPM_MIN(end, gpm_clock_ticks());
    gpm_launch_tell_listener(launch->cookie, class->sample.node,
                             (struct gpm_interval){end - (uint64_t)(GPM_MAX(ns, 0) / tick_ns), end},
                             is_sound);
    if (!is_sound)
        return;
    gpm_launch_sample_add(&class->sample, launch->block, ns, offset.error_ns);
    gpm_launch_class_learn(class, ns);
    add_to_tree(launched, end, (int64_t)GPM_MAX(ns, 0));
}

void gpm_timed_launches_add(const struct gpm_timed_launch *first, double launch_ns)
{
    double tick_ns = gpm_clock_ns_per_tick();
    for (const struct gpm_timed_launch *launch = first; launch; launch = launch->next)
        add(launch, tick_ns, launch_ns);
}
