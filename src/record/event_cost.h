/* What profiling has cost this process, for /ranks.overhead_estimate_ns and GPROF_MPI_BUDGET.
 *
 * The hooks time a random sample of their own calls, so the estimate includes the cache misses that
 * they meet in this program on this machine. Any thread may call these, even in a signal handler.
 */
#ifndef GPM_RECORD_EVENT_COST_H
#define GPM_RECORD_EVENT_COST_H

#include "src/base/clock.h"
#include "src/record/thread_state.h"

/* Adds what a collector has cost outside the host's hooks, such as for tracing a GPU. It is one
 * atomic addition, so a collector adds in batches and not for each event. Time inside
 * gpm_call_isolated is counted already. */
void gpm_event_cost_add_ns(int64_t ns);
/* What the host's hooks, the stack sampler and the heartbeat have cost so far, on all threads. It
 * leaves out the start, and what gpm_event_cost_add_ns was given. The journal must be open. */
int64_t gpm_event_cost_of_host_ns(void);

/* These add to the host's part. The second is for a thread of ours: it adds the CPU time that the
 * thread has used since *counted_ns, and updates that. */
void gpm_event_cost_add_ticks(int64_t ticks);
void gpm_event_cost_add_own_thread(int64_t *counted_ns);

/* Measures gpm_clock_read_ticks. Called once, before any hook records. */
void gpm_event_cost_start(void);
/* What the clock's own two reads add to a time that is measured with them. */
extern GPM_HIDDEN int64_t gpm_clock_read_ticks;

/* Writes the sum of all costs into the journal. */
void gpm_event_cost_publish(void);

/* A hook's first step, once it has the thread. Returns the time if this call is in the sample;
 * else 0. */
GPM_HOT uint64_t gpm_hook_sample_begin(struct gpm_thread *thread)
{
    return GPM_UNLIKELY(--thread->hook_samples.countdown < 0) ? gpm_clock_ticks() : 0;
}

/* The slow path of the two functions below. */
void gpm_hook_sample_add(struct gpm_thread *thread, int64_t ticks);

GPM_HOT void gpm_hook_sample_end(struct gpm_thread *thread, uint64_t start)
{
    if (GPM_UNLIKELY(start))
        gpm_hook_sample_add(thread, (int64_t)(gpm_clock_ticks() - start) - gpm_clock_read_ticks);
}

/* For a hook around a call of the program's that took `call_ticks`, or -1. Both times include one
 * read of the clock, so their difference needs no correction. */
GPM_HOT void gpm_hook_sample_end_around(struct gpm_thread *thread, uint64_t start,
                                        int64_t call_ticks)
{
    if (GPM_UNLIKELY(start))
        gpm_hook_sample_add(thread,
                            call_ticks < 0 ? 0 : (int64_t)(gpm_clock_ticks() - start) - call_ticks);
}

struct gpm_hook_scope {
    struct gpm_thread *thread;
    uint64_t start;
};

GPM_HOT void gpm_hook_scope_end(const struct gpm_hook_scope *scope)
{
    gpm_hook_sample_end(scope->thread, scope->start);
}

/* Samples the cost of the rest of the block. `thread` may be NULL. */
#define GPM_SAMPLE_HOOK_COST(thread)                                                               \
    __attribute__((cleanup(gpm_hook_scope_end), unused))                                           \
    const struct gpm_hook_scope hook_scope = {thread,                                              \
                                              (thread) ? gpm_hook_sample_begin(thread) : 0}

#endif
