/* Faults in the use of a GPU's memory and registers, on the stand-in GPU. */
#include "tests/planted/programs/planted.h"
#include "tests/support/standins/cuda/standin.h"

#include <gprof_mpi.h>

#define MS UINT64_C(1000000)
#define MIB (UINT64_C(1) << 20)
#define HOST UINT64_C(0x10000)

enum { STEPS = 20 };

static void run_kernel(const char *name, uint64_t ms)
{
    standin_kernel(name, ms * MS);
    standin_synchronize();
}

/* Each step takes the field to the host and back. The fix does so once. */
static void round_trips(void)
{
    const uint64_t field = standin_malloc(64 * MIB);
    gprof_mpi_name_range((void *)field, 64 * MIB, "field");
    for (int step = 0; step < STEPS; step++) {
        if (!is_fixed || step == 0)
            standin_copy(field, HOST, 64 * MIB, true, 10 * MS);
        run_kernel("relax", 20);
        if (!is_fixed || step == STEPS - 1)
            standin_copy(HOST, field, 64 * MIB, true, 10 * MS);
    }
}

/* The times of the copies are made up, so this checks the accounting, and not the rule's assumption
 * that pinned memory is twice as fast. */
static void unpinned_input(void)
{
    const uint64_t batch = standin_malloc(64 * MIB);
    for (int step = 0; step < STEPS; step++) {
        gprof_mpi_push_region("upload");
        standin_copy(batch, HOST, 64 * MIB, is_fixed, (is_fixed ? 14 : 30) * MS);
        gprof_mpi_pop_region();
        run_kernel("train", 20);
    }
}

static void nearly_full(void)
{
    standin_malloc(STANDIN_GPU_MEMORY / 16 * (is_fixed ? 8 : 15));
    for (int step = 0; step < STEPS; step++)
        run_kernel("relax", 40);
}

static void many_registers(void)
{
    for (int step = 0; step < STEPS; step++) {
        const uint32_t correlation = standin_launch("react");
        const uint64_t start = standin_now();
        CUpti_ActivityKernel10 record =
            standin_kernel_record("react", correlation, start, start + 40 * MS);
        record.gridX = 100000;
        record.registersPerThread = is_fixed ? 32 : 255;
        standin_emit(&record, sizeof record);
        standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                                           .blocks_until = record.end});
    }
}

int main(int argc, char **argv)
{
    const struct test_case faults[] = {
        CASE(round_trips), CASE(unpinned_input), CASE(nearly_full), CASE(many_registers), {0}};
    standin_start();
    return run_fault(faults, argc, argv);
}
