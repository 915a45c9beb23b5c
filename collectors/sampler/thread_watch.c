#include "collectors/sampler/thread_watch.h"

#include "collectors/sampler/activity.h"
#include "collectors/sampler/capture.h"
#include "collectors/sampler/instance_samples.h"
#include "collectors/sampler/io_watch.h"
#include "collectors/sampler/proc_files.h"
#include "collectors/sampler/recent_stacks.h"
#include "collectors/sampler/stack_store.h"
#include "src/base/clock.h"
#include "src/base/timeout.h"
#include "src/journal/binned_rows.h"
#include "src/journal/labels.h"
#include "src/journal/table_rows.h"
#include "src/record/mode.h"
#include "src/record/recent_samples.h"
#include "src/runtime/host_usage.h"

#include <stdlib.h>
#include <string.h>

enum { OTHERS_AT_EACH_LOOK = 2, LEAST_EXPLAINED_NS = 1000000 };

static struct watch {
    struct gpm_thread_times_row *row;
    struct gpm_last_stacks_row *last;
    int64_t looks;
    bool is_main;
    int64_t described_at_cpu_ns;
    /* Its time off the CPU so far. The third part is that whose reason can no longer be learnt. */
    int64_t runnable_ns, blocked_ns, unknown_ns;
    bool lacks_schedstat; /* so the first two parts are not known */
    /* The kernel's counts for the present thread, as last read. */
    int64_t queued_ns, sleeps;
    bool was_blocked;
    struct gpm_sample_key blocked_at;
    uint64_t blocked_ticks; /* when it was last seen there */
    gpm_ref root;           /* of its call tree */
    int64_t unplaced_ns;    /* blocked between two looks that both found it running */
    struct gpm_file_use running_on, blocked_on; /* in the last sample of each sort */
    bool is_still;                              /* it did not run between the last two looks */
} watches[GPM_MAX_SAMPLED_THREADS];

static bool has_main_blocked;

static void count_sample(struct watch *watch, struct gpm_sample_key place, int64_t time_ns,
                         uint64_t ticks)
{
    /* Most of a process's threads sleep all along, as CUPTI's do, and would only hide those that
     * matter. */
    const bool is_asleep =
        place.is_blocked && (place.activity == GPM_IDLE || place.activity == GPM_PROFILING);
    if (watch->is_main || !is_asleep || place.node) {
        gpm_recent_samples_add(&(struct gpm_recent_sample){ticks, time_ns, watch->root, place});
        const uint32_t number = gpm_store_sample(place, time_ns);
        if (watch->is_main)
            gpm_instance_samples_add(ticks, number, time_ns);
    }
    if (place.activity == GPM_COMPUTING)
        watch->row->computing_ns += time_ns;
    else if (place.activity == GPM_AWAITING_THREADS && !place.is_blocked)
        watch->row->spinning_ns += time_ns;
    else if (place.activity == GPM_DOING_IO)
        gpm_io_add_sample(place.is_blocked ? watch->blocked_on : watch->running_on, time_ns,
                          watch->is_main);
    if (watch->is_main && place.activity != GPM_PROFILING)
        gpm_recent_stacks_add(place.frame, place.is_blocked && watch->is_still);
}

static void set_last_place(struct watch *watch, struct gpm_sample_key place)
{
    GPM_STORE(watch->last->frame, place.frame);
    GPM_STORE(watch->last->activity, place.activity);
}

static void take_running_sample(const struct gpm_sample *sample, void *context)
{
    struct watch *watch = context;
    const struct gpm_sample_key place = gpm_store_stack(sample, watch->is_main);
    watch->running_on = gpm_sample_file(sample);
    watch->root = sample->root;
    count_sample(watch, place, sample->time_ns, sample->ticks);
    set_last_place(watch, place);
}

/* Blocked time goes to the stacks at which the looks before and after it found the thread. */
static void place_blocked_time(struct watch *watch, const struct gpm_sample *now_blocked,
                               int64_t blocked_ns)
{
    int64_t earlier_part = !watch->was_blocked ? 0 : now_blocked ? blocked_ns / 2 : blocked_ns;
    if (gpm_mode_get() & GPM_MODE_PAUSED)
        earlier_part = blocked_ns = 0;
    if (earlier_part)
        count_sample(watch, watch->blocked_at, earlier_part, watch->blocked_ticks);
    /* A thread that sleeps for moments at a time is seldom caught at it, so its blocked time is
     * carried over to the next stack that is caught: a second at most, as older time may be
     * another's. */
    watch->unplaced_ns = GPM_MIN(watch->unplaced_ns + blocked_ns - earlier_part, GPM_SECOND);
    watch->was_blocked = now_blocked;
    if (!now_blocked)
        return;
    watch->blocked_at = gpm_store_stack(now_blocked, watch->is_main);
    watch->blocked_ticks = now_blocked->ticks;
    watch->root = now_blocked->root;
    watch->blocked_on = gpm_sample_file(now_blocked);
    set_last_place(watch, watch->blocked_at);
    if (watch->unplaced_ns && watch->looks > 1)
        count_sample(watch, watch->blocked_at, watch->unplaced_ns, watch->blocked_ticks);
    watch->unplaced_ns = 0;
}

/* How long the thread has waited in a run queue since this was last asked; -1 for unknown. */
static int64_t newly_queued_ns(struct watch *watch, pid_t id)
{
    char text[128];
    gpm_read_thread_file(id, "schedstat", text, sizeof text);
    const int64_t before = watch->queued_ns;
    watch->queued_ns = gpm_number_after(text, " ");
    return watch->queued_ns < 0 ? GPM_UNKNOWN : GPM_MAX(watch->queued_ns - before, 0);
}

static bool has_slept(struct watch *watch, pid_t id)
{
    static char text[8192];
    gpm_read_thread_file(id, "status", text, sizeof text);
    const int64_t before = watch->sleeps;
    watch->sleeps = gpm_number_after(text, "\nvoluntary_ctxt_switches:");
    return watch->sleeps != before;
}

/* Splits the time that the thread was off the CPU. If it never slept, all of that was for want of a
 * core: it is in a run queue now, or the hypervisor took the core away. */
static void explain(const struct gpm_sampled_thread *thread, struct watch *watch, int64_t off_ns,
                    struct gpm_thread_clocks passed, struct gpm_rank_bins_row *split)
{
    static struct gpm_sample sample;
    if (watch->was_blocked && !passed.cpu_ns) {
        split->blocked_ns = off_ns;
        watch->blocked_ticks = gpm_clock_ticks();
        if (!(gpm_mode_get() & GPM_MODE_PAUSED))
            count_sample(watch, watch->blocked_at, off_ns, watch->blocked_ticks);
        return;
    }
    const int64_t queued_ns = newly_queued_ns(watch, thread->id);
    if (queued_ns < 0) {
        watch->unknown_ns += off_ns;
        watch->lacks_schedstat = true;
        return;
    }
    if (off_ns < queued_ns + LEAST_EXPLAINED_NS && !watch->was_blocked) {
        split->runnable_ns = GPM_MIN(off_ns, queued_ns);
        return;
    }
    /* A short sleep can end during the walk, so a thread that sleeps much gets several tries. At
     * the end, a thread is blocked only because it waits for this one. */
    int tries = watch->unplaced_ns > passed.alive_ns / 2 ? 8 : 1;
    bool is_blocked = false;
    while (tries-- && !is_blocked && !(gpm_mode_get() & GPM_MODE_ENDED))
        is_blocked = gpm_capture_blocked(thread, &sample);
    if (off_ns > queued_ns && (has_slept(watch, thread->id) || is_blocked || watch->was_blocked))
        split->blocked_ns = off_ns - queued_ns;
    split->runnable_ns = off_ns - split->blocked_ns;
    place_blocked_time(watch, is_blocked ? &sample : NULL, split->blocked_ns);
}

/* Threads take their names and CPUs soon after they start, so this is repeated ever more seldom. */
static void describe(const struct gpm_sampled_thread *thread, struct watch *watch)
{
    char name[32];
    if (watch->row->name && watch->row->cpu_ns <= 2 * watch->described_at_cpu_ns)
        return;
    watch->described_at_cpu_ns = watch->row->cpu_ns;
    if (gpm_read_thread_file(thread->id, "comm", name, sizeof name)) {
        name[strcspn(name, "\n")] = '\0';
        GPM_STORE(watch->row->name, gpm_label(name));
    }
    GPM_STORE(watch->row->cpus, gpm_allowed_cpus(thread->id));
}

static void look_at(const struct gpm_sampled_thread *thread, struct watch *watch,
                    bool may_open_files)
{
    struct gpm_thread_times_row *row = watch->row;
    const struct gpm_thread_clocks clocks = gpm_thread_read_clocks(thread);
    const struct gpm_thread_clocks passed = {GPM_MAX(clocks.alive_ns - row->alive_ns, 0),
                                             GPM_MAX(clocks.cpu_ns - row->cpu_ns, 0)};
    row->alive_ns += passed.alive_ns;
    row->cpu_ns += passed.cpu_ns;
    watch->looks++;
    watch->is_still = !passed.cpu_ns;
    if (watch->is_main &&
        (!thread->id || gpm_mode_get() & GPM_MODE_PAUSED || (watch->is_still && !may_open_files)))
        gpm_recent_stacks_clear();
    int64_t off_ns =
        row->alive_ns - row->cpu_ns - watch->runnable_ns - watch->blocked_ns - watch->unknown_ns;
    if (row->threads != thread->starts) {
        const int64_t own_ns = (clocks.alive_ns - thread->of_ended.alive_ns) -
                               (clocks.cpu_ns - thread->of_ended.cpu_ns);
        watch->unknown_ns += GPM_MAX(off_ns - own_ns, 0);
        off_ns = GPM_MIN(off_ns, own_ns);
        row->threads = thread->starts;
        watch->queued_ns = watch->sleeps = watch->described_at_cpu_ns = 0;
        watch->was_blocked = false;
    }
    struct gpm_rank_bins_row split = GPM_ROW(rank_bins, .cpu_ns = passed.cpu_ns);
    if (!thread->id) {
        GPM_STORE(watch->last->frame, 0);
    } else if (may_open_files) {
        describe(thread, watch);
        if (off_ns >= LEAST_EXPLAINED_NS)
            explain(thread, watch, off_ns, passed, &split);
        else if (passed.cpu_ns)
            watch->was_blocked = false;
    } else if (watch->looks == 1) {
        watch->lacks_schedstat = true;
    }
    watch->runnable_ns += split.runnable_ns;
    watch->blocked_ns += split.blocked_ns;
    row->runnable_ns = watch->lacks_schedstat ? GPM_UNKNOWN : watch->runnable_ns;
    row->blocked_ns = watch->lacks_schedstat ? GPM_UNKNOWN : watch->blocked_ns;
    if (watch->is_main)
        has_main_blocked = split.blocked_ns >= LEAST_EXPLAINED_NS;
    if (!watch->is_main)
        split = GPM_ROW(rank_bins, .other_cpu_ns = passed.cpu_ns);
    if (watch->is_main || passed.cpu_ns)
        gpm_rank_bins_spread(passed.alive_ns, split);
}

static bool initialised_mpi(struct gpm_sampled_thread *thread)
{
    pthread_mutex_lock(&thread->lock);
    const struct gpm_thread *recorder = thread->id ? GPM_LOAD(*thread->recorder) : NULL;
    const bool is_main = recorder && GPM_LOAD(recorder->root->tag) & GPM_TAG_MAIN;
    pthread_mutex_unlock(&thread->lock);
    return is_main;
}

/* The main thread is the recorder's, and the first until the recorder has one. */
static void make_main(uint32_t number)
{
    for (uint32_t each = 0; gpm_sampled_thread(each); each++) {
        watches[each].is_main = each == number;
        if (watches[each].row)
            watches[each].row->is_main_thread = watches[each].last->is_main_thread = each == number;
    }
}

static bool add_rows(struct watch *watch, uint32_t number)
{
    watch->is_main = number == 0;
    watch->last = gpm_row_new(GPM_TABLE_last_stacks,
                              &GPM_ROW(last_stacks, .thread = number, .is_main_thread = !number));
    if (watch->last)
        watch->row = gpm_row_new(GPM_TABLE_thread_times, &GPM_ROW(thread_times, .thread = number,
                                                                  .is_main_thread = !number));
    return watch->row;
}

static void watch_thread(struct gpm_sampled_thread *thread, bool is_due, bool may_open_files)
{
    struct watch *watch = &watches[thread->number];
    if (!watch->row && !add_rows(watch, thread->number))
        return;
    if (is_due && !watch->is_main && initialised_mpi(thread))
        make_main(thread->number);
    gpm_buffer_drain(&thread->buffer, take_running_sample, watch);
    if (is_due || watch->is_main) {
        pthread_mutex_lock(&thread->lock);
        look_at(thread, watch, may_open_files);
        pthread_mutex_unlock(&thread->lock);
    }
}

bool gpm_watch_threads(bool is_last, bool may_open_files)
{
    static uint32_t first_due;
    static uint64_t previous_start_ticks;
    struct gpm_sampled_thread *thread;
    const uint64_t start_ticks = gpm_clock_ticks();
    gpm_io_begin_look(may_open_files);
    for (uint32_t number = 0; (thread = gpm_sampled_thread(number)); number++)
        watch_thread(thread, is_last || number - first_due < OTHERS_AT_EACH_LOOK, may_open_files);
    gpm_io_end_look(is_last);
    /* Time asleep is placed one look late. */
    gpm_instance_samples_assign(is_last ? UINT64_MAX : previous_start_ticks);
    previous_start_ticks = start_ticks;
    first_due += OTHERS_AT_EACH_LOOK;
    if (!gpm_sampled_thread(first_due))
        first_due = 0;
    return has_main_blocked;
}
