/* What a thread keeps about its calls to the CUDA driver: the cupti collector's thread slot. */
#ifndef GPM_DEVICE_THREAD_CALLS_H
#define GPM_DEVICE_THREAD_CALLS_H

#include "src/device/backend.h"
#include "src/record/thread_state.h"

/* A thread records nothing while it is inside the driver, and takes this lock on its way in and
 * out. So whoever holds the lock and finds a node here may end that node for the thread. */
struct gpm_open_wait {
    bool is_locked;
    struct gpm_node *node;
    uint64_t stream; /* that it waits for */
};

/* The call that is giving the GPU work. See work_requests.c and budgeted_requests.c. */
struct gpm_open_request {
    bool needs_record;  /* the flusher's thread reads this, and leaves the records on meanwhile */
    bool is_unrecorded; /* so it is counted when the call returns */
    bool is_on_main_thread; /* false until the thread's first request */
    uint64_t ticks;
    uint64_t driver_ticks; /* when the driver took over, if this call's cost is measured; else 0 */
    uint64_t stream;
    uint64_t cookie;       /* of gpm_time_next_launch, or 0 */
    struct gpm_node *node; /* of the kernel or copy, if it has a class */
    struct gpm_launch_class *class;
    struct gpm_timed_launch *timed; /* NULL unless events are around it */
    struct gpm_gpu_copy copy;       /* its tag is 0 for a kernel */
    uint64_t from, to;
};

/* For tracing_costs.h. The flusher's thread reads these, so they are set with GPM_STORE. */
struct gpm_call_counts {
    uint64_t calls, recorded_kernels, recorded_copies;
    uint64_t timing_ticks;   /* in recording events */
    uint64_t launch_ticks;   /* what the driver typically takes to launch a kernel */
    uint64_t callback_ticks; /* what this library typically adds to that */
    uint64_t measured_launches;
};

/* See helper_threads.h. */
struct gpm_helper_state {
    bool is_helper, shares_stream, is_native;
    int doubt;           /* rises when the main thread is found running, and falls when blocked */
    int countdown;       /* requests before the next look at it */
    uint64_t main_calls; /* its count of driver calls at the last look */
    struct gpm_node *inferred; /* the last that was used */
    gpm_ref *predicted_child;  /* of that node, for the next request */
};

struct gpm_thread_calls {
    struct gpm_open_wait blocking;
    struct gpm_call_counts counts;
    uint64_t next_cookie; /* of gpm_time_next_launch */
    bool must_measure_next;
    struct gpm_launch_class *last_class;
    struct gpm_open_request request;
    struct gpm_known_kernel {
        uint64_t id;
        gpm_ref parent, node;
    } kernels[256]; /* for when the prediction fails */
    struct gpm_helper_state helper;
    uint64_t main_line, main_line_calls; /* see launch_callers.c */
};

extern GPM_HIDDEN struct gpm_thread_slot gpm_thread_calls_slot;
/* Set by gpm_host_calls_stop. */
extern GPM_HIDDEN bool gpm_thread_calls_are_stopped;

GPM_HOT struct gpm_thread_calls *gpm_thread_calls(struct gpm_thread *thread)
{
    return gpm_thread_data(thread, &gpm_thread_calls_slot);
}

#endif
