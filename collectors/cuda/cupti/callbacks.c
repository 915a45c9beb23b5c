/* Turns the callbacks of the driver calls in driver_calls.h into events. */
#include "collectors/cuda/cupti/backend.h"
#include "collectors/cuda/cupti/driver_calls.h"
#include "src/base/float_env.h"
#include "src/base/hash_map.h"

#include <pthread.h>
#include <string.h>

/* Each launch and copy comes here, so a cache of the contexts spares nearly all of them the rest.
 */
static void announce_device(CUcontext context)
{
    static CUcontext announced[61];
    CUcontext *slot = &announced[(uintptr_t)context % GPM_COUNT(announced)];
    uint32_t device;
    if (GPM_LIKELY(GPM_LOAD(*slot) == context) || gpm_is_capturing() ||
        cuptiGetDeviceId(context, &device))
        return;
    GPM_STORE(*slot, context);
    gpm_events->calls.use_device(device);
}

/* The handle that means the call's stream to any function of the driver. */
static CUstream queue_of(const struct gpm_driver_call *kind, CUstream stream)
{
    return stream ? stream : kind->is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static CUstream queue_in(const struct gpm_driver_call *kind, const char *parameters)
{
    return queue_of(kind, kind->stream_at
                              ? *(const CUstream *)(const void *)(parameters + kind->stream_at - 1)
                              : NULL);
}

/* The handle of a thread's default stream is the same on all threads. */
static uint64_t stream_key(CUstream queue)
{
    if (queue == CU_STREAM_PER_THREAD)
        return (uint64_t)pthread_self();
    return (uintptr_t)queue + GPM_ALL_STREAMS;
}

static uint64_t request_copy(const struct gpm_driver_call *kind, const CUpti_CallbackData *call)
{
    struct gpm_copy_extent extent = gpm_copy_extent(kind, call->functionParams);
    CUstream queue = queue_in(kind, call->functionParams);
    return gpm_events->calls.request(&(struct gpm_gpu_request){
        .correlation_id = call->correlationId,
        .from = extent.from,
        .to = extent.to,
        .is_copy = kind->type >= COPY,
        .can_be_counted =
            kind->type != FILL_OTHER && kind->type != COPY_OTHER && !gpm_is_capturing(),
        .stream = stream_key(queue),
        .context = call->context,
        .queue = queue,
        .call = &(struct gpm_call_in_progress){kind, call->functionParams}});
}

#if GPM_OLDEST_CUPTI >= GPM_CUPTI_12_2
static bool is_host(CUmemLocation location)
{
    return location.type != CU_MEM_LOCATION_TYPE_DEVICE;
}
#endif

#if GPM_OLDEST_CUPTI >= GPM_CUPTI_13_0
/* cuMemDiscardAndPrefetchBatchAsync has the same parameters. */
static void prefetch_batch(const cuMemPrefetchBatchAsync_params *batch)
{
    if (!batch->dptrs || !batch->sizes || !batch->prefetchLocs || !batch->prefetchLocIdxs ||
        !batch->numPrefetchLocs)
        return;
    for (size_t i = 0, location = 0; i < batch->count; i++) {
        while (location + 1 < batch->numPrefetchLocs && batch->prefetchLocIdxs[location + 1] <= i)
            location++;
        gpm_events->uvm.prefetch(batch->dptrs[i], batch->sizes[i],
                                 is_host(batch->prefetchLocs[location]));
    }
}
#endif

static bool runs_kernels(enum call_type type)
{
    return type == LAUNCH || type == GRAPH || type == OTHER_LAUNCH;
}

#define SHAPE(launch)                                                                              \
    {                                                                                              \
        (launch)->gridDimX, (launch)->gridDimY, (launch)->gridDimZ, (launch)->blockDimX,           \
            (launch)->blockDimY, (launch)->blockDimZ                                               \
    }

enum { DIMENSIONS = 6 };

static void set_shape(struct gpm_gpu_request *request, const unsigned shape[DIMENSIONS])
{
    request->threads = 1;
    for (int i = 0; i < DIMENSIONS; i++)
        request->threads *= shape[i];
    if (GPM_UNLIKELY(gpm_events->probe.wait)) {
        request->shape = gpm_hash(shape, DIMENSIONS * sizeof *shape) ^ (uintptr_t)request->context;
        cuptiGetDeviceId(request->context, &request->device);
    }
}

/* The driver may give a function's handle to another once its module is gone. */
enum { ADDRESS_BITS = 48 };
static uint64_t unloads;

void gpm_callbacks_note_unload(void)
{
    GPM_ADD(unloads, 1);
}

/* The parameters of a cooperative launch begin as those of a plain one do. cuLaunchKernelEx is the
 * one launch that has its stream elsewhere. */
static void read_launch(const struct gpm_driver_call *kind, const void *parameters,
                        struct gpm_gpu_request *request)
{
    const cuLaunchKernel_params *plain = parameters;
    const cuLaunchKernelEx_params *extended = parameters;
    CUfunction function = kind->stream_at ? plain->f : extended->f;
    if (function)
        request->kernel_id = (uintptr_t)function + (GPM_LOAD(unloads) << ADDRESS_BITS);
    if (kind->stream_at) {
        set_shape(request, (unsigned[])SHAPE(plain));
    } else if (extended->config) {
        set_shape(request, (unsigned[])SHAPE(extended->config));
        request->queue = queue_of(kind, extended->config->hStream);
    }
}

/* Graphs need no more than other launches until the program makes one with a loop or branch. */
static bool has_conditions;

static uint64_t awaited_stream(const struct gpm_driver_call *kind, const CUpti_CallbackData *call)
{
    if (kind->type == WAIT && kind->stream_at)
        return stream_key(queue_in(kind, call->functionParams));
    return kind->waits_for_context ? GPM_ALL_STREAMS : GPM_NO_STREAM;
}

/* A wait for an event, and a blocking copy, are taken to have waited for every stream. */
static void report_wait(const struct gpm_driver_call *kind, const CUpti_CallbackData *call)
{
    if (kind->type == WAIT && kind->stream_at)
        gpm_events->calls.waited(awaited_stream(kind, call));
    else if (kind->type == WAIT || strcmp(kind->node_name, "cuMemcpy") == 0)
        gpm_events->calls.waited(0);
}

static uint64_t request_kernels(const struct gpm_driver_call *kind, const CUpti_CallbackData *call)
{
    const char *kernel = kind->type == LAUNCH && !gpm_is_capturing() ? call->symbolName : NULL;
    struct gpm_gpu_request request = {.correlation_id = call->correlationId,
                                      .kernel = kernel,
                                      .runs_kernels = true,
                                      .can_be_counted = kernel,
                                      .context = call->context,
                                      .queue = queue_in(kind, call->functionParams)};
    gpm_captures_before_launch();
    if (GPM_LIKELY(kernel))
        read_launch(kind, call->functionParams, &request);
#if GPM_OLDEST_CUPTI >= GPM_CUPTI_12_3
    else if (kind->type == GRAPH && GPM_LOAD(has_conditions))
        cuptiGetGraphExecId(((const cuGraphLaunch_params *)call->functionParams)->hGraph,
                            &request.graph);
#endif
    request.stream = stream_key(request.queue);
    return gpm_events->calls.request(&request);
}

static uint32_t tag_of_blocking_call(enum call_type type)
{
    if (type == MEMORY || type == VIRTUAL_MEMORY)
        return GPM_CUDA_API;
    return GPM_TAG(GPM_CUDA_API, GPM_ROLE_DEVICE_WAIT, type == WAIT ? GPM_OP_FENCE : GPM_OP_OTHER);
}

static void on_enter(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const struct gpm_driver_call *kind = &gpm_driver_calls[id];
    enum call_type type = kind->type;
    const cuMemPrefetchAsync_params *prefetch = call->functionParams;
#if GPM_OLDEST_CUPTI >= GPM_CUPTI_12_2
    const cuMemPrefetchAsync_v2_params *located = call->functionParams;
#endif
    uint64_t kept = 0; /* with a node, its low half is the request's and its high half the node's */
    if (GPM_LIKELY(type <= COPY_OTHER))
        announce_device(call->context);
    if (GPM_LIKELY(runs_kernels(type)))
        kept = request_kernels(kind, call);
    else if (type <= COPY_OTHER)
        kept = request_copy(kind, call);
    else if (type == MEMORY)
        gpm_allocations_handle(id, call);
    else if (type == PREFETCH)
        gpm_events->uvm.prefetch(prefetch->devPtr, prefetch->count,
                                 prefetch->dstDevice == CU_DEVICE_CPU);
#if GPM_OLDEST_CUPTI >= GPM_CUPTI_12_2
    else if (type == PREFETCH_TO_LOCATION)
        gpm_events->uvm.prefetch(located->devPtr, located->count, is_host(located->location));
#endif
#if GPM_OLDEST_CUPTI >= GPM_CUPTI_13_0
    else if (type == PREFETCH_BATCH)
        prefetch_batch(call->functionParams);
#endif
    else if (type == BEGIN_CAPTURE)
        gpm_captures_begin(call);
    else if (type == CONDITION)
        GPM_STORE(has_conditions, true);
    else if (type == DEPENDENCY && gpm_events->probe.wait)
        gpm_events->probe.wait();
    else if (type == PROFILER)
        gpm_events->calls.switch_profiler(id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
    else if (type == RELEASE_CONTEXT)
        gpm_events->calls.release_context();
    if (kind->node_name)
        kept |= (uint64_t)gpm_events->calls.enter(kind->node_name, tag_of_blocking_call(type),
                                                  awaited_stream(kind, call))
                << 32;
    *call->correlationData = kept;
}

static void on_return(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const struct gpm_driver_call *kind = &gpm_driver_calls[id];
    enum call_type type = kind->type;
    CUresult result = *(const CUresult *)call->functionReturnValue;
    bool has_run = result == CUDA_SUCCESS && !(type == LAUNCH && gpm_captures_took_launch());
    uint64_t requested = *call->correlationData;
    if (kind->node_name) {
        gpm_events->calls.leave((uint32_t)(requested >> 32));
        requested = (uint32_t)requested;
        if (GPM_UNLIKELY(GPM_LOAD(has_conditions)) && has_run)
            report_wait(kind, call);
    }
    if (requested)
        gpm_events->calls.launched(requested, call->context, has_run);
    if (type == MEMORY || type == VIRTUAL_MEMORY || type == RELEASE_CONTEXT)
        gpm_copies_forget_places();
    if (type == LAUNCH && !has_run)
        gpm_events->calls.launch_failed(call->correlationId);
    else if (type == END_CAPTURE)
        gpm_captures_end(call);
    else if (type == BEGIN_CAPTURE && result != CUDA_SUCCESS)
        gpm_captures_fail_to_begin(call);
    else if (type == POOL && result == CUDA_SUCCESS)
        gpm_allocations_add_pool(id, call->functionParams);
    else if (type == MEMORY && result == CUDA_SUCCESS)
        gpm_allocations_handle(id, call);
    else if (type == VIRTUAL_MEMORY && result == CUDA_SUCCESS)
        gpm_virtual_memory_handle(id, call->functionParams);
}

GPM_HOT void dispatch(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (call->callbackSite == CUPTI_API_ENTER)
        on_enter(id, call);
    else
        on_return(id, call);
}

void gpm_callbacks_handle(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (GPM_UNLIKELY(gpm_events->probe.wait)) {
        GPM_PRESERVE_FLOAT_ENV; /* a probe computes with doubles, and so does CUPTI for it */
        dispatch(id, call);
    } else {
        dispatch(id, call);
    }
}
