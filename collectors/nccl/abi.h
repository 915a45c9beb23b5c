/* The part of NCCL's profiler interface that we use. NCCL does not install these declarations.
 * Version 4 came with NCCL 2.27, version 5 with 2.28, and version 6 with 2.29. */
#ifndef GPM_NCCL_ABI_H
#define GPM_NCCL_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPM_NCCL_VARIABLE "NCCL_PROFILER_PLUGIN"
#define GPM_NCCL_CHAINED_VARIABLE "GPROF_MPI_NCCL_PLUGIN"

enum { GPM_NCCL_MAX_NAME_BYTES = 255 /* NCCL cuts a plug-in's name to this, with its NUL */ };

/* Types of events, which are also the bits of the activation mask. */
enum {
    GPM_NCCL_GROUP = 1 << 0,
    GPM_NCCL_COLL = 1 << 1,
    GPM_NCCL_P2P = 1 << 2,
    GPM_NCCL_PROXY_OP = 1 << 3,
    GPM_NCCL_PROXY_STEP = 1 << 4,
    GPM_NCCL_PROXY_CTRL = 1 << 5,
    GPM_NCCL_KERNEL_CHANNEL = 1 << 6,
    GPM_NCCL_NET_PLUGIN = 1 << 7,
    GPM_NCCL_GROUP_API = 1 << 8, /* from version 5 */
    GPM_NCCL_COLL_API = 1 << 9,
    GPM_NCCL_P2P_API = 1 << 10,
    GPM_NCCL_KERNEL_LAUNCH = 1 << 11,
    GPM_NCCL_COPY_ENGINE_COLL = 1 << 12, /* from version 6 */
    GPM_NCCL_COPY_ENGINE_SYNC = 1 << 13,
    GPM_NCCL_COPY_ENGINE_BATCH = 1 << 14,
};

/* The start of an event's descriptor, which is alike in the three versions but for `type`. */
struct gpm_nccl_event {
    union {
        uint8_t type_in_v4;
        uint64_t type;
    };
    void *parent;
    int rank;
    union {
        struct {
            const char *function;
            size_t count;
            const char *datatype;
            int root;
            void *stream;
            bool is_captured;
        } coll_api;
        struct {
            const char *function;
            size_t count;
            const char *datatype;
            void *stream;
            bool is_captured;
        } p2p_api;
        struct {
            uint64_t sequence_number;
            const char *function;
            const void *send_buffer;
            void *receive_buffer;
            size_t count;
            int root;
            const char *datatype;
            uint8_t channels, warps;
            const char *algorithm, *protocol;
        } coll;
        struct {
            const char *function;
            void *buffer;
            const char *datatype;
            size_t count;
            int peer;
        } p2p;
    };
};

/* What ncclProfiler_v4, ncclProfiler_v5 and ncclProfiler_v6 are. The functions return 0 or an
 * error. */
struct gpm_nccl_profiler {
    const char *name;
    union {
        int (*init_v4)(void **context, int *mask, const char *name, uint64_t id, int hosts,
                       int size, int member, void *logger);
        int (*init)(void **context, uint64_t id, int *mask, const char *name, int hosts, int size,
                    int member, void *logger);
    };
    int (*start_event)(void *context, void **handle, struct gpm_nccl_event *event);
    int (*stop_event)(void *handle);
    int (*record_state)(void *handle, int state, void *arguments);
    int (*finalize)(void *context);
};

#endif
