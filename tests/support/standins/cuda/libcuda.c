/* The few driver functions that gprof-mpi-run --check, the probes and the budget call, on top of
 * the stand-in. With CUDA's header included, the compiler checks them. STANDIN_CUINIT is a result
 * for cuInit. */
#include "tests/support/standins/cuda/pc_sampler.h"

#include <stdlib.h>
#include <string.h>

CUresult cuInit(unsigned flags)
{
    const char *result = getenv("STANDIN_CUINIT");
    if (result || flags)
        return result ? (CUresult)strtol(result, NULL, 10) : CUDA_ERROR_INVALID_VALUE;
    standin_start();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    *pctx = STANDIN_CONTEXT(dev);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    return ctx == STANDIN_CONTEXT(0) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    *dptr = standin_malloc(bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N)
{
    (void)uc;
    standin_memset(N, 1000);
    return dstDevice ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}

static void sample(const char *kernel, unsigned period)
{
    standin_sample((struct standin_pc){.function = kernel, .selected = period});
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    *hfunc = (CUfunction)name;
    standin_on_sampled_kernel = sample;
    return strstr((const char *)hmod, name) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    (void)sharedMemBytes, (void)hStream, (void)kernelParams, (void)extra;
    if (!(gridDimX && gridDimY && gridDimZ && blockDimX && blockDimY && blockDimZ))
        return CUDA_ERROR_INVALID_VALUE;
    standin_kernel((const char *)f, 1000);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    standin_synchronize();
    return standin_end_sampled_kernel();
}

/* What an event takes in a busy queue, as on an H200. */
enum { EVENT_NS = 1200 };

struct CUevent_st {
    unsigned flags, context_resets;
    uint64_t time;
};

static unsigned context_resets;

/* A real driver may crash on an event of a context that is gone. */
static void check_alive(CUevent event)
{
    if (event->context_resets != __atomic_load_n(&context_resets, __ATOMIC_RELAXED))
        abort();
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2});
    standin_destroy_context(dev);
    __atomic_add_fetch(&context_resets, 1, __ATOMIC_RELAXED);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    if (!(*phEvent = malloc(sizeof **phEvent)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    **phEvent = (struct CUevent_st){Flags, __atomic_load_n(&context_resets, __ATOMIC_RELAXED), 0};
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    check_alive(hEvent);
    hEvent->time = standin_enqueue(EVENT_NS) + EVENT_NS;
    return hStream && !standin_fails("events") ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static _Thread_local CUstreamCaptureMode capture_mode;

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode before = capture_mode;
    capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

/* CUDA 13 renames it, and keeps the old name in the library. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    check_alive(hStart);
    check_alive(hEnd);
    if (capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED) /* another thread may be capturing */
        abort();
    if ((hStart->flags | hEnd->flags) & CU_EVENT_DISABLE_TIMING || !hStart->time || !hEnd->time)
        return CUDA_ERROR_INVALID_HANDLE;
    if (standin_is_busy() || standin_now() < hStart->time || standin_now() < hEnd->time)
        return CUDA_ERROR_NOT_READY;
    *pMilliseconds = (float)(int64_t)(hEnd->time - hStart->time) / 1e6F;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    *captureStatus = CU_STREAM_CAPTURE_STATUS_NONE;
    return hStream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    unsigned type = ptr >= STANDIN_DEVICE_BASE   ? CU_MEMORYTYPE_DEVICE
                    : ptr >= STANDIN_PINNED_BASE ? CU_MEMORYTYPE_HOST
                                                 : 0;
    for (unsigned i = 0; i < numAttributes; i++)
        *(unsigned *)data[i] = attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? type : 0;
    return CUDA_SUCCESS;
}

#ifndef STANDIN_OLD_DRIVER
CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    return hCtx && hEvent ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
#endif

CUresult cuEventQuery(CUevent hEvent)
{
    (void)hEvent;
    return standin_is_busy() ? CUDA_ERROR_NOT_READY : standin_end_sampled_kernel();
}

CUresult cuEventDestroy(CUevent hEvent)
{
    check_alive(hEvent);
    free(hEvent);
    return CUDA_SUCCESS;
}
