/* Faults that show as the run goes on. */
#include "tests/planted/programs/planted.h"

#include <gprof_mpi.h>
#include <sys/mman.h>

static void work(const char *region, double ms)
{
    gprof_mpi_push_region(region);
    BURN(ms);
    gprof_mpi_pop_region();
}

/* From step 150 on, rank 1 takes three times as long in "flux". */
static void slowing_rank(void)
{
    for (int step = 0; step < 300; step++) {
        gprof_mpi_push_region("step");
        work("flux", rank == 1 && step >= 150 && !is_fixed ? 6 : 2);
        work("update", 2);
        reduce();
        gprof_mpi_pop_region();
    }
}

/* Each step maps a buffer of 1 MiB, and never unmaps it. */
static void leak(void)
{
    enum { BYTES = 1 << 20 };
    for (int step = 0; step < 200; step++) {
        gprof_mpi_push_region("step");
        void *buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        sleep_ms(30);
        if (is_fixed)
            munmap(buffer, BYTES);
        gprof_mpi_pop_region();
    }
}

int main(int argc, char **argv)
{
    const struct test_case faults[] = {CASE(slowing_rank), CASE(leak), {0}};
    return run_fault(faults, argc, argv);
}
