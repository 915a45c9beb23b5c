/* With -DLIBRARY, a library whose exported function leaves its work to a static one. Without, a
 * program that calls it. */
#include <gprof_mpi.h>
#include <time.h>

void relax(void);

#ifdef LIBRARY
static __attribute__((noinline)) void sweep(void)
{
    for (volatile int done = 0; done < 1000000; done++)
        continue;
}

void relax(void)
{
    while (clock() < CLOCKS_PER_SEC)
        sweep();
}
#else
int main(void)
{
    gprof_mpi_push_region("solve");
    relax();
    gprof_mpi_pop_region();
}
#endif
