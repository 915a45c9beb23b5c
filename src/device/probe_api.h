/* The interface between the library and a probe: a plug-in that measures the inside of single
 * kernel launches, by hardware counters or PC sampling. The library selects the launches and stores
 * the results. Both must come from one build. */
#ifndef GPM_DEVICE_PROBE_API_H
#define GPM_DEVICE_PROBE_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPM_PROBE_ENTRY "gpm_probe_attach"

/* A kernel that is being probed. Its probed launches share one shape, context and call path. */
struct gpm_probed_kernel {
    void *context;
    uint32_t device;
    unsigned launches; /* probed so far, not counting the current one */
    void *state;       /* the probe's own: NULL or from malloc, and freed by the library */
    bool is_done;      /* set by the probe once it needs no more launches */
};

/* The library's side. The results go to the kernel that is being probed. */
struct gpm_probe_events {
    const char *version;
    const char *metrics; /* GPROF_MPI_COUNTERS: names with commas between them */
    void (*counter)(const char *metric, double value);
    /* `file` is NULL for code with no line information. */
    void (*samples)(const char *function, const char *file, int64_t line, const char *reason,
                    int64_t samples);
    void (*source_line)(const char *file, int64_t line, const char *text);
    void (*report_loss)(const char *what); /* a warning; the probe goes on */
};

enum gpm_gpu_state {
    GPM_GPU_IDLE,
    GPM_GPU_BUSY,
    GPM_GPU_FAILED, /* `error` is set */
};

/* The probe's side. Its functions run inside a launch call, while no other thread launches a kernel
 * or captures a graph. A failure sets `error` to the cause and the remedy, and turns the probe off.
 */
struct gpm_probe {
    /* Waits for all the work of the context, which is the current one. */
    enum gpm_gpu_state (*wait)(void *context, int64_t timeout_ns);
    /* These block until the GPU is idle, so call them only once it is. `begin` is followed by
     * `end`, or by `discard`. After those, or a failure, CUPTI is as it was before. */
    bool (*begin)(struct gpm_probed_kernel *kernel);
    bool (*end)(struct gpm_probed_kernel *kernel, bool has_run);
    void (*discard)(void);
    /* May be NULL. From any thread, at any time; the bytes do not outlast the call. */
    void (*load_code)(const void *cubin, size_t size);
    char error[300];
};

/* Called as CUDA starts, before there is a context. Returns false with probe->error set. */
typedef bool gpm_probe_entry(const struct gpm_probe_events *events, struct gpm_probe *probe);

#endif
