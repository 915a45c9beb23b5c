/* What profiling has cost this process, for /ranks.overhead_estimate_ns and GPROF_MPI_BUDGET. Any
 * thread may call these once the journal is open, even in a signal handler. */
#ifndef GPM_RECORD_EVENT_COST_H
#define GPM_RECORD_EVENT_COST_H

#include <stdint.h>

/* Adds what a collector has cost outside the host's hooks, such as for tracing a GPU. It is one
 * atomic addition, so a collector adds in batches and not for each event. */
void gpm_event_cost_add_ns(int64_t ns);
/* What the MPI and Kokkos hooks and the stack sampler have cost so far, on all threads. It leaves
 * out the start, and what gpm_event_cost_add_ns was given. */
int64_t gpm_event_cost_of_host_ns(void);

/* The ticks of one host event. It takes some microseconds, and records nothing. */
int64_t gpm_cost_of_event(void);

#endif
