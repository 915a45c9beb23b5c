/* As a library, stands in for a driver that spends its time in a function of its own. With
 * -DCALLER, a program that calls it. */
#include "burn.h"

#include <gprof_mpi.h>

void launch_kernel(void);

#ifdef CALLER
/* As NVIDIA names the inner functions of a runtime that is linked statically. */
OWN_FRAME void libcudart_static_0123456789abcdef0123456789abcdef01234567(void)
{
    launch_kernel();
    NO_TAIL_CALL;
}

int main(void)
{
    gprof_mpi_push_region("launch");
    libcudart_static_0123456789abcdef0123456789abcdef01234567();
    gprof_mpi_pop_region();
    return 0;
}
#else
OWN_FRAME void inside_the_driver(void)
{
    BURN(100);
}

void launch_kernel(void)
{
    inside_the_driver();
    NO_TAIL_CALL;
}
#endif
