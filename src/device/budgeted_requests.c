#include "src/device/budgeted_requests.h"

#include "src/device/activity_records.h"
#include "src/device/event_pairs.h"
#include "src/device/pending_launches.h"
#include "src/device/queue_model.h"
#include "src/device/thread_calls.h"
#include "src/record/call_tree.h"
#include "src/record/copies.h"

static const struct gpm_backend *backend;

void gpm_budgeted_requests_start(const struct gpm_backend *backend_)
{
    backend = backend_;
}

static void classify_copy(struct gpm_thread *thread, struct gpm_open_request *open)
{
    open->node = gpm_child(thread, open->copy.tag, open->copy.name);
    if (!open->node)
        return;
    thread->predicted_child = &open->node->next;
    open->class = gpm_launch_class(open->node, open->copy.bytes);
}

/* Finds the work's class, and whether it can do without a record. Unified-memory transfers are
 * attributed by the times of all kernels, and a captured launch runs nothing. */
static void classify(struct gpm_thread *thread, const struct gpm_gpu_request *request,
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

/* Puts events around the launch if its stretch has chosen it, or a collector wants its time. */
static void sample(struct gpm_thread_calls *calls, const struct gpm_gpu_request *request,
                   bool is_wanted)
{
    struct gpm_open_request *open = &calls->request;
    struct gpm_launch_class *class = open->class;
    if (GPM_UNLIKELY(gpm_launch_sampler_needs_stretch(&class->sampler, open->ticks))) {
        gpm_launch_sampler_begin_stretch(&class->sampler, gpm_trace_budget_target(),
                                         GPM_LOAD(class->root_mean_square_ns), open->ticks);
        class->stretch_first = class->sample.launches;
    }
    int64_t stretch_size = gpm_launch_sampler_count(&class->sampler);
    if (GPM_LIKELY(!stretch_size && !is_wanted))
        return;
    gpm_pending_note_id(request->correlation_id);
    open->timed = gpm_event_pair_begin(request->context, request->queue);
    if (!open->timed)
        return;
    open->timed->class = class;
    open->timed->stretch = (struct gpm_launch_stretch){class->stretch_first, stretch_size};
    open->timed->cookie = open->is_unrecorded ? open->cookie : 0;
    open->timed->copy_row = NULL;
    open->timed->is_for_calibration = !open->is_unrecorded;
    open->timed->blocks = open->copy.tag && open->copy.blocks;
    GPM_STORE(open->timed->correlation_id, request->correlation_id);
    GPM_STORE(open->timed->recorded_ns, 0);
}

void gpm_budgeted_request_begin(struct gpm_thread *thread, const struct gpm_gpu_request *request,
                                struct gpm_node *kernel, enum gpm_trace_phase phase, unsigned mode)
{
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    struct gpm_open_request *open = &calls->request;
    classify(thread, request, kernel, phase, mode);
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

void gpm_budgeted_request_end(struct gpm_thread *thread, bool has_run)
{
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    struct gpm_open_request *open = &calls->request;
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
}
