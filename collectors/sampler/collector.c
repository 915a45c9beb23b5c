/* The sampler: call stacks of the program's threads, and where their time goes.
 *
 * A running thread samples itself, in the handler of a timer's signal. A thread of ours moves those
 * samples into the journal, and samples the threads that are blocked. */
#include "src/runtime/collector.h"
#include "collectors/sampler/activity.h"
#include "collectors/sampler/capture.h"
#include "collectors/sampler/cpu_timer.h"
#include "collectors/sampler/obstacles.h"
#include "collectors/sampler/state.h"
#include "collectors/sampler/thread_watch.h"
#include "src/base/clock.h"
#include "src/base/descriptors.h"
#include "src/base/io_counts.h"
#include "src/base/module_table.h"
#include "src/base/scramble.h"
#include "src/base/worker_thread.h"
#include "src/config/launcher_env.h"
#include "src/config/run_token.h"
#include "src/config/settings.h"
#include "src/record/event_cost.h"
#include "src/record/mode.h"
#include "src/runtime/modules.h"
#include "src/runtime/process_info.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_RATE = 1000000, LEAST_PERIODS = 4, MOST_PERIODS = 40 };

struct gpm_status gpm_sampler_status;

static struct gpm_worker worker = {.has_own_descriptors = true, .lock = PTHREAD_MUTEX_INITIALIZER};
/* For gpm_watch_threads: `end` may run while another worker is waiting for ours to stop. */
static pthread_mutex_t watch_lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t period_ns;
static bool has_watched_to_the_end;

static void on_timer(int64_t periods, const ucontext_t *context)
{
    const uint64_t start = gpm_clock_ticks();
    gpm_polls_pulse();
    gpm_capture_running(periods * GPM_LOAD(period_ns), context);
    gpm_event_cost_add_ticks((int64_t)(gpm_clock_ticks() - start));
}

/* Returns NULL, or why the timers cannot run. */
static const char *start_timers(void)
{
    const char *obstacle = gpm_sampler_obstacle();
    if (obstacle)
        return obstacle;
    GPM_STORE(period_ns, GPM_SECOND / GPM_MIN(gpm_settings.sample_rate, MAX_RATE));
    gpm_io_counts_start();
    gpm_threads_adopt();
    gpm_module_table_update();
    gpm_cpu_timer_take_signal(on_timer);
    gpm_threads_set_period(period_ns);
    return NULL;
}

static bool has_wrapped;

static int wrap_if_c_library(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    const struct gpm_module module = gpm_module_read(info);
    if (strcmp(module.soname, "libc.so.6") == 0 || strcmp(module.soname, "libpthread.so.0") == 0)
        gpm_threads_wrap(&module);
    return 0;
}

static void follow_threads(void)
{
    if (gpm_is_under_checker() || __atomic_exchange_n(&has_wrapped, true, __ATOMIC_ACQ_REL))
        return;
    dl_iterate_phdr(wrap_if_c_library, NULL);
}

/* Most processes that have the library preloaded never give a profile, and pay nothing unless they
 * can start threads. One that was started to be profiled is sampled from the first, since imports
 * and input can take long before any event. */
static void module_mapped(const struct gpm_module *module)
{
    if (GPM_LOAD(has_wrapped) || gpm_module_contains(module, (uintptr_t)&has_wrapped))
        return;
    const bool is_to_be_profiled =
        !*module->path && (gpm_run_token_owner() || gpm_launcher_started_several());
    if (!is_to_be_profiled && !gpm_module_imports(module, "pthread_create"))
        return;
    gpm_setting_read(GPM_SETTING_SAMPLE_RATE, gpm_ignore_warning);
    if (!gpm_settings.sample_rate || gpm_process_is_shell())
        return;
    follow_threads();
    if (is_to_be_profiled)
        start_timers();
}

/* A look costs as much as several samples, so looks grow rarer while the main thread runs. The
 * intervals are random, so that they cannot keep step with the program. */
static int64_t time_to_next_look(bool has_blocked)
{
    static int64_t periods = LEAST_PERIODS;
    periods = has_blocked ? LEAST_PERIODS : GPM_MIN(periods * 3 / 2, MOST_PERIODS);
    const int64_t mean_ns = GPM_MIN(GPM_MAX(periods * period_ns, GPM_SECOND / 1000), GPM_SECOND);
    return mean_ns / 2 + (int64_t)((gpm_clock_ns() * GPM_SCRAMBLE >> 24) % (uint64_t)mean_ns);
}

static void watch_until_stopped(void)
{
    /* A descriptor from the program's table could take the number that it expects next. */
    enum { UNSHARE = 2 };
    const bool has_own_descriptors = syscall(GPM_SYS_CLOSE_RANGE, 0, ~0U, UNSHARE) == 0;
    if (!has_own_descriptors)
        gpm_status_drop(&gpm_sampler_status, 1,
                        "close_range is refused, so time off the CPU is not looked into");
    bool has_blocked;
    int64_t counted_ns = 0;
    pthread_mutex_lock(&watch_lock);
    do {
        has_blocked = gpm_watch_threads(false, has_own_descriptors);
        gpm_cpu_timer_keep_signal();
        gpm_event_cost_add_own_thread(&counted_ns);
    } while (gpm_worker_sleep(&worker, time_to_next_look(has_blocked)));
    has_watched_to_the_end = gpm_mode_get() & GPM_MODE_ENDED;
    gpm_watch_threads(true, has_own_descriptors);
    pthread_mutex_unlock(&watch_lock);
}

static void learn_modules(const struct gpm_array *modules)
{
    for (size_t i = 0; i < modules->count; i++)
        gpm_activity_learn_module(gpm_array_at(modules, i));
}

static void start(void)
{
    if (!gpm_settings.sample_rate) {
        gpm_threads_set_period(0);
        gpm_status_set(&gpm_sampler_status, GPM_DISABLED, "GPROF_MPI_SAMPLE_RATE is 0");
        return;
    }
    follow_threads();
    const char *obstacle = start_timers();
    gpm_status_set(&gpm_sampler_status, obstacle ? GPM_UNAVAILABLE : GPM_ACTIVE, obstacle);
    if (obstacle) {
        gpm_threads_set_period(0);
        return;
    }
    gpm_with_modules(learn_modules);
    if (!gpm_worker_start(&worker, watch_until_stopped))
        gpm_status_drop(&gpm_sampler_status, 1, "there is no thread for it until the end");
}

static void report_loss(void)
{
    if (gpm_status_get(&gpm_sampler_status) == GPM_ACTIVE && gpm_threads_loss())
        gpm_status_drop(&gpm_sampler_status, 1, gpm_threads_loss());
}

static void end(void)
{
    const enum gpm_state state = gpm_status_get(&gpm_sampler_status);
    if (state != GPM_ACTIVE && state != GPM_PARTIAL)
        return;
    gpm_threads_set_period(0);
    gpm_worker_stop(&worker, 0);
    pthread_mutex_lock(&watch_lock);
    if (!has_watched_to_the_end) /* our thread ends early if the main thread does */
        gpm_watch_threads(true, false);
    pthread_mutex_unlock(&watch_lock);
    report_loss();
}

const struct gpm_collector gpm_sampler_collector = {
    .name = "sampler",
    .provides = GPM_PROVIDES_STACK_SAMPLES,
    .status = &gpm_sampler_status,
    .module_mapped = module_mapped,
    .start = start,
    .tick = report_loss,
    .thread_start = gpm_threads_adopt,
    .end = end,
};
