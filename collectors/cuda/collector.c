/* The CUDA collectors. CUDA_INJECTION64_PATH makes the driver call this library when the
 * application starts CUDA, and the library then loads the CUPTI plug-in. The variable does not name
 * the plug-in itself, because the driver would not say why it failed to load. */
#include "src/runtime/collector.h"
#include "collectors/cuda/find_cupti.h"
#include "collectors/cuda/memory_pools.h"
#include "collectors/cuda/other_clients.h"
#include "src/base/errno_guard.h"
#include "src/base/isolation.h"
#include "src/config/settings.h"
#include "src/config/tool_injection.h"
#include "src/device/host_calls.h"
#include "src/device/status.h"
#include "src/device/thread_calls.h"
#include "src/device/tracing.h"
#include "src/journal/warnings.h"
#include "src/record/mode.h"
#include "src/runtime/lifecycle.h"
#include "src/runtime/modules.h"
#include "src/runtime/process_info.h"

#include <dlfcn.h>
#include <stdlib.h>

#define VARIABLE GPM_CUDA_VARIABLE
#define DRIVER "libcuda.so.1"

int InitializeInjection(void);

static const char *other_tool_reason; /* why CUPTI is left to another tool */
static bool is_injected;
static struct gpm_status counters_status, pc_sampling_status;

static bool wants_counters(void)
{
    return *gpm_settings.counters;
}

static bool wants_pc_sampling(void)
{
    return gpm_settings.pc_sampling;
}

static const struct gpm_probe_kind *wanted_probe(void)
{
    static struct gpm_probe_kind counters = {.status = &counters_status,
                                             .variable = "GPROF_MPI_COUNTERS",
                                             .toolkit = "CUDA 12.6 or later",
                                             .node = "gprof_mpi counters"};
    static struct gpm_probe_kind pc_sampling = {.status = &pc_sampling_status,
                                                .variable = "GPROF_MPI_PC_SAMPLING",
                                                .toolkit = "CUDA",
                                                .node = "gprof_mpi pc_sampling"};
    struct gpm_probe_kind *kind = wants_pc_sampling() ? &pc_sampling : &counters;
    kind->plugin = gpm_cuda_plugin(wants_pc_sampling() ? "pc_sampling.so" : "counters.so");
    return wants_pc_sampling() || wants_counters() ? kind : NULL;
}

static void disable_gpu_collectors(enum gpm_state state, const char *reason)
{
    gpm_status_set(&gpm_gpu_status, state, reason);
    if (state == GPM_UNAVAILABLE)
        gpm_warn("the GPU is not profiled: %s", reason);
    const struct gpm_status *dependants[] = {&gpm_uvm_status, &counters_status,
                                             &pc_sampling_status};
    for (size_t i = 0; i < GPM_COUNT(dependants); i++)
        gpm_status_set(dependants[i], state, "it needs the cupti collector");
    if (gpm_settings.cuda_profiler_api) {
        gpm_warn("GPROF_MPI_CUDA_PROFILER_API needs the cupti collector; measuring throughout");
        gpm_mode_set(GPM_MODE_PAUSED, false);
    }
}

static void start_tracing(void)
{
    gpm_status_set(&gpm_gpu_status, GPM_ACTIVE, NULL);
    gpm_cupti_yield_to_static_clients();
    const char *problem = gpm_tracing_hand_over_reason();
    gpm_backend_entry *attach = problem ? NULL : gpm_cupti_plugin_load(GPM_BACKEND_ENTRY, &problem);
    if (!attach || (problem = gpm_tracing_start(attach, wanted_probe())))
        disable_gpu_collectors(GPM_UNAVAILABLE, problem);
    else
        gpm_cupti_unite_copies();
}

/* The driver calls this from cuInit. */
GPM_EXPORT int InitializeInjection(void)
{
    if (!__atomic_exchange_n(&is_injected, true, __ATOMIC_ACQ_REL) && gpm_start() &&
        gpm_settings.gpu && !(gpm_mode_get() & GPM_MODE_ENDED))
        gpm_call_isolated(start_tracing);
    return 1;
}

static void load(void)
{
    const char *tool = getenv(VARIABLE);
    if (tool && *tool && !gpm_is_this_library(tool)) {
        other_tool_reason = VARIABLE " names another tool, such as Nsight";
    } else if (getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR")) {
        /* Nsight Compute uses LD_PRELOAD instead, and ends a program that has the injection
         * variable set. A parent process may have set it. */
        other_tool_reason = "the program runs under Nsight Compute";
        unsetenv(VARIABLE);
    } else if (*gpm_process.library) {
        gpm_inject(VARIABLE, gpm_process.library);
    }
}

/* Why the driver will never call InitializeInjection, although the program uses CUDA; NULL if it
 * may. Nothing here starts CUDA. */
static const char *why_injection_cannot_happen(void)
{
    enum { CUDA_IS_UP = 0, CUDA_IS_A_STUB = 34 };
    if (!gpm_modules_have("cudaGetDeviceCount") && !gpm_modules_have(DRIVER))
        return NULL;
    GPM_CLEAR_DLERROR;
    bool has_runtime = dlsym(RTLD_DEFAULT, "cudaGetDeviceCount");
    void *driver = dlopen(DRIVER, RTLD_LAZY | (has_runtime ? 0 : RTLD_NOLOAD));
    if (!driver)
        return has_runtime ? "there is no CUDA driver" : NULL;
    int (*count_devices)(int *) = (int (*)(int *))dlsym(driver, "cuDeviceGetCount");
    int count, result = count_devices ? count_devices(&count) : -1;
    if (result == CUDA_IS_A_STUB)
        return DRIVER " is the toolkit's stub, not a driver";
    return result == CUDA_IS_UP ? "CUDA started before this library was loaded; preload it" : NULL;
}

static void module_mapped(const struct gpm_module *module)
{
    gpm_cupti_watch_clients(module);
    gpm_pools_learn_module(module);
}

static void start(void)
{
    const char *problem;
    gpm_pools_publish();
    if (!gpm_settings.gpu)
        disable_gpu_collectors(GPM_DISABLED, "GPROF_MPI_GPU is off");
    else if (other_tool_reason && !GPM_LOAD(is_injected))
        disable_gpu_collectors(GPM_UNAVAILABLE, other_tool_reason);
    else if (!GPM_LOAD(is_injected) && (problem = why_injection_cannot_happen()))
        disable_gpu_collectors(GPM_UNAVAILABLE, problem);
    else if (gpm_settings.cuda_profiler_api)
        gpm_pause();
}

const struct gpm_collector gpm_cupti_collector = {
    .name = "cupti",
    .provides = GPM_PROVIDES_GPU_TIME | GPM_PROVIDES_GPU_MEMORY | GPM_PROVIDES_COPIES,
    .status = &gpm_gpu_status,
    .thread_slot = &gpm_thread_calls_slot,
    .load = load,
    .module_mapped = module_mapped,
    .start = start,
    .thread_end = gpm_host_call_thread_end,
    .end = gpm_tracing_end,
};

/* These three run inside the cupti collector. Each can fail separately, so each has its own row of
 * /collectors. */
const struct gpm_collector gpm_uvm_collector = {
    .name = "uvm",
    .provides = GPM_PROVIDES_UVM_TRANSFERS,
    .status = &gpm_uvm_status,
};

const struct gpm_collector gpm_counters_collector = {
    .name = "counters",
    .provides = GPM_PROVIDES_GPU_COUNTERS,
    .status = &counters_status,
    .is_wanted = wants_counters,
};

const struct gpm_collector gpm_pc_sampling_collector = {
    .name = "pc_sampling",
    .provides = GPM_PROVIDES_PC_SAMPLES,
    .status = &pc_sampling_status,
    .is_wanted = wants_pc_sampling,
};
