#include "src/device/host_calls.h"

#include "src/device/blocking_calls.h"
#include "src/device/helper_threads.h"
#include "src/device/queue_model.h"
#include "src/device/thread_calls.h"
#include "src/device/trace_budget.h"
#include "src/record/call_tree.h"
#include "src/runtime/lifecycle.h"
#include "src/runtime/this_thread.h"

#include <sched.h>

struct gpm_thread_slot gpm_thread_calls_slot = {.bytes = sizeof(struct gpm_thread_calls)};
bool gpm_thread_calls_are_stopped;

static struct gpm_open_wait *lock_blocking_call(struct gpm_thread *thread)
{
    struct gpm_open_wait *call = &gpm_thread_calls(thread)->blocking;
    while (__atomic_test_and_set(&call->is_locked, __ATOMIC_ACQUIRE))
        sched_yield();
    return call;
}

static void unlock_blocking_call(struct gpm_open_wait *call)
{
    __atomic_clear(&call->is_locked, __ATOMIC_RELEASE);
}

/* A blocking call inside another is part of the outer one. */
uint32_t gpm_host_call_enter(const char *function, uint32_t tag, uint64_t stream)
{
    struct gpm_thread *thread = gpm_thread();
    if (!thread)
        return 0;
    struct gpm_open_wait *call = lock_blocking_call(thread);
    struct gpm_node *node = NULL;
    if (!call->node && !GPM_LOAD(gpm_thread_calls_are_stopped)) {
        gpm_helper_begin_push(thread);
        node = call->node = gpm_enter(thread, gpm_child(thread, tag, function));
        gpm_helper_end_push(thread);
        call->stream = stream;
        if (node) /* what comes after the wait, or after the fence that it is in */
            gpm_prefetch_node(node->next ? node->next
                                         : ((struct gpm_node *)gpm_journal_at(node->parent))->next);
    }
    unlock_blocking_call(call);
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    if (stream) /* a copy has been counted as a request */
        GPM_STORE(calls->counts.calls, calls->counts.calls + 1);
    return node ? gpm_journal_ref(node) : 0;
}

static void end_blocking_call(struct gpm_thread *thread)
{
    struct gpm_open_wait *call = lock_blocking_call(thread);
    if (call->node && call->node->opened) {
        uint64_t start = call->node->opened;
        int64_t ticks = gpm_leave(thread, call->node);
        if (ticks >= 0)
            gpm_blocking_call_add(call->node, start, start + (uint64_t)ticks);
        if (ticks >= 0 && call->stream && GPM_LOAD(gpm_trace_phase) == GPM_TRACE_SAMPLING)
            gpm_queue_model_wait(call->stream, start, start + (uint64_t)ticks);
    }
    call->node = NULL;
    unlock_blocking_call(call);
}

void gpm_host_call_leave(uint32_t entered)
{
    if (entered && gpm_this_thread)
        end_blocking_call(gpm_this_thread);
}

/* A thread that was cancelled inside the driver never returned from it. */
void gpm_host_call_thread_end(struct gpm_thread *thread)
{
    end_blocking_call(thread);
    GPM_STORE(gpm_thread_calls(thread)->request.needs_record, false);
    gpm_thread_calls(thread)->helper = (struct gpm_helper_state){0};
}

void gpm_host_calls_stop(void)
{
    __atomic_store_n(&gpm_thread_calls_are_stopped, true, __ATOMIC_SEQ_CST);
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
