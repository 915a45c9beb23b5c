/* What tracing the GPU costs on this machine, for GPROF_MPI_BUDGET and the overhead estimate. */
#ifndef GPM_DEVICE_TRACING_COSTS_H
#define GPM_DEVICE_TRACING_COSTS_H

#include "src/device/thread_calls.h"

/* For the launching thread: whether to measure what this kernel's launch takes. */
GPM_HOT bool gpm_costs_want_launch(const struct gpm_call_counts *counts)
{
    enum { FIRST = 32, THEN_EVERY = 127 };
    return counts->measured_launches < FIRST || counts->calls % THEN_EVERY == 0;
}

void gpm_costs_add_launch(struct gpm_call_counts *counts, uint64_t callback_ticks,
                          uint64_t driver_ticks);

struct gpm_tracing_costs {
    double elapsed_ns;
    double all_ns;    /* all that profiling has cost, with the host's hooks */
    double timing_ns; /* the part for launches that were timed with events */
    double launch_ns; /* what one launch takes */
    bool has_calls;
};

/* The costs since the last call, which also go to the overhead estimate. For one thread at a time.
 */
struct gpm_tracing_costs gpm_costs_take(void);

#endif
