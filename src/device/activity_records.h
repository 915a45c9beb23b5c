/* Adds the GPU's activity records of kernels, copies and memsets to the call tree, and owns the
 * list of devices. The caller holds tracing.c's records lock, except where noted. A record that
 * finds no room in the journal is left out. */
#ifndef GPM_DEVICE_ACTIVITY_RECORDS_H
#define GPM_DEVICE_ACTIVITY_RECORDS_H

#include "src/device/backend.h"

/* The tag of a GPU kernel's nodes. NCCL's kernels mostly wait for other ranks, so their role is
 * communication. Needs no lock. */
uint32_t gpm_activity_kernel_tag(const char *name);

/* One end of a copy, as a row of /copies has it. `space` is for an end in no known allocation, and
 * may be NULL. Needs no lock. */
struct gpm_allocation_id gpm_activity_copy_end(struct gpm_allocation_id allocation,
                                               const char *space);

void gpm_activity_add(const struct gpm_gpu_operation *operation);
void gpm_activity_add_device(const struct gpm_devices_row *device, const char *description,
                             uint64_t memory_bytes);
/* Notes that the program gives the device work. */
void gpm_activity_use_device(uint32_t device);
/* The device's name and UUID; 0 until its record has arrived. Needs no lock. */
gpm_ref gpm_activity_device_name(uint32_t device);
/* Brings the rank's GPU time and GPU name up to date. */
void gpm_activity_publish(void);

#endif
