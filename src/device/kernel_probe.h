/* GPROF_MPI_COUNTERS and GPROF_MPI_PC_SAMPLING: loads the probe (see probe_api.h), and runs it
 * around the selected launches, one launch at a time. Any thread may call these. A failure turns
 * the probe off, with a warning and a reason in its status; tracing goes on. */
#ifndef GPM_DEVICE_KERNEL_PROBE_H
#define GPM_DEVICE_KERNEL_PROBE_H

#include "src/device/backend.h"
#include "src/journal/collector_status.h"
#include "src/record/thread_state.h"

struct gpm_probe_kind {
    const struct gpm_status *status;
    const char *variable;         /* the setting that asks for it, for messages */
    const char *plugin, *toolkit; /* as gpm_plugin_load takes them */
    const char *node;             /* names the node that holds the probe's host time */
};

/* Loads the probe's plug-in, and fills in events->probe. */
void gpm_kernel_probe_load(const struct gpm_probe_kind *kind, struct gpm_device_events *events);
/* These two do nothing without a probe. gpm_kernel_probe_end returns false if a launch is still
 * being probed. */
void gpm_kernel_probe_start(const struct gpm_backend *backend);
bool gpm_kernel_probe_end(void);
/* Before a call that may destroy the current context, and as a context is destroyed. */
void gpm_kernel_probe_release_context(void);
void gpm_kernel_probe_destroy_context(uintptr_t context);
/* Whether this thread is inside the probe. */
bool gpm_kernel_probe_is_own_call(void);

extern GPM_HIDDEN bool gpm_kernel_probe_is_loaded;

enum { GPM_LAUNCH_HAS_NO_RECORD = 1 }; /* bits 8 to 31 of the result below are always 0 */

/* Around each call that runs kernels. `kernel` is 0 where the launch cannot be probed. The result
 * may have the flag above. Unless it is 0, gpm_kernel_probe_end_launch must get it. Every wait for
 * the GPU or for another thread has a timeout. */
uint64_t gpm_kernel_probe_begin_launch(struct gpm_thread *thread,
                                       const struct gpm_gpu_request *request, gpm_ref kernel);
void gpm_kernel_probe_end_launch(uint64_t begun, void *context, bool has_run);

#endif
