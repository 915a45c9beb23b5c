#include "src/device/work_requests.h"

#include "src/device/budgeted_requests.h"
#include "src/device/event_pairs.h"
#include "src/device/graph_launches.h"
#include "src/device/helper_threads.h"
#include "src/device/kernel_nodes.h"
#include "src/device/kernel_probe.h"
#include "src/device/launch_callers.h"
#include "src/device/pending_launches.h"
#include "src/device/trace_budget.h"
#include "src/device/tracing_costs.h"
#include "src/record/call_tree.h"
#include "src/record/copies.h"
#include "src/runtime/lifecycle.h"
#include "src/runtime/this_thread.h"

/* A flag in the result of gpm_request_begin, beside those of the probe. */
enum { IS_OPEN = 1 << 16 };

/* The addresses are looked up now: when the activity record arrives, they may belong to other
 * allocations. */
static void identify_copy(struct gpm_thread *thread, const struct gpm_gpu_request *request,
                          struct gpm_pending_launch *launch)
{
    launch->deep_copy = gpm_copy_claim(thread);
    if (!launch->deep_copy) {
        launch->from = gpm_memory_identify(request->from);
        launch->to = gpm_memory_identify(request->to);
    }
}

/* A kernel is counted here, so that the count holds even if its record never comes. Returns the
 * probe's result, if there is a probe. */
static uint64_t expect_record(struct gpm_thread *thread, const struct gpm_gpu_request *request,
                              struct gpm_node *kernel, bool is_paused)
{
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    const struct gpm_open_request *open = &calls->request;
    struct gpm_pending_launch launch = {.node = kernel ? gpm_journal_ref(kernel) : gpm_top(thread),
                                        .thread = (int32_t)thread->number,
                                        .class = open->class ? gpm_journal_ref(open->class) : 0,
                                        .event_pair = gpm_event_pair_number(open->timed),
                                        .is_kernel = kernel,
                                        .is_paused = is_paused,
                                        .ticks = open->ticks};
    if (kernel) {
        kernel->untimed += !is_paused;
        launch.cookie = open->cookie;
    } else if (request->is_copy && !is_paused) {
        identify_copy(thread, request, &launch);
    }
    uint64_t probed = 0;
    if (request->runs_kernels && GPM_UNLIKELY(GPM_LOAD(gpm_kernel_probe_is_loaded))) {
        probed =
            gpm_kernel_probe_begin_launch(thread, request, kernel && !is_paused ? launch.node : 0);
        launch.is_probed = probed & GPM_LAUNCH_HAS_NO_RECORD;
    }
    if (GPM_UNLIKELY(request->graph))
        gpm_graph_launch_add(request->graph, request->stream, &launch);
    gpm_pending_add(request->correlation_id, &launch);
    uint64_t *count =
        request->runs_kernels ? &calls->counts.recorded_kernels : &calls->counts.recorded_copies;
    GPM_STORE(*count, *count + 1);
    return probed;
}

uint64_t gpm_request_begin(const struct gpm_gpu_request *request)
{
    struct gpm_thread *thread = gpm_thread();
    if (GPM_UNLIKELY(!thread || GPM_LOAD(gpm_thread_calls_are_stopped)))
        return 0;
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    struct gpm_open_request *open = &calls->request;
    unsigned mode = gpm_mode_get();
    bool is_paused = mode & GPM_MODE_UNMEASURED;
    if (GPM_UNLIKELY(mode & GPM_MODE_ENDED) && request->kernel)
        gpm_report_late_kernel();
    GPM_STORE(open->needs_record, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* so that it is set before the phase is read */
    enum gpm_trace_phase phase = GPM_LOAD(gpm_trace_phase);
    open->ticks = gpm_clock_ticks();
    open->is_unrecorded = false;
    open->class = NULL;
    open->timed = NULL;
    open->copy.tag = 0;
    open->cookie = request->runs_kernels ? calls->next_cookie : 0;
    calls->next_cookie -= open->cookie;
    GPM_STORE(calls->counts.calls, calls->counts.calls + 1);
    GPM_STORE(open->stream, request->stream);
    if (GPM_UNLIKELY(!open->is_on_main_thread))
        gpm_helper_begin_request(thread, request->stream);

    struct gpm_node *kernel =
        request->kernel && !(mode & GPM_MODE_ENDED) ? gpm_kernel_node(thread, request) : NULL;
    if (kernel && GPM_UNLIKELY(gpm_launch_caller_is_due(kernel)) && !is_paused)
        gpm_launch_caller_sample(thread, kernel);
    if (phase != GPM_TRACE_UNBOUNDED && !is_paused)
        gpm_budgeted_request_begin(thread, request, kernel, phase, mode);
    uint64_t probed = 0;
    /* While sampling, a record that nothing expects is dropped, unless it is a graph's. */
    if (!open->is_unrecorded &&
        !(is_paused && phase == GPM_TRACE_SAMPLING && request->can_be_counted))
        probed = expect_record(thread, request, kernel, is_paused);
    if (GPM_UNLIKELY(!open->is_on_main_thread))
        gpm_helper_end_request(thread);
    bool measures_cost = kernel && !open->timed && !probed && gpm_costs_want_launch(&calls->counts);
    open->driver_ticks = GPM_UNLIKELY(measures_cost) ? gpm_clock_ticks() : 0;
    return probed | IS_OPEN;
}

void gpm_request_end(uint64_t requested, void *context, bool has_run)
{
    struct gpm_thread *thread = gpm_this_thread;
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    struct gpm_open_request *open = &calls->request;
    if (GPM_UNLIKELY(open->driver_ticks))
        gpm_costs_add_launch(&calls->counts, open->driver_ticks - open->ticks,
                             gpm_clock_ticks() - open->driver_ticks);
    gpm_budgeted_request_end(thread, has_run);
    GPM_STORE(open->needs_record, false);
    if (GPM_UNLIKELY(requested != IS_OPEN))
        gpm_kernel_probe_end_launch(requested & ~(uint64_t)IS_OPEN, context, has_run);
}

void gpm_request_launch_failed(uint32_t correlation_id)
{
    struct gpm_pending_launch launch;
    if (gpm_thread() && gpm_pending_match(correlation_id, true, &launch) && launch.is_kernel &&
        !launch.is_paused && !launch.is_matched)
        ((struct gpm_node *)gpm_journal_at(launch.node))->untimed--;
}
