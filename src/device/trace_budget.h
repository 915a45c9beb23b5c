/* GPROF_MPI_BUDGET for the GPU: whether activity records are on, and how many launches are timed
 * while they are off. */
#ifndef GPM_DEVICE_TRACE_BUDGET_H
#define GPM_DEVICE_TRACE_BUDGET_H

#include "src/device/launch_sampler.h"
#include "src/device/tracing_costs.h"

enum gpm_trace_phase {
    GPM_TRACE_UNBOUNDED,   /* there is no budget */
    GPM_TRACE_RECORDS,     /* every operation has a record */
    GPM_TRACE_CALIBRATION, /* and some are timed with events too, to learn their offsets */
    GPM_TRACE_SAMPLING,    /* operations are counted at their launch, and some timed with events */
};

/* Read these with GPM_LOAD. */
extern GPM_HIDDEN enum gpm_trace_phase gpm_trace_phase;
extern GPM_HIDDEN bool gpm_trace_records_should_stop;

/* `share` is of the elapsed time. Without this call there is no budget. */
void gpm_trace_budget_start(const struct gpm_backend *backend, double share);
/* For the flusher's thread, at each tick, with the costs since the last. */
void gpm_trace_budget_review(const struct gpm_tracing_costs *costs);

/* Any thread may call these two. */
struct gpm_sampling_target gpm_trace_budget_target(void);
/* When sampling first began, in ticks; 0 if it has not. */
uint64_t gpm_trace_budget_sampled_from(void);

/* These two switch the records, so they are only for the callback of a launch: CUPTI loses
 * callbacks if another thread does it. The first is for when gpm_trace_records_should_stop is set,
 * and the second for work that only its records can count. */
void gpm_trace_budget_stop_records(void);
void gpm_trace_budget_require_records(void);

#endif
