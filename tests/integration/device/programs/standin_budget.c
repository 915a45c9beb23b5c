/* Launches at a rate that is far past the tests' budget. Each case prints what it gave the GPU. */
#include "gprof_mpi.h"
#include "tests/support/cases.h"
#include "tests/support/standins/cuda/standin.h"

#include <dlfcn.h>
#include <signal.h>

enum { SAMPLED_STEPS = 1000, THREADS = 3, PAGEABLE = 0x10000 };
/* The idle time is what the busy time's estimate leaves, so it must outweigh that one's error. */
enum { IDLE_MS = 400 };

static uint64_t field;

static void step(long number)
{
    standin_kernel("steady", 20000);
    for (int i = 0; i < 10; i++)
        standin_kernel("uneven", 10000 + i * 2000);
    standin_memset(64, 5000);
    standin_copy(field, PAGEABLE, 1000, false, 5000);
    if (number % 2)
        standin_copy(STANDIN_PINNED_BASE, field, 8, true, 5000);
    standin_synchronize();
}

static long steps_until_sampled(void)
{
    long steps = 0;
    for (double end = now_ns() + 60e9; standin_has_records() && now_ns() < end;)
        step(steps++);
    return steps;
}

static void mixed(void)
{
    long steps = steps_until_sampled();
    for (int i = 0; i < SAMPLED_STEPS; i++) {
        step(steps++);
        if (i == SAMPLED_STEPS / 2)
            standin_kernel("late", 300000);
        if (i == SAMPLED_STEPS / 4)
            standin_copy(PAGEABLE, field, 1000, false, 20000000);
        if (i % 200 == 0)
            standin_kernel("rare and long", 20000000);
        if (i == SAMPLED_STEPS / 3)
            sleep_ms(IDLE_MS);
    }
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                                       .kernel = "steady",
                                       .parameters = &(cuLaunchKernel_params){0},
                                       .result = CUDA_ERROR_INVALID_VALUE});
    gprof_mpi_stop();
    step(0);
    gprof_mpi_start();
    printf("%ld\n", steps);
}

static void killed(void)
{
    mixed();
    fflush(stdout);
    sleep_ms(1500);
    raise(SIGKILL);
}

static void launch_graph(void)
{
    uint32_t graph =
        standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch});
    uint64_t start = standin_enqueue(10);
    CUpti_ActivityKernel10 record = standin_kernel_record("in graph", graph, start, start + 10);
    standin_emit(&record, sizeof record);
}

static long launches;

/* The records go off, come back for the graph, and go off again. */
static void *launch_around_a_graph(void *unused)
{
    long count = standin_launch_until_sampled("k", 100);
    launch_graph();
    count += standin_launch_until_sampled("k", 100);
    for (int i = 0; i < 1000; i++, count++)
        standin_kernel("k", 100);
    __atomic_add_fetch(&launches, count, __ATOMIC_RELAXED);
    return unused;
}

static void threads(void)
{
    run_threads(THREADS, launch_around_a_graph);
    printf("%ld\n", launches);
}

static void reset(void)
{
    CUresult (*reset_context)(CUdevice) = dlsym(RTLD_DEFAULT, "cuDevicePrimaryCtxReset_v2");
    steps_until_sampled();
    for (int i = 0; i < 3; i++) {
        standin_kernel("before a reset", 100000);
        standin_synchronize();
        sleep_ms(1);
        reset_context(0);
    }
}

/* One launch takes a thousand times as long as all that were timed. */
static void unseen(void)
{
    long steps = steps_until_sampled();
    for (int i = 0; i < 500; i++, steps++) {
        standin_kernel("steady", i == 250 ? 200000000 : 20000);
        standin_synchronize();
    }
    printf("%ld\n", steps);
}

static void reused_handle(void)
{
    static const char *const names[] = {"unloaded", "loaded later"};
    for (int module = 0; module < 2; module++) {
        for (int i = 0; i < 3; i++)
            standin_call((struct standin_call){
                .id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                .kernel = names[module],
                .parameters = &(cuLaunchKernel_params){.f = (CUfunction)names}});
        standin_unload_code();
    }
}

static void for_a_while(void)
{
    for (double end = now_ns() + 8e8; now_ns() < end; sleep_ms(1))
        for (int i = 0; i < 50; i++)
            standin_kernel("k", 100);
}

/* A warm-up that lasts far longer than the first window. */
static void after_a_pause(void)
{
    gprof_mpi_stop();
    for_a_while();
    launch_graph();
    gprof_mpi_start();
    for (int i = 0; i < 100; i++)
        standin_kernel("k", 100);
}

static void only_copies(void)
{
    for (double end = now_ns() + 30e9; standin_has_records() && now_ns() < end;)
        standin_memset(64, 1000);
    for (int i = 0; i < 10000; i++)
        standin_memset(64, 1000);
}

static void managed(void)
{
    CUdeviceptr address = 0x10000;
    standin_call((struct standin_call){
        .id = CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged,
        .parameters = &(cuMemAllocManaged_params){.dptr = &address, .bytesize = 4096}});
    for_a_while();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(mixed),
                                             CASE(killed),
                                             CASE(threads),
                                             CASE(reset),
                                             CASE(unseen),
                                             CASE(for_a_while),
                                             CASE(managed),
                                             CASE(reused_handle),
                                             CASE(after_a_pause),
                                             CASE(only_copies),
                                             {0}};
    standin_start();
    standin_set_launch_ns(4000);
    field = standin_malloc(1000);
    run_case(cases, argv[argc - 1]);
    return 0;
}
