/* What GPROF_MPI_BUDGET adds to a launch or copy: its class, events around it if it is drawn, and
 * its count if it gets no record. These run on the calling thread, on its open request. */
#ifndef GPM_DEVICE_BUDGETED_REQUESTS_H
#define GPM_DEVICE_BUDGETED_REQUESTS_H

#include "src/device/trace_budget.h"
#include "src/record/thread_state.h"

void gpm_budgeted_requests_start(const struct gpm_backend *backend);

/* Sets the request's is_unrecorded if it is to do without a record. `kernel` is NULL for a copy. */
void gpm_budgeted_request_begin(struct gpm_thread *thread, const struct gpm_gpu_request *request,
                                struct gpm_node *kernel, enum gpm_trace_phase phase, unsigned mode);
/* For every request, also one that did not begin here. */
void gpm_budgeted_request_end(struct gpm_thread *thread, bool has_run);

#endif
