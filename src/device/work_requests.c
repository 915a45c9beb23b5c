#include "src/device/work_requests.h"

#include "src/device/activity_records.h"
#include "src/device/event_pairs.h"
#include "src/device/graph_launches.h"
#include "src/device/helper_threads.h"
#include "src/device/kernel_probe.h"
#include "src/device/launch_callers.h"
#include "src/device/pending_launches.h"
#include "src/device/queue_model.h"
#include "src/device/trace_budget.h"
#include "src/device/tracing_costs.h"
#include "src/record/call_tree.h"
#include "src/record/copies.h"
#include "src/runtime/lifecycle.h"
#include "src/runtime/this_thread.h"

static const struct gpm_backend *backend;
static bool is_stopped;

/* A flag in the result of gpm_request_begin, beside those of the probe. */
enum { IS_OPEN = 1 << 16 };

void gpm_requests_start(const struct gpm_backend *backend_)
{
    backend = backend_;
}

void gpm_requests_stop(void)
{
    GPM_STORE(is_stopped, true);
}

/* A kernel's name can take a thousand bytes, so it is read only if its id is not known here. */
static struct gpm_node *find_kernel(struct gpm_thread *thread,
                                    const struct gpm_gpu_request *request)
{
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    gpm_ref parent = gpm_journal_ref(thread->top);
    uint64_t hash = (request->kernel_id + parent) * 0x9e3779b97f4a7c15U;
    struct gpm_known_kernel *known = &calls->kernels[(hash >> 32) % GPM_COUNT(calls->kernels)];
    if (request->kernel_id && known->id == request->kernel_id && known->parent == parent &&
        !thread->top->is_in_call)
        return gpm_journal_at(*thread->predicted_child = known->node);
    struct gpm_node *node =
        gpm_child_slow(thread, gpm_activity_kernel_tag(request->kernel), request->kernel);
    /* A node for what went past a limit counts a loss each time. */
    if (node && strcmp(gpm_text_at(node->name), GPM_OVERFLOW_LABEL) != 0) {
        *known = (struct gpm_known_kernel){request->kernel_id, node->parent, gpm_journal_ref(node)};
        node->kernel_id = request->kernel_id;
    }
    return node;
}

static struct gpm_node *kernel_node(struct gpm_thread *thread,
                                    const struct gpm_gpu_request *request)
{
    struct gpm_node *node = gpm_journal_at(*thread->predicted_child);
    if (GPM_UNLIKELY(!*thread->predicted_child || !request->kernel_id ||
                     (node->tag & GPM_TAG_KIND) != GPM_GPU_KERNEL ||
                     node->kernel_id != request->kernel_id))
        node = find_kernel(thread, request);
    if (GPM_LIKELY(node))
        thread->predicted_child = &node->next;
    return node;
}

/* The driver is about to take some microseconds, in which the next launch's data can come. */
static void prefetch_next(struct gpm_thread *thread, struct gpm_launch_class *class)
{
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    if (calls->last_class)
        calls->last_class->follower = gpm_journal_ref(class);
    calls->last_class = class;
    __builtin_prefetch(&((struct gpm_launch_class *)gpm_journal_at(class->follower))->sampler);
    gpm_prefetch_node(*thread->predicted_child ? *thread->predicted_child : thread->top->next);
}

static void classify_copy(struct gpm_thread *thread, struct gpm_open_request *open)
{
    open->node = gpm_child(thread, open->copy.tag, open->copy.name);
    if (!open->node)
        return;
    thread->predicted_child = &open->node->next;
    open->class = gpm_launch_class(open->node, open->copy.bytes);
}

/* Puts events around the launch if it is the one of its block, or if a collector wants its time. */
static void sample(struct gpm_thread_calls *calls, const struct gpm_gpu_request *request,
                   bool is_wanted)
{
    struct gpm_open_request *open = &calls->request;
    struct gpm_launch_class *class = open->class;
    if (GPM_UNLIKELY(gpm_launch_sampler_needs_block(&class->sampler, open->ticks))) {
        gpm_launch_sampler_begin_block(&class->sampler, gpm_trace_budget_target(),
                                       GPM_LOAD(class->root_mean_square_ns), open->ticks);
        class->block_first = class->sample.launches;
    }
    int64_t block_size = gpm_launch_sampler_count(&class->sampler);
    if (GPM_LIKELY(!block_size && !is_wanted))
        return;
    gpm_pending_note_id(request->correlation_id);
    open->timed = gpm_event_pair_begin(request->context, request->queue);
    if (!open->timed)
        return;
    open->timed->class = class;
    open->timed->block = (struct gpm_launch_block){class->block_first, block_size};
    open->timed->cookie = open->is_unrecorded ? open->cookie : 0;
    open->timed->copy_row = NULL;
    open->timed->is_for_calibration = !open->is_unrecorded;
    open->timed->blocks = open->copy.tag && open->copy.blocks;
    GPM_STORE(open->timed->correlation_id, request->correlation_id);
    GPM_STORE(open->timed->recorded_ns, 0);
}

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

/* Finds the work's class, and whether it can do without a record. Unified-memory transfers are
 * attributed by the times of all kernels, and a captured launch runs nothing. */
static void apply_budget(struct gpm_thread *thread, const struct gpm_gpu_request *request,
                         struct gpm_node *kernel, enum gpm_trace_phase phase, unsigned mode)
{
    struct gpm_open_request *open = &gpm_thread_calls(thread)->request;
    if (GPM_UNLIKELY(mode & GPM_MODE_HISTORY || !request->can_be_counted)) {
        gpm_trace_budget_require_records();
        return;
    }
    if (kernel)
        open->class = gpm_launch_class(open->node = kernel, request->threads);
    if (phase == GPM_TRACE_RECORDS) {
        if (open->class) /* so that ranks number their launches alike */
            open->class->sampler.next++;
        return;
    }
    if (!request->runs_kernels && backend->describe_copy(request->call, &open->copy))
        classify_copy(thread, open);
    if (GPM_LIKELY(open->class))
        open->is_unrecorded = phase == GPM_TRACE_SAMPLING;
    else if (request->runs_kernels || open->copy.tag)
        gpm_trace_budget_require_records();
}

uint64_t gpm_request_begin(const struct gpm_gpu_request *request)
{
    struct gpm_thread *thread = gpm_thread();
    if (GPM_UNLIKELY(!thread || GPM_LOAD(is_stopped)))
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
        request->kernel && !(mode & GPM_MODE_ENDED) ? kernel_node(thread, request) : NULL;
    if (kernel && GPM_UNLIKELY(gpm_launch_caller_is_due(kernel)) && !is_paused)
        gpm_launch_caller_sample(thread, kernel);
    if (phase != GPM_TRACE_UNBOUNDED && !is_paused)
        apply_budget(thread, request, kernel, phase, mode);
    if (open->is_unrecorded) {
        GPM_STORE(open->needs_record, false);
        open->from = request->from;
        open->to = request->to;
        if (GPM_UNLIKELY(GPM_LOAD(gpm_trace_records_should_stop)))
            gpm_trace_budget_stop_records();
    }
    if (open->class)
        prefetch_next(thread, open->class);
    if (open->class && phase != GPM_TRACE_RECORDS)
        sample(calls, request, open->is_unrecorded && open->cookie && calls->must_measure_next);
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

/* Its time is an estimate. If events time it, that is put right once they have been read. */
static void count_copy(struct gpm_thread *thread, const struct gpm_open_request *open,
                       struct gpm_node *node)
{
    node->bytes += (int64_t)open->copy.bytes;
    if ((open->copy.tag & GPM_TAG_KIND) != GPM_GPU_COPY)
        return;
    struct gpm_copies_row *row = gpm_copy_claim(thread);
    if (!row) {
        row = gpm_copies_row(
            gpm_journal_ref(node),
            gpm_activity_copy_end(gpm_memory_identify(open->from), open->copy.from_space),
            gpm_activity_copy_end(gpm_memory_identify(open->to), open->copy.to_space));
        if (!row)
            return;
        GPM_ADD(row->count, 1);
        gpm_copies_add_bytes(row, open->copy.bytes, open->ticks);
    }
    int64_t ns = (int64_t)GPM_LOAD(open->class->recent_ns);
    GPM_ADD(row->total_ns, ns);
    GPM_ADD(row->untimed_ns, ns);
    if (open->timed) {
        open->timed->copy_row = row;
        open->timed->assumed_ns = ns;
    }
}

static void count_unrecorded(struct gpm_thread *thread, const struct gpm_open_request *open)
{
    struct gpm_launch_class *class = open->class;
    struct gpm_node *node = open->node;
    gpm_node_count_untimed(node, open->ticks);
    node->unrecorded++;
    GPM_STORE(class->sample.launches, class->sample.launches + 1);
    gpm_queue_model_launch(class, open->stream, open->ticks, open->timed,
                           open->timed ? 0 : open->cookie);
    if (!open->copy.tag)
        return;
    count_copy(thread, open, node);
    if (open->copy.drains)
        gpm_queue_model_wait(open->stream, open->ticks, gpm_clock_ticks());
}

void gpm_request_end(uint64_t requested, void *context, bool has_run)
{
    struct gpm_thread *thread = gpm_this_thread;
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    struct gpm_open_request *open = &calls->request;
    if (GPM_UNLIKELY(open->driver_ticks))
        gpm_costs_add_launch(&calls->counts, open->driver_ticks - open->ticks,
                             gpm_clock_ticks() - open->driver_ticks);
    if (GPM_UNLIKELY(open->timed)) {
        uint64_t before = open->timed->launching - open->ticks, launched = gpm_clock_ticks();
        if (!gpm_event_pair_end(open->timed, has_run))
            open->timed = NULL;
        GPM_STORE(calls->counts.timing_ticks,
                  calls->counts.timing_ticks + before + gpm_clock_ticks() - launched);
    }
    if (open->is_unrecorded && has_run)
        count_unrecorded(thread, open);
    if (GPM_UNLIKELY(open->timed))
        gpm_event_pair_submit(open->timed);
    /* If this call was made inside another, that one's end must not find it again. */
    open->timed = NULL;
    open->is_unrecorded = false;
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
