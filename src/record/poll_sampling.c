#include "src/record/poll_sampling.h"

#include "src/base/errno_guard.h"
#include "src/base/float_env.h"
#include "src/base/timeout.h"
#include "src/record/event_cost.h"

#include <sys/resource.h>
#include <time.h>

enum {
    ALWAYS_TIMED = 4096, /* the first polls of each node */
    /* Sampling starts once this many polls in a row have come at least as fast as DENSE_NS. */
    DENSE_POLLS = 256,
    DENSE_NS = 4000,
    /* A stretch has a gap if it is longer by this than dense polls explain. */
    GAP_NS = 100000,
    TIMED_PER_GAP = 50, /* after a gap, all polls are timed for this many times its length */
    MOST_UNBOOKED_GAPS = 128,
    BATCH = 256,
};

static int64_t dense_ticks, gap_ticks; /* 0 while sampling is not allowed */
static int64_t batch_cost_ticks;       /* what BATCH untimed polls cost */

static gpm_ref append_estimate(const struct gpm_poll_estimate *estimate)
{
    return gpm_journal_append(GPM_RECORD_POLL_ESTIMATE, estimate, sizeof *estimate, NULL, 0);
}

static __attribute__((noinline)) void poll_nothing(struct gpm_thread *thread)
{
    struct gpm_node *node = gpm_predicted_child_at(thread, GPM_MPI, NULL);
    if (node && gpm_poll_may_go_untimed(thread, node) &&
        gpm_poll_try_to_enter_untimed(thread, node)) {
        __asm__ volatile("" : : : "memory"); /* in place of the program's call */
        gpm_poll_try_to_leave_untimed(thread, node, thread->polls.skip_pulses);
    }
}

/* An untimed poll is too short to time its own wrapper, so its steps are timed in a loop, on nodes
 * that are in no tree. They are about half of the wrapper's instructions; the rest pass on the
 * arguments and look after the requests. */
static int64_t time_untimed_polls(void)
{
    static struct gpm_thread thread;
    const struct gpm_poll_estimate blank = {
        .sums = {.tag = GPM_MPI, .opened = GPM_OPEN_UNMEASURED}};
    const gpm_ref parent = append_estimate(&blank), child = append_estimate(&blank);
    if (!parent || !child)
        return 0;
    struct gpm_node *node = gpm_journal_at(child);
    node->parent = node->cached_row = parent;
    node->next = child;
    node->bin_end = UINT64_MAX;
    int64_t fastest = INT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
        thread.predicted_child = &node->next;
        thread.polls =
            (struct gpm_polls){.skip_pulses = GPM_LOAD(gpm_poll_pulses), .countdown = BATCH};
        const uint64_t start = gpm_clock_ticks();
        for (int poll = 0; poll < BATCH; poll++)
            poll_nothing(&thread);
        const int64_t ticks = (int64_t)(gpm_clock_ticks() - start);
        if (!thread.polls.countdown) /* no pulse has cut it short */
            fastest = GPM_MIN(fastest, ticks);
    }
    return fastest == INT64_MAX ? 0 : 2 * fastest;
}

void gpm_polls_allow_sampling(void)
{
    GPM_PRESERVE_FLOAT_ENV;
    const double ns_per_tick = gpm_tick_ns(gpm_journal_header());
    batch_cost_ticks = time_untimed_polls();
    gap_ticks = (int64_t)(GAP_NS / ns_per_tick);
    dense_ticks = (int64_t)(DENSE_NS / ns_per_tick);
}

static struct gpm_poll_estimate *estimate_of(const struct gpm_node *node)
{
    return gpm_journal_at(node->cached_row);
}

static void create_estimate(struct gpm_node *node)
{
    const struct gpm_poll_estimate estimate = {
        .sums = {.parent = gpm_journal_ref(node), .tag = node->tag}};
    node->cached_row = append_estimate(&estimate);
}

static int64_t untimed_in_stretch(const struct gpm_polls *polls)
{
    return polls->stretch_countdown - polls->countdown;
}

/* The longest that the stretch can be without a gap. */
static int64_t longest_stretch(const struct gpm_polls *polls)
{
    return gap_ticks + untimed_in_stretch(polls) * dense_ticks;
}

static struct gpm_scheduling read_scheduling(void)
{
    GPM_PRESERVE_ERRNO;
    struct rusage usage = {0};
    struct timespec used = {0};
    getrusage(RUSAGE_THREAD, &usage);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (struct gpm_scheduling){.off_cpu_ns = (int64_t)gpm_clock_ns() -
                                                 used.tv_sec * GPM_SECOND - used.tv_nsec,
                                   .sleeps = usage.ru_nvcsw,
                                   .preemptions = usage.ru_nivcsw};
}

/* Whether the thread has just waited for a core for nearly all of this time. */
static bool was_preempted(struct gpm_polls *polls, int64_t ticks)
{
    const struct gpm_scheduling before = polls->scheduling, now = read_scheduling();
    polls->scheduling = now;
    return now.preemptions > before.preemptions && now.sleeps == before.sleeps &&
           now.off_cpu_ns - before.off_cpu_ns > gpm_ticks_to_ns((uint64_t)ticks) * 3 / 4;
}

/* Adds time that is no sample, and so no part of the sample's variance. */
static void add_gap(const struct gpm_node *node, uint64_t end, int64_t time, int64_t doubt)
{
    struct gpm_poll_estimate *estimate = estimate_of(node);
    gpm_bins_add_ticks(&estimate->sums, end, time, false);
    estimate->sums.total += time;
    estimate->doubt += doubt;
}

static void stop_sampling(struct gpm_polls *polls, uint64_t until)
{
    polls->is_sampling = false;
    polls->dense = 0;
    polls->all_timed_until = GPM_MAX(polls->all_timed_until, until);
}

static void start_stretch(struct gpm_polls *polls, uint64_t now)
{
    if (polls->stretch_pulses != GPM_LOAD(gpm_poll_pulses))
        polls->scheduling = read_scheduling();
    polls->stretch_start = now;
    polls->stretch_countdown = polls->countdown;
    polls->stretch_pulses = GPM_LOAD(gpm_poll_pulses);
    polls->skip_pulses = polls->is_sampling && !gpm_mode_get() ? polls->stretch_pulses : 0;
}

/* Ends a stretch of untimed polls. `is_pulsed` says that a pulse came within the last one. */
static void end_stretch(struct gpm_polls *polls, uint64_t end, bool is_pulsed)
{
    const int64_t length = GPM_MAX((int64_t)(end - polls->stretch_start), 0);
    polls->uncharged += untimed_in_stretch(polls);
    if (polls->uncharged >= 16 * BATCH) {
        gpm_event_cost_add_ticks(polls->uncharged * batch_cost_ticks / BATCH);
        polls->uncharged = 0;
    }
    if (length <= longest_stretch(polls)) {
        polls->unbooked = GPM_MIN(polls->unbooked + length, MOST_UNBOOKED_GAPS * gap_ticks);
        if (polls->recent_length > MOST_UNBOOKED_GAPS * gap_ticks) {
            polls->recent_length /= 2;
            polls->recent_booked /= 2;
        }
        polls->recent_length += length;
    } else if (is_pulsed) { /* what came before the pulse may still have been work */
        add_gap(polls->last_node, end, length, GPM_MIN(length, MOST_UNBOOKED_GAPS * gap_ticks) / 4);
        stop_sampling(polls, end);
    } else if (polls->stretch_pulses != GPM_LOAD(gpm_poll_pulses)) { /* it came between two polls */
        stop_sampling(polls, end);
    } else if (was_preempted(polls, length)) {
        const int64_t percent = 100 * polls->recent_booked / (polls->recent_length + 1);
        add_gap(polls->last_node, end, length * GPM_MIN(percent, 100) / 100, length / 8);
    } else {
        add_gap(polls->last_node, end, 0, length / 2);
        stop_sampling(polls, end + (uint64_t)length * TIMED_PER_GAP);
    }
}

void gpm_poll_add_untimed(struct gpm_thread *thread, struct gpm_node *node, uint32_t pulses)
{
    struct gpm_polls *polls = &thread->polls;
    const uint64_t now = gpm_clock_ticks();
    polls->last_node = node;
    end_stretch(polls, now, pulses != GPM_LOAD(gpm_poll_pulses));
    start_stretch(polls, now);
    polls->skip_pulses = 0; /* so that the next poll is timed */
}

/* The untimed polls do not read the clock, and cannot have taken longer than their stretches. */
static void add_sample(struct gpm_polls *polls, const struct gpm_node *node, uint64_t now,
                       int64_t time)
{
    enum { OTHERS = GPM_POLLS_PER_SAMPLE - 1 };
    struct gpm_poll_estimate *estimate = estimate_of(node);
    const int64_t others = GPM_MAX(time - gpm_clock_read_ticks, 0) * OTHERS;
    const int64_t booked = GPM_MIN(others, polls->unbooked);
    polls->unbooked -= booked;
    polls->recent_booked += booked;
    gpm_node_add_occurrence(&estimate->sums, now, booked);
    /* The processor overlaps a poll with its neighbours more, or less, when no clock is read. */
    estimate->doubt += gpm_clock_read_ticks * OTHERS / 4;
}

static void start_sampling_if_dense(struct gpm_polls *polls, uint64_t start, uint64_t end)
{
    if (!polls->dense || (int64_t)(end - polls->stretch_start) > gap_ticks) {
        polls->dense = 0;
        polls->dense_since = start;
    }
    if (++polls->dense < DENSE_POLLS)
        return;
    polls->dense = 0;
    polls->is_sampling = (int64_t)(end - polls->dense_since) < DENSE_POLLS * dense_ticks &&
                         end > polls->all_timed_until;
}

void gpm_poll_add_timed(struct gpm_thread *thread, struct gpm_node *node, uint64_t start,
                        int64_t time, bool is_drawn)
{
    struct gpm_polls *polls = &thread->polls;
    const uint64_t end = start + (uint64_t)time;
    if (!dense_ticks)
        return;
    if (untimed_in_stretch(polls))
        end_stretch(polls, start, false);
    if (node->timed < ALWAYS_TIMED) {
        start_stretch(polls, end);
        return;
    }
    if (is_drawn && time <= longest_stretch(polls))
        add_sample(polls, node, end, time);
    if (is_drawn)
        polls->countdown = gpm_thread_random(thread, 2 * GPM_POLLS_PER_SAMPLE - 1);
    if (time > gap_ticks && !was_preempted(polls, time)) /* a slow poll makes others likely */
        stop_sampling(polls, end + (uint64_t)GPM_MIN(time, 100 * gap_ticks) * TIMED_PER_GAP);
    else if (!polls->is_sampling)
        start_sampling_if_dense(polls, start, end);
    if (polls->is_sampling && !node->cached_row)
        create_estimate(node);
    if (node->cached_row) /* so last_node is set before any poll goes untimed */
        polls->last_node = node;
    start_stretch(polls, end);
}
