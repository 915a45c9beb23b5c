#include "src/device/kernel_probe.h"

#include "src/base/clock.h"
#include "src/base/timeout.h"
#include "src/config/settings.h"
#include "src/device/activity_records.h"
#include "src/device/counter_lock.h"
#include "src/device/flusher.h"
#include "src/device/probe_selection.h"
#include "src/device/status.h"
#include "src/format/limits.h"
#include "src/journal/shared_rows.h"
#include "src/journal/warnings.h"
#include "src/record/call_tree.h"
#include "src/runtime/plugin_loader.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { THREADS_TIMEOUT_SECONDS = 1, MAX_TIMEOUTS = 5, KERNELS_TIMEOUT_SECONDS = 10 };
/* A probed launch waits for the earlier work, for its records, and for its own kernel. */
enum { PROBE_TIMEOUT_SECONDS = 3 * KERNELS_TIMEOUT_SECONDS };

/* The result of gpm_kernel_probe_begin_launch. The node of a kernel on trial is in its upper half.
 */
enum { HOLDS_LOCK = 2, IS_PROBED = 4, TRIAL_SHIFT = 32 };

static const struct gpm_probe_kind *kind;
bool gpm_kernel_probe_is_loaded;
static struct gpm_probe probe;
static const struct gpm_backend *backend;
static bool is_disabled, is_spoilt, is_in_trial, has_launched;
static unsigned probed_kernel_count;
static int busy_count; /* waits for the GPU that timed out */

/* Ordinary launches hold this for reading. A probed launch holds it for writing, and so runs
 * alone. */
static pthread_rwlock_t launch_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static struct {
    struct gpm_probed_kernel *kernel; /* NULL between probed launches */
    gpm_ref node;
    struct gpm_node *overhead_node; /* holds the host time that probing takes */
} current;
/* The context of a probe whose kernel did not end. Stopping a probe blocks while the GPU is busy,
 * so it stays on, and kernel records off, until a later launch finds that context idle. */
static void *abandoned_context;
static void *abandoned_state;     /* of its kernel; CUPTI writes to it as the probe stops */
static bool is_context_destroyed; /* so the probe can be neither stopped nor used again */

static void add_counter(const char *metric, double value)
{
    struct gpm_counters_row row =
        GPM_ROW(counters, .node = current.node, .device = current.kernel->device,
                .metric = gpm_label(metric), .count = 1, .sum = gpm_real_bits(value));
    if (isfinite(value))
        gpm_row_new(GPM_TABLE_counters, &row);
}

static void add_samples(const char *function, const char *file, int64_t line, const char *reason,
                        int64_t samples)
{
    struct gpm_pc_samples_row *row =
        gpm_row_shared(GPM_TABLE_pc_samples,
                       &GPM_ROW(pc_samples, .node = current.node, .function = gpm_label(function),
                                .file = file ? gpm_label(file) : 0,
                                .line = file ? line : GPM_UNKNOWN, .reason = gpm_label(reason)));
    if (row)
        row->samples += samples;
}

static void add_source_line(const char *file, int64_t line, const char *text)
{
    gpm_row_shared(GPM_TABLE_source_lines, &GPM_ROW(source_lines, .file = gpm_label(file),
                                                    .line = line, .text = gpm_label(text)));
}

static void report_loss(const char *what)
{
    gpm_status_drop(kind->status, 1, what);
    gpm_warn("%s: %s", kind->variable, what);
}

static void disable_probe(const char *reason)
{
    GPM_STORE(is_disabled, true);
    gpm_status_set(kind->status,
                   gpm_status_get(kind->status) == GPM_ACTIVE ? GPM_PARTIAL : GPM_UNAVAILABLE,
                   reason);
    gpm_warn("%s is off: %s", kind->variable, reason);
}

/* A probed launch can block in the driver until another thread's launch has run. Such a launch then
 * goes ahead without the lock, and spoils the measurement. */
static bool lock_shared(void)
{
    static bool has_timed_out;
    if (pthread_rwlock_tryrdlock(&launch_lock) == 0)
        return true;
    struct timespec deadline =
        gpm_deadline(CLOCK_REALTIME, gpm_timeout(PROBE_TIMEOUT_SECONDS * GPM_SECOND));
    if (!GPM_LOAD(has_timed_out) && pthread_rwlock_timedrdlock(&launch_lock, &deadline) == 0)
        return true;
    if (!__atomic_exchange_n(&has_timed_out, true, __ATOMIC_ACQ_REL))
        disable_probe("a measured launch did not return within 30 s");
    GPM_STORE(is_spoilt, true);
    return false;
}

static void wait_for_probe(void)
{
    if (lock_shared())
        pthread_rwlock_unlock(&launch_lock);
}

static bool lock_exclusively(int seconds)
{
    struct timespec deadline = gpm_deadline(CLOCK_REALTIME, gpm_timeout(seconds * GPM_SECOND));
    return pthread_rwlock_timedwrlock(&launch_lock, &deadline) == 0;
}

bool gpm_kernel_probe_end(void)
{
    if (!GPM_LOAD(gpm_kernel_probe_is_loaded))
        return true;
    GPM_STORE(is_disabled, true);
    if (!lock_exclusively(GPM_LOAD(current.kernel) ? KERNELS_TIMEOUT_SECONDS
                                                   : THREADS_TIMEOUT_SECONDS))
        return !GPM_LOAD(current.kernel);
    /* Open MPI's daemon starts CUDA only to list the devices. */
    if (GPM_LOAD(has_launched) && gpm_status_get(kind->status) == GPM_UNUSED)
        disable_probe(
            "no kernel that passes the filter was launched twice in its main shape, outside "
            "graphs");
    gpm_counter_lock_release_all();
    pthread_rwlock_unlock(&launch_lock);
    return true;
}

bool gpm_kernel_probe_is_own_call(void)
{
    return gpm_this_thread && gpm_is_guarded(gpm_this_thread, GPM_PROVIDES_GPU_TIME);
}

void gpm_kernel_probe_load(const struct gpm_probe_kind *kind_, struct gpm_device_events *events)
{
    static const struct gpm_probe_events results = {.version = PACKAGE_VERSION,
                                                    .metrics = gpm_settings.counters,
                                                    .counter = add_counter,
                                                    .samples = add_samples,
                                                    .source_line = add_source_line,
                                                    .report_loss = report_loss};
    kind = kind_;
    const char *problem;
    gpm_probe_entry *entry =
        gpm_plugin_load(kind->plugin, kind->toolkit, GPM_PROBE_ENTRY, &problem);
    if (!entry || !entry(&results, &probe)) {
        disable_probe(entry ? probe.error : problem);
        return;
    }
    events->probe.wait = wait_for_probe;
    events->probe.is_own_call = gpm_kernel_probe_is_own_call;
    events->probe.load_code = probe.load_code;
}

void gpm_kernel_probe_start(const struct gpm_backend *backend_)
{
    backend = backend_;
    GPM_STORE(gpm_kernel_probe_is_loaded, kind && !is_disabled);
}

/* False if another process has the GPU's counters. The lock needs the GPU's name, which arrives in
 * the first buffer of records. CUPTI may withhold that buffer until its kernels have ended, so call
 * this again after waiting for them. */
static bool lock_gpu_counters(struct gpm_probed_kernel *kernel)
{
    gpm_ref name = gpm_activity_device_name(kernel->device);
    if (!name || gpm_counter_lock_take(gpm_text_at(name)))
        return true;
    kernel->is_done = true;
    if (gpm_status_get(kind->status) == GPM_UNUSED)
        gpm_status_set(kind->status, GPM_DISABLED, "another process measures this GPU");
    return false;
}

/* After one timeout, the program is likely to make the GPU wait for the host again. */
static int64_t gpu_timeout_ns(void)
{
    return gpm_timeout((busy_count ? 1 : KERNELS_TIMEOUT_SECONDS) * GPM_SECOND);
}

static void give_up_on(gpm_ref kernel)
{
    gpm_probe_set_safe(kernel, false);
    if (!busy_count++)
        report_loss("GPU work did not end within 10 s, and may wait for the host, so some kernels "
                    "are not measured");
    if (busy_count == MAX_TIMEOUTS)
        disable_probe("GPU work keeps waiting for the host, and a kernel is measured alone");
}

/* Unless the GPU becomes idle, the kernel is never probed again. */
static enum gpm_gpu_state wait_for_gpu(void *context, gpm_ref kernel)
{
    enum gpm_gpu_state state = probe.wait(context, gpu_timeout_ns());
    if (state == GPM_GPU_BUSY)
        give_up_on(kernel);
    else if (state == GPM_GPU_FAILED)
        disable_probe(probe.error);
    return state;
}

static struct gpm_node *enter_overhead_node(struct gpm_thread *thread)
{
    return gpm_enter(
        thread, gpm_child(thread, GPM_TAG(GPM_CUDA_API, GPM_ROLE_TOOL, GPM_OP_OTHER), kind->node));
}

static void switch_records_on(void)
{
    if (!gpm_flusher_switch_kernel_records(true))
        gpm_status_drop(&gpm_gpu_status, 1, "CUPTI would not switch kernel records on again");
}

/* Kernel records and periodic flushes are off during a probe. CUPTI is reported to hang if one
 * kernel is both traced and patched, or if another thread flushes during its sampling calls. */
static bool begin_probe(struct gpm_probed_kernel *kernel)
{
    if (wait_for_gpu(kernel->context, current.node) != GPM_GPU_IDLE)
        return false;
    if (!gpm_flusher_wait_for_kernels(gpu_timeout_ns())) { /* those of other contexts */
        give_up_on(current.node);
        return false;
    }
    if (!gpm_activity_device_name(kernel->device) || !lock_gpu_counters(kernel))
        return false;
    gpm_flusher_set_paused(true);
    gpm_flusher_switch_kernel_records(false);
    if (probe.begin(kernel))
        return true;
    disable_probe(probe.error);
    return false;
}

static void finish_probe(void)
{
    gpm_flusher_set_paused(false);
    if (!abandoned_context)
        switch_records_on();
    if (current.overhead_node)
        gpm_leave(gpm_this_thread, current.overhead_node);
    GPM_STORE(current.kernel, NULL);
}

static bool may_hold_gpu(void)
{
    return !GPM_LOAD(is_disabled) && !GPM_LOAD(abandoned_context) && !backend->is_capturing();
}

static bool try_probe(struct gpm_thread *thread, struct gpm_probed_kernel *kernel, gpm_ref node)
{
    if (!may_hold_gpu() || !lock_gpu_counters(kernel))
        return false;
    if (!kernel->launches &&
        __atomic_add_fetch(&probed_kernel_count, 1, __ATOMIC_RELAXED) > GPM_MAX_PROBED_KERNELS) {
        if (probed_kernel_count == GPM_MAX_PROBED_KERNELS + 1)
            report_loss(
                "there are too many kernels to measure all; choose some with --kernel-filter");
        kernel->is_done = true;
        return false;
    }
    struct gpm_node *launcher = thread->top;
    if (gpm_tag_has(launcher->tag, GPM_IS_KOKKOS_KERNEL))
        gpm_node_mark_untimed(launcher);
    GPM_STORE(current.kernel, kernel);
    current.node = node;
    current.overhead_node = enter_overhead_node(thread);
    if (begin_probe(kernel))
        return true;
    finish_probe();
    return false;
}

static void end_probe(struct gpm_probed_kernel *kernel, bool has_run)
{
    enum gpm_gpu_state state = wait_for_gpu(kernel->context, current.node);
    if (state != GPM_GPU_IDLE || GPM_LOAD(is_spoilt)) {
        kernel->is_done = true;
        if (state == GPM_GPU_BUSY) {
            abandoned_state = kernel->state;
            kernel->state = NULL;
            GPM_STORE(abandoned_context, kernel->context);
        } else {
            probe.discard();
        }
    } else if (probe.end(kernel, has_run)) {
        gpm_status_set(kind->status, GPM_ACTIVE, NULL);
    } else {
        disable_probe(probe.error);
    }
    kernel->launches++;
    if (kernel->is_done) {
        free(kernel->state);
        kernel->state = NULL;
    }
    finish_probe();
}

/* Even an idle context can take some milliseconds to answer, if its GPU is shared. So after the
 * first attempts, there is only one a second. */
static bool is_time_to_try_stopping(void)
{
    enum { PROMPT_ATTEMPTS = 50 };
    static int attempts;
    static uint64_t last_ns;
    if (attempts >= PROMPT_ATTEMPTS && gpm_clock_ns() - last_ns < GPM_SECOND)
        return false;
    attempts++;
    last_ns = gpm_clock_ns();
    return true;
}

static void stop_abandoned_probe(void)
{
    gpm_flusher_set_paused(true);
    if (!GPM_LOAD(is_context_destroyed))
        probe.discard();
    free(abandoned_state);
    gpm_flusher_set_paused(false);
    switch_records_on();
    GPM_STORE(abandoned_context, NULL);
}

/* `context` is the thread's current one, or NULL before a call that may destroy that. */
static bool can_stop_abandoned_probe(void *context)
{
    enum { ANSWER_NS = 20000000 };
    if (!abandoned_context || backend->is_capturing())
        return false;
    if (GPM_LOAD(is_context_destroyed))
        return true;
    if (!context) /* the wait fails if another is current */
        return probe.wait(abandoned_context, ANSWER_NS) == GPM_GPU_IDLE;
    return context == abandoned_context && is_time_to_try_stopping() &&
           probe.wait(context, ANSWER_NS) != GPM_GPU_BUSY;
}

static void try_to_stop_abandoned_probe(struct gpm_thread *thread, void *context)
{
    if (!GPM_LOAD(abandoned_context) || pthread_rwlock_trywrlock(&launch_lock) != 0)
        return;
    unsigned guard = gpm_guard_enter(thread, GPM_PROVIDES_GPU_TIME);
    if (can_stop_abandoned_probe(context))
        stop_abandoned_probe();
    gpm_guard_leave(thread, guard);
    pthread_rwlock_unlock(&launch_lock);
}

void gpm_kernel_probe_release_context(void)
{
    if (gpm_this_thread)
        try_to_stop_abandoned_probe(gpm_this_thread, NULL);
}

void gpm_kernel_probe_destroy_context(uintptr_t context)
{
    if (!context || context != (uintptr_t)GPM_LOAD(abandoned_context))
        return;
    GPM_STORE(is_context_destroyed, true);
    disable_probe("the program destroyed a context whose measured kernel had not ended");
}

static bool lock_for_probe(void)
{
    static int timeouts;
    if (lock_exclusively(THREADS_TIMEOUT_SECONDS))
        return true;
    bool waited_for_probe = GPM_LOAD(current.kernel) || GPM_LOAD(is_in_trial);
    if (!waited_for_probe && GPM_ADD(timeouts, 1) == MAX_TIMEOUTS)
        disable_probe("other threads stay inside launch calls, and a kernel is measured alone");
    return false;
}

static void run_trial(struct gpm_thread *thread, void *context, gpm_ref kernel)
{
    if (!may_hold_gpu() || !lock_for_probe())
        return;
    if (may_hold_gpu()) {
        struct gpm_node *overhead_node = enter_overhead_node(thread);
        GPM_STORE(is_in_trial, true);
        if (wait_for_gpu(context, kernel) == GPM_GPU_IDLE)
            gpm_probe_set_safe(kernel, true);
        GPM_STORE(is_in_trial, false);
        if (overhead_node)
            gpm_leave(thread, overhead_node);
    }
    pthread_rwlock_unlock(&launch_lock);
}

static uint64_t begin_ordinary_launch(const struct gpm_gpu_request *request)
{
    uint64_t begun = lock_shared() ? HOLDS_LOCK : 0;
    if (begun && !GPM_LOAD(abandoned_context))
        return begun;
    if (!request->kernel)
        gpm_status_drop(&gpm_gpu_status, 1,
                        "the kernels of graphs are missing while a measured kernel did not end");
    return begun | GPM_LAUNCH_HAS_NO_RECORD;
}

uint64_t gpm_kernel_probe_begin_launch(struct gpm_thread *thread,
                                       const struct gpm_gpu_request *request, gpm_ref kernel)
{
    GPM_STORE(has_launched, true);
    if (request->context)
        try_to_stop_abandoned_probe(thread, request->context);
    if (!kernel || GPM_LOAD(is_disabled))
        return begin_ordinary_launch(request);
    struct gpm_probed_kernel *selected = gpm_probe_select(request, kernel, thread->top);
    if (selected && may_hold_gpu() && lock_for_probe()) {
        unsigned guard = gpm_guard_enter(thread, GPM_PROVIDES_GPU_TIME);
        bool is_probed = try_probe(thread, selected, kernel);
        gpm_guard_leave(thread, guard);
        if (is_probed)
            return HOLDS_LOCK | IS_PROBED | GPM_LAUNCH_HAS_NO_RECORD;
        pthread_rwlock_unlock(&launch_lock);
    }
    bool is_trial = GPM_LOAD(probed_kernel_count) <= GPM_MAX_PROBED_KERNELS &&
                    gpm_status_get(kind->status) != GPM_DISABLED &&
                    gpm_probe_needs_trial(request, kernel, thread->top);
    return begin_ordinary_launch(request) | (is_trial ? (uint64_t)kernel << TRIAL_SHIFT : 0);
}

void gpm_kernel_probe_end_launch(uint64_t begun, void *context, bool has_run)
{
    struct gpm_thread *thread = gpm_this_thread;
    unsigned guard = gpm_guard_enter(thread, GPM_PROVIDES_GPU_TIME);
    if (begun & IS_PROBED)
        end_probe(current.kernel, has_run);
    if (begun & HOLDS_LOCK)
        pthread_rwlock_unlock(&launch_lock);
    if (begun >> TRIAL_SHIFT && has_run)
        run_trial(thread, context, (gpm_ref)(begun >> TRIAL_SHIFT));
    gpm_guard_leave(thread, guard);
}
