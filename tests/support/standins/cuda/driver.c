#include "tests/support/standins/cuda/standin.h"

#include <assert.h>
#include <time.h>

#define CLOCK_CHANGE_NS (UINT64_C(1) << 56)

static _Thread_local uint64_t stream_end;
static uint64_t allocated, launch_ns;

void standin_set_launch_ns(uint64_t ns)
{
    launch_ns = ns;
}

uint64_t standin_enqueue(uint64_t ns)
{
    uint64_t now = standin_now();
    for (uint64_t launched = now + launch_ns; now < launched;)
        now = standin_now();
    if (stream_end > now + CLOCK_CHANGE_NS) /* a client has registered a clock of its own */
        stream_end = 0;
    uint64_t start = now > stream_end ? now : stream_end;
    stream_end = start + ns;
    return start;
}

CUpti_ActivityKernel10 standin_kernel_record(const char *name, uint32_t correlation, uint64_t start,
                                             uint64_t end)
{
    return (CUpti_ActivityKernel10){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    .registersPerThread = 32,
                                    .start = start,
                                    .end = end,
                                    .streamId = 7,
                                    .gridX = 100,
                                    .gridY = 2,
                                    .gridZ = 1,
                                    .blockX = 128,
                                    .blockY = 1,
                                    .blockZ = 1,
                                    .staticSharedMemory = 1000,
                                    .dynamicSharedMemory = 24,
                                    .correlationId = correlation,
                                    .name = name};
}

/* The start and the length of a call's work. */
struct work {
    uint64_t start, ns;
};

static void run_work(struct standin_call *call)
{
    struct work *work = call->work;
    work->start = standin_enqueue(work->ns);
}

static void run_and_wait(struct standin_call *call)
{
    run_work(call);
    call->blocks_until = stream_end;
}

static CUfunction handle_of(const char *name)
{
    uintptr_t hash = 0;
    for (; *name; name++)
        hash = (hash + (unsigned char)*name) * 0x9e3779b97f4a7c15U;
    return (CUfunction)(hash >> 17 | 1);
}

static uint32_t launch(const char *name, struct work *work)
{
    return standin_call((struct standin_call){
        .id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
        .kernel = name,
        .parameters =
            &(cuLaunchKernel_params){.f = handle_of(name), .gridDimX = 100, .blockDimX = 128},
        .run = work ? run_work : NULL,
        .work = work});
}

uint32_t standin_launch(const char *name)
{
    return launch(name, NULL);
}

void standin_kernel(const char *name, uint64_t ns)
{
    struct work work = {.ns = ns};
    uint32_t correlation = launch(name, &work);
    CUpti_ActivityKernel10 record =
        standin_kernel_record(name, correlation, work.start, work.start + ns);
    standin_emit(&record, sizeof record);
}

/* The pauses spare the CPU and the records' buffers. */
long standin_launch_until_sampled(const char *name, uint64_t ns)
{
    long count = 0;
    for (time_t start = time(NULL); standin_has_records();) {
        assert(time(NULL) < start + 60);
        standin_kernel(name, ns);
        if (++count % 256 == 0)
            standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                                               .blocks_until = stream_end + 500000});
    }
    return count;
}

void standin_memset(uint64_t bytes, uint64_t ns)
{
    struct work work = {.ns = ns};
    CUpti_ActivityMemset4 record = {.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes};
    record.correlationId =
        standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuMemsetD8Async,
                                           .parameters = &(cuMemsetD8Async_params){.N = bytes},
                                           .run = run_work,
                                           .work = &work});
    record.streamId = 7;
    record.start = work.start;
    record.end = record.start + ns;
    standin_emit(&record, sizeof record);
}

static uint8_t memory_kind(uint64_t address, bool is_pinned)
{
    if (address >= STANDIN_DEVICE_BASE)
        return CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    return is_pinned ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

void standin_copy(uint64_t to, uint64_t from, uint64_t bytes, bool is_pinned, uint64_t ns)
{
    static const uint8_t kinds[2][2] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD}};
    CUpti_ActivityMemcpy6 record = {
        .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
        .copyKind = kinds[from >= STANDIN_DEVICE_BASE][to >= STANDIN_DEVICE_BASE],
        .srcKind = memory_kind(from, is_pinned),
        .dstKind = memory_kind(to, is_pinned),
        .bytes = bytes,
        .streamId = 7};
#if CUDA_VERSION >= 12080
    record.copyCount = 1;
#endif
    struct work work = {.ns = ns};
    record.correlationId = standin_call((struct standin_call){
        .id = CUPTI_DRIVER_TRACE_CBID_cuMemcpy,
        .parameters = &(cuMemcpy_params){.dst = to, .src = from, .ByteCount = bytes},
        .run = run_and_wait,
        .work = &work});
    record.start = work.start;
    record.end = record.start + ns;
    standin_emit(&record, sizeof record);
}

void standin_synchronize(void)
{
    assert(!standin_is_busy());
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                                       .blocks_until = stream_end});
}

uint64_t standin_malloc(uint64_t bytes)
{
    CUdeviceptr address =
        STANDIN_DEVICE_BASE + __atomic_fetch_add(&allocated, bytes, __ATOMIC_RELAXED);
    standin_call((struct standin_call){
        .id = CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2,
        .parameters = &(cuMemAlloc_v2_params){.dptr = &address, .bytesize = bytes}});
    return address;
}

void standin_free(uint64_t address)
{
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2,
                                       .parameters = &(cuMemFree_v2_params){.dptr = address}});
}
