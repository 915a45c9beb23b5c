#include "collectors/cuda/cupti/driver_calls.h"

#include <stddef.h>
#include <string.h>

/* clang-format off */
/* The names are pasted at once, since cuda.h makes macros of some. */
#define ID(suffixed_name) [CUPTI_DRIVER_TRACE_CBID##suffixed_name]
#define CALL(name, ...) ID(_##name) = {.type = __VA_ARGS__}
/* These calls have a second form, for programs with a default stream for each thread. */
#define TWO_FORMS(plain, per_thread, ...) \
    ID(plain) = {.type = __VA_ARGS__}, ID(per_thread) = {.type = __VA_ARGS__, .is_per_thread = true}
#define BLOCKING(name, ...) TWO_FORMS(_##name, _##name##_ptds, __VA_ARGS__)
#define ON_STREAM(name, ...) TWO_FORMS(_##name, _##name##_ptsz, __VA_ARGS__)
/* The same for a call whose stream is read. */
#define QUEUED(name, ...) TWO_FORMS(_##name, _##name##_ptsz, __VA_ARGS__, \
                                    .stream_at = 1 + offsetof(name##_params, hStream))
#define MEMSET(shape, type, bytes) \
    BLOCKING(cuMemset##shape##_v2, type, "cuMemset", bytes), \
    QUEUED(cuMemset##shape##Async, type, NULL, bytes)
/* A copy on a stream blocks too, where one end is pageable. */
#define MEMCPY(form, type) \
    BLOCKING(cuMemcpy##form##_v2, type, "cuMemcpy"), \
    QUEUED(cuMemcpy##form##Async_v2, type, "cuMemcpyAsync")

struct gpm_driver_call gpm_driver_calls[] = {
    QUEUED(cuLaunchKernel, LAUNCH, NULL),
    ON_STREAM(cuLaunchKernelEx, LAUNCH, NULL),
    QUEUED(cuLaunchCooperativeKernel, LAUNCH, NULL),
    CALL(cuLaunchCooperativeKernelMultiDevice, OTHER_LAUNCH, NULL),
    QUEUED(cuGraphLaunch, GRAPH, NULL),
    MEMSET(D8, FILL, 1), MEMSET(D16, FILL, 2), MEMSET(D32, FILL, 4),
    MEMSET(D2D8, FILL_2D, 1), MEMSET(D2D16, FILL_2D, 2), MEMSET(D2D32, FILL_2D, 4),

    BLOCKING(cuMemcpy, COPY, "cuMemcpy"),
    QUEUED(cuMemcpyAsync, COPY, "cuMemcpyAsync"),
    MEMCPY(HtoD, COPY), MEMCPY(DtoH, COPY), MEMCPY(DtoD, COPY),
    MEMCPY(2D, COPY_2D), MEMCPY(3D, COPY_3D),
    BLOCKING(cuMemcpy2DUnaligned_v2, COPY_2D, "cuMemcpy"),
    BLOCKING(cuMemcpyPeer, COPY_PEER, "cuMemcpy"),
    QUEUED(cuMemcpyPeerAsync, COPY_PEER, "cuMemcpyAsync"),
    BLOCKING(cuMemcpy3DPeer, COPY_3D_PEER, "cuMemcpy"),
    QUEUED(cuMemcpy3DPeerAsync, COPY_3D_PEER, "cuMemcpyAsync"),
    MEMCPY(HtoA, COPY_OTHER), MEMCPY(AtoH, COPY_OTHER),
    BLOCKING(cuMemcpyDtoA_v2, COPY_OTHER, "cuMemcpy"),
    BLOCKING(cuMemcpyAtoD_v2, COPY_OTHER, "cuMemcpy"),
    BLOCKING(cuMemcpyAtoA_v2, COPY_OTHER, "cuMemcpy"),

    CALL(cuCtxSynchronize, WAIT, "cuCtxSynchronize", .waits_for_context = true),
    QUEUED(cuStreamSynchronize, WAIT, "cuStreamSynchronize"),
    CALL(cuEventSynchronize, WAIT, "cuEventSynchronize"),

    CALL(cuMemAlloc_v2, MEMORY, "cuMemAlloc"),
    CALL(cuMemAllocPitch_v2, MEMORY, "cuMemAlloc"),
    CALL(cuMemAllocManaged, MEMORY, "cuMemAllocManaged"),
    CALL(cuMemFree_v2, MEMORY, "cuMemFree"),
    CALL(cuMemAllocHost_v2, MEMORY, "cuMemHostAlloc"),
    CALL(cuMemHostAlloc, MEMORY, "cuMemHostAlloc"),
    CALL(cuMemFreeHost, MEMORY, "cuMemFreeHost"),
    CALL(cuMemHostRegister_v2, MEMORY, "cuMemHostRegister"),
    CALL(cuMemHostUnregister, MEMORY, "cuMemHostUnregister"),
    ON_STREAM(cuMemAllocAsync, MEMORY, "cuMemAllocAsync"),
    ON_STREAM(cuMemAllocFromPoolAsync, MEMORY, "cuMemAllocAsync"),
    ON_STREAM(cuMemFreeAsync, MEMORY, NULL),
    CALL(cuMemPoolCreate, POOL, NULL),
    CALL(cuDeviceGetDefaultMemPool, POOL, NULL),
    CALL(cuDeviceGetMemPool, POOL, NULL),
    CALL(cuMemCreate, VIRTUAL_MEMORY, "cuMemCreate"),
    CALL(cuMemRelease, VIRTUAL_MEMORY, NULL),
    CALL(cuMemRetainAllocationHandle, VIRTUAL_MEMORY, NULL),
    CALL(cuMemMap, VIRTUAL_MEMORY, NULL),
    CALL(cuMemUnmap, VIRTUAL_MEMORY, NULL),

    ON_STREAM(cuMemPrefetchAsync, PREFETCH, NULL),

    ON_STREAM(cuStreamBeginCapture, BEGIN_CAPTURE, NULL),
    ON_STREAM(cuStreamBeginCapture_v2, BEGIN_CAPTURE, NULL),
    ON_STREAM(cuStreamEndCapture, END_CAPTURE, NULL),
    CALL(cuProfilerStart, PROFILER, NULL),
    CALL(cuProfilerStop, PROFILER, NULL),
    CALL(cuCtxDestroy, RELEASE_CONTEXT, NULL),
    CALL(cuCtxDestroy_v2, RELEASE_CONTEXT, NULL),
    CALL(cuCtxDetach, RELEASE_CONTEXT, NULL),
    CALL(cuDevicePrimaryCtxRelease, RELEASE_CONTEXT, NULL),
    CALL(cuDevicePrimaryCtxRelease_v2, RELEASE_CONTEXT, NULL),
    CALL(cuDevicePrimaryCtxReset, RELEASE_CONTEXT, NULL),
    CALL(cuDevicePrimaryCtxReset_v2, RELEASE_CONTEXT, NULL),

    ON_STREAM(cuStreamWaitEvent, DEPENDENCY, NULL),
    ON_STREAM(cuStreamWaitValue32_v2, DEPENDENCY, NULL),
    ON_STREAM(cuStreamWaitValue64_v2, DEPENDENCY, NULL),
    ON_STREAM(cuStreamBatchMemOp_v2, DEPENDENCY, NULL),
    ON_STREAM(cuWaitExternalSemaphoresAsync, DEPENDENCY, NULL),
    ON_STREAM(cuLaunchHostFunc, DEPENDENCY, NULL),
    ON_STREAM(cuStreamAddCallback, DEPENDENCY, NULL),

#if GPM_OLDEST_CUPTI >= GPM_CUPTI_12_2
    ON_STREAM(cuMemPrefetchAsync_v2, PREFETCH_TO_LOCATION, NULL),
#endif
#if GPM_OLDEST_CUPTI >= GPM_CUPTI_12_3
    ON_STREAM(cuStreamBeginCaptureToGraph, BEGIN_CAPTURE, NULL),
    CALL(cuGraphConditionalHandleCreate, CONDITION, NULL),
#endif
#if GPM_OLDEST_CUPTI >= GPM_CUPTI_12_8
    ON_STREAM(cuMemcpyBatchAsync, COPY_OTHER, "cuMemcpyAsync"),
    ON_STREAM(cuMemcpy3DBatchAsync, COPY_OTHER, "cuMemcpyAsync"),
#endif
#if GPM_OLDEST_CUPTI >= GPM_CUPTI_13_0
    ON_STREAM(cuMemcpyBatchAsync_v2, COPY_OTHER, "cuMemcpyAsync"),
    ON_STREAM(cuMemcpy3DBatchAsync_v2, COPY_OTHER, "cuMemcpyAsync"),
    CALL(cuCtxSynchronize_v2, WAIT, "cuCtxSynchronize", .waits_for_context = true),
    ON_STREAM(cuMemPrefetchBatchAsync, PREFETCH_BATCH, NULL),
    ON_STREAM(cuMemDiscardAndPrefetchBatchAsync, PREFETCH_BATCH, NULL),
    CALL(cuMemGetDefaultMemPool, POOL, NULL),
    CALL(cuMemGetMemPool, POOL, NULL),
#endif
};
/* clang-format on */

/* A call that the build's headers lack is known by how its name begins. Its parameters are unknown,
 * except that a capture's begin with the stream. So its kernels are counted from their records. */
static struct gpm_driver_call call_named(const char *name)
{
    static const struct {
        const char *prefix;
        enum call_type type;
        const char *node_name;
    } families[] = {
        {"cuMemcpy", COPY_OTHER, "cuMemcpyAsync"},
        {"cuMemset", FILL_OTHER, NULL},
        {"cuLaunchKernel", OTHER_LAUNCH, NULL},
        {"cuLaunchCooperativeKernel", OTHER_LAUNCH, NULL},
        {"cuGraphLaunch", OTHER_LAUNCH, NULL},
        {"cuCtxSynchronize", WAIT, "cuCtxSynchronize"},
        {"cuStreamSynchronize", WAIT, "cuStreamSynchronize"},
        {"cuEventSynchronize", WAIT, "cuEventSynchronize"},
        {"cuCtxDestroy", RELEASE_CONTEXT, NULL},
        {"cuGreenCtxDestroy", RELEASE_CONTEXT, NULL},
        {"cuDevicePrimaryCtxRelease", RELEASE_CONTEXT, NULL},
        {"cuDevicePrimaryCtxReset", RELEASE_CONTEXT, NULL},
        {"cuStreamBeginCapture", BEGIN_CAPTURE, NULL},
        {"cuStreamBeginRecapture", BEGIN_CAPTURE, NULL},
        {"cuStreamEndCapture", END_CAPTURE, NULL},
    };
    for (size_t i = 0; i < GPM_COUNT(families); i++)
        if (strncmp(name, families[i].prefix, strlen(families[i].prefix)) == 0)
            return (struct gpm_driver_call){.type = families[i].type,
                                            .node_name = families[i].node_name};
    return (struct gpm_driver_call){0};
}

CUptiResult gpm_driver_calls_enable(CUpti_SubscriberHandle subscriber)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (CUpti_CallbackId id = 0; id < GPM_COUNT(gpm_driver_calls) && !result; id++) {
        const char *name = NULL;
        bool is_after_cuda_11 = id > CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz;
        if (!gpm_driver_calls[id].type && is_after_cuda_11 &&
            !cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) && name)
            gpm_driver_calls[id] = call_named(name);
        enum call_type type = gpm_driver_calls[id].type;
        if (type && (type != DEPENDENCY || gpm_events->probe.wait))
            result = cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    return result;
}
