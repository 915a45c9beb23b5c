/* Notes what blame needs of a call that has succeeded: an instance of a collective in which all
 * ranks wait for all, or else the peer of a call that took long enough to have waited. These run on
 * the calling thread. What finds no memory is left out. */
#ifndef GPM_MPI_ACCOUNTING_WAITS_H
#define GPM_MPI_ACCOUNTING_WAITS_H

#include "mpi/accounting/call.h"
#include "mpi/accounting/collective_groups.h"

/* A shorter call counts as latency. */
extern GPM_HIDDEN_IN_PLUGIN int64_t gpm_least_wait_ticks;

/* Sets gpm_least_wait_ticks. It computes in floating point. */
void gpm_waits_calibrate(void);

/* To be read before the call, for gpm_note_collective. */
GPM_HOT uint64_t gpm_call_start(const struct gpm_call *call)
{
    return GPM_LIKELY(call->node) ? call->node->opened : 0;
}

/* A call that was not measured is still counted, so that the members' numbers stay equal. */
GPM_HOT void gpm_note_collective(const struct gpm_call *call, uint64_t start, MPI_Comm comm)
{
    struct gpm_collective_group *group = gpm_comm(call->mpi, comm)->group;
    if (GPM_UNLIKELY(!group))
        group = gpm_comm_find_group(call->mpi);
    const uint64_t number = GPM_LOAD(group->calls) + 1; /* threads that race here have overlapped */
    GPM_STORE(group->calls, number);
    if (GPM_UNLIKELY(!call->node || GPM_LOAD(group->is_unmatched)))
        return;
    /* Threads whose collectives overlap may finish them in another order on each rank. */
    if (GPM_UNLIKELY(start < GPM_LOAD(group->instances.last_end)) && !gpm_mpi_is_serialized) {
        GPM_STORE(group->is_unmatched, true);
        gpm_instances_forget(&group->instances);
        return;
    }
    const uint64_t duration = (uint64_t)call->ticks;
    gpm_instance_offer(&group->instances,
                       (struct gpm_collective_call){.number = number,
                                                    .node = gpm_journal_ref(call->node),
                                                    .end = start + duration,
                                                    .duration = duration,
                                                    .blocked = call->mpi->blocked_ticks});
    call->mpi->blocked_ticks += duration;
}

/* `peers` are ranks of MPI_COMM_WORLD, or -1. With none, the peer is unknown. */
void gpm_note_wait_for(const struct gpm_call *call, int64_t ticks, const int32_t *peers, int count);

GPM_HOT bool gpm_may_have_waited(const struct gpm_call *call)
{
    return GPM_UNLIKELY(call->ticks >= gpm_least_wait_ticks);
}

/* For such a call. `rank` is the one that it depended on; anything but another rank of `comm` is
 * unknown. The call is a copy, so that the wrapper's can stay in registers. */
void gpm_note_wait(struct gpm_call call, int rank, MPI_Comm comm);

/* For a poll that has just completed a request: the time of the timed polls at its site since one
 * last did. */
GPM_HOT int64_t gpm_take_polled_ticks(const struct gpm_call *call)
{
    struct gpm_mpi_thread *mpi = call->mpi;
    struct gpm_polled *polled =
        &mpi->polled[gpm_journal_ref(call->node) / GPM_RECORD_ALIGNMENT % GPM_COUNT(mpi->polled)];
    const int64_t ticks = polled->node == call->node ? call->node->total - polled->total
                          : polled->node             ? call->ticks
                                                     : call->node->total;
    *polled = (struct gpm_polled){call->node, call->node->total};
    return ticks;
}

#endif
