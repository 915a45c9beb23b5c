/* The steps of a poll's wrapper, such as MPI_Test's, in place of gpm_call_begin and gpm_call_end.
 * The wrapper has one path for untimed polls and one for the rest. src/record/poll_sampling.h
 * decides which a poll takes. */
#ifndef GPM_MPI_ACCOUNTING_POLL_H
#define GPM_MPI_ACCOUNTING_POLL_H

#include "mpi/accounting/call.h"
#include "src/record/poll_sampling.h"

struct gpm_poll {
    uint32_t pulses; /* of an untimed poll */
    bool is_drawn;   /* of a timed one */
};

/* False if the wrapper is to pass the call on and do nothing else. */
GPM_HOT bool gpm_poll_begin(struct gpm_call *call, uint32_t tag, const char *name,
                            const void *return_address, uintptr_t frame, bool from_c)
{
    call->thread = gpm_thread();
    return GPM_LIKELY(call->thread) &&
           gpm_call_find_node(call, tag, name, return_address, frame, from_c);
}

/* Enters the node. True if the poll is untimed. */
GPM_HOT bool gpm_poll_enter(struct gpm_poll *poll, struct gpm_call *call)
{
    struct gpm_thread *thread = call->thread;
    poll->pulses = thread->polls.skip_pulses;
    poll->is_drawn = call->node && gpm_poll_may_go_untimed(thread, call->node);
    if (GPM_LIKELY(poll->is_drawn && gpm_poll_try_to_enter_untimed(thread, call->node)))
        return true;
    call->sample_start = gpm_hook_sample_begin(thread);
    gpm_enter(thread, call->node);
    return false;
}

GPM_HOT void gpm_poll_end_untimed(const struct gpm_poll *poll, struct gpm_call *call, bool is_empty)
{
    struct gpm_thread *thread = call->thread;
    struct gpm_node *node = call->node;
    if (GPM_UNLIKELY(!is_empty || gpm_this_thread != thread ||
                     !gpm_poll_try_to_leave_untimed(thread, node, poll->pulses))) {
        gpm_call_end(call);
        if (gpm_this_thread == thread)
            gpm_poll_add_untimed(thread, node, poll->pulses);
    }
    call->node = !is_empty && gpm_this_thread == thread ? node : NULL; /* for its peer's wait */
    call->ticks = -1;
    call->sample_start = 0;
}

GPM_HOT void gpm_poll_end_timed(const struct gpm_poll *poll, struct gpm_call *call)
{
    const uint64_t start = call->node ? call->node->opened : 0;
    gpm_call_end(call);
    if (call->node)
        gpm_poll_add_timed(call->thread, call->node, start, call->ticks, poll->is_drawn);
}

#endif
