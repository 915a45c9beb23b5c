/* Follows NCCL's own NVTX ranges, which enclose each call on the calling thread and carry its size,
 * its peer and, from NCCL 2.25, its communicator.
 *
 * They are all that we get of NCCL before 2.27, or where another plug-in has displaced ours.
 * Version 4 of the profiler interface reports an operation only after its launch, and the later
 * ones still leave out some, and show an all-to-all as its sends and receives. */
#ifndef GPM_NCCL_RANGES_H
#define GPM_NCCL_RANGES_H

#include "collectors/nccl/operations.h"
#include "src/record/thread_state.h"

extern GPM_HIDDEN struct gpm_thread_slot gpm_nccl_slot;

void gpm_nccl_follow_ranges(void);
/* Whether any range has told of an operation. */
bool gpm_nccl_has_ranges(void);

/* For an API event of the profiler interface. If the thread is in the range of an operation, counts
 * that one, unless this has been done, with the event's data type; and returns true. */
bool gpm_nccl_count_open_range(struct gpm_thread *thread,
                               struct gpm_nccl_communicator *communicator,
                               const struct gpm_nccl_call *event);

#endif
