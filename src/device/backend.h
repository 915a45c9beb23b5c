/* The interface between the GPU accounting in this folder and its backend, the CUPTI plug-in. Only
 * the backend includes CUDA's headers, and it only translates. Both must come from one build. */
#ifndef GPM_DEVICE_BACKEND_H
#define GPM_DEVICE_BACKEND_H

#include "src/record/allocations.h"

#define GPM_BACKEND_ENTRY "gpm_backend_attach"

/* A stream has a key, which is neither of these. */
enum { GPM_NO_STREAM, GPM_ALL_STREAMS };

/* A driver call that gives the GPU work. */
struct gpm_gpu_request {
    uint32_t correlation_id;
    const char *kernel; /* its name, if the call is sure to launch exactly one */
    uint64_t kernel_id; /* the same id always means the same name; 0 if there is none */
    uint64_t from, to;  /* addresses of a copy, where known */
    bool is_copy, runs_kernels;
    bool can_be_counted;   /* the call alone tells what the GPU will do */
    uint32_t graph;        /* set only for a graph that may have a loop or branch */
    uint64_t stream;       /* its key */
    void *context, *queue; /* the driver's handles of the context and the stream */
    const void *call;      /* for describe_copy */
    uint64_t threads;      /* set only with `kernel` */
    /* Set only with `kernel`, and only if a probe is loaded. */
    uint32_t device;
    uint64_t shape; /* a hash of the grid, the block and the context */
};

/* A copy or memset as its record would describe it. */
struct gpm_gpu_copy {
    uint32_t tag;
    const char *name;
    uint64_t bytes;
    const char *from_space, *to_space;
    bool blocks; /* the call does more than put the work in a queue */
    bool drains; /* it returns only when its stream's work has ended */
};

/* A kernel, copy or memset that the GPU has done. Times are on CUPTI's clock. */
struct gpm_gpu_operation {
    uint32_t tag; /* a gpu_ kind, and for a copy its operation */
    const char *name;
    uint32_t correlation_id, device, stream;
    uint32_t graph;      /* 0 outside graphs */
    uint64_t start, end; /* 0 for unknown */
    uint64_t bytes;
    uint64_t pieces;                   /* above 1 if this stands for that many copies of a batch */
    const char *from_space, *to_space; /* for the ends of a copy that are in no known allocation */
    struct gpm_launches_row shape;
};

/* A unified-memory transfer, or else a fault. Times are on CUPTI's clock. */
struct gpm_uvm_event {
    bool is_fault;
    enum gpm_fault fault;
    enum gpm_direction direction;
    enum gpm_cause cause;
    uint32_t device; /* the GPU whose work can have caused it */
    uint64_t start, end, address;
    uint64_t amount; /* bytes of a transfer, or the number of faults */
};

/* What the backend calls. src/device/tracing.c binds these. */
struct gpm_device_events {
    const char *version;
    bool wants_faults;
    /* The backend has stopped for good, and reports no more calls. From any thread, also inside a
     * call of struct gpm_backend. */
    void (*failed)(const char *error);

    /* `calls` and `memory` run on the application's threads, inside a driver call. */
    struct {
        /* If the result is not 0, `launched` must follow, and takes it. Unless the request runs
         * kernels, it fits 32 bits. */
        uint64_t (*request)(const struct gpm_gpu_request *request);
        void (*launched)(uint64_t requested, void *context, bool has_run);
        void (*launch_failed)(uint32_t correlation_id); /* or it was captured, and ran nothing */
        void (*use_device)(uint32_t device); /* at least before the first request to it */
        /* Around a call that can block. `leave` takes what `enter` returned. `stream` is one whose
         * work has surely ended when the call returns. */
        uint32_t (*enter)(const char *function, uint32_t tag, uint64_t stream);
        void (*leave)(uint32_t entered);
        void (*release_context)(void); /* a call begins that may destroy one */
        /* The work of a stream, or with 0 of all, has ended. Only needed for request.graph. */
        void (*waited)(uint64_t stream);
        void (*expect_device_launches)(void); /* loaded code can launch work that gets no record */
        void (*switch_profiler)(bool on);     /* cudaProfilerStart and cudaProfilerStop */
    } calls;

    struct {
        void (*allocate)(struct gpm_allocation allocation);
        void (*free)(enum gpm_layer layer, uint64_t address);
        void (*begin_free)(uint64_t address);
        void (*end_free)(uint64_t address);
        void (*free_all)(uintptr_t owner);
    } memory;

    /* Activity records, from any thread. `begin` takes the lock that the other calls need, and
     * `end` releases it. `begin` returns false, without the lock, if no more records are wanted. */
    struct {
        bool (*begin)(uint64_t (*device_clock)(void));
        void (*end)(void);
        void (*device)(const struct gpm_devices_row *device, const char *description,
                       uint64_t memory_bytes);
        void (*operation)(const struct gpm_gpu_operation *operation);
        void (*migration)(const struct gpm_uvm_event *event);
        void (*dropped)(int64_t count);
    } records;

    /* Unified memory, on the application's threads. */
    struct {
        void (*started)(const char *problem); /* NULL if the records are enabled */
        void (*expect)(void);                 /* managed memory is about to be allocated */
        void (*prefetch)(uint64_t address, uint64_t bytes, bool to_host);
    } uvm;

    /* All NULL unless a probe is loaded; see probe_api.h. */
    struct {
        void (*wait)(void);        /* until no launch is being probed */
        bool (*is_own_call)(void); /* whether the probe made this driver call */
        void (*load_code)(const void *cubin, size_t size); /* NULL unless the probe needs it */
    } probe;
};

enum gpm_events_state { GPM_EVENTS_READ, GPM_EVENTS_PENDING, GPM_EVENTS_FAILED };

/* The driver's events. None of these waits for the GPU or upsets a capture. */
struct gpm_event_functions {
    bool (*open)(void); /* whether the rest, and describe_copy, can be used */
    bool (*can_record)(void *queue);
    void *(*create)(void); /* in the thread's context; NULL if it fails */
    bool (*record)(void *event, void *queue);
    enum gpm_events_state (*read)(void *start, void *end, double *ns);
    void (*destroy)(void *event);
};

/* What the accounting calls. */
struct gpm_backend {
    void (*flush)(void);      /* delivers the records of the work that has ended */
    void (*flush_last)(void); /* delivers all records, and ends unified-memory tracing */
    bool (*switch_kernel_records)(bool on);
    bool (*switch_records)(bool on); /* of kernels, copies and memsets */
    struct gpm_event_functions events;
    /* During a request that can be counted. False if the GPU will do nothing. */
    bool (*describe_copy)(const void *call, struct gpm_gpu_copy *copy);
    bool (*is_capturing)(void); /* whether a graph is being captured, on any thread */
    bool (*has_managed_memory)(void);
    bool (*is_own_call)(void); /* whether this thread is in a call of the backend's to CUPTI */
    /* To leave CUPTI to another client, in this order. After `stop_records`, work that is launched
     * gets no record. After `detach`, CUPTI holds no buffer or callback of ours, and nothing of the
     * backend may be called but `is_own_call`. */
    void (*stop_records)(void);
    void (*detach)(void);
    char error[300];
};

/* Starts tracing. Returns false with backend->error set if it cannot. */
typedef bool gpm_backend_entry(const struct gpm_device_events *events, struct gpm_backend *backend);

#endif
