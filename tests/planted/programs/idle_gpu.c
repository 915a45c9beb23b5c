/* Programs that leave the stand-in GPU idle. */
#include "planted.h"
#include "tests/support/standins/cuda/standin.h"

static const uint64_t us = 1000;

static inline __attribute__((always_inline)) void spin(uint64_t ns)
{
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < (int64_t)ns);
}

/* The stand-in's calls take no time, so each is given a cost like a real driver's. */
static void launch(const char *kernel, uint64_t ns)
{
    spin(10 * us);
    standin_kernel(kernel, ns);
}

/* The host could run ahead during the long kernel, and so hide the cost of the short ones. */
static void step(void (*in_between)(void))
{
    launch("advance", 600 * us);
    for (int i = 0; i < 40; i++) {
        if (!is_fixed && i % 4 == 0)
            in_between();
        launch("boundary", 1 * us);
    }
}

static void repeat(void (*in_between)(void))
{
    for (int i = 0; i < 1500; i++) {
        step(in_between);
        if (i % 50 == 49)
            standin_synchronize();
    }
}

static uint64_t on_gpu;

__attribute__((noinline)) static void stage_halo(void)
{
    standin_copy(0x1000, on_gpu, 512, false, 2 * us);
    __asm__ volatile(""); /* no tail call */
}

static void small_copies(void)
{
    on_gpu = standin_malloc(512);
    repeat(stage_halo);
}

__attribute__((noinline)) static void check_errors(void)
{
    standin_synchronize();
    __asm__ volatile("");
}

static void needless_fences(void)
{
    repeat(check_errors);
}

__attribute__((noinline)) static void make_scratch(void)
{
    CUdeviceptr address = 0x100000;
    standin_call((struct standin_call){
        .id = CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2,
        .parameters = &(cuMemAlloc_v2_params){.dptr = &address, .bytesize = 4096},
        .blocks_until = standin_now() + 200 * us});
    standin_free(address);
}

static void allocating_loop(void)
{
    repeat(make_scratch);
}

static void short_kernels(void)
{
    for (int i = 0; i < 200; i++) {
        for (int part = 0; part < (is_fixed ? 1 : 500); part++)
            launch("axpy", is_fixed ? 2000 * us : 4 * us);
        standin_synchronize();
    }
}

__attribute__((noinline)) static void tally_on_host(void)
{
    spin(20000 * us);
}

__attribute__((noinline)) static void load_libraries(void)
{
    spin(1000000 * us);
}

/* Start-up takes longer than the fault, and comes after some first work on the GPU. */
static void host_function(void)
{
    launch("fill", 10 * us);
    load_libraries();
    for (int i = 0; i < 40; i++) {
        launch("advance", 20000 * us);
        standin_synchronize();
        if (!is_fixed)
            tally_on_host();
    }
}

/* On one GPU the ranks' kernels take turns. */
static void shared_gpu(void)
{
    const uint64_t ns = 10000 * us;
    for (int i = 0; i < 60; i++) {
        reduce();
        const uint32_t correlation = standin_launch("advance");
        const uint64_t start = standin_now() + (is_fixed ? 0 : (uint64_t)(rank + i) % 2 * ns);
        CUpti_ActivityKernel10 record =
            standin_kernel_record("advance", correlation, start, start + ns);
        record.deviceId = is_fixed ? (uint32_t)rank : 0;
        standin_emit(&record, sizeof record);
        standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                                           .blocks_until = record.end});
    }
}

int main(int argc, char **argv)
{
    static const struct test_case faults[] = {CASE(small_copies),
                                              CASE(needless_fences),
                                              CASE(allocating_loop),
                                              CASE(short_kernels),
                                              CASE(host_function),
                                              CASE(shared_gpu),
                                              {0}};
    standin_start();
    return run_fault(faults, argc, argv);
}
