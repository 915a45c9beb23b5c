#include "src/device/timed_launches.h"

#include "src/device/launch_callers.h"
#include "src/device/thread_calls.h"
#include "src/record/call_tree.h"
#include "src/record/copies.h"
#include "src/runtime/this_thread.h"

/* Recording the second event may take so many times as long as a launch before it is a stall. */
enum { STALL_LAUNCHES = 2 };
/* After a long wait that call is slow anyway, so it may take one such part of the wait. */
enum { PARTS_OF_A_BLOCKING_COPY = 50 };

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
    if (cookie & GPM_CALLER_COOKIE)
        gpm_launch_caller_add_time(cookie, node, ticks);
    else if (cookie)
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

static double usual_ns(const struct gpm_launch_class *class)
{
    return class->has_records ? class->sample.sum / (double)class->sample.timed : 0;
}

/* The reading may itself be of a host that lost its core, so it is trusted only for a copy that has
 * no like and stands for no others. */
static double harmless_stall_ns(const struct gpm_timed_launch *launch)
{
    bool is_alone = !launch->class->has_records && launch->stretch.size <= 1;
    double ns = is_alone ? launch->reading_ns : usual_ns(launch->class);
    return launch->blocks ? ns / PARTS_OF_A_BLOCKING_COPY : 0;
}

/* If the host was held up before the second event, and the GPU then did that at once, the work may
 * have ended at any time before. */
static bool has_stalled(const struct gpm_timed_launch *launch, double tick_ns, double launch_ns)
{
    double stall_ns = STALL_LAUNCHES * launch_ns;
    double harmless_ns = harmless_stall_ns(launch);
    return (double)(launch->ended - launch->launched) * tick_ns > GPM_MAX(stall_ns, harmless_ns) &&
           launch->queued_ns + launch->reading_ns <
               (double)(launch->ended - launch->launching) * tick_ns + stall_ns;
}

/* Its row took it to last as long as its class had of late. Where nothing was known of that, the
 * rest of its stretch is without a time too. */
static void correct_copy(const struct gpm_timed_launch *launch, int64_t ns)
{
    int64_t others_ns = launch->assumed_ns ? 0 : GPM_MAX(launch->stretch.size - 1, 0) * ns;
    GPM_ADD(launch->copy_row->total_ns, ns + others_ns - launch->assumed_ns);
    GPM_ADD(launch->copy_row->untimed_ns, others_ns - launch->assumed_ns);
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
    struct gpm_event_time time =
        gpm_event_time(&class->offsets, reading, usual_ns(class), launch_ns);
    double ns = is_sound ? time.ns : (double)class->recent_ns;
    uint64_t end = launch->launching + (uint64_t)((reading.queued_ns + reading.ns) / tick_ns);
    end = GPM_MIN(end, gpm_clock_ticks());
    gpm_launch_tell_listener(launch->cookie, class->sample.node,
                             (struct gpm_interval){end - (uint64_t)(GPM_MAX(ns, 0) / tick_ns), end},
                             is_sound);
    if (!is_sound)
        return;
    gpm_launch_sample_add(&class->sample, launch->stretch, ns, time.error_ns);
    gpm_launch_class_learn(class, ns);
    add_to_tree(launched, end, (int64_t)GPM_MAX(ns, 0));
    if (launch->copy_row)
        correct_copy(launch, (int64_t)ns);
}

void gpm_timed_launches_add(const struct gpm_timed_launch *first, double launch_ns)
{
    double tick_ns = gpm_clock_ns_per_tick();
    for (const struct gpm_timed_launch *launch = first; launch; launch = launch->next)
        add(launch, tick_ns, launch_ns);
}
