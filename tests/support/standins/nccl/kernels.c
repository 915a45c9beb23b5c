#include "tests/support/standins/nccl/kernels.h"

#include "tests/support/standins/cuda/standin.h"
#include "tests/support/standins/nccl/nccl.h"

#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_KERNELS = 4096 };

struct standin_nccl_meeting {
    _Atomic uint64_t sends[STANDIN_NCCL_MAX_RANKS][STANDIN_NCCL_MAX_RANKS];
    struct arrival {
        _Atomic uint64_t start, collective;
    } arrivals[MAX_KERNELS][STANDIN_NCCL_MAX_RANKS];
};

static struct standin_nccl_kernel queue[MAX_KERNELS];
static size_t queued;
static bool is_running, is_alone, is_capturing;
static uint64_t alone_ns;

void standin_nccl_join(struct standin_nccl_group *group, uint64_t id)
{
    char name[32];
    snprintf(name, sizeof name, "nccl.%lx", id);
    const int file = open(name, O_RDWR | O_CREAT, 0600);
    const bool has_room = ftruncate(file, sizeof *group->meeting) == 0;
    group->meeting =
        mmap(NULL, sizeof *group->meeting, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    assert(has_room && group->meeting != MAP_FAILED);
    close(file);
}

void standin_nccl_run_alone(uint64_t kernel_ns)
{
    is_alone = true;
    alone_ns = kernel_ns;
}

void standin_nccl_capture(bool is_on)
{
    is_capturing = is_on;
    standin_call((struct standin_call){.id = is_on ? CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2
                                                   : CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
                                       .parameters = &(cuStreamEndCapture_params){0}});
}

bool standin_nccl_is_capturing(void)
{
    return is_capturing;
}

void standin_nccl_launch(struct standin_nccl_kernel kernel)
{
    if (is_alone && alone_ns)
        standin_kernel(kernel.name, alone_ns);
    if (is_alone)
        return;
    kernel.correlation = standin_call((struct standin_call){
        .id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
        .kernel = kernel.name,
        .is_captured = is_capturing,
        .parameters = &(cuLaunchKernel_params){.gridDimX = 2, .blockDimX = 640}});
    kernel.start = standin_now();
    assert(queued < MAX_KERNELS);
    if (!is_capturing)
        queue[queued++] = kernel;
}

/* Returns when the last member's kernel started. */
static uint64_t meet(const struct standin_nccl_kernel *kernel)
{
    struct standin_nccl_group *group = kernel->group;
    struct standin_nccl_meeting *meeting = group->meeting;
    struct arrival *arrivals = meeting->arrivals[group->collectives];
    if (kernel->collective) {
        group->collectives++;
        arrivals[group->rank].start = kernel->start;
        arrivals[group->rank].collective = kernel->collective;
    }
    for (int peer = 0; peer < group->size; peer++)
        meeting->sends[group->rank][peer] += kernel->sends[peer];
    uint64_t last = kernel->start;
    for (int peer = 0; peer < group->size; peer++) {
        group->receives[peer] += kernel->receives[peer];
        while (meeting->sends[peer][group->rank] < group->receives[peer] ||
               (kernel->collective && arrivals[peer].collective != kernel->collective))
            usleep(200);
        if (kernel->collective && arrivals[peer].start > last)
            last = arrivals[peer].start;
    }
    return last;
}

static void *run_kernels(void *unused)
{
    static uint64_t end;
    for (struct standin_nccl_kernel *kernel = queue; kernel < queue + queued; kernel++) {
        kernel->start = kernel->start > end ? kernel->start : end;
        end = meet(kernel) + STANDIN_NCCL_NS(kernel->bytes);
        while (standin_now() < end)
            usleep(50);
        CUpti_ActivityKernel10 record =
            standin_kernel_record(kernel->name, kernel->correlation, kernel->start, end);
        standin_emit(&record, sizeof record);
    }
    queued = 0;
    __atomic_store_n(&is_running, false, __ATOMIC_RELEASE);
    return unused;
}

void standin_nccl_synchronize(void)
{
    pthread_t gpu;
    is_running = true;
    pthread_create(&gpu, NULL, run_kernels, NULL);
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                                       .blocks_while = &is_running});
    pthread_join(gpu, NULL);
}
