/* Four ranks that sleep in place of work. To the profiler, the last two are on another host. */
#include "tests/planted/programs/planted.h"

#include <gprof_mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool is_profiler_starting;

int gethostname(char *name, size_t size)
{
    struct utsname real;
    uname(&real);
    const char *own_rank = getenv("OMPI_COMM_WORLD_RANK");
    const bool is_renamed = is_profiler_starting && own_rank && *own_rank >= '2';
    snprintf(name, size, "%s", is_renamed ? "slow" : real.nodename);
    return 0;
}

static void work(const char *region, int ms)
{
    gprof_mpi_push_region(region);
    sleep_ms(rank >= 2 && !is_fixed ? 2 * ms : ms);
    gprof_mpi_pop_region();
}

static void slow_host(void)
{
    for (int step = 0; step < 20; step++) {
        work("flux", 15);
        work("update", 10);
        reduce();
    }
}

int main(int argc, char **argv)
{
    is_profiler_starting = true;
    work("start", 0);
    is_profiler_starting = false;
    return run_fault((const struct test_case[]){CASE(slow_host), {0}}, argc, argv);
}
