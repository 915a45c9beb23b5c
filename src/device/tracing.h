/* The entry point of the GPU accounting: connects a backend to it, and ends the tracing. From the
 * backend, driver calls go to host_calls.h, and activity records to activity_records.h and
 * migrations.h, under a lock that this module owns. Any thread may call these. */
#ifndef GPM_DEVICE_TRACING_H
#define GPM_DEVICE_TRACING_H

#include "src/device/kernel_probe.h"

/* Call it once, as the program starts its GPU runtime. `probe` may be NULL. Returns NULL, or why
 * the GPU is not traced. */
const char *gpm_tracing_start(gpm_backend_entry *attach, const struct gpm_probe_kind *probe);

/* Waits briefly for running kernels, and takes the last records. Does nothing if tracing never
 * started. */
void gpm_tracing_end(void);

/* Leaves CUPTI to another client for the rest of the process: takes the records of the work that
 * has been launched, detaches the backend, and notes in /collectors from when records are missing.
 * Before tracing has started, it keeps it from starting, and needs no started profiler. `client`
 * is a file's name. */
void gpm_tracing_hand_over(const char *client);
/* Why tracing has ended early or cannot start, once a hand-over is complete or the backend has
 * failed; else NULL. */
const char *gpm_tracing_hand_over_reason(void);
/* Whether a call that this thread makes to CUPTI is the backend's or a probe's. */
bool gpm_tracing_is_own_call(void);
/* Whether a graph is known to be in capture, on any thread. */
bool gpm_tracing_is_capturing(void);

#endif
