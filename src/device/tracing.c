#include "src/device/tracing.h"

#include "src/base/errno_guard.h"
#include "src/base/float_env.h"
#include "src/base/isolation.h"
#include "src/base/signal_context.h"
#include "src/base/timeout.h"
#include "src/config/settings.h"
#include "src/device/activity_records.h"
#include "src/device/budgeted_requests.h"
#include "src/device/clock_map.h"
#include "src/device/flusher.h"
#include "src/device/graph_launches.h"
#include "src/device/host_calls.h"
#include "src/device/idle_gaps.h"
#include "src/device/migration_causes.h"
#include "src/device/migrations.h"
#include "src/device/pending_launches.h"
#include "src/device/queue_model.h"
#include "src/device/status.h"
#include "src/device/timed_launches.h"
#include "src/device/trace_budget.h"
#include "src/device/work_requests.h"
#include "src/journal/journal.h"
#include "src/journal/warnings.h"
#include "src/record/critical_sections.h"
#include "src/record/mode.h"
#include "src/record/recent_samples.h"
#include "src/runtime/lifecycle.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* How long the end, or a hand-over, waits for kernels that are still running. */
static const int64_t wait_at_finalize_ns = 2 * GPM_SECOND, wait_at_exit_ns = GPM_SECOND / 10,
                     wait_at_hand_over_ns = 2 * GPM_SECOND;
/* A client may call from a constructor, and so hold the loader's lock that our start waits for. */
static const int64_t client_timeout_ns = 20 * GPM_SECOND;

/* Held while tracing starts, takes its last records or hands over. */
static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;
static const char *hand_over_reason;
static const struct gpm_probe_kind *probe_kind;
static struct gpm_backend backend;
static pid_t traced_process; /* 0 until tracing has started */
static pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_closed;
static double launch_ns; /* what a launch typically takes; under the records lock */

static bool lock_records(void)
{
    if (gpm_is_forked())
        return false;
    pthread_mutex_lock(&records_lock);
    if (!is_closed)
        return true;
    pthread_mutex_unlock(&records_lock);
    return false;
}

static void unlock_records(void)
{
    pthread_mutex_unlock(&records_lock);
}

static bool begin_records(uint64_t (*device_clock)(void))
{
    if (!lock_records())
        return false;
    gpm_clock_map_sample(device_clock);
    return true;
}

static void count_dropped_records(int64_t count)
{
    gpm_status_drop(&gpm_gpu_status, count,
                    "CUPTI dropped records, so GPU times, and the counts of copies, memsets and "
                    "graphs' kernels, are lower bounds");
    if (count && backend.has_managed_memory())
        gpm_status_drop(&gpm_uvm_status, count,
                        "CUPTI dropped records, which may have been transfers");
}

static void publish_progress(void)
{
    if (!lock_records())
        return;
    gpm_migrations_after_flush();
    gpm_idle_publish();
    gpm_activity_publish();
    unlock_records();
}

static bool is_calibrating(void)
{
    return GPM_LOAD(gpm_trace_phase) == GPM_TRACE_CALIBRATION;
}

static void take_timed_launches(const struct gpm_timed_launch *first)
{
    if (!lock_records())
        return;
    gpm_timed_launches_add(first, launch_ns);
    unlock_records();
}

static bool collect_events(void)
{
    return gpm_event_pairs_collect(take_timed_launches);
}

static void review_budget(void)
{
    collect_events();
    if (!lock_records())
        return;
    struct gpm_tracing_costs costs = gpm_costs_take();
    launch_ns = costs.launch_ns;
    gpm_queue_model_advance(launch_ns, false);
    unlock_records();
    gpm_trace_budget_review(&costs);
}

static void give_up_events(void)
{
    collect_events();
    gpm_event_pairs_destroy();
}

/* At exit the program's runtime releases its context, when the driver may be shutting down. */
static void release_context(void)
{
    if (gpm_is_forked() || gpm_flusher_is_stopped())
        return;
    gpm_kernel_probe_release_context();
    gpm_call_isolated(give_up_events);
}

static void destroy_context(uintptr_t context)
{
    gpm_host_call_free_all(context);
    gpm_kernel_probe_destroy_context(context);
}

static void set_uvm_state(const char *problem)
{
    gpm_status_set(&gpm_uvm_status, problem ? GPM_UNAVAILABLE : GPM_ACTIVE, problem);
    if (problem)
        gpm_warn("unified memory is not profiled: %s", problem);
}

static void switch_profiler(bool on)
{
    if (gpm_settings.cuda_profiler_api)
        gpm_mode_set(GPM_MODE_PAUSED, !on);
}

static void report_stop(const char *reason)
{
    gpm_status_stop(&gpm_gpu_status, reason);
    gpm_status_stop(&gpm_uvm_status, reason);
    if (probe_kind)
        gpm_status_stop(probe_kind->status, reason);
    gpm_warn("the GPU is not profiled from here on: %s", reason);
    if (gpm_settings.cuda_profiler_api) {
        gpm_warn("GPROF_MPI_CUDA_PROFILER_API needs the cupti collector; measuring from here on");
        gpm_mode_set(GPM_MODE_PAUSED, false);
    }
}

/* This may run inside a flush or a switch, so it takes none of their locks. */
static void stop_after_failure(const char *error)
{
    GPM_PRESERVE_FLOAT_ENV;
    static char reason[120];
    snprintf(reason, sizeof reason, "CUPTI had a fatal error (%.80s)", error);
    GPM_STORE(hand_over_reason, reason);
    bool was_tracing = !gpm_flusher_is_stopped();
    gpm_flusher_abandon();
    gpm_host_calls_stop();
    gpm_host_calls_end_blocked();
    if (was_tracing)
        report_stop(reason);
}

/* The record with the device's name has been waiting since CUDA started. */
static void use_device(uint32_t device)
{
    GPM_PRESERVE_ERRNO;
    GPM_PRESERVE_FLOAT_ENV;
    if (!gpm_is_forked() && !gpm_activity_device_name(device))
        gpm_flusher_flush();
    if (!lock_records())
        return;
    gpm_activity_use_device(device);
    unlock_records();
}

static void expect_device_launches(void)
{
    gpm_status_set(&gpm_gpu_status, GPM_PARTIAL,
                   "the program's kernels can launch others, which CUPTI does not time; GPU times "
                   "and counts leave those out");
}

static struct gpm_device_events events = {
    .version = PACKAGE_VERSION,
    .failed = stop_after_failure,
    .calls = {.request = gpm_request_begin,
              .launched = gpm_request_end,
              .launch_failed = gpm_request_launch_failed,
              .use_device = use_device,
              .enter = gpm_host_call_enter,
              .leave = gpm_host_call_leave,
              .release_context = release_context,
              .waited = gpm_graph_launches_waited,
              .expect_device_launches = expect_device_launches,
              .switch_profiler = switch_profiler},
    .memory = {.allocate = gpm_host_call_allocate,
               .free = gpm_host_call_free,
               .begin_free = gpm_host_call_begin_free,
               .end_free = gpm_host_call_end_free,
               .free_all = destroy_context},
    .records = {.begin = begin_records,
                .end = unlock_records,
                .device = gpm_activity_add_device,
                .operation = gpm_activity_add,
                .migration = gpm_migrations_add,
                .dropped = count_dropped_records},
    .uvm = {.started = set_uvm_state,
            .expect = gpm_history_start,
            .prefetch = gpm_causes_add_prefetch},
};

static void stop_and_flush(int64_t wait_ns)
{
    bool may_flush = gpm_kernel_probe_end();
    if (!gpm_flusher_stop())
        return;
    if (!may_flush) {
        gpm_status_drop(&gpm_gpu_status, 1, "a kernel was still being measured at the end");
        return;
    }
    gpm_flusher_wait_for_kernels(wait_ns);
    backend.flush_last();
}

static void take_last_records(int64_t wait_ns)
{
    if (getpid() != GPM_LOAD(traced_process))
        return;
    pthread_mutex_lock(&control_lock);
    if (!gpm_flusher_is_stopped())
        stop_and_flush(wait_ns);
    pthread_mutex_unlock(&control_lock);
}

static void take_last_records_briefly(void)
{
    take_last_records(wait_at_exit_ns);
}

/* This runs before CUPTI's own exit handlers. gpm_tracing_end would come after them, too late. */
static void take_last_records_at_exit(void)
{
    if (gpm_is_in_critical_section() || gpm_may_exit_from_signal_handler())
        gpm_flusher_abandon();
    else
        gpm_call_isolated(take_last_records_briefly);
}

static const char *attach_backend(gpm_backend_entry *attach)
{
    gpm_budgeted_requests_start(&backend);
    gpm_event_pairs_start(&backend);
    if (!attach(&events, &backend))
        return backend.error;
    if (gpm_settings.budget > 0 && !gpm_settings.timeline && !probe_kind)
        gpm_trace_budget_start(&backend, gpm_settings.budget / 100);
    gpm_recent_samples_start();
    gpm_flusher_start(&backend, (struct gpm_flusher_jobs){.wants_records = is_calibrating,
                                                          .each_tick = review_budget,
                                                          .each_second = publish_progress,
                                                          .collect_events = collect_events});
    gpm_kernel_probe_start(&backend);
    GPM_STORE(traced_process, getpid());
    atexit(take_last_records_at_exit);
    return NULL;
}

const char *gpm_tracing_start(gpm_backend_entry *attach, const struct gpm_probe_kind *probe)
{
    if (!gpm_pending_open())
        return "there is no memory for it";
    events.wants_faults = gpm_settings.uvm_faults;
    probe_kind = probe;
    if (probe)
        gpm_kernel_probe_load(probe, &events);
    pthread_mutex_lock(&control_lock);
    const char *problem = hand_over_reason ? hand_over_reason : attach_backend(attach);
    pthread_mutex_unlock(&control_lock);
    return problem;
}

static void close_records(void)
{
    if (!lock_records())
        return;
    gpm_queue_model_advance(gpm_costs_take().launch_ns, true);
    gpm_migrations_attribute_all();
    gpm_idle_end();
    gpm_activity_publish();
    is_closed = true;
    unlock_records();
}

void gpm_tracing_end(void)
{
    if (!GPM_LOAD(traced_process))
        return;
    if (gpm_may_be_in_signal_handler()) { /* which may have interrupted the driver */
        gpm_flusher_abandon();
        gpm_status_set(&gpm_gpu_status, GPM_PARTIAL,
                       "a signal handler ended the run, so the last records were not taken");
    } else {
        take_last_records(wait_at_finalize_ns);
    }
    close_records();
}

/* The backend is still attached after the last records have been taken, as at MPI_Finalize. */
static void detach_backend(const char *reason)
{
    bool is_tracing = !gpm_flusher_is_stopped();
    gpm_host_calls_stop();
    gpm_pending_close();
    if (is_tracing) {
        report_stop(reason);
        gpm_kernel_probe_end();
        gpm_flusher_stop();
    }
    backend.stop_records();
    if (is_tracing)
        gpm_flusher_wait_for_kernels(gpm_timeout(wait_at_hand_over_ns));
    gpm_host_calls_end_blocked();
    backend.detach();
    close_records();
}

void gpm_tracing_hand_over(const char *client)
{
    static char reason[120];
    GPM_PRESERVE_FLOAT_ENV;
    struct timespec deadline = gpm_deadline(CLOCK_REALTIME, gpm_timeout(client_timeout_ns));
    if (gpm_is_forked() || pthread_mutex_timedlock(&control_lock, &deadline) != 0)
        return;
    if (!hand_over_reason) {
        snprintf(reason, sizeof reason, "the program's own profiler (%.60s) uses CUPTI", client);
        if (GPM_LOAD(traced_process))
            detach_backend(reason);
        GPM_STORE(hand_over_reason, reason);
    }
    pthread_mutex_unlock(&control_lock);
}

const char *gpm_tracing_hand_over_reason(void)
{
    return GPM_LOAD(hand_over_reason);
}

bool gpm_tracing_is_own_call(void)
{
    bool (*is_backends_call)(void) = GPM_LOAD(backend.is_own_call);
    return (is_backends_call && is_backends_call()) || gpm_kernel_probe_is_own_call();
}

bool gpm_tracing_is_capturing(void)
{
    bool (*is_capturing)(void) = GPM_LOAD(backend.is_capturing);
    return is_capturing && !gpm_tracing_hand_over_reason() && is_capturing();
}
