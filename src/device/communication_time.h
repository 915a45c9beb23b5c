/* How long the GPU ran kernels that communicate, such as NCCL's, and how much of that no other work
 * overlapped: /ranks.gpu_communication_ns and gpu_exposed_ns. A program with no such kernel pays
 * nothing. The caller holds tracing.c's records lock. */
#ifndef GPM_DEVICE_COMMUNICATION_TIME_H
#define GPM_DEVICE_COMMUNICATION_TIME_H

#include "src/base/interval_union.h"
#include "src/format/schema.h"

/* For each recorded operation, before it is added to `all`, the union of them all. */
void gpm_communication_add(const struct gpm_interval_union *all, struct gpm_interval interval,
                           bool communicates);

/* Follows the setting of rank->gpu_ns. `unrecorded_ns` is the estimated time of the communicating
 * kernels that had no record, which are taken to overlap as much as those that had. */
void gpm_communication_publish(struct gpm_ranks_row *rank, double unrecorded_ns);

#endif
