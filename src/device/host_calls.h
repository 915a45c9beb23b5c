/* Records the CUDA driver calls that block or manage memory, on the thread that makes them. These
 * implement their namesakes in `calls` and `memory` of struct gpm_device_events, which has their
 * contracts. A call on a thread that cannot record is ignored. */
#ifndef GPM_DEVICE_HOST_CALLS_H
#define GPM_DEVICE_HOST_CALLS_H

#include "src/device/backend.h"
#include "src/record/thread_state.h"

uint32_t gpm_host_call_enter(const char *function, uint32_t tag, uint64_t stream);
void gpm_host_call_leave(uint32_t entered);
void gpm_host_call_allocate(struct gpm_allocation allocation);
void gpm_host_call_free(enum gpm_layer layer, uint64_t address);
void gpm_host_call_begin_free(uint64_t address);
void gpm_host_call_end_free(uint64_t address);
void gpm_host_call_free_all(uintptr_t owner);

/* From now on, no launch, copy or blocking call that begins is recorded. */
void gpm_host_calls_stop(void);
/* After gpm_host_calls_stop: ends the nodes of the blocking calls that other threads are still in.
 * Call it before the backend detaches, since no callback reports their return afterwards. */
void gpm_host_calls_end_blocked(void);

/* For the collector's descriptor. */
void gpm_host_call_thread_end(struct gpm_thread *thread);

#endif
