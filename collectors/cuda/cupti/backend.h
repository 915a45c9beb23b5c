/* Shared by the files of the CUPTI plug-in, the backend of src/device/backend.h. The plug-in turns
 * CUPTI's callbacks and activity records into gpm_device_events, on whichever thread CUPTI calls
 * it. Only events.c calls CUDA. */
#ifndef GPM_CUDA_CUPTI_BACKEND_H
#define GPM_CUDA_CUPTI_BACKEND_H

#include "collectors/cuda/cupti/versions.h"
#include "src/base/compiler.h"
#include "src/device/backend.h"

#include <cupti.h>

extern GPM_HIDDEN const struct gpm_device_events *gpm_events;
extern GPM_HIDDEN bool gpm_has_managed_memory;
extern GPM_HIDDEN uint32_t gpm_cupti_version; /* of the library in use */

gpm_backend_entry gpm_backend_attach;

const char *gpm_cupti_error(CUptiResult result);

/* callbacks.c: the driver calls that give the GPU work, wait for it or manage its memory. */
void gpm_callbacks_handle(CUpti_CallbackId id, const CUpti_CallbackData *call);
/* A module, or a context with all of its modules, is about to go. */
void gpm_callbacks_note_unload(void);

/* captures.c: whether any stream is being captured into a graph. A launch on such a stream runs
 * nothing, so during a capture only its record can count a kernel. */
bool gpm_is_capturing(void);
/* As a call that begins a capture is entered, and as it returns an error. */
void gpm_captures_begin(const CUpti_CallbackData *call);
void gpm_captures_fail_to_begin(const CUpti_CallbackData *call);
/* As a call that ends a capture returns, whatever its result. */
void gpm_captures_end(const CUpti_CallbackData *call);
/* A capture that began with a call that CUPTI does not report shows when a launch makes a graph
 * node. gpm_captures_took_launch tells, as the launch returns, whether it made one in that way. */
void gpm_captures_before_launch(void);
void gpm_captures_node_created(void);
bool gpm_captures_took_launch(void);

/* driver_calls.c: subscribes to the calls in its table. */
CUptiResult gpm_driver_calls_enable(CUpti_SubscriberHandle subscriber);

/* Where memory lies. */
struct gpm_memory_place {
    uint8_t kind; /* a CUpti_ActivityMemoryKind */
    uint8_t device;
};

/* events.c: the calls to the driver. gpm_driver_locate needs gpm_event_functions.open. */
extern GPM_HIDDEN const struct gpm_event_functions gpm_event_functions;
struct gpm_memory_place gpm_driver_locate(uint64_t address);

/* copies.c: call gpm_copies_start before the others. */
#define GPM_PEER_COPY_NAME "memcpy peer"
void gpm_copies_start(void);
const char *gpm_copy_name(enum gpm_operation copy);
const char *gpm_space_of(struct gpm_memory_place place); /* NULL if unknown */
/* The backend's describe_copy. It takes a struct gpm_call_in_progress. */
bool gpm_copies_describe(const void *driver_call, struct gpm_gpu_copy *copy);
/* Memory has been allocated, freed or registered. */
void gpm_copies_forget_places(void);

/* allocations.c: called as a driver call begins, and again if it has succeeded. */
void gpm_allocations_handle(CUpti_CallbackId id, const CUpti_CallbackData *call);
/* After a call that returned a pool's handle has succeeded. */
void gpm_allocations_add_pool(CUpti_CallbackId id, const void *parameters);
/* As managed memory is about to be allocated, or is found in a module. */
void gpm_expect_managed_memory(void);

/* device_code.c: notes what a module that the driver has loaded is able to do. */
void gpm_device_code_inspect(const void *cubin, size_t size);

/* virtual_memory.c: called after a driver call has succeeded. */
void gpm_virtual_memory_handle(CUpti_CallbackId id, const void *parameters);

/* activity_buffers.c: the two callbacks of cuptiActivityRegisterCallbacks. */
void gpm_activity_buffer_request(uint8_t **buffer, size_t *size, size_t *max_records);
void gpm_activity_buffer_complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                  size_t used);
/* Looks for records of finished operations, not older than `since`, in the buffers that CUPTI
 * withholds. CUPTI may be in the middle of writing one, so a record is taken only by the search
 * after the one that saw it, and a flush must come between the two. Returns whether it saw any. */
bool gpm_activity_buffers_search(uint64_t since);

/* records.c: between records.begin and records.end. */
void gpm_record_handle(const CUpti_Activity *record);
/* If the bytes are the record of an operation that ran within those times, its size in CUDA 12.0;
 * else 0. */
size_t gpm_record_finished_size(const void *bytes, size_t room, uint64_t since, uint64_t until);

/* The names of the memory spaces that CUPTI sees. */
#define GPM_SPACE_MANAGED "cuda managed"
#define GPM_SPACE_PINNED "cuda pinned"
#define GPM_SPACE_PAGEABLE "pageable host"
struct gpm_space_name {
    char text[32];
};
struct gpm_space_name gpm_device_space(uint32_t device);
struct gpm_space_name gpm_space_at(CUmemLocation location, CUmemAllocationType type);

#endif
