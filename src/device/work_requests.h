/* Records the driver calls that give the GPU work, on the thread that makes them. These implement
 * their namesakes in `calls` of struct gpm_device_events, which has their contracts. */
#ifndef GPM_DEVICE_WORK_REQUESTS_H
#define GPM_DEVICE_WORK_REQUESTS_H

#include "src/device/backend.h"

uint64_t gpm_request_begin(const struct gpm_gpu_request *request);
void gpm_request_end(uint64_t requested, void *context, bool has_run);
void gpm_request_launch_failed(uint32_t correlation_id);

#endif
