/* The driver calls that the plug-in subscribes to, and what each does. The whole driver domain
 * would cost four times as much. */
#ifndef GPM_CUDA_CUPTI_DRIVER_CALLS_H
#define GPM_CUDA_CUPTI_DRIVER_CALLS_H

#include "collectors/cuda/cupti/backend.h"

enum call_type {
    LAUNCH = 1,
    GRAPH,        /* any number of operations, kernels among them */
    OTHER_LAUNCH, /* any number of kernels, and parameters that are not read */
    FILL,
    FILL_2D,
    FILL_OTHER, /* newer than the build: its parameters are not read */
    COPY,       /* its parameters begin with the destination and the source */
    COPY_PEER,
    COPY_2D,
    COPY_3D,
    COPY_3D_PEER,
    COPY_OTHER, /* of a CUDA array, a batch, or newer than the build: its addresses are not read */
    WAIT,
    MEMORY,
    VIRTUAL_MEMORY,
    POOL, /* it gives the program the handle of a memory pool */
    PREFETCH,
    PREFETCH_TO_LOCATION,
    PREFETCH_BATCH,
    BEGIN_CAPTURE,
    END_CAPTURE,
    PROFILER,
    RELEASE_CONTEXT,
    CONDITION,  /* it makes the condition of a graph's loop or branch */
    DEPENDENCY, /* it makes a stream wait for something else; subscribed to only for a probe */
};

struct gpm_driver_call {
    enum call_type type;
    const char *node_name; /* NULL for a call that does not block */
    uint8_t element_bytes; /* of a memset */
    uint8_t stream_at;  /* from 1: the offset of the stream in the parameters; 0 if there is none */
    bool is_per_thread; /* the default stream is the thread's own */
    bool waits_for_context;
};

struct gpm_call_in_progress {
    const struct gpm_driver_call *kind;
    const void *parameters;
};

/* Addresses are 0 for a CUDA array. All is 0 where the parameters are not read. */
struct gpm_copy_extent {
    uint64_t from, to, bytes;
};

/* In copies.c. */
struct gpm_copy_extent gpm_copy_extent(const struct gpm_driver_call *kind, const void *parameters);

/* By callback id, with room for the calls of releases that are newer than the build. It does not
 * change once gpm_driver_calls_enable has returned. */
extern GPM_HIDDEN struct gpm_driver_call gpm_driver_calls[CUPTI_DRIVER_TRACE_CBID_SIZE + 512];

#endif
