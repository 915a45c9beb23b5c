/* Two ranks, each with a stand-in GPU of its own. */
#include "tests/planted/programs/planted.h"
#include "tests/support/standins/cuda/standin.h"

static void run_kernel(const char *name, int ms, int blocks)
{
    const uint32_t correlation = standin_launch(name);
    const uint64_t start = standin_now();
    CUpti_ActivityKernel10 record =
        standin_kernel_record(name, correlation, start, start + (uint64_t)ms * 1000000);
    record.deviceId = (uint32_t)rank;
    record.gridX = blocks;
    standin_emit(&record, sizeof record);
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                                       .blocks_until = record.end});
}

/* The same launches take twice as long on the GPU of rank 1. */
static void slow_gpu(void)
{
    const int factor = rank == 1 && !is_fixed ? 2 : 1;
    for (int step = 0; step < 20; step++) {
        run_kernel("flux", 15 * factor, 1);
        run_kernel("update", 10 * factor, 1);
        reduce();
    }
}

static void heavy_kernel(void)
{
    const int blocks = is_fixed ? 25 : rank == 1 ? 45 : 5;
    for (int step = 0; step < 20; step++) {
        run_kernel("flux", blocks, blocks);
        reduce();
    }
}

int main(int argc, char **argv)
{
    standin_start();
    return run_fault((const struct test_case[]){CASE(slow_gpu), CASE(heavy_kernel), {0}}, argc,
                     argv);
}
