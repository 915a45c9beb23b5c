/* Gaps of known causes on the stand-in. Each is a sleep, which a busy machine can only lengthen. */
#include "tests/support/cases.h"
#include "tests/support/standins/cuda/standin.h"

#include <gprof_mpi.h>
#include <pthread.h>

static const uint64_t ms = 1000000;

static void block(CUpti_CallbackId id, const void *parameters, uint64_t ns)
{
    standin_call((struct standin_call){
        .id = id, .parameters = parameters, .blocks_until = standin_now() + ns});
}

static void run_kernel(const char *name)
{
    standin_kernel(name, ms);
    standin_synchronize();
}

static void emit(uint32_t correlation, uint64_t start, uint64_t end, uint32_t stream)
{
    CUpti_ActivityKernel10 record = standin_kernel_record("k", correlation, start, end);
    record.streamId = stream;
    standin_emit(&record, sizeof record);
}

__attribute__((noinline)) static void read_input(void)
{
    sleep_ms(700);
    __asm__ volatile(""); /* no tail call */
}

static void causes(void)
{
    run_kernel("first");
    sleep_ms(100); /* before a new kernel, with no steady work yet */
    for (int i = 0; i < 120; i++)
        run_kernel("k");

    /* One stream fills the other's gap, and its record comes later. */
    const uint32_t long_one = standin_launch("k"), short_one = standin_launch("k");
    const uint64_t start = standin_now();
    sleep_ms(50);
    emit(short_one, start + 49 * ms, start + 50 * ms, 1);
    emit(long_one, start, standin_now(), 2);

    /* A kernel waits for 30 ms after its launch. */
    const uint32_t held_up = standin_launch("k");
    const uint64_t launched = standin_now();
    sleep_ms(32);
    emit(held_up, launched + 31 * ms, standin_now(), 1);

    gprof_mpi_push_region("copying");
    block(CUPTI_DRIVER_TRACE_CBID_cuMemcpy, &(cuMemcpy_params){0}, 40 * ms);
    gprof_mpi_pop_region();
    run_kernel("k");
    block(CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, &(cuMemFree_v2_params){0}, 20 * ms);
    run_kernel("k");
    read_input();
    run_kernel("k");
    sleep_ms(60);
}

static void lost_record(void)
{
    const uint32_t lost = standin_launch("k");
    sleep_ms(300);
    emit(lost, 0, 0, 1);
    run_kernel("k");
}

static void *work_aside(void *is_done)
{
    while (!__atomic_load_n((bool *)is_done, __ATOMIC_RELAXED))
        continue;
    return NULL;
}

/* The gaps end with a copy outside any region, so that no node tells whose they are. */
static void bystanders(void)
{
    bool is_done = false;
    pthread_t worker;
    const uint64_t on_device = standin_malloc(8);
    standin_start_cupti_thread();
    pthread_create(&worker, NULL, work_aside, &is_done);
    for (int i = 0; i < 120; i++)
        run_kernel("k");
    for (int i = 0; i < 2; i++) {
        read_input();
        standin_copy(on_device, (uintptr_t)&is_done, 1, false, ms);
    }
    __atomic_store_n(&is_done, true, __ATOMIC_RELAXED);
    pthread_join(worker, NULL);
}

int main(int argc, char **argv)
{
    (void)argc;
    standin_start();
    run_case((const struct test_case[]){CASE(causes), CASE(bystanders), CASE(lost_record), {0}},
             argv[1]);
    return 0;
}
