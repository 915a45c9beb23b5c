/* Records the events of NCCL's profiler interface, which the plug-in in plugin/ passes on. The
 * library exports one symbol for this, which the plug-in may find missing. Any thread may call. */
#ifndef GPM_NCCL_PLUGIN_EVENTS_H
#define GPM_NCCL_PLUGIN_EVENTS_H

#include "collectors/nccl/abi.h"
#include "src/base/compiler.h"

struct gpm_nccl_communicator;

/* Kernel-channel events are left out: they make NCCL's proxy thread poll, and add to graphs. */
enum {
    GPM_NCCL_WANTED_IN_V4 = GPM_NCCL_COLL | GPM_NCCL_P2P,
    GPM_NCCL_WANTED_IN_V5 =
        GPM_NCCL_WANTED_IN_V4 | GPM_NCCL_COLL_API | GPM_NCCL_P2P_API | GPM_NCCL_KERNEL_LAUNCH,
    GPM_NCCL_WANTED_IN_V6 = GPM_NCCL_WANTED_IN_V5 | GPM_NCCL_COPY_ENGINE_COLL,
};

struct gpm_nccl_recorder {
    const char *release; /* both sides must come from one */
    /* NULL if the communicator's events are not wanted. It is never freed. */
    struct gpm_nccl_communicator *(*open)(int version, uint64_t id, const char *name, int hosts,
                                          int size, int member);
    void (*start_event)(struct gpm_nccl_communicator *communicator, uint64_t type,
                        const struct gpm_nccl_event *event);
};

extern GPM_EXPORT const struct gpm_nccl_recorder gprof_mpi_nccl_recorder;

#endif
