/* Helper threads: those that give the GPU work on behalf of the main thread, as a framework's
 * thread for gradients does. What one does outside any node of its own is recorded under the main
 * thread's open range; see src/record/inferred_parents.h.
 *
 * A helper has put work in the stream that the main thread used last, was not started by Python,
 * and gives work only while the main thread is blocked. A data loader fails one of these.
 * For the thread that owns the state. */
#ifndef GPM_DEVICE_HELPER_THREADS_H
#define GPM_DEVICE_HELPER_THREADS_H

#include "src/record/thread_state.h"

/* Around the recording of a request, on a thread that is not known to be the main one. */
void gpm_helper_begin_request(struct gpm_thread *thread, uint64_t stream);
void gpm_helper_end_request(struct gpm_thread *thread);

/* Around the entering of a host node that belongs with the GPU work, such as a wait. */
void gpm_helper_begin_push(struct gpm_thread *thread);
void gpm_helper_end_push(struct gpm_thread *thread);

#endif
