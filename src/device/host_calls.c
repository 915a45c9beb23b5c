#include "src/device/host_calls.h"

#include "src/device/activity_records.h"
#include "src/device/blocking_calls.h"
#include "src/device/graph_launches.h"
#include "src/device/kernel_probe.h"
#include "src/device/pending_launches.h"
#include "src/device/trace_budget.h"
#include "src/record/call_tree.h"
#include "src/record/copies.h"
#include "src/runtime/lifecycle.h"
#include "src/runtime/this_thread.h"

#include <sched.h>

/* A thread records nothing while it is inside the driver, and takes this lock on its way in and
 * out. So whoever holds the lock and finds a node here may end that node for the thread. */
struct blocking_call {
    bool is_locked;
    struct gpm_node *node;
};

struct gpm_thread_slot gpm_host_call_slot = {.bytes = sizeof(struct blocking_call)};
static bool is_stopped;

/* As gpm_child, except that the tag depends on the name. Deriving the tag searches the name, so
 * that is done only if the predicted child is the wrong one. */
static struct gpm_node *kernel_node(struct gpm_thread *thread, const char *name)
{
    struct gpm_node *predicted = gpm_journal_at(*thread->predicted_child);
    if (GPM_LIKELY(*thread->predicted_child && (predicted->tag & GPM_TAG_KIND) == GPM_GPU_KERNEL &&
                   strcmp(gpm_text_at(predicted->name), name) == 0))
        return predicted;
    return gpm_child_slow(thread, gpm_activity_kernel_tag(name), name);
}

/* A kernel is counted here, so that the count holds even if its record never comes. */
static void count_kernel(struct gpm_thread *thread, const char *name,
                         struct gpm_pending_launch *launch)
{
    struct gpm_node *kernel = kernel_node(thread, name);
    if (GPM_UNLIKELY(!kernel))
        return;
    thread->predicted_child = &kernel->next;
    kernel->untimed += !launch->is_paused;
    launch->node = gpm_journal_ref(kernel);
    launch->is_kernel = true;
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

/* A graph's kernels can be counted only from their records. Unified-memory transfers are attributed
 * by the kernels' times, and a timeline shows every kernel. A kernel's first launch is always
 * timed. */
static bool must_be_timed(const struct gpm_pending_launch *launch, unsigned mode)
{
    const struct gpm_node *kernel = gpm_journal_at(launch->node);
    return !launch->is_kernel || mode & (GPM_MODE_HISTORY | GPM_MODE_TIMELINE) ||
           (!launch->is_paused && (kernel->untimed == 1 || GPM_LOAD(kernel->is_long)));
}

uint64_t gpm_host_call_request(const struct gpm_gpu_request *request)
{
    struct gpm_thread *thread = gpm_thread();
    if (GPM_UNLIKELY(!thread || GPM_LOAD(is_stopped)))
        return 0;
    unsigned mode = gpm_mode_get();
    if (GPM_UNLIKELY(mode & GPM_MODE_ENDED) && request->kernel)
        gpm_report_late_kernel();
    struct gpm_pending_launch launch = {.node = gpm_top(thread),
                                        .is_paused = mode & GPM_MODE_UNMEASURED,
                                        .thread = (int32_t)thread->number,
                                        .ticks = gpm_clock_ticks()};
    if (request->kernel && !(mode & GPM_MODE_ENDED))
        count_kernel(thread, request->kernel, &launch);
    else if (request->is_copy && !launch.is_paused)
        identify_copy(thread, request, &launch);
    uint64_t requested = 0;
    if (request->runs_kernels && GPM_UNLIKELY(GPM_LOAD(gpm_kernel_probe_is_loaded))) {
        requested = gpm_kernel_probe_begin_launch(
            thread, request, launch.is_kernel && !launch.is_paused ? launch.node : 0);
        launch.decision.is_skipped = launch.is_probed = requested & GPM_LAUNCH_HAS_NO_RECORD;
    } else if (request->runs_kernels && gpm_trace_budget_is_set()) {
        launch.decision = gpm_trace_budget_begin_launch(must_be_timed(&launch, mode));
        requested = !launch.decision.is_skipped;
    }
    if (GPM_UNLIKELY(request->graph))
        gpm_graph_launch_add(request->graph, request->stream, &launch);
    gpm_pending_add(request->correlation_id, &launch);
    return requested;
}

void gpm_host_call_launched(uint64_t requested, void *context, bool has_run)
{
    if (gpm_trace_budget_is_set())
        gpm_trace_budget_end_launch();
    else
        gpm_kernel_probe_end_launch(requested, context, has_run);
}

void gpm_host_call_launch_failed(uint32_t correlation_id)
{
    struct gpm_pending_launch launch;
    if (gpm_thread() && gpm_pending_match(correlation_id, true, &launch) && launch.is_kernel &&
        !launch.is_paused && !launch.is_matched)
        ((struct gpm_node *)gpm_journal_at(launch.node))->untimed--;
}

static struct blocking_call *lock_blocking_call(struct gpm_thread *thread)
{
    struct blocking_call *call = gpm_thread_data(thread, &gpm_host_call_slot);
    while (__atomic_test_and_set(&call->is_locked, __ATOMIC_ACQUIRE))
        sched_yield();
    return call;
}

static void unlock_blocking_call(struct blocking_call *call)
{
    __atomic_clear(&call->is_locked, __ATOMIC_RELEASE);
}

/* A blocking call inside another is part of the outer one. */
uint64_t gpm_host_call_enter(const char *function, uint32_t tag)
{
    struct gpm_thread *thread = gpm_thread();
    if (!thread)
        return 0;
    struct blocking_call *call = lock_blocking_call(thread);
    struct gpm_node *node = NULL;
    if (!call->node && !GPM_LOAD(is_stopped))
        node = call->node = gpm_enter(thread, gpm_child(thread, tag, function));
    unlock_blocking_call(call);
    return node ? gpm_journal_ref(node) : 0;
}

static void end_blocking_call(struct gpm_thread *thread)
{
    struct blocking_call *call = lock_blocking_call(thread);
    if (call->node && call->node->opened) {
        uint64_t start = call->node->opened;
        int64_t ticks = gpm_leave(thread, call->node);
        if (ticks >= 0)
            gpm_blocking_call_add(call->node, start, start + (uint64_t)ticks);
    }
    call->node = NULL;
    unlock_blocking_call(call);
}

void gpm_host_call_leave(uint64_t entered)
{
    if (entered && gpm_this_thread)
        end_blocking_call(gpm_this_thread);
}

/* A thread that was cancelled inside the driver never returned from it. */
void gpm_host_call_thread_end(struct gpm_thread *thread)
{
    end_blocking_call(thread);
}

void gpm_host_calls_stop(void)
{
    __atomic_store_n(&is_stopped, true, __ATOMIC_SEQ_CST);
}

void gpm_host_calls_end_blocked(void)
{
    for (struct gpm_thread *thread = gpm_threads(); thread; thread = thread->next)
        end_blocking_call(thread);
}

void gpm_host_call_allocate(struct gpm_allocation allocation)
{
    struct gpm_thread *thread = gpm_thread();
    if (!thread)
        return;
    allocation.origin = gpm_top(thread);
    gpm_memory_allocate(&allocation);
}

void gpm_host_call_free(enum gpm_layer layer, uint64_t address)
{
    if (gpm_is_started())
        gpm_memory_free(layer, address);
}

void gpm_host_call_begin_free(uint64_t address)
{
    if (gpm_is_started())
        gpm_memory_begin_free(address);
}

void gpm_host_call_end_free(uint64_t address)
{
    if (gpm_is_started() && gpm_mode_get() & GPM_MODE_HISTORY)
        gpm_memory_end_free(address);
}

void gpm_host_call_free_all(uintptr_t owner)
{
    if (gpm_is_started())
        gpm_memory_free_all(owner);
}
